/** How the API server serves a kind, and what we may do to its objects. */
export interface Kind {
  /** The kind itself or, to tell it from a namesake, `Kind.group`. Our copies of its objects have this as their kind. */
  readonly name: string;
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** A cluster may not serve this kind, or may not let us list it. Its objects are then left out. */
  readonly optional?: boolean;
  /** It comes from a CustomResourceDefinition, so kubectl may not know it. */
  readonly isCustom?: boolean;
  /** Its objects are never pruned or removed, since deleting one would take users' data with it. */
  readonly neverPrune?: boolean;
  /** Its objects are never deleted and made again to change an immutable field. */
  readonly neverReplace?: boolean;
}

const ADMISSION = "admissionregistration.k8s.io/v1";
const RBAC = "rbac.authorization.k8s.io/v1";
const SNAPSHOTS = { apiVersion: "snapshot.storage.k8s.io/v1", optional: true, isCustom: true };
const BUILT_IN: readonly Kind[] = [
  { name: "ClusterRole", apiVersion: RBAC, plural: "clusterroles", namespaced: false },
  { name: "ClusterRoleBinding", apiVersion: RBAC, plural: "clusterrolebindings", namespaced: false },
  { name: "ConfigMap", apiVersion: "v1", plural: "configmaps", namespaced: true },
  { name: "ControllerRevision", apiVersion: "apps/v1", plural: "controllerrevisions", namespaced: true },
  { name: "CSIDriver", apiVersion: "storage.k8s.io/v1", plural: "csidrivers", namespaced: false },
  { name: "CSINode", apiVersion: "storage.k8s.io/v1", plural: "csinodes", namespaced: false, optional: true },
  { name: "DaemonSet", apiVersion: "apps/v1", plural: "daemonsets", namespaced: true },
  { name: "Deployment", apiVersion: "apps/v1", plural: "deployments", namespaced: true },
  { name: "Event", apiVersion: "v1", plural: "events", namespaced: true },
  { name: "Lease", apiVersion: "coordination.k8s.io/v1", plural: "leases", namespaced: true, optional: true },
  {
    name: "MutatingWebhookConfiguration",
    apiVersion: ADMISSION,
    plural: "mutatingwebhookconfigurations",
    namespaced: false,
  },
  { name: "Namespace", apiVersion: "v1", plural: "namespaces", namespaced: false },
  { name: "Node", apiVersion: "v1", plural: "nodes", namespaced: false },
  { name: "PersistentVolume", apiVersion: "v1", plural: "persistentvolumes", namespaced: false },
  { name: "PersistentVolumeClaim", apiVersion: "v1", plural: "persistentvolumeclaims", namespaced: true },
  { name: "Pod", apiVersion: "v1", plural: "pods", namespaced: true },
  {
    name: "PodDisruptionBudget",
    apiVersion: "policy/v1",
    plural: "poddisruptionbudgets",
    namespaced: true,
    optional: true,
  },
  { name: "ReplicaSet", apiVersion: "apps/v1", plural: "replicasets", namespaced: true },
  { name: "Role", apiVersion: RBAC, plural: "roles", namespaced: true },
  { name: "RoleBinding", apiVersion: RBAC, plural: "rolebindings", namespaced: true },
  { name: "Secret", apiVersion: "v1", plural: "secrets", namespaced: true },
  { name: "Service", apiVersion: "v1", plural: "services", namespaced: true },
  { name: "ServiceAccount", apiVersion: "v1", plural: "serviceaccounts", namespaced: true },
  { name: "StatefulSet", apiVersion: "apps/v1", plural: "statefulsets", namespaced: true },
  { name: "StorageClass", apiVersion: "storage.k8s.io/v1", plural: "storageclasses", namespaced: false },
  {
    name: "ValidatingWebhookConfiguration",
    apiVersion: ADMISSION,
    plural: "validatingwebhookconfigurations",
    namespaced: false,
  },
  { name: "VolumeAttachment", apiVersion: "storage.k8s.io/v1", plural: "volumeattachments", namespaced: false },
  { ...SNAPSHOTS, name: "VolumeSnapshot", plural: "volumesnapshots", namespaced: true },
  { ...SNAPSHOTS, name: "VolumeSnapshotClass", plural: "volumesnapshotclasses", namespaced: false },
  { ...SNAPSHOTS, name: "VolumeSnapshotContent", plural: "volumesnapshotcontents", namespaced: false },
];
const kinds = new Map(BUILT_IN.map((kind) => [kind.name, kind]));

/** Adds a kind to the table, and returns its name. */
export function defineKind(kind: Kind): string {
  kinds.set(kind.name, kind);
  return kind.name;
}

export function kindNamed(name: string): Kind {
  const kind = kinds.get(name);
  if (!kind) throw new Error(`the table of kinds lacks ${name}`);
  return kind;
}

export function builtInKind(name: string): Kind | undefined {
  return BUILT_IN.find((kind) => kind.name === name);
}

/** What the server calls the kind that has this name in the table. */
export function servedName(name: string): string {
  return name.replace(/\..*/, "");
}

export function apiPath(apiVersion: string): string {
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}`;
}

/** The kind's API group, which is empty for the core kinds. */
export function groupOf({ apiVersion }: Pick<Kind, "apiVersion">): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function collectionPath(name: string, namespace?: string): string {
  const kind = kindNamed(name);
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPath(kind.apiVersion)}${scope}/${kind.plural}`;
}
