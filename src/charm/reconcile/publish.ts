import { digest } from "../../base/digest.ts";
import { type Finding, hasReason } from "../../base/finding.ts";
import { registeredSecrets, registerSecret } from "../../base/redact.ts";
import { messageOf } from "../../base/text.ts";
import { earliest } from "../../base/time.ts";
import { HookToolError } from "../../framework/index.ts";
import { desiredIn, having } from "../../kube/diff.ts";
import { isApiFault } from "../../kube/errors.ts";
import { kindNamed } from "../../kube/kinds.ts";
import { ensureWatcher, stopWatcher } from "../../watcher/supervisor.ts";
import { unreadable } from "../../watcher/verdict.ts";
import { servedBy } from "../components/dependents.ts";
import { NODES, WORKLOADS } from "../components/inventory.ts";
import { metricsPortOf } from "../monitoring/cos.ts";
import { NAMESPACE } from "../names.ts";
import { handOverEndsAt } from "../nodes/hand-over.ts";
import { removalToken, tokenGenerations } from "../render/removal-account.ts";
import type { RemovalToken } from "../render/removal-token.ts";
import { hmac, type State, type StateChange } from "../state/state.ts";
import { announceHeldToken } from "../state/token-holders.ts";
import { roleOf } from "./gate.ts";
import type { Hook } from "./hook.ts";
import { metricsOf, recordFindings } from "./record-step.ts";
import type { ClusterResult, ReconcileResult } from "./result.ts";

/** Everything but the status that follows from a reconcile: the record, the workload's version, the state, and the watcher. */
export async function publish(hook: Hook, result: ReconcileResult): Promise<void> {
  const { model, store, inventory } = hook;
  const { observation, assessment } = result.cluster;
  const held = observation && removalToken(observation.objects, inventory.owner);
  const token = held?.token;
  const generations = tokenGenerations(observation?.objects ?? [], inventory.owner);
  registerSecret(token);
  recordFindings(hook, result);
  if (assessment) {
    model.setWorkloadVersion(assessment.version);
    store.update({ notes: { crashes: crashesToKeep(assessment.findings) } });
  }
  const unfinished = isUnfinished(hook, result, held?.generation === Math.max(...generations));
  store.update({
    // An old token can go once the units have said that they hold the new one, and their peer hooks tell that.
    notes: { finished: !unfinished && !(model.isLeader && generations.length > 1) },
    removal: removalPlan(result.cluster, held, store.state),
    // A change of the beacon gives the followers a hook, so they keep in step even without a watcher.
    outcomes: { beacon: digest([result.status.name, hmac(store.state, [token, store.state.identity])]) },
  });
  announceHeldToken(model, store.state);
  await superviseWatcher(hook, result, unfinished).catch(async (error: unknown) => {
    // A full disk or process table costs the watcher, and all else still works.
    if (error instanceof HookToolError) throw error;
    // One that runs on would compare the cluster with a stale record, and miss a fault that comes back.
    await stopWatcher(model.environment);
    model.log("WARNING", `the watcher cannot run, so the status waits for Juju's hooks: ${messageOf(error)}`);
  });
}

function crashesToKeep(findings: readonly Finding[]): Finding[] | undefined {
  const crashes = findings.filter(({ severity, log }) => severity === "blocked" && log).slice(0, 5);
  const kept = crashes.map((it) => ({
    ...it,
    nodes: it.nodes?.slice(0, 50),
    pods: it.pods?.slice(0, 50),
    events: undefined,
  }));
  return kept.length > 0 ? kept : undefined;
}

/** The access that removal will use: the removal account's, or our own until that has a token. */
function removalPlan(
  { client, observation }: ClusterResult,
  held: RemovalToken | undefined,
  { identity }: State,
): StateChange["removal"] {
  if (!client || !observation || (observation.objects.length === 0 && !identity?.["cluster-id"])) return undefined;
  const { access } = client.connection;
  return {
    generation: held?.generation || undefined,
    access: held
      ? { ...access, source: "the removal account", token: held.token, certificate: undefined, key: undefined }
      : access,
  };
}

async function superviseWatcher(hook: Hook, result: ReconcileResult, unfinished: boolean): Promise<void> {
  const { model, inputs, inventory } = hook;
  const { environment } = model;
  const { findings, cluster } = result;
  // With a refused login the watcher would only wake us and end, again and again.
  const access = hasReason(findings, "ApiUnauthorized", "NewerFormat") ? undefined : cluster.client?.connection.access;
  const metricsPort = metricsPortOf(model, inputs.controls);
  if (!inputs.controls.watches || model.isLeaving || (!access && !unfinished && !metricsPort))
    return stopWatcher(environment);
  const { objectQueries, podQueries, revisionQueries, proofQueries, owner } = inventory;
  const queries = [
    NODES,
    ...objectQueries,
    ...podQueries,
    ...revisionQueries,
    ...proofQueries,
    ...(cluster.observation?.unlabelled ?? []),
  ];
  const target = access && {
    access,
    queries,
    owner,
    kinds: queries.map(({ kind }) => kindNamed(kind)),
    namespace: NAMESPACE,
    namePrefixes: WORKLOADS.map(({ name }) => name),
    assessOptions: inventory.assessOptions,
    served: servedBy(inventory.components, inputs.spec?.settings),
    desired: cluster.changes && desiredIn(cluster.changes),
  };
  const reported = {
    verdict: cluster.assessment?.verdict ?? unreadable(findings.find(isApiFault)),
    unfinished,
    wakeAt: nextWorkAt(hook, result),
    busyMs: Math.round(process.uptime() * 1000),
    at: Date.now(),
    metrics: metricsPort === undefined ? undefined : metricsOf(hook, result),
  };
  await ensureWatcher(
    environment,
    { unit: environment.unit, target, metricsPort, secrets: registeredSecrets() },
    reported,
  );
}

/** When the leader must next log in, check the cloud or try a failed pull again. */
function nextWorkAt(
  { model, inputs, store }: Hook,
  { login, runningLogin, findings }: ReconcileResult,
): number | undefined {
  if (!roleOf(model, inputs.controls).isLeader) return undefined;
  const checks = inputs.controls.verifiesCredentials
    ? [login?.outcome, runningLogin?.outcome, store.state.outcomes.cloud]
    : [];
  const times = [...checks.map((it) => it?.dueAt), ...findings.map(({ retryAt }) => retryAt)];
  return earliest(times.filter((time) => time !== undefined && time > Date.now()));
}

/** Whether another hook has work to do, even if nothing in the cluster changes. The watcher then wakes the charm. */
function isUnfinished(
  { model, inputs, inventory }: Hook,
  { findings, cluster }: ReconcileResult,
  hasToken: boolean,
): boolean {
  const { isLeader, mayWrite } = roleOf(model, inputs.controls);
  const changes = cluster.changes ?? [];
  const untimed = findings.filter(({ retryAt }) => retryAt === undefined);
  const awaitsRetry = isLeader && hasReason(untimed, "CloudUnreachable", "BalancerPending", "WriteRefused");
  // An action that only looks can report drift. The watcher would then see nothing new, and nobody would repair it.
  const hasDrift = hasReason(findings, "Drifted") || having(changes, "max-unavailable").length > 0;
  const awaitsRepair = mayWrite && hasDrift && changes.length > 0 && !hasReason(findings, "ForeignObject");
  const awaitsToken =
    !hasToken && findings.length === 0 && inventory.components.length > 0 && cluster.observation !== undefined;
  const awaitsDeletion = having(changes, "terminating").length > 0 || cluster.assessment?.hasOrphanedPods === true;
  const awaitsNode = mayWrite && (cluster.observation?.snapshot.nodes ?? []).some(handOverEndsAt);
  return awaitsNode || awaitsRetry || awaitsRepair || awaitsToken || awaitsDeletion || cluster.isReviewDue === true;
}
