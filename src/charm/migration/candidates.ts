import { allInOrder } from "../../base/concurrency.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type ChangeSet, having } from "../../kube/diff.ts";
import { isWorkload, reference } from "../../kube/objects.ts";
import { isOurs } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { cinderCsi } from "../components/cinder-csi/component.ts";
import { CDK_CLASS } from "../components/cinder-csi/storage-classes.ts";
import type { Inventory } from "../components/inventory.ts";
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
  /** Their Secrets and unused roles. Once these are ours, they are pruned like all that we do not render. */
  readonly secrets: readonly KubeObject[];
  /** cdk-addons' storage class. It is never adopted, but loses the labels by which its owner would delete it. */
  readonly cdkClass: KubeObject | undefined;
}

export async function findCandidates(
  client: KubeClient,
  { components, owner }: Inventory,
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
  return {
    objects: foreign.toSorted((a, b) => Number(isWorkload(a)) - Number(isWorkload(b))),
    secrets: secrets.filter(isTheirs),
    cdkClass: isTheirs(cdkClass) ? cdkClass : undefined,
  };
}
