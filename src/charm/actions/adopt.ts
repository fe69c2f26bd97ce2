import { Deadline } from "../../base/deadline.ts";
import { counted, nameSome } from "../../base/text.ts";
import { type Action, ActionFailure, type Model, type Results } from "../../framework/index.ts";
import { idOf, namesOf } from "../../kube/objects.ts";
import { isAdoptParams } from "../generated/actions.ts";
import { findCandidates } from "../migration/candidates.ts";
import { adoptionRefusals, mirrorWarning, type Relations } from "../migration/checks.ts";
import { describeTakeOver, takeOver } from "../migration/take-over.ts";
import { namingOf } from "../reconcile/decide/facts.ts";
import { wantedOf } from "../reconcile/decide/wanted.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import { desiredObjects } from "../render/desired.ts";
import { objectsOf } from "../render/objects.ts";
import { cloudConfigSecret } from "../render/render.ts";
import { adoptNodes, nodesToAdopt } from "./adopt-nodes.ts";
import { failure, reconcileAndShow, requireCompared, requireMayWrite, requireWriter } from "./run.ts";

const DRY_RUN = "nothing was changed (dry run)";

/** Takes over another owner's objects, and then the nodes that joined before the external provider. */
export async function adopt(hook: Hook, action: Action): Promise<Results> {
  const { "dry-run": dryRun, timeout } = action.params(isAdoptParams);
  const deadline = new Deadline(timeout * 1000);
  if (!dryRun) requireMayWrite(hook);
  const looked = await reconcile(hook, { intent: "look", login: "when-due" });
  const results = await adoptObjects(hook, action, looked, dryRun);
  const nodes = namesOf(nodesToAdopt(hook, requireCompared(looked).observation));
  if (nodes.length === 0) return results;
  if (dryRun) return { ...results, result: DRY_RUN, nodes: nameSome(nodes, 50) };
  const ofNodes = await adoptNodes(hook, action, looked, deadline);
  const { status } = await reconcileAndShow(hook, { intent: "write" });
  const handed = `handed ${counted(nodes.length, "node")} to the cloud controller`;
  const result = results.objects ? `${results.result}, and ${handed}` : handed;
  return { ...results, ...ofNodes, result, message: status.message };
}

async function adoptObjects(hook: Hook, action: Action, result: Reconciled, dryRun: boolean): Promise<Results> {
  const { model, inventory } = hook;
  const cluster = requireCompared(result);
  // The cloud has refused a value of this component, so its objects are not in the plan and would be left behind.
  const unplanned = inventory.components.find((it) => !cluster.plan.records.has(it));
  if (unplanned) throw failure(result.findings.find(({ component }) => component === unplanned.name));
  const { client, observation } = cluster;
  const candidates = await findCandidates(client, inventory, cluster.changes);
  const { objects, secrets, cdkClass } = candidates;
  if (objects.length + secrets.length === 0 && !cdkClass) {
    // An earlier run may have been cut short after its last patch.
    if (!dryRun) await reconcileAndShow(hook, { intent: "write", login: "when-due" });
    return { result: "nothing to adopt" };
  }
  const { input, revisions } = wantedOf(cluster.input.spec, cluster.facts, observation, objects);
  const naming = namingOf(cluster.facts, cluster);
  const rendered = [
    ...cloudConfigSecret(input),
    ...[...revisions].flatMap(([component, revision]) => objectsOf(revision, component, naming)),
  ];
  const results = {
    objects: objects.map(idOf).sort().join("\n") || undefined,
    "cluster-name": input.identity["cluster-name"],
    "deleted-when-unused": secrets.map(idOf).join("\n") || undefined,
    warning: mirrorWarning(objects, rendered, input),
    released: cdkClass && idOf(cdkClass),
    differences: dryRun
      ? await describeTakeOver(client, objects, desiredObjects(rendered, observation, input.owner))
      : undefined,
  };
  const refusals = adoptionRefusals(
    [...objects.toReversed(), cdkClass ?? []].flat(),
    rendered,
    input,
    relationsOf(model),
  );
  if (refusals.length > 0) {
    const message = refusals.map(({ why, command }) => `${why}; first run: ${command}`).join("\n");
    throw new ActionFailure(message, { ...results, "run-first": refusals.map(({ command }) => command).join("\n") });
  }
  if (dryRun) return { ...results, result: DRY_RUN };
  const parties = { owner: inventory.owner, clients: model.relations("clients") };
  await takeOver(requireWriter(hook, cluster), candidates, parties, (object) => action.log(`adopted ${idOf(object)}`));
  const { status } = await reconcileAndShow(hook, { intent: "write", login: "when-due" });
  return { ...results, result: `adopted ${counted(objects.length, "object")}`, message: status.message };
}

function relationsOf(model: Model): Relations {
  return {
    application: model.environment.application,
    controlPlane: model.relations("kube-control")[0]?.remoteApplication,
    hasExternalProvider: model.relations("external-cloud-provider").length > 0,
  };
}
