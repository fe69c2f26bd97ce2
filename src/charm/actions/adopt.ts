import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import type { KubeClient } from "../../kube/client.ts";
import { having } from "../../kube/compare.ts";
import { findObject, idOf, isWorkload, type KubeObject, reference } from "../../kube/objects.ts";
import { isOurs } from "../../kube/owner.ts";
import { fieldChanges, relabel } from "../../kube/take-over.ts";
import type { Context } from "../context.ts";
import { isAdoptParams } from "../generated/actions.ts";
import { runPass } from "../pass.ts";
import { partsOf } from "../render.ts";
import { APPLICATION_LABEL, NAMESPACE } from "../scope.ts";
import { CDK_CLASS } from "../storage-classes.ts";
import { adoptionRefusals } from "./adoption-rules.ts";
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

export async function adopt(context: Context, action: Action): Promise<Results> {
  const { "dry-run": dryRun } = action.params(isAdoptParams);
  const { model, memory, scope } = context;
  if (!dryRun) requireWriter(context);
  const cluster = plannedCluster(await runPass(context, { write: false, login: "when-due" }));
  const { client } = cluster;
  const { secrets, cdkClass } = await formerOwnersExtras(context, client);
  const theirs = having(cluster.compared ?? [], "foreign").flatMap(({ live }) => live ?? []);
  if (theirs.length + secrets.length === 0 && !cdkClass) return { result: "nothing to adopt" };
  if (cluster.blueprint) await cluster.plan(cluster.blueprint.wishes, cluster.blueprint.hints, theirs);
  const { blueprint, desired = [] } = cluster;
  const relations = {
    application: model.environment.application,
    controlPlane: model.relations("kube-control")[0]?.remoteApplication,
    hasExternalProvider: model.relations("external-cloud-provider").length > 0,
  };
  const refusals = blueprint
    ? adoptionRefusals([...theirs, ...(cdkClass ? [cdkClass] : [])], blueprint, relations)
    : [];
  const results = {
    objects: theirs.map(idOf).sort().join("\n") || undefined,
    "cluster-name": blueprint?.identity["cluster-name"],
    "deleted-when-unused": secrets.map(idOf).join("\n") || undefined,
    released: cdkClass && idOf(cdkClass),
    differences: dryRun ? await describeChanges(client, theirs, desired) : undefined,
  };
  if (refusals.length > 0) {
    const message = refusals.map(({ why, command }) => `${why}; first run: ${command}`).join("\n");
    throw new ActionFailure(message, { ...results, "run-first": refusals.map(({ command }) => command).join("\n") });
  }
  if (dryRun) return { ...results, result: "nothing was changed (dry run)" };

  const formerOwners = [...theirs, ...secrets].map(({ metadata }) => metadata.labels?.[APPLICATION_LABEL]);
  const subordinates = model
    .relations("clients")
    .filter(({ remoteApplication }) => remoteApplication && formerOwners.includes(remoteApplication));
  memory.outcomes.frozenClients = [
    ...new Set([...(memory.outcomes.frozenClients ?? []), ...subordinates.map(({ id }) => id)]),
  ];
  context.renew();
  await context.client();
  // Workloads last: while one is still another's, no hook converges, so a run that is cut short is simply run again.
  if (cdkClass) await relabel(client, cdkClass, OLD_LABELS);
  for (const object of [...secrets, ...theirs.filter((it) => !isWorkload(it)), ...theirs.filter(isWorkload)]) {
    await relabel(client, (await client.get(object)) ?? object, OLD_LABELS, scope.owner);
    action.log(`adopted ${idOf(object)}`);
  }
  const { status } = await passAndShow(context, { write: true, login: "when-due" });
  return { ...results, result: `adopted ${theirs.length} objects`, message: status.message };
}

/** What the former owners made under names that we do not use. */
async function formerOwnersExtras(
  { scope }: Context,
  client: KubeClient,
): Promise<{ secrets: KubeObject[]; cdkClass: KubeObject | undefined }> {
  const parts = partsOf({ scope });
  const isTheirs = (object: KubeObject | undefined): object is KubeObject =>
    object !== undefined &&
    !isOurs(object, scope.owner) &&
    OLD_LABELS.some((label) => label in (object.metadata.labels ?? {}));
  const secrets = await Promise.all(parts.map((part) => client.get(reference("Secret", OLD_SECRETS[part], NAMESPACE))));
  const cdkClass = parts.includes("cinder-csi") ? await client.get(reference("StorageClass", CDK_CLASS)) : undefined;
  return { secrets: secrets.filter(isTheirs), cdkClass: isTheirs(cdkClass) ? cdkClass : undefined };
}

async function describeChanges(
  client: KubeClient,
  theirs: readonly KubeObject[],
  desired: readonly KubeObject[],
): Promise<string> {
  const describe = async (live: KubeObject): Promise<string> => {
    const changes = await fieldChanges(client, findObject(desired, live) ?? live, live);
    return [idOf(live), ...changes.map((line) => `  ${line}`)].join("\n");
  };
  return (
    await Promise.all(theirs.toSorted((a, b) => Number(isWorkload(b)) - Number(isWorkload(a))).map(describe))
  ).join("\n");
}
