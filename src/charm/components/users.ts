import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { kindNamed } from "../../kube/kinds.ts";
import type { KubeObject, ServiceSpec, VolumeSpec } from "../../kube/types.ts";

// Users can have thousands of objects, of which the rules read a few fields.

const OF_OPENSTACK = /openstack/;

function reduced({ kind, metadata, spec = {}, status }: KubeObject): KubeObject | undefined {
  const { name, namespace, uid, deletionTimestamp, finalizers } = metadata;
  const named = { kind, metadata: { name, namespace, uid, deletionTimestamp, finalizers } };
  if (kind === "Service") {
    const { type, loadBalancerClass, loadBalancerIP, externalTrafficPolicy } = spec as ServiceSpec;
    if (type !== "LoadBalancer" || loadBalancerClass) return undefined;
    const annotations = Object.fromEntries(
      Object.entries(metadata.annotations ?? {}).filter(([key]) => OF_OPENSTACK.test(key)),
    );
    return {
      kind,
      metadata: { ...named.metadata, annotations },
      spec: { type, loadBalancerIP, externalTrafficPolicy },
      status,
    };
  }
  if (kind === "PersistentVolumeClaim") return named;
  if (kind !== "PersistentVolume") return { ...named, spec, status };
  const { csi, cinder, storageClassName, claimRef, persistentVolumeReclaimPolicy } = spec as VolumeSpec;
  const claim = claimRef && { namespace: claimRef.namespace, name: claimRef.name };
  return { ...named, spec: { csi, cinder, storageClassName, claimRef: claim, persistentVolumeReclaimPolicy }, status };
}

/** The users' objects of one kind. Of the Services, it keeps those that ask the cloud for a load balancer. */
export async function readUsers(client: KubeClient, kind: string): Promise<KubeObject[]> {
  const listing = client.list({ kind }, reduced);
  return (await (kindNamed(kind).isCustom ? listing.catch(ignoring(404)) : listing))?.items ?? [];
}

/** Reads each kind at most once. */
export function usersReader(client: KubeClient): (kind: string) => Promise<KubeObject[]> {
  const lists = new Map<string, Promise<KubeObject[]>>();
  return (kind) => lists.get(kind) ?? (lists.set(kind, readUsers(client, kind)).get(kind) as Promise<KubeObject[]>);
}
