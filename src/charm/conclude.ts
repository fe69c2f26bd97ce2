import { digest } from "../base/digest.ts";
import type { Reason } from "../base/reasons.ts";
import { conceal, concealed } from "../base/redact.ts";
import { having } from "../kube/compare.ts";
import { ensureWatcher, stopWatcher } from "../watcher/supervisor.ts";
import { UNREADABLE } from "../watcher/verdict.ts";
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
  const token = rememberRemovalAccess(context, report);
  if (leads) {
    const clients = model.relations("clients").map(({ id }) => id);
    const frozen = memory.outcomes.frozenClients?.filter((id) => clients.includes(id)) ?? [];
    memory.outcomes.frozenClients = frozen.length > 0 ? frozen : undefined;
    // A change gives the followers a hook, so they keep in step even without a watcher.
    memory.outcomes.beacon = digest([report.status.name, memory.tag([token, memory.identity])]);
    memory.saveOutcomes();
  }
  await superviseWatcher(context, report, token !== undefined);
}

/** Returns the token that removal will use. */
function rememberRemovalAccess({ memory, scope, access }: Context, { cluster }: Report): string | undefined {
  if (!cluster || !access) return undefined;
  const { objects } = cluster.world;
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

async function superviseWatcher(
  context: Context,
  { findings, cluster, examination }: Report,
  hasToken: boolean,
): Promise<void> {
  const { model, config, scope, leads } = context;
  const { environment } = model;
  const has = (...reasons: Reason[]): boolean => findings.some(({ reason }) => reasons.includes(reason));
  // With a refused login the watcher would only wake us and end, again and again.
  const access = has("ApiUnauthorized", "NewerFormat") ? undefined : context.access;
  const awaitsToken = !hasToken && findings.length === 0 && scope.components.length > 0 && cluster !== undefined;
  const unfinished =
    (leads && has(...RETRIED)) || awaitsToken || having(cluster?.compared ?? [], "terminating").length > 0;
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
    verdict: examination?.verdict ?? UNREADABLE,
    unfinished,
    busyMs: Math.round(process.uptime() * 1000),
    at: Date.now(),
  };
  await ensureWatcher(environment, { unit: environment.unit, subject, concealed: concealed() }, shown);
}
