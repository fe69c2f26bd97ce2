import { digest } from "../../../base/digest.ts";
import type { Finding } from "../../../base/finding.ts";
import { hasReason } from "../../../base/finding.ts";
import { registeredSecrets, registerSecret } from "../../../base/redact.ts";
import type { Warning } from "../../../dependents/warnings.ts";
import { desiredIn } from "../../../kube/diff.ts";
import { isApiFault } from "../../../kube/errors.ts";
import { kindNamed } from "../../../kube/kinds.ts";
import { ensureWatcher, stopWatcher } from "../../../watcher/supervisor.ts";
import { unreadable } from "../../../watcher/verdict.ts";
import { doingWithoutWatcher } from "../../../workloads/watching.ts";
import type { DependentsTarget } from "../../components/dependents.ts";
import { servedBy } from "../../components/dependents.ts";
import { NODES, WORKLOADS } from "../../components/footprint.ts";
import { metricsPortOf } from "../../monitoring/cos.ts";
import { NAMESPACE } from "../../names.ts";
import { removalToken, tokenGenerations } from "../../render/removal-account.ts";
import type { RemovalToken } from "../../render/removal-token.ts";
import type { State, StateChange } from "../../state/state.ts";
import { hmac, withChange } from "../../state/state.ts";
import { announceHeldToken } from "../../state/token-holders.ts";
import type { Hook } from "../hook.ts";
import type { Reconciled } from "../reconcile.ts";
import { metricsOf, noteTransitions } from "./history.ts";
import { SOON } from "./part.ts";

type Outlets = Pick<Hook, "model" | "inputs" | "footprint" | "journal">;

/** Makes a result the unit's own: the history, the workload's version, the watcher's orders, and what is stored of it. */
export async function publish(outlets: Outlets, before: State, result: Reconciled): Promise<State> {
  const { model, footprint, journal } = outlets;
  const { observation, assessment } = result;
  const objects = observation?.objects ?? [];
  const held = removalToken(objects, footprint.owner);
  registerSecret(held?.token);
  // An old token can go once the units have said that they hold the new one, and only their peer hooks tell that.
  const awaitsPeers = model.isLeader && tokenGenerations(objects, footprint.owner).length > 1;
  const state = withChange(withChange(before, noteTransitions(journal, before, result, model)), {
    notes: {
      finished: result.runAgainAt !== SOON && !awaitsPeers,
      ...(assessment && { crashes: crashesToKeep(assessment.findings) }),
      ...(observation && { failures: failuresToKeep(observation.warnings.standing) }),
    },
    removal: removalAccess(result, held, before),
    // A change of the beacon gives the followers a hook, so they keep in step even without a watcher.
    outcomes: { beacon: digest([result.status.name, hmac(before, [held?.token, before.identity])]) },
  });
  if (assessment) model.setWorkloadVersion(assessment.version);
  announceHeldToken(model, state);
  await superviseWatcher(outlets, state, result).catch(doingWithoutWatcher(model));
  return state;
}

/** The oldest go first from the cluster's events, and the unit's state has little room. */
function failuresToKeep(warnings: readonly Warning[]): Warning[] | undefined {
  return warnings.length > 0 ? warnings.toSorted((a, b) => a.at - b.at).slice(0, 200) : undefined;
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
function removalAccess(
  { client, observation }: Reconciled,
  held: RemovalToken | undefined,
  { identity, removal }: State,
): StateChange["removal"] {
  // Until the move to another cluster is made, it is the first that removal must clear.
  const first = identity?.["cluster-id"];
  if (observation && first && first !== observation.clusterId) return { ...removal, isElsewhere: true };
  if (!client || !observation || (observation.objects.length === 0 && !identity?.["cluster-id"])) return undefined;
  const { access } = client.connection;
  return {
    generation: held?.generation || undefined,
    access: held
      ? { ...access, source: "the removal account", token: held.token, certificate: undefined, key: undefined }
      : access,
  };
}

async function superviseWatcher(
  { model, inputs, footprint }: Outlets,
  state: State,
  result: Reconciled,
): Promise<void> {
  const { environment } = model;
  const { findings, client, observation, changes, assessment, runAgainAt } = result;
  const unfinished = runAgainAt === SOON;
  // With a refused login the watcher would only wake us and end, again and again.
  const access = hasReason(findings, "ApiUnauthorized", "NewerFormat") ? undefined : client?.connection.access;
  const metricsPort = metricsPortOf(model, inputs.controls);
  if (!inputs.controls.watches || model.isLeaving || (!access && !unfinished && !metricsPort))
    return stopWatcher(environment);
  const { objectQueries, podQueries, templateQueries, proofQueries, owner } = footprint;
  const queries = [
    NODES,
    ...objectQueries,
    ...podQueries,
    ...templateQueries,
    ...proofQueries,
    ...(observation?.unlabelled ?? []),
  ];
  const target = access && {
    access,
    queries,
    owner,
    kinds: queries.map(({ kind }) => kindNamed(kind)),
    namespace: NAMESPACE,
    namePrefixes: WORKLOADS.map(({ name }) => name),
    assessOptions: footprint.assessOptions,
    more: {
      servers: servedBy(footprint.components, inputs.spec?.settings).map(({ causes: _, ...server }) => server),
      expired: observation?.warnings.expired ?? [],
      isPartial: observation?.warnings.isPartial,
    } satisfies DependentsTarget,
    desired: changes && desiredIn(changes),
  };
  const reported = {
    verdict: assessment?.verdict ?? unreadable(findings.find(isApiFault)),
    unfinished,
    wakeAt: runAgainAt,
    busyMs: Math.round(process.uptime() * 1000),
    at: Date.now(),
    metrics: metricsPort === undefined ? undefined : metricsOf(state, result, model.isLeader),
  };
  await ensureWatcher(
    environment,
    { unit: environment.unit, target, metricsPort, secrets: registeredSecrets() },
    reported,
  );
}
