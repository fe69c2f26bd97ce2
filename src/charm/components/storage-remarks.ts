import { allInOrder } from "../../base/concurrency.ts";
import type { Notice } from "../../base/notice.ts";
import { failingNotice } from "../../base/notice.ts";
import { counted } from "../../base/text.ts";
import { subjectOf } from "../../dependents/subjects.ts";
import type { KubeClient } from "../../kube/client.ts";
import { conditionOf, namesOf, podSpecOf } from "../../kube/objects.ts";
import type { Claim, KubeObject, Pod } from "../../kube/types.ts";
import type { Storage } from "./component.ts";
import type { Setup } from "./hazards.ts";
import { ownerId } from "./holdings.ts";

// Claims and pods that wait for good, and of which Kubernetes posts no warning that names a driver.

const KEPT_BY_VOLUME =
  /volume node affinity|PersistentVolume's node affinity|available persistent volumes to bind|max volume count/;

/** `defaultOption` makes one of the driver's classes the default. Without it, claims that name no class are not its concern. */
export async function storageRemarks(
  client: KubeClient,
  { driver }: Storage,
  { objects }: Setup,
  defaultOption?: string,
): Promise<Notice[]> {
  const [pods, unbound] = await allInOrder([
    client.list({ kind: "Pod", fieldSelector: "status.phase=Pending,spec.nodeName=" }, unplacedPod),
    defaultOption
      ? client.list({ kind: "Event", fieldSelector: "reason=FailedBinding", most: 1 }, () => true)
      : undefined,
  ]);
  if (pods.items.length === 0 && !unbound?.items.length) return [];
  const classes = namesOf(objects.filter(({ kind }) => kind === "StorageClass"));
  const { items: claims } = await client.list({ kind: "PersistentVolumeClaim" }, (object) => {
    const { spec, status } = object as Claim;
    const isOurs = subjectOf(object)?.driver === driver || classes.includes(spec?.storageClassName ?? "");
    const isClassless = status?.phase === "Pending" && spec?.storageClassName === undefined && !spec?.volumeName;
    return isOurs || isClassless ? { id: ownerId(object), isOurs } : undefined;
  });
  const ours = new Set(claims.flatMap(({ id, isOurs }) => (isOurs ? id : [])));
  const unplaced = pods.items.flatMap(({ id, claimIds }) => (claimIds.some((it) => ours.has(it)) ? id : []));
  const classless = defaultOption ? claims.flatMap(({ id, isOurs }) => (isOurs ? [] : id)) : [];
  return [
    ...failingNotice(
      "PodsUnplaced",
      unplaced,
      "unknown",
      `${counted(unplaced.length, "pod")} kept from every node by a volume`,
      "add a node in the volume's zone",
    ),
    ...failingNotice(
      "NoDefaultClass",
      classless,
      "user",
      `${counted(classless.length, "claim")} without a class; set ${defaultOption}=true`,
      `set ${defaultOption}=true, or name a class in each claim`,
    ),
  ];
}

function unplacedPod(pod: KubeObject): { readonly id: string; readonly claimIds: string[] } | undefined {
  const { name, namespace } = pod.metadata;
  if (!KEPT_BY_VOLUME.test(conditionOf(pod as Pick<Pod, "status">, "PodScheduled")?.message ?? "")) return undefined;
  const claims = (podSpecOf(pod).volumes ?? []).flatMap(
    (it) => it.persistentVolumeClaim?.claimName ?? (it.ephemeral ? `${name}-${it.name}` : []),
  );
  return { id: ownerId(pod), claimIds: claims.map((claim) => `persistentvolumeclaim/${namespace}/${claim}`) };
}
