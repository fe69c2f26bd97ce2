import type * as k8s from "@kubernetes/client-node/dist/gen/models/all.js";

// The parts of Kubernetes objects that we read, picked from the client library's types. Whole objects fit them.
// The library's root is not imported, since its types need packages that our users would have to install.

/** A type of the client library as the API server's JSON has it: read-only, and with times as text. */
type Json<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? readonly Json<Item>[]
    : T extends object
      ? { readonly [Key in keyof T]: Json<T[Key]> }
      : T;
/** These fields of a library type, each optional. */
export type Some<T, Key extends keyof T> = Partial<Pick<Json<T>, Key & keyof Json<T>>>;
/** These fields of a library type, each required. */
export type All<T, Key extends keyof T> = Required<Some<T, Key>>;

export type Labels = Readonly<Record<string, string>>;

export interface Metadata
  extends All<k8s.V1ObjectMeta, "name">,
    Some<k8s.V1ObjectMeta, "namespace" | "uid" | "generation" | "labels" | "annotations">,
    Some<k8s.V1ObjectMeta, "creationTimestamp" | "deletionTimestamp" | "finalizers"> {
  readonly ownerReferences?: readonly All<k8s.V1OwnerReference, "uid">[];
}

/** What names an object. */
export interface Resource {
  readonly kind: string;
  readonly metadata: Metadata;
}

export interface ManagedFields extends Omit<Json<k8s.V1ManagedFieldsEntry>, "fieldsV1"> {
  readonly fieldsV1?: Readonly<Record<string, unknown>>;
}

/** A whole object of any kind. */
export interface KubeObject extends Resource {
  readonly apiVersion?: string;
  readonly metadata: Metadata &
    Some<k8s.V1ObjectMeta, "resourceVersion"> & { readonly managedFields?: readonly ManagedFields[] };
  readonly [field: string]: unknown;
}

export type Condition = All<k8s.V1PodCondition, "type" | "status"> &
  Some<k8s.V1PodCondition, "reason" | "message" | "lastTransitionTime">;
export type Requirement = Json<k8s.V1NodeSelectorRequirement>;
export type NodeTerm = Json<k8s.V1NodeSelectorTerm>;
export type Taint = Json<k8s.V1Taint>;
export type Toleration = Json<k8s.V1Toleration>;
export type Container = Json<k8s.V1Container>;
export type PodSpec = Partial<Json<k8s.V1PodSpec>>;
export type PolicyRule = Json<k8s.V1PolicyRule>;
export type Webhook = Some<k8s.V1MutatingWebhook, "name" | "rules" | "timeoutSeconds">;
export type LeaseSpec = Json<k8s.V1LeaseSpec>;
export type Claim = Json<k8s.V1PersistentVolumeClaim>;
export type Service = Json<k8s.V1Service>;
export type ServiceSpec = Json<k8s.V1ServiceSpec>;
export type AttachmentSpec = Json<k8s.V1VolumeAttachmentSpec>;
export type VolumeSpec = Json<k8s.V1PersistentVolumeSpec>;

/** The fields of a pod's spec that decide where it can run. */
export interface Placement extends Some<k8s.V1PodSpec, "hostNetwork" | "nodeSelector" | "tolerations"> {
  readonly affinity?: Some<k8s.V1Affinity, "nodeAffinity">;
}

export interface Workload extends Resource {
  readonly kind: "DaemonSet" | "Deployment" | "StatefulSet";
  readonly spec: Some<k8s.V1DeploymentSpec, "replicas" | "paused" | "minReadySeconds"> & {
    readonly updateStrategy?: Some<k8s.V1StatefulSetUpdateStrategy, "type" | "rollingUpdate">;
    readonly template: { readonly spec: Placement & Pick<PodSpec, "containers" | "volumes"> };
  };
  readonly status?: Some<
    k8s.V1DeploymentStatus,
    "observedGeneration" | "updatedReplicas" | "availableReplicas" | "readyReplicas"
  > &
    Some<
      k8s.V1DaemonSetStatus,
      "desiredNumberScheduled" | "updatedNumberScheduled" | "numberAvailable" | "numberReady"
    > &
    Some<k8s.V1StatefulSetStatus, "updateRevision"> & { readonly conditions?: readonly Condition[] };
}

export interface ReplicaSet {
  readonly metadata: Metadata;
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export interface ControllerRevision extends All<k8s.V1ControllerRevision, "revision"> {
  readonly metadata: Metadata;
}

export interface Termination
  extends All<k8s.V1ContainerStateTerminated, "exitCode">,
    Some<k8s.V1ContainerStateTerminated, "reason" | "message"> {
  // The server sends null for a time that is unset, which the library's types leave out.
  readonly startedAt?: string | null;
  readonly finishedAt?: string | null;
}

export interface ContainerState extends Some<k8s.V1ContainerState, "waiting" | "running"> {
  readonly terminated?: Termination;
}

export interface ContainerStatus
  extends All<k8s.V1ContainerStatus, "name" | "restartCount">,
    Some<k8s.V1ContainerStatus, "image"> {
  readonly state?: ContainerState;
  readonly lastState?: ContainerState;
}

export interface Pod {
  readonly metadata: Metadata & { readonly managedFields?: readonly ManagedFields[] };
  readonly spec: Pick<Placement, "affinity"> & Some<k8s.V1PodSpec, "nodeName" | "containers" | "volumes">;
  readonly status?: Some<k8s.V1PodStatus, "phase" | "reason" | "message" | "startTime"> & {
    readonly conditions?: readonly Condition[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
    readonly containerStatuses?: readonly ContainerStatus[];
  };
}

export interface Node {
  readonly metadata: Pod["metadata"];
  readonly spec?: Some<k8s.V1NodeSpec, "providerID" | "taints">;
  readonly status?: {
    readonly conditions?: readonly (Condition & Some<k8s.V1NodeCondition, "lastHeartbeatTime">)[];
    readonly nodeInfo?: Some<k8s.V1NodeSystemInfo, "kubeletVersion" | "systemUUID">;
  };
}

export interface CsiNode {
  readonly metadata: Metadata;
  readonly spec?: { readonly drivers?: readonly All<k8s.V1CSINodeDriver, "name">[] | null };
}

export interface Lease {
  readonly metadata: Pod["metadata"];
  readonly spec?: LeaseSpec;
}

export interface Event extends Some<k8s.CoreV1Event, "reason" | "message"> {
  readonly metadata: Metadata;
  readonly involvedObject: Some<k8s.V1ObjectReference, "uid" | "name" | "fieldPath">;
  readonly firstTimestamp?: string | null;
  readonly lastTimestamp?: string | null;
}
