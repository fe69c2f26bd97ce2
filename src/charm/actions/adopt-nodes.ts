import { Deadline } from "../../base/deadline.ts";
import { blocked } from "../../base/finding.ts";
import { unwrap } from "../../base/result.ts";
import { nameSome } from "../../base/text.ts";
import type { Action, Results } from "../../framework/index.ts";
import { isUninitialised, taintCommand } from "../../health/nodes.ts";
import { meetsAll } from "../../health/placement.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { namesOf, reference } from "../../kube/objects.ts";
import type { Node } from "../../kube/types.ts";
import { askerOf } from "../../openstack/asker.ts";
import { survey } from "../../openstack/survey.ts";
import { failure } from "../../workloads/wait.ts";
import { identityOf } from "../cloud-check/needs.ts";
import { handOver, skippedNodes, unknownNodesFinding } from "../nodes/hand-over.ts";
import type { Observation } from "../reconcile/gather/cluster.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS } from "../reconcile/reconcile.ts";
import type { Assessed } from "./run.ts";
import { obstacles, reconcileUntil, requireCompared, requireWriter } from "./run.ts";

const MOST_NAMED = 50;

/** The selected nodes that the cloud controller skips. There are none while no enabled component initialises nodes. */
export function nodesToAdopt({ inputs, footprint }: Hook, { snapshot }: Observation): Node[] {
  if (!footprint.assessOptions.provider) return [];
  return skippedNodes(snapshot.nodes.filter((node) => meetsAll(node, inputs.controls.nodes)));
}

/** Hands over those that Nova knows. One goes first, so that a controller which cannot do it costs only one node. */
export async function adoptNodes(hook: Hook, action: Action, looked: Reconciled, deadline: Deadline): Promise<Results> {
  const cluster = requireCompared(looked);
  const { client, observation } = cluster;
  const skipped = nodesToAdopt(hook, observation);
  if (skipped.length === 0) return {};
  const unknown = await unknownToNova(hook, looked, skipped);
  const known = skipped.filter(({ metadata }) => !unknown.includes(metadata.name));
  const [first, ...rest] = known;
  if (first) {
    await requireRightToTaint(client.until(new Deadline(RECONCILE_MS)), first, known);
    await untilControllerLeads(hook, action, deadline);
    for (const nodes of [[first], rest]) await initialise(hook, action, cluster, nodes, deadline);
  }
  const results = { nodes: known.length > 0 ? nameSome(namesOf(known), MOST_NAMED) : undefined };
  if (unknown.length === 0) return results;
  throw failure(unknownNodesFinding(unknown), results);
}

/** With verify-credentials=false Nova is not asked, and the first node is the only test. */
async function unknownToNova(
  { inputs, logins }: Hook,
  { login }: Reconciled,
  nodes: readonly Node[],
): Promise<readonly string[]> {
  if (!inputs.controls.verifiesCredentials || !login) return [];
  const deadline = new Deadline(RECONCILE_MS);
  const session = await logins.confirm(login.credentials, deadline);
  const { misnamedNodes, novaFault } = await survey(
    askerOf(unwrap(session), deadline, async () => []),
    [],
    { nodes: nodes.map(identityOf), outside: [] },
  );
  if (misnamedNodes) return misnamedNodes;
  throw failure(novaFault, {}, "no node was handed over, as Nova cannot confirm them: ");
}

async function requireRightToTaint(client: KubeClient, first: Node, all: readonly Node[]): Promise<void> {
  if (await client.dryRunPatch(reference("Node", first.metadata.name), {}).catch(ignoring(403))) return;
  const next = taintCommand(namesOf(all));
  const message = `the charm may not patch nodes; once the cloud controller runs, run: ${next}`;
  throw failure(blocked("ApiRefused", message), { next });
}

function untilControllerLeads(hook: Hook, action: Action, deadline: Deadline): Promise<Results> {
  const controller = hook.footprint.workloads.filter(
    ({ name }) => name === hook.footprint.assessOptions.provider?.workload,
  );
  return reconcileUntil(hook, action, deadline, (result, timedOut) => {
    const [worst] = obstacles(result, controller);
    if (worst && (worst.severity === "blocked" || timedOut)) throw failure(worst, {}, "no node was handed over: ");
    return worst ? undefined : {};
  });
}

async function initialise(
  hook: Hook,
  action: Action,
  cluster: Assessed,
  nodes: readonly Node[],
  deadline: Deadline,
): Promise<void> {
  if (nodes.length === 0) return;
  const names = new Set(namesOf(nodes));
  for (const node of nodes) await handOver(requireWriter(hook, cluster), node);
  action.log(`handed ${nameSome([...names])} to the cloud controller`);
  await reconcileUntil(hook, action, deadline, ({ observation }, timedOut) => {
    const left = observation?.snapshot.nodes.filter(
      ({ metadata, spec }) => names.has(metadata.name) && !spec?.providerID,
    );
    if (left?.length === 0) return {};
    if (!timedOut && (!left || left.some(isUninitialised))) return undefined;
    const message = `the cloud controller has not initialised ${nameSome(left ? namesOf(left) : [...names])}`;
    throw failure(blocked("NodesUninitialised", message, { cure: "read its log, and then run adopt again" }));
  });
}
