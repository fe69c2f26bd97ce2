import type { Snapshot } from "openstack-integrator/health";

export async function readCluster(server: string, namespace: string): Promise<Snapshot> {
  async function list<Key extends "workloads" | "replicaSets" | "pods" | "nodes">(path: string) {
    // A hook holds the machine's lock, so it must not wait for ever.
    const response = await fetch(new URL(path, server), { signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
    return ((await response.json()) as { items: Required<Snapshot>[Key] }).items;
  }
  const [deployments, replicaSets, pods, nodes] = await Promise.all([
    list<"workloads">(`/apis/apps/v1/namespaces/${namespace}/deployments`),
    list<"replicaSets">(`/apis/apps/v1/namespaces/${namespace}/replicasets`),
    list<"pods">(`/api/v1/namespaces/${namespace}/pods`),
    list<"nodes">("/api/v1/nodes"),
  ]);
  // The items of a list come without their kind.
  const workloads = deployments.map((deployment) => ({ ...deployment, kind: "Deployment" as const }));
  return { now: Date.now(), workloads, replicaSets, pods, nodes };
}
