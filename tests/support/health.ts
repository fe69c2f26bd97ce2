import { waitFor } from "./wait.ts";
import { type World, type WorldOptions, world } from "./world.ts";

export const CLOUD_CONTROLLER = "openstack-cloud-controller-manager";
export const CONTROLLER = "csi-cinder-controllerplugin";
export const NODE_PLUGIN = "csi-cinder-nodeplugin";
export const WORKLOADS = [
  ["DaemonSet", CLOUD_CONTROLLER],
  ["Deployment", CONTROLLER],
  ["DaemonSet", NODE_PLUGIN],
];
export const READY = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3";

export async function deployed(options?: WorldOptions) {
  const w = await world(options);
  await w.until("active");
  return w;
}

/** Deletes a CSI workload's pods once the API server refuses such pods. Returns the name of their owner. */
export async function replacePods({ api }: World, workload: string, { refusedFor }: { refusedFor: string }) {
  const pods = await api.list("Pod", { labels: `app=${workload}` });
  const [{ metadata, spec }] = pods;
  // The server has completed the pod's spread constraints, and would refuse them as they now stand.
  const probeSpec = { ...spec, topologySpreadConstraints: undefined };
  const probe = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "probe", labels: metadata.labels },
    spec: probeSpec,
  };
  // Admission learns of a new rule a moment after it is stored.
  await waitFor(() =>
    api.request("POST", "/api/v1/namespaces/kube-system/pods?dryRun=All", probe).then(
      () => false,
      (error) => error.message.includes(refusedFor),
    ),
  );
  for (const pod of pods) await api.delete("Pod", pod.metadata.name);
  return metadata.ownerReferences[0].name as string;
}
