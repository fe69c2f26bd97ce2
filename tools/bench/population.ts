import { inParallel, type Json, type World, waitFor } from "../../tests/support/index.ts";
import { PATIENCE_MS } from "./bench.ts";

export const PODS_PER_NODE = 5;
export const EVENTS_PER_NODE = 10;
/** As many as a kubelet reports. They make most of a node's size. */
const IMAGES = 50;

const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

/** Grows the cluster to `total` nodes, and waits until our pod runs on each. */
export async function addNodes({ api, kubelet }: World, total: number): Promise<void> {
  const present = (await api.list("Node")).length;
  const specs = range(total).map((index) => ({ name: `node-${index}`, initialized: true, images: IMAGES }));
  await kubelet.addNodes(specs.slice(present));
  const available = async (): Promise<number> =>
    (await api.get("DaemonSet", "csi-cinder-nodeplugin")).status.numberAvailable;
  await waitFor(async () => (await available()) === total, { everyMs: 500, timeoutMs: PATIENCE_MS });
}

/** Fills kube-system with pods and events that are not ours. Half of the events are warnings. */
export async function addOthers({ api, kubelet }: World, nodeCount: number): Promise<void> {
  const nodes: string[] = (await api.list("Node")).map(({ metadata }) => metadata.name);
  const pods: Json[] = [];
  await inParallel(range(nodeCount * PODS_PER_NODE), async (index) => {
    const metadata = { name: `other-${index}`, labels: { app: `other-${Math.floor(index / nodeCount)}` } };
    const containers = [{ name: "main", image: "registry.example.com/team/service-0:v1.0.0" }];
    const pod = await api.create({ kind: "Pod", metadata, spec: { nodeName: nodes[index % nodeCount], containers } });
    pods.push({ kind: "Pod", namespace: pod.metadata.namespace, name: metadata.name, uid: pod.metadata.uid });
  });
  await inParallel(range(nodeCount * EVENTS_PER_NODE), (index) =>
    api.create({
      kind: "Event",
      metadata: { name: `event-${index}` },
      involvedObject: pods[index % pods.length],
      ...(index < pods.length
        ? { type: "Normal", reason: "Started", message: "Started container main" }
        : { type: "Warning", reason: "Unhealthy", message: "Readiness probe failed: connection refused" }),
    }),
  );
  await kubelet.idle();
}
