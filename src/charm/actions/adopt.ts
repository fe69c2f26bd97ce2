import { Deadline } from "../../base/deadline.ts";
import { counted, nameSome } from "../../base/text.ts";
import { type Action, ActionFailure, type Model, type Results } from "../../framework/index.ts";
import { idOf, namesOf } from "../../kube/objects.ts";
import { isAdoptParams } from "../generated/actions.ts";
import { findCandidates } from "../migration/candidates.ts";
import { adoptionRefusals, mirrorWarning, type Relations } from "../migration/checks.ts";
import { describeTakeOver, takeOver } from "../migration/take-over.ts";
import type { Hook } from "../reconcile/hook.ts";
import { planCluster } from "../reconcile/plan.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import type { ReconcileResult } from "../reconcile/result.ts";
import { desiredObjects } from "../render/desired.ts";
import { adoptNodes, nodesToAdopt } from "./adopt-nodes.ts";
import { failure, reconcileAndShow, requireCompared, requireMayWrite, requireWriter } from "./run.ts";

const DRY_RUN = "nothing was changed (dry run)";

/** Takes over another owner's objects, and then the nodes that joined before the external provider. */
export async function adopt(hook: Hook, action: Action): Promise<Results> {
  const { "dry-run": dryRun, timeout } = action.params(isAdoptParams);
  const deadline = new Deadline(timeout * 1000);
  if (!dryRun) requireMayWrite(hook);
  const looked = await reconcile(hook, { write: false, login: "when-due" });
  const results = await adoptObjects(hook, action, looked, dryRun);
  const nodes = namesOf(nodesToAdopt(hook, requireCompared(looked).observation));
  if (nodes.length === 0) return results;
  if (dryRun) return { ...results, result: DRY_RUN, nodes: nameSome(nodes, 50) };
  const ofNodes = await adoptNodes(hook, action, looked, deadline);
  const { status } = await reconcileAndShow(hook, { write: true });
  const handed = `handed ${counted(nodes.length, "node")} to the cloud controller`;
  const result = results.objects ? `${results.result}, and ${handed}` : handed;
  return { ...results, ...ofNodes, result, message: status.message };
}

async function adoptObjects(hook: Hook, action: Action, result: ReconcileResult, dryRun: boolean): Promise<Results> {
  const { model, inputs, inventory, store } = hook;
  const cluster = requireCompared(result);
  // The cloud has refused a value of this component, so its objects are not in the plan and would be left behind.
  const unplanned = inventory.components.find((it) => !cluster.plan.records.has(it));
  if (unplanned) throw failure(result.findings.find(({ component }) => component === unplanned.name));
  const { client, observation } = cluster;
  const candidates = await findCandidates(client, inventory, cluster.changes);
  const { objects, secrets, cdkClass } = candidates;
  if (objects.length + secrets.length === 0 && !cdkClass) {
    // An earlier run may have been cut short after its last patch.
    if (!dryRun) await reconcileAndShow(hook, { write: true, login: "when-due" });
    return { result: "nothing to adopt" };
  }
  const plan = planCluster({
    spec: cluster.plan.spec,
    inputs,
    inventory,
    observation,
    state: store.state,
    adopted: objects,
  });
  const results = {
    objects: objects.map(idOf).sort().join("\n") || undefined,
    "cluster-name": plan.identity["cluster-name"],
    "deleted-when-unused": secrets.map(idOf).join("\n") || undefined,
    warning: mirrorWarning(objects, plan.rendered, plan),
    released: cdkClass && idOf(cdkClass),
    differences: dryRun
      ? await describeTakeOver(client, objects, desiredObjects(plan.rendered, observation, plan.owner))
      : undefined,
  };
  const refusals = adoptionRefusals(
    [...objects.toReversed(), cdkClass ?? []].flat(),
    plan.rendered,
    plan,
    relationsOf(model),
  );
  if (refusals.length > 0) {
    const message = refusals.map(({ why, command }) => `${why}; first run: ${command}`).join("\n");
    throw new ActionFailure(message, { ...results, "run-first": refusals.map(({ command }) => command).join("\n") });
  }
  if (dryRun) return { ...results, result: DRY_RUN };
  const parties = { owner: inventory.owner, clients: model.relations("clients") };
  await takeOver(requireWriter(hook, client), candidates, parties, (object) => action.log(`adopted ${idOf(object)}`));
  const { status } = await reconcileAndShow(hook, { write: true, login: "when-due" });
  return { ...results, result: `adopted ${counted(objects.length, "object")}`, message: status.message };
}

function relationsOf(model: Model): Relations {
  return {
    application: model.environment.application,
    controlPlane: model.relations("kube-control")[0]?.remoteApplication,
    hasExternalProvider: model.relations("external-cloud-provider").length > 0,
  };
}
