import { allInOrder } from "../../base/concurrency.ts";
import { onlyOurs, readAll } from "../../health/read.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type ChangeSet, having } from "../../kube/diff.ts";
import { findObject, isWorkload, reference } from "../../kube/objects.ts";
import { APPLICATION_LABEL, isOurs, MODEL_LABEL, stampKeys } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { cinderCsi } from "../components/cinder-csi/component.ts";
import { CDK_CLASS } from "../components/cinder-csi/storage-classes.ts";
import type { Footprint } from "../components/footprint.ts";
import { footprintOf } from "../components/footprint.ts";
import { NAMESPACE } from "../names.ts";

/** The labels by which the former owners find what to apply again or to delete. */
export const OLD_LABELS = [
  "cdk-addons",
  "cdk-addons-retired",
  "cdk-restart-on-ca-change",
  "juju.io/manifest",
  "juju.io/manifest-version",
];

/** All that the former owners hold. */
export interface AdoptionCandidates {
  /** The objects that have our names, workloads last. */
  readonly objects: readonly KubeObject[];
  /** The other Secrets and objects that they made. Once these are ours, they are pruned like all that we do not render. */
  readonly secrets: readonly KubeObject[];
  /** cdk-addons' storage class. It is never adopted, but loses the labels by which its owner would delete it. */
  readonly cdkClass: KubeObject | undefined;
  /** Who they are, in words. */
  readonly owners: readonly string[];
}

export async function findCandidates(
  client: KubeClient,
  { components, owner }: Footprint,
  changes: ChangeSet,
): Promise<AdoptionCandidates> {
  const isTheirs = (object: KubeObject | undefined): object is KubeObject =>
    object !== undefined &&
    !isOurs(object, owner) &&
    OLD_LABELS.some((label) => label in (object.metadata.labels ?? {}));
  const foreign = having(changes, "foreign").flatMap(({ live }) => live ?? []);
  const unused = components.flatMap(({ formerSecret, formerObjects = [] }) => [
    ...(formerSecret ? [reference("Secret", formerSecret, NAMESPACE)] : []),
    ...formerObjects,
  ]);
  const secrets = await allInOrder(unused.map((it) => client.get(it)));
  const cdkClass = components.includes(cinderCsi) ? await client.get(reference("StorageClass", CDK_CLASS)) : undefined;
  const rest = (await ofEarlierDeployment(client, foreign)).filter(
    (it) => !isOurs(it, owner) && !findObject(foreign, it),
  );
  return {
    owners: [...new Set(foreign.map(ownerOf))].sort(),
    objects: foreign.toSorted((a, b) => Number(isWorkload(a)) - Number(isWorkload(b))),
    secrets: [...secrets.filter(isTheirs), ...rest],
    cdkClass: isTheirs(cdkClass) ? cdkClass : undefined,
  };
}

/** All that this charm made under the application and model that these objects name. */
async function ofEarlierDeployment(client: KubeClient, foreign: readonly KubeObject[]): Promise<KubeObject[]> {
  const labels = foreign.find((it) => stampKeys(it).length > 0 && it.metadata.labels?.[MODEL_LABEL])?.metadata.labels;
  if (!labels) return [];
  const former = footprintOf(
    { application: labels[APPLICATION_LABEL] ?? "", modelUuid: labels[MODEL_LABEL] ?? "" },
    [],
  );
  return onlyOurs((await readAll(client, former.objectQueries)).found, former.owner);
}

function ownerOf({ metadata: { labels = {} } }: KubeObject): string {
  const [application, model] = [labels[APPLICATION_LABEL], labels[MODEL_LABEL]];
  if (application) return `the Juju application ${application}${model ? ` in model ${model}` : ""}`;
  if (OLD_LABELS.some((label) => label.startsWith("cdk") && label in labels)) return "cdk-addons";
  return labels["app.kubernetes.io/managed-by"] ?? "someone unknown";
}
