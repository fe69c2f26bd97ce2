import { isMapping } from "../base/json.ts";
import type { Query } from "../kube/client.ts";
import { kindNamed } from "../kube/kinds.ts";
import { conditionOf, isTerminating, podSpecOf } from "../kube/objects.ts";
import type { AttachmentSpec, Claim, KubeObject, Labels, Service, VolumeSpec } from "../kube/types.ts";
import { MULTI_ATTACH } from "./causes.ts";
import { lastSeenOf, type Warning } from "./warnings.ts";

/** Up to this many objects of a kind are asked for by name. More are cheaper to list. */
const MOST_BY_NAME = 4;
const PROVISIONER = ["volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"];
const CHOICES = /^loadbalancer\.openstack\.org\/(class|lb-method|.*(subnet|network).*)$/;
const SUCCESSES: Query = { kind: "Event", fieldSelector: "type=Normal,involvedObject.kind=Service" };
const UNITS: Readonly<Record<string, number>> = { k: 1, K: 1, M: 2, G: 3, T: 4, P: 5, E: 6 };

/** What decides whether a warning about an object still holds, and whether it concerns us. */
export interface Subject extends KubeObject {
  /** The CSI driver of a claim, a volume or a snapshot's content. */
  readonly driver?: string;
  /** The fields of a PersistentVolume that has no CSI driver, one of which names its plugin. */
  readonly sources?: readonly string[];
  /** The drivers of a pod's inline volumes, by name. */
  readonly inline?: Labels;
  /** The node that an attachment is on. */
  readonly node?: string;
  /** It does not yet have what it asked for, or it cannot go. */
  readonly isWaiting?: boolean;
  readonly isResizing?: boolean;
  readonly storageClass?: string;
  /** A claim's or an attachment's volume, and a snapshot's claim. */
  readonly volume?: string;
  readonly claim?: string;
  readonly isLoadBalancer?: boolean;
  /** Whether a Service's annotations choose its network or method. */
  readonly choosesItself?: boolean;
  /** An event that says that a Service's load balancer was brought up to date. */
  readonly success?: { readonly uid?: string; readonly at: number };
}

type Wanted = Pick<Warning["about"], "kind" | "namespace"> & { readonly name?: string };

/** The queries for the objects that the warnings are about. They only list, as the documented role may not get. */
export function subjectQueries(warnings: readonly Warning[]): Query[] {
  const queries = [...Map.groupBy(warnings.flatMap(wantedFor), ({ kind }) => kind)].flatMap(
    ([kind, wanted]): Query[] => {
      const isNamespaced = kindNamed(kind).namespaced;
      const unique = new Map(wanted.map(({ namespace, name }) => [`${namespace}/${name}`, { namespace, name }]));
      if (unique.size > MOST_BY_NAME)
        return [{ kind, fieldSelector: kind === "Pod" ? "status.phase=Pending" : undefined }];
      return [...unique.values()].map(({ namespace, name }) => ({
        kind,
        namespace: isNamespaced ? namespace : undefined,
        fieldSelector: name && `metadata.name=${name}`,
      }));
    },
  );
  return queries.some(({ kind }) => kind === "Service") ? [...queries, SUCCESSES] : queries;
}

function wantedFor({ about, notice, volume, causes }: Warning): Wanted[] {
  const claims = { kind: "PersistentVolumeClaim", namespace: about.namespace };
  // A claim that was bound to an existing volume names no driver.
  const volumes = { kind: "PersistentVolume" };
  if (about.kind === "VolumeSnapshot") return [about, claims, volumes];
  if (notice === "ResizeFailing") return [about.kind === "Pod" ? claims : about, volumes];
  if (about.kind !== "Pod") return [about];
  const isHeld = Object.values(causes).some(({ code }) => code === MULTI_ATTACH);
  return [about, { ...volumes, name: volume }, ...(isHeld ? [{ kind: "VolumeAttachment" }] : [])];
}

/** Keeps the little that is needed, since there may be thousands. */
export function subjectOf(object: KubeObject): Subject | undefined {
  const { name, namespace, uid } = object.metadata;
  const facts = factsOf(object);
  return facts && { kind: object.kind, metadata: { name, namespace, uid }, ...facts };
}

function factsOf(object: KubeObject): Partial<Subject> | undefined {
  const [spec, status] = [object.spec, object.status].map((part) => (isMapping(part) ? part : {}));
  switch (object.kind) {
    case "PersistentVolumeClaim":
      return claimFacts(object as Claim & KubeObject);
    case "PersistentVolume": {
      const { csi, storageClassName } = spec as VolumeSpec;
      return {
        driver: csi?.driver,
        sources: csi ? undefined : Object.keys(spec ?? {}),
        storageClass: storageClassName,
        isWaiting: status?.phase === "Released" || status?.phase === "Failed",
      };
    }
    case "Pod": {
      const inline = (podSpecOf(object).volumes ?? []).flatMap(({ name, csi }) => (csi ? [[name, csi.driver]] : []));
      const isWaiting = status?.phase === "Pending" && !isTerminating(object) && !hasStarted(status);
      return { isWaiting, inline: inline.length > 0 ? Object.fromEntries(inline) : undefined };
    }
    case "VolumeAttachment": {
      const { nodeName, source } = spec as unknown as AttachmentSpec;
      return { node: nodeName, volume: source.persistentVolumeName };
    }
    case "Service":
      return serviceFacts(object as Service & KubeObject);
    case "Event": {
      const success = { uid: (object.involvedObject as Warning["about"]).uid, at: lastSeenOf(object) };
      return object.reason === "EnsuredLoadBalancer" || object.reason === "UpdatedLoadBalancer"
        ? { success }
        : undefined;
    }
    default: {
      const claim = (spec?.source as { persistentVolumeClaimName?: string } | undefined)?.persistentVolumeClaimName;
      return {
        driver: spec?.driver as string | undefined,
        claim,
        isWaiting: status?.readyToUse !== true || isTerminating(object),
      };
    }
  }
}

/** The kubelet turns to a pod's containers only once its volumes are mounted. */
function hasStarted(status: object): boolean {
  return conditionOf({ status }, "PodReadyToStartContainers")?.status === "True";
}

function claimFacts({ metadata, spec, status }: Claim & KubeObject): Partial<Subject> {
  return {
    driver: PROVISIONER.map((key) => metadata.annotations?.[key]).find(Boolean),
    storageClass: spec?.storageClassName,
    volume: spec?.volumeName,
    isWaiting: status?.phase === "Pending" && !metadata.deletionTimestamp,
    isResizing:
      status?.phase === "Bound" && bytesOf(spec?.resources?.requests?.storage) > bytesOf(status.capacity?.storage),
  };
}

function serviceFacts({ metadata, spec, status }: Service & KubeObject): Partial<Subject> {
  const hasCleanup = metadata.finalizers?.includes("service.kubernetes.io/load-balancer-cleanup");
  const isWanted = spec?.type === "LoadBalancer" && !metadata.deletionTimestamp;
  return {
    isLoadBalancer: (isWanted || hasCleanup) && !spec?.loadBalancerClass,
    isWaiting: !isWanted || !status?.loadBalancer?.ingress?.length,
    choosesItself: Object.keys(metadata.annotations ?? {}).some((key) => CHOICES.test(key)),
  };
}

/** The bytes in a quantity such as `2Gi`. */
export function bytesOf(quantity = ""): number {
  const [, number = "0", unit = "", binary] = /^([\d.]+(?:e\d+)?)([kKMGTPE]?)(i?)$/.exec(quantity) ?? [];
  return Number(number) * (binary ? 1024 : 1000) ** (UNITS[unit] ?? 0);
}
