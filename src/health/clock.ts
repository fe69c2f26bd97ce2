import { latest, timeOf } from "../base/time.ts";
import type { Lease, ManagedFields, Node, Pod } from "../kube/types.ts";
import type { Snapshot } from "./snapshot.ts";

// A node stamps its pods and Leases by its own clock. The API server stamps each write in managedFields by its own.

/** Less than this is the rounding to seconds, or a slow request. */
const LEAST_OFFSET_MS = 5000;
const TIME = /"(\d{4}-\d\d-\d\dT[\d:.]+Z)"/g;

/** The last write of the node's status that carried its heartbeat. */
export function heartbeatWrite({ metadata }: Node): ManagedFields | undefined {
  return metadata.managedFields?.find(({ subresource, fieldsV1 }) => {
    const conditions = (fieldsV1?.["f:status"] as Record<string, Record<string, object>> | undefined)?.["f:conditions"];
    return subresource === "status" && "f:lastHeartbeatTime" in (conditions?.['k:{"type":"Ready"}'] ?? {});
  });
}

/** When the API server took the pod's last status, without that write's fields. */
export function statusWrite({ metadata }: Pod): ManagedFields | undefined {
  const write = metadata.managedFields?.findLast(({ subresource }) => subresource === "status");
  return write && { subresource: write.subresource, time: write.time };
}

/** The most that the node's clock can be behind, by the newest time in this pod's status. */
function mostOffsetOf(pod: Pod): number {
  const stamps = [...JSON.stringify(pod.status ?? {}).matchAll(TIME)].map(([, time]) => timeOf(time));
  const [written, stamped] = [timeOf(statusWrite(pod)?.time), latest(stamps)];
  return written && stamped ? Math.max(0, offset(written, stamped)) : Infinity;
}

/**
 * The most that the node's clock is behind the API server's. It can be minutes too much, since the kubelet also writes
 * the status without a heartbeat, as when a driver registers.
 */
export function clockOffsetOf(node: Node): number {
  const ready = node.status?.conditions?.find(({ type, status }) => type === "Ready" && status === "True");
  return offset(timeOf(heartbeatWrite(node)?.time), timeOf(ready?.lastHeartbeatTime));
}

function offset(byServer: number | undefined, byNode: number | undefined): number {
  return byServer && byNode && Math.abs(byServer - byNode) >= LEAST_OFFSET_MS ? byServer - byNode : 0;
}

function shifted<T>(value: T, byMs: number): T {
  if (byMs === 0 || value === undefined) return value;
  return JSON.parse(
    JSON.stringify(value).replace(TIME, (_, time) => `"${new Date(Date.parse(time) + byMs).toISOString()}"`),
  );
}

/** The snapshot with all its times by the API server's clock. By a slow clock, a pod that has just restarted looks settled. */
export function inServerTime(snapshot: Snapshot): Snapshot {
  const offsets = new Map<string | undefined, number>(
    snapshot.nodes.map((node) => [node.metadata.name, clockOffsetOf(node)]),
  );
  for (const pod of snapshot.pods) {
    const byNode = offsets.get(pod.spec.nodeName) ?? 0;
    if (byNode > 0) offsets.set(pod.spec.nodeName, Math.min(byNode, mostOffsetOf(pod)));
  }
  const ofPod = (pod: Pod): Pod => {
    const byMs = offsets.get(pod.spec.nodeName) ?? 0;
    return byMs === 0 ? pod : { ...pod, status: shifted(pod.status, byMs) };
  };
  return { ...snapshot, pods: snapshot.pods.map(ofPod), leases: snapshot.leases?.map(leaseInServerTime) };
}

function leaseInServerTime(lease: Lease): Lease {
  const byMs = offset(timeOf(renewalWrite(lease)?.time), timeOf(lease.spec?.renewTime));
  return { ...lease, spec: shifted(lease.spec, byMs) };
}

export function renewalWrite({ metadata }: Lease): ManagedFields | undefined {
  return metadata.managedFields?.find(({ fieldsV1 }) => "f:renewTime" in ((fieldsV1?.["f:spec"] as object) ?? {}));
}
