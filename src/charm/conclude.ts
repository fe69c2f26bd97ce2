import { digest } from "../base/digest.ts";
import type { Reason } from "../base/reasons.ts";
import { conceal, concealed } from "../base/redact.ts";
import { messageOf } from "../base/text.ts";
import { HookToolError } from "../framework/runner.ts";
import { having } from "../kube/compare.ts";
import { apiFault } from "../kube/errors.ts";
import { ensureWatcher, stopWatcher } from "../watcher/supervisor.ts";
import { unreadable } from "../watcher/verdict.ts";
import type { Context } from "./context.ts";
import type { Report } from "./pass.ts";
import { removerToken } from "./remover.ts";
import { COMPONENTS, NAMESPACE, NODES } from "./scope.ts";

/** Nothing in the cluster announces the end of these, so the watcher wakes the charm to try again. */
const RETRIED: readonly Reason[] = ["CloudUnreachable", "BalancerPending", "WriteRefused"];

/** All that follows a pass but its status: what to remember, what to tell the peers, and the watcher. */
export async function conclude(context: Context, report: Report): Promise<void> {
  const { model, memory, leads } = context;
  if (report.examination) model.setWorkloadVersion(report.examination.version);
  if (report.examination) memory.saveCrashes(report.examination.findings);
  const token = rememberRemovalAccess(context, report);
  if (leads) {
    const clients = model.relations("clients").map(({ id }) => id);
    const frozen = memory.outcomes.frozenClients?.filter((id) => clients.includes(id)) ?? [];
    memory.outcomes.frozenClients = frozen.length > 0 ? frozen : undefined;
    // A change gives the followers a hook, so they keep in step even without a watcher.
    memory.outcomes.beacon = digest([report.status.name, memory.tag([token, memory.identity])]);
    memory.saveOutcomes();
  }
  await superviseWatcher(context, report, token !== undefined).catch((error: unknown) => {
    // A full disk or process table costs the watcher, and all else still works.
    if (error instanceof HookToolError) throw error;
    model.log("WARNING", `the watcher cannot run, so the status waits for Juju's hooks: ${messageOf(error)}`);
  });
}

/** Returns the token that removal will use. */
function rememberRemovalAccess({ memory, scope, access }: Context, { cluster }: Report): string | undefined {
  if (!cluster || !access) return undefined;
  const { objects } = cluster;
  const token = removerToken(objects, scope.owner);
  conceal(token);
  // Until that token exists, our own access is the best there is.
  const limited = token
    ? { ...access, source: "the removal account", token, certificate: undefined, key: undefined }
    : access;
  const isOwner = objects.length > 0 || memory.identity?.["cluster-id"] !== undefined;
  if (isOwner) memory.saveRemoval({ access: limited });
  return token;
}

async function superviseWatcher(context: Context, report: Report, hasToken: boolean): Promise<void> {
  const { model, config, scope } = context;
  const { environment } = model;
  const { findings, cluster, examination } = report;
  // With a refused login the watcher would only wake us and end, again and again.
  const access = has(report, ["ApiUnauthorized", "NewerFormat"]) ? undefined : context.access;
  const unfinished = isUnfinished(context, report, hasToken);
  if (!config.watch || model.isLeaving || (!access && !unfinished)) return stopWatcher(environment);
  const subject = access && {
    access,
    queries: [NODES, ...scope.objectQueries, ...scope.podQueries, ...scope.historyQueries],
    namespace: NAMESPACE,
    namePrefixes: COMPONENTS.map(({ workload }) => workload),
    knowledge: scope.knowledge,
    desired: cluster?.desired,
  };
  const shown = {
    verdict: examination?.verdict ?? unreadable(apiFault(findings)),
    unfinished,
    busyMs: Math.round(process.uptime() * 1000),
    at: Date.now(),
  };
  await ensureWatcher(environment, { unit: environment.unit, subject, concealed: concealed() }, shown);
}

/** Whether another hook has work to do, even if nothing in the cluster changes. */
function isUnfinished({ config, scope, leads }: Context, report: Report, hasToken: boolean): boolean {
  const { findings, cluster } = report;
  const compared = cluster?.compared ?? [];
  const awaitsToken = !hasToken && findings.length === 0 && scope.components.length > 0 && cluster !== undefined;
  // An action that only looks can meet drift. The watcher would take it as shown, and nobody would repair it.
  const mayWrite = !config.paused && compared.length > 0 && !has(report, ["ForeignObject"]);
  const leftDrift = mayWrite && (has(report, ["Drifted"]) || having(compared, "pace").length > 0);
  const awaitsDeletion = having(compared, "terminating").length > 0 || report.examination?.hasStrays === true;
  return (leads && (has(report, RETRIED) || leftDrift)) || awaitsToken || awaitsDeletion;
}

function has({ findings }: Report, reasons: readonly Reason[]): boolean {
  return findings.some(({ reason }) => reasons.includes(reason));
}
