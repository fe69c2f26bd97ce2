import type { Environment } from "../framework/environment.ts";
import type { Knowledge } from "../health/snapshot.ts";
import type { Query } from "../kube/client.ts";
import { type Owner, selectorOf } from "../kube/owner.ts";
import type { Config } from "./generated/config.ts";

export const NAMESPACE = "kube-system";
export const CLOUD_CONFIG = "cloud-config";
export const APPLICATION_LABEL = "juju.io/application";
/** Says which of the two parts an object belongs to. Objects that both share have none. */
export const PART_LABEL = "openstack-integrator.juju.io/part";
export const FORMAT_ANNOTATION = "openstack-integrator.juju.io/format";

/** Every kind that any release has rendered. It only grows, so that a kind that is dropped is still pruned. */
export const OWNED_KINDS = [
  "Secret",
  "ServiceAccount",
  "ClusterRole",
  "ClusterRoleBinding",
  "CSIDriver",
  "StorageClass",
  "DaemonSet",
  "Deployment",
];

export type Part = "cloud-controller" | "cinder-csi";

/** The Leases that each part's programs make for their leader elections. Kubernetes never deletes one. */
export const LEASES: Readonly<Record<Part, readonly string[]>> = {
  "cloud-controller": ["cloud-controller-manager"],
  "cinder-csi": [
    "cinder-csi-openstack-org",
    "external-attacher-leader-cinder-csi-openstack-org",
    "external-resizer-cinder-csi-openstack-org",
    "external-snapshotter-leader-cinder-csi-openstack-org",
  ],
};

export interface Component {
  readonly name: string;
  /** As the status calls it. */
  readonly title: string;
  readonly part: Part;
  readonly kind: "DaemonSet" | "Deployment";
  readonly workload: string;
  /** Its pods have this label, with the workload's name as the value. */
  readonly podLabel: string;
  /** The container that holds the release and the cluster's name. */
  readonly container: string;
}

export const CLOUD_CONTROLLER: Component = {
  name: "cloud-controller",
  title: "cloud controller",
  part: "cloud-controller",
  kind: "DaemonSet",
  workload: "openstack-cloud-controller-manager",
  podLabel: "k8s-app",
  container: "openstack-cloud-controller-manager",
};
const CSI = { part: "cinder-csi", podLabel: "app", container: "cinder-csi-plugin" } as const;
export const COMPONENTS: readonly Component[] = [
  CLOUD_CONTROLLER,
  {
    ...CSI,
    name: "csi-controller",
    title: "CSI controller",
    kind: "Deployment",
    workload: "csi-cinder-controllerplugin",
  },
  { ...CSI, name: "csi-node", title: "CSI nodes", kind: "DaemonSet", workload: "csi-cinder-nodeplugin" },
];

/** The part of a cluster that concerns this application. */
export interface Scope {
  readonly owner: Owner;
  readonly components: readonly Component[];
  readonly objectQueries: readonly Query[];
  readonly podQueries: readonly Query[];
  readonly historyQueries: readonly Query[];
  readonly knowledge: Omit<Knowledge, "explain">;
}

export const NODES: Query = { kind: "Node" };

export function scopeOf({ application, modelUuid }: Environment, config: Config): Scope {
  const labels = { [APPLICATION_LABEL]: application, "juju.io/model-uuid": modelUuid };
  const components = COMPONENTS.filter(({ part }) => config[`enable-${part}`]);
  const selecting = (kind: string, some: readonly Component[]): Query[] =>
    [...Map.groupBy(some, ({ podLabel }) => podLabel)].map(([label, group]) => ({
      kind,
      namespace: NAMESPACE,
      labelSelector: `${label} in (${group.map(({ workload }) => workload).join(",")})`,
    }));
  const ofKind = (kind: Component["kind"]): Component[] => components.filter((component) => component.kind === kind);
  // Of a component that is off, only our own pods matter: someone else may well run theirs.
  const leftOver = selecting(
    "Pod",
    COMPONENTS.filter((component) => !components.includes(component)),
  ).map((query) => ({
    ...query,
    labelSelector: `${query.labelSelector},${APPLICATION_LABEL}=${application}`,
  }));
  return {
    owner: { labels, rivalLabels: ["cdk-addons", "juju.io/manifest"] },
    components,
    objectQueries: OWNED_KINDS.map((kind) => ({ kind, namespace: NAMESPACE, labelSelector: selectorOf(labels) })),
    podQueries: [...selecting("Pod", components), ...leftOver],
    historyQueries: [
      ...selecting("ControllerRevision", ofKind("DaemonSet")),
      ...selecting("ReplicaSet", ofKind("Deployment")),
    ],
    knowledge: {
      restoredSecrets: [CLOUD_CONFIG],
      provider: components.includes(CLOUD_CONTROLLER)
        ? { workload: CLOUD_CONTROLLER.workload, prefix: "openstack://" }
        : undefined,
    },
  };
}
