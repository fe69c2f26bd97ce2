import { allInOrder } from "../../../base/concurrency.ts";
import type { Deadline } from "../../../base/deadline.ts";
import type { Finding } from "../../../base/finding.ts";
import { attemptAsync } from "../../../base/result.ts";
import type { Model } from "../../../framework/index.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { ChangeSet, ChangeSetEntry } from "../../../kube/diff.ts";
import { desiredIn, having } from "../../../kube/diff.ts";
import { KubeWriter } from "../../../kube/writer.ts";
import { announceRollout } from "../../../workloads/status.ts";
import { configuredLogin } from "../../login/login.ts";
import { failedHandOvers, takeBack } from "../../nodes/hand-over.ts";
import { needsCloud } from "../../provides/load-balancers/apply.ts";
import { convergeBalancers, planBalancers } from "../../provides/load-balancers/serve.ts";
import { tokenGenerations } from "../../render/removal-account.ts";
import type { State, Step } from "../../state/state.ts";
import { withChange } from "../../state/state.ts";
import { doAllHold } from "../../state/token-holders.ts";
import type { Decisions, Writes } from "../decide/decide.ts";
import type { Facts } from "../decide/facts.ts";
import type { Plan } from "../decide/plan.ts";
import { rollbackFindings } from "../decide/plan.ts";
import type { Observation } from "../gather/cluster.ts";
import type { Gathered } from "../gather/gather.ts";
import type { Hook } from "../hook.ts";
import type { ApplyOptions } from "./cluster.ts";
import { apply, compare } from "./cluster.ts";
import { withoutSpentConsents } from "./consents.ts";
import { serveRelations } from "./relations.ts";

/** What the decisions are carried out with. */
export type Means = Pick<Hook, "model" | "logins" | "journal">;

/** The cluster as the writes have left it. */
export interface ClusterOutcome {
  readonly observation?: Observation;
  /** Unset where there is no plan, or the comparison failed. */
  readonly changes?: ChangeSet;
  /** The request that failed. */
  readonly fault?: Finding;
}

export interface Acted extends ClusterOutcome {
  readonly state: State;
  /** Why the `clients` relations do not get the login. */
  readonly unserved: readonly Finding[];
}

/** Compares the cluster with the plan, and writes what was decided, as far as `decisions.writes` allows. */
export async function act(
  means: Means,
  { facts, client }: Gathered,
  decisions: Decisions,
  deadline: Deadline,
): Promise<Acted> {
  const [cluster, balancers] = await allInOrder([
    actOnCluster(means, client, facts, decisions),
    actOnBalancers(means, facts, decisions, deadline),
  ]);
  const state = [cluster.change, balancers.change, withoutSpentConsents(facts, decisions)].reduce(
    withChange,
    facts.state,
  );
  const objects = cluster.observation?.objects ?? [];
  const served = serveRelations(means.model, { ...facts, state, logins: means.logins.known }, decisions, objects);
  const { observation, changes, fault } = cluster;
  return { observation, changes, fault, unserved: served.unserved, state: withChange(state, served.change) };
}

async function actOnCluster(
  { model, journal }: Means,
  client: KubeClient | undefined,
  facts: Facts,
  { plan, writes }: Decisions,
): Promise<ClusterOutcome & Step> {
  const observation = facts.cluster?.observation;
  if (!client || !observation) return { fault: facts.fault, change: {} };
  const writer = writes.cluster === "nothing" ? undefined : new KubeWriter(client, (write) => journal.wrote(write));
  // A taint that cannot be lifted now is met again by the next hook.
  for (const node of failedHandOvers(observation.snapshot.nodes, client.now))
    if (writer) await attemptAsync(() => takeBack(writer, node));
  if (!plan) return { observation, change: {} };
  const { value: changes, finding: fault } = await attemptAsync(() => compare(client, plan, observation));
  const isWritten = changes && writeFilter(model, facts, plan, writes, changes);
  if (!writer || !changes || !isWritten) return { observation, changes, fault, change: {} };
  return apply(writer, { observation, plan, changes }, facts.footprint, facts.state, {
    only: isWritten,
    onRollout: (workloads) => announceRollout(model, workloads, rollbackFindings(plan)),
  });
}

/** Which entries are written. Undefined if the apply does not run at all. */
function writeFilter(
  model: Model,
  { task: { only }, state }: Facts,
  plan: Plan,
  writes: Writes,
  changes: ChangeSet,
): ApplyOptions["only"] {
  if (writes.cluster === "nothing" || (only && !plan.input)) return undefined;
  if (writes.cluster === "max-unavailable")
    return having(changes, "max-unavailable").length > 0 ? ({ sync }) => sync === "max-unavailable" : undefined;
  const [generation] = tokenGenerations(desiredIn(changes), plan.owner);
  const isTokenInUse = ({ sync, object }: ChangeSetEntry): boolean =>
    sync === "extra" && tokenGenerations([object], plan.owner).length > 0 && !doAllHold(model, state, generation);
  return (entry) => (only?.(entry, plan) ?? true) && !isTokenInUse(entry);
}

/** It logs in only if one of the load balancers needs that. */
async function actOnBalancers(
  { model, logins }: Means,
  { inputs, state }: Facts,
  { verifiedSpec: spec, writes }: Decisions,
  deadline: Deadline,
): Promise<Step> {
  const login = configuredLogin(logins.known);
  if (!spec || !login || !writes.cloud) return { change: {} };
  const plan = planBalancers(model, { spec, controls: inputs.controls, login, state });
  const session = needsCloud(plan) ? await logins.session(login.credentials, deadline) : undefined;
  return convergeBalancers(model, plan, session, deadline);
}
