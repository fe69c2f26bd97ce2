import { releaseFor } from "../../src/charm/components/releases.ts";
import type { Api, Json } from "./cluster/api.ts";
import type { World } from "./world.ts";

export const CONTROLLER = "openstack-cloud-controller-manager";
export const CSI_CONTROLLER = "csi-cinder-controllerplugin";
export const CSI_NODES = "csi-cinder-nodeplugin";
export const READY = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3";
export const OUR_LABEL = "juju.io/application=openstack-integrator";
export const OUR_KINDS =
  "DaemonSet Deployment Secret ServiceAccount ClusterRole ClusterRoleBinding CSIDriver StorageClass".split(" ");

/** Without the digests in the names of the workloads' Secrets. */
export const undigested = (ids: string[]) => ids.map((id) => id.replace(/-config-[0-9a-f]{10}$/, "-config")).sort();

/** Every object with the charm's label, by `Kind/name`. */
export async function ourObjects(api: Api): Promise<Record<string, Json>> {
  const lists = OUR_KINDS.map(async (kind) =>
    (await api.list(kind, { labels: OUR_LABEL })).map((object) => [`${kind}/${object.metadata.name}`, object]),
  );
  return Object.fromEntries((await Promise.all(lists)).flat());
}

/** How often the spec of the cloud controller, the CSI controller and the node plugin was written. */
export async function generations(api: Api): Promise<number[]> {
  const workloads = [
    api.get("DaemonSet", CONTROLLER),
    api.get("Deployment", CSI_CONTROLLER),
    api.get("DaemonSet", CSI_NODES),
  ];
  return (await Promise.all(workloads)).map((workload) => workload?.metadata.generation);
}

/** How often `work` rolled each of the three workloads. */
export async function rollsOf(api: Api, work: () => Promise<unknown>) {
  const before = await generations(api);
  await work();
  return (await generations(api)).map((generation, index) => generation - before[index]);
}

/** The writes that reached the server during `work`, such as `patch secrets/cloud-config`, sorted. */
export async function writesOf({ cluster }: World, work: () => Promise<unknown>) {
  const audit = cluster.audit();
  await work();
  return (await audit.writes()).map(({ verb, resource, name }) => `${verb} ${resource}/${name}`).sort();
}

export async function cloudConf(api: Api) {
  return atob((await api.get("Secret", "cloud-config")).data["cloud.conf"]);
}

export const line = ({ name, message }: { name: string; message: string }) => `${name}: ${message}`;

/** The newest release for the version of Kubernetes under test. */
export async function clusterRelease(api: Api) {
  return releaseFor(Number.parseInt((await api.request("GET", "/version")).minor, 10)).tag;
}
