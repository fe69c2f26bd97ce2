import type {
  Condition,
  ContainerStatus,
  ControllerRevision,
  CsiNode,
  Event,
  KubeObject,
  Lease,
  Metadata,
  Node,
  Pod,
  ReplicaSet,
} from "../kube/types.ts";
import { clockOffsetOf, heartbeatWrite, renewalWrite, statusWrite } from "./clock.ts";
import { containerEdits } from "./edited-pod.ts";

// A node or a pod is many kilobytes, of which the health rules read a few fields.

function metadata(whole: Metadata): Metadata {
  const { name, namespace, uid, labels, ownerReferences, creationTimestamp, deletionTimestamp, finalizers } = whole;
  const owners = ownerReferences?.map((owner) => ({ uid: owner.uid }));
  return { name, namespace, uid, labels, ownerReferences: owners, creationTimestamp, deletionTimestamp, finalizers };
}

function condition({ type, status, reason, message, lastTransitionTime }: Condition): Condition {
  return { type, status, reason, message, lastTransitionTime };
}

function container({ name, image, restartCount, state, lastState }: ContainerStatus): ContainerStatus {
  return { name, image, restartCount, state, lastState };
}

function pod(whole: Pod): Pod {
  const { metadata: meta, spec, status = {} } = whole;
  const edits = containerEdits(whole);
  return {
    metadata: { ...metadata(meta), managedFields: [...edits, statusWrite(whole) ?? []].flat() },
    spec: {
      // Until it is scheduled, only its affinity names a daemon pod's node.
      ...(spec.nodeName ? { nodeName: spec.nodeName } : { affinity: spec.affinity }),
      volumes: spec.volumes?.flatMap(({ name, secret }) =>
        secret ? { name, secret: { secretName: secret.secretName } } : [],
      ),
      containers: edits.length > 0 ? spec.containers?.map(({ name, image }) => ({ name, image })) : undefined,
    },
    status: {
      phase: status.phase,
      startTime: status.startTime,
      reason: status.reason,
      message: status.message,
      conditions: status.conditions?.map(condition),
      initContainerStatuses: status.initContainerStatuses?.map(container),
      containerStatuses: status.containerStatuses?.map(container),
    },
  };
}

function node(whole: Node): Node {
  const { metadata: meta, spec, status } = whole;
  const ready = status?.conditions?.filter(({ type }) => type === "Ready");
  const write = clockOffsetOf(whole) !== 0 && heartbeatWrite(whole);
  return {
    metadata: write ? { ...metadata(meta), managedFields: [write] } : metadata(meta),
    spec: { providerID: spec?.providerID, taints: spec?.taints },
    status: {
      conditions: write ? ready : ready?.map(condition),
      nodeInfo: { kubeletVersion: status?.nodeInfo?.kubeletVersion, systemUUID: status?.nodeInfo?.systemUUID },
    },
  };
}

function csiNode({ metadata: { name, uid }, spec }: CsiNode): CsiNode {
  return { metadata: { name, uid }, spec: { drivers: spec?.drivers?.map((driver) => ({ name: driver.name })) } };
}

function lease(whole: Lease): Lease {
  const write = renewalWrite(whole);
  return { metadata: { ...metadata(whole.metadata), managedFields: write && [write] }, spec: whole.spec };
}

function replicaSet({ metadata: meta, status }: ReplicaSet): ReplicaSet {
  return { metadata: { ...metadata(meta), annotations: meta.annotations }, status };
}

function revision(it: ControllerRevision): ControllerRevision {
  return { metadata: metadata(it.metadata), revision: it.revision };
}

function event({ metadata: meta, involvedObject, reason, message, firstTimestamp, lastTimestamp }: Event): Event {
  const about = { uid: involvedObject.uid, name: involvedObject.name, fieldPath: involvedObject.fieldPath };
  return { metadata: metadata(meta), involvedObject: about, reason, message, firstTimestamp, lastTimestamp };
}

const REDUCERS: Readonly<Record<string, (object: never) => { readonly metadata: Metadata }>> = {
  Pod: pod,
  Node: node,
  CSINode: csiNode,
  Lease: lease,
  ReplicaSet: replicaSet,
  ControllerRevision: revision,
  Event: event,
};

/** Keeps only the fields that the health rules read. Objects of other kinds stay whole. */
export function reduce(object: KubeObject): KubeObject {
  const reducer = REDUCERS[object.kind];
  return reducer ? { kind: object.kind, ...reducer(object as never) } : object;
}

export function isReduced({ kind }: KubeObject): boolean {
  return kind in REDUCERS;
}
