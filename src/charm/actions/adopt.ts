import { counted } from "../../base/text.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import type { KubeClient } from "../../kube/client.ts";
import { having } from "../../kube/compare.ts";
import { findObject, idOf, isWorkload, type KubeObject, reference } from "../../kube/objects.ts";
import { isOurs } from "../../kube/owner.ts";
import { fieldChanges, relabel } from "../../kube/take-over.ts";
import { ADOPTED_NAME, FROZEN_CLIENTS } from "../adoption.ts";
import type { Cluster } from "../cluster.ts";
import type { Context } from "../context.ts";
import { isAdoptParams } from "../generated/actions.ts";
import { runningName } from "../identity.ts";
import { runPass } from "../pass.ts";
import { partsOf } from "../render.ts";
import { APPLICATION_LABEL, CLOUD_CONTROLLER, NAMESPACE } from "../scope.ts";
import { CDK_CLASS } from "../storage-classes.ts";
import { adoptionRefusals, mirrorWarning, type Refusal } from "./adoption-rules.ts";
import { passAndShow, plannedCluster, requireWriter } from "./common.ts";

/** By these the former owners find what to apply again or to delete. */
const OLD_LABELS = [
  "cdk-addons",
  "cdk-addons-retired",
  "cdk-restart-on-ca-change",
  "juju.io/manifest",
  "juju.io/manifest-version",
];
const OLD_SECRETS = { "cloud-controller": "cloud-controller-config", "cinder-csi": "csi-cinder-cloud-config" };

/** All that the former owners hold. */
interface Estate {
  /** Those of our names, workloads last. */
  readonly objects: readonly KubeObject[];
  /** Once ours, they are pruned like any Secret that we do not render. */
  readonly secrets: readonly KubeObject[];
  /** It only loses its labels. */
  readonly cdkClass: KubeObject | undefined;
}

export async function adopt(context: Context, action: Action): Promise<Results> {
  const { "dry-run": dryRun } = action.params(isAdoptParams);
  if (!dryRun) requireWriter(context);
  const cluster = plannedCluster(await runPass(context, { write: false, login: "when-due" }));
  const estate = await estateOf(context, cluster);
  const { objects, secrets, cdkClass } = estate;
  if (objects.length + secrets.length === 0 && !cdkClass) {
    // An earlier run may have been cut short after its last patch.
    if (!dryRun) await passAndShow(context, { write: true, login: "when-due" });
    return { result: "nothing to adopt" };
  }
  if (cluster.blueprint) await cluster.plan(cluster.blueprint.wishes, context.inputs.hints ?? {}, objects);
  const results = {
    objects: objects.map(idOf).sort().join("\n") || undefined,
    "cluster-name": cluster.blueprint?.identity["cluster-name"],
    "deleted-when-unused": secrets.map(idOf).join("\n") || undefined,
    warning: cluster.blueprint && mirrorWarning(objects, cluster.desired ?? [], cluster.blueprint),
    released: cdkClass && idOf(cdkClass),
    differences: dryRun ? await describeChanges(cluster, objects) : undefined,
  };
  const refusals = refusalsOf(context, cluster, estate);
  if (refusals.length > 0) {
    const message = refusals.map(({ why, command }) => `${why}; first run: ${command}`).join("\n");
    throw new ActionFailure(message, { ...results, "run-first": refusals.map(({ command }) => command).join("\n") });
  }
  if (dryRun) return { ...results, result: "nothing was changed (dry run)" };
  await takeOver(context, action, cluster.client, estate);
  const { status } = await passAndShow(context, { write: true, login: "when-due" });
  return { ...results, result: `adopted ${counted(objects.length, "object")}`, message: status.message };
}

async function estateOf({ scope }: Context, { client, compared = [] }: Cluster): Promise<Estate> {
  const parts = partsOf({ scope });
  const isTheirs = (object: KubeObject | undefined): object is KubeObject =>
    object !== undefined &&
    !isOurs(object, scope.owner) &&
    OLD_LABELS.some((label) => label in (object.metadata.labels ?? {}));
  const foreign = having(compared, "foreign").flatMap(({ live }) => live ?? []);
  const secrets = await Promise.all(parts.map((part) => client.get(reference("Secret", OLD_SECRETS[part], NAMESPACE))));
  const cdkClass = parts.includes("cinder-csi") ? await client.get(reference("StorageClass", CDK_CLASS)) : undefined;
  return {
    objects: foreign.toSorted((a, b) => Number(isWorkload(a)) - Number(isWorkload(b))),
    secrets: secrets.filter(isTheirs),
    cdkClass: isTheirs(cdkClass) ? cdkClass : undefined,
  };
}

function refusalsOf({ model }: Context, { blueprint, desired = [] }: Cluster, estate: Estate): Refusal[] {
  const relations = {
    application: model.environment.application,
    controlPlane: model.relations("kube-control")[0]?.remoteApplication,
    hasExternalProvider: model.relations("external-cloud-provider").length > 0,
  };
  const theirs = [...estate.objects.toReversed(), estate.cdkClass ?? []].flat();
  return blueprint ? adoptionRefusals(theirs, desired, blueprint, relations) : [];
}

/** Workloads last: while one is still another's, no hook converges, so a run that is cut short is simply run again. */
async function takeOver(context: Context, action: Action, client: KubeClient, estate: Estate): Promise<void> {
  const { model, scope } = context;
  const claimed = [...estate.secrets, ...estate.objects];
  const formerOwners = claimed.flatMap(({ metadata }) => metadata.labels?.[APPLICATION_LABEL] ?? []);
  const frozen = model
    .relations("clients")
    .filter(({ remoteApplication = "" }) => formerOwners.includes(remoteApplication));
  context.renew();
  client.deadline = context.deadline;
  if (estate.cdkClass) await relabel(client, estate.cdkClass, OLD_LABELS);
  for (const object of claimed) {
    const annotations = {
      [FROZEN_CLIENTS]: frozen.map(({ id }) => id).join(",") || null,
      [ADOPTED_NAME]: runningName([object], [CLOUD_CONTROLLER]) ?? null,
    };
    await relabel(client, object, OLD_LABELS, { labels: scope.owner.labels, annotations });
    action.log(`adopted ${idOf(object)}`);
  }
}

async function describeChanges({ client, desired = [] }: Cluster, objects: readonly KubeObject[]): Promise<string> {
  const describe = async (live: KubeObject): Promise<string> => {
    const changes = await fieldChanges(client, findObject(desired, live) ?? live, live, OLD_LABELS);
    return [idOf(live), ...changes.map((line) => `  ${line}`)].join("\n");
  };
  return (await Promise.all(objects.toReversed().map(describe))).join("\n");
}
