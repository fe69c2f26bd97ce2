import { fromBase64 } from "../base/text.ts";
import type { Metadata, Resource } from "../health/snapshot.ts";

export interface ManagedFields {
  readonly manager?: string;
  readonly operation?: string;
  readonly apiVersion?: string;
  readonly subresource?: string;
  readonly time?: string;
  readonly fieldsType?: string;
  readonly fieldsV1?: Readonly<Record<string, unknown>>;
}

export interface KubeObject extends Resource {
  readonly apiVersion?: string;
  readonly metadata: Metadata & {
    readonly resourceVersion?: string;
    readonly managedFields?: readonly ManagedFields[];
  };
  readonly [field: string]: unknown;
}

interface Kind {
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const RBAC = "rbac.authorization.k8s.io/v1";
const KINDS: Readonly<Record<string, Kind>> = {
  ClusterRole: { apiVersion: RBAC, plural: "clusterroles", namespaced: false },
  ClusterRoleBinding: { apiVersion: RBAC, plural: "clusterrolebindings", namespaced: false },
  ControllerRevision: { apiVersion: "apps/v1", plural: "controllerrevisions", namespaced: true },
  CSIDriver: { apiVersion: "storage.k8s.io/v1", plural: "csidrivers", namespaced: false },
  DaemonSet: { apiVersion: "apps/v1", plural: "daemonsets", namespaced: true },
  Deployment: { apiVersion: "apps/v1", plural: "deployments", namespaced: true },
  Event: { apiVersion: "v1", plural: "events", namespaced: true },
  Lease: { apiVersion: "coordination.k8s.io/v1", plural: "leases", namespaced: true },
  Namespace: { apiVersion: "v1", plural: "namespaces", namespaced: false },
  Node: { apiVersion: "v1", plural: "nodes", namespaced: false },
  PersistentVolume: { apiVersion: "v1", plural: "persistentvolumes", namespaced: false },
  Pod: { apiVersion: "v1", plural: "pods", namespaced: true },
  ReplicaSet: { apiVersion: "apps/v1", plural: "replicasets", namespaced: true },
  Secret: { apiVersion: "v1", plural: "secrets", namespaced: true },
  Service: { apiVersion: "v1", plural: "services", namespaced: true },
  ServiceAccount: { apiVersion: "v1", plural: "serviceaccounts", namespaced: true },
  StatefulSet: { apiVersion: "apps/v1", plural: "statefulsets", namespaced: true },
  StorageClass: { apiVersion: "storage.k8s.io/v1", plural: "storageclasses", namespaced: false },
};

export function kindInfo(kind: string): Kind & { readonly group: string } {
  const info = KINDS[kind];
  if (!info) throw new Error(`the table of kinds lacks ${kind}`);
  return { ...info, group: info.apiVersion.replace(/\/?v1$/, "") };
}

export function collectionPath(kind: string, namespace?: string): string {
  const { apiVersion, plural, namespaced, group } = kindInfo(kind);
  return `/${group ? "apis" : "api"}/${apiVersion}${namespaced && namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

export function objectPath({ kind, metadata }: Resource): string {
  return `${collectionPath(kind, metadata.namespace)}/${encodeURIComponent(metadata.name)}`;
}

export function reference(kind: string, name: string, namespace?: string): Resource {
  return { kind, metadata: { name, namespace: kindInfo(kind).namespaced ? namespace : undefined } };
}

/** `Kind/[namespace/]name` */
export function idOf({ kind, metadata }: Resource): string {
  return [kind, metadata.namespace, metadata.name].filter(Boolean).join("/");
}

export function findObject<T extends Resource>(objects: readonly T[], wanted: Resource): T | undefined {
  return objects.find((object) => idOf(object) === idOf(wanted));
}

export function isWorkload({ kind }: Resource): boolean {
  return kind === "DaemonSet" || kind === "Deployment" || kind === "StatefulSet";
}

export interface Container {
  readonly name: string;
  readonly image?: string;
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  readonly env?: readonly { readonly name: string; readonly value?: string }[];
}

interface PodSpec {
  readonly containers?: readonly Container[];
  readonly volumes?: readonly { readonly secret?: { readonly secretName?: string } }[];
}

/** Of a pod, or of a workload's template. */
export function podSpecOf(object: KubeObject | undefined): PodSpec {
  const spec = object?.spec as (PodSpec & { template?: { spec: PodSpec } }) | undefined;
  return spec?.template?.spec ?? spec ?? {};
}

export function mountedSecrets(object: KubeObject): string[] {
  return (podSpecOf(object).volumes ?? []).flatMap(({ secret }) => secret?.secretName ?? []);
}

export function secretValue(secret: KubeObject | undefined, key: string): string | undefined {
  const encoded = (secret?.data as Readonly<Record<string, string>> | undefined)?.[key];
  return encoded ? fromBase64(encoded) : undefined;
}

export function withMetadata(object: KubeObject, more: Pick<Metadata, "labels" | "annotations">): KubeObject {
  const { labels, annotations } = object.metadata;
  const merged = { labels: { ...labels, ...more.labels }, annotations: { ...annotations, ...more.annotations } };
  return { ...object, metadata: { ...object.metadata, ...merged } };
}
