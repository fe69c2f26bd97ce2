// Objects that users have, as the API server takes them and as it gives them back.
import type { Api, Json } from "./cluster/api.ts";
import { DRIVER } from "./programs/lease.ts";

export const BALANCER_ID = "loadbalancer.openstack.org/load-balancer-id";

/** A Service that has its balancer. */
export const service = (name: string, annotations: Json = {}, spec: Json = {}) => ({
  kind: "Service",
  metadata: { name, namespace: "default", annotations },
  spec: { type: "LoadBalancer", allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }], ...spec },
  status: { loadBalancer: { ingress: [{ ip: "203.0.113.1" }] } },
});

export const volume = (name: string, spec: Json = {}) => ({
  kind: "PersistentVolume",
  metadata: { name },
  spec: {
    accessModes: ["ReadWriteOnce"],
    capacity: { storage: "1Gi" },
    storageClassName: "csi-cinder-default",
    csi: { driver: DRIVER, volumeHandle: name },
    ...spec,
  },
});

export const attachment = (name: string, nodeName: string) => ({
  kind: "VolumeAttachment",
  metadata: { name: `csi-${name}` },
  spec: { attacher: DRIVER, nodeName, source: { persistentVolumeName: name } },
});

/** Creates them with their status. Returns the function that deletes them. */
export async function createAll(api: Api, ...objects: Json[]) {
  const idOf = ({ metadata }: Json) => [metadata.namespace, metadata.name].filter(Boolean).join("/");
  for (const { status, ...object } of objects) {
    await api.create(object);
    if (status) await api.patchStatus(object.kind, idOf(object), { status });
  }
  return async () => {
    for (const object of objects) {
      await api.patch(object.kind, idOf(object), { metadata: { finalizers: null } }, "merge");
      await api.delete(object.kind, idOf(object));
    }
  };
}
