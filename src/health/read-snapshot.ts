import { Deadline } from "../base/deadline.ts";
import { invalidOption } from "../base/finding.ts";
import type { ClusterAccess } from "../kube/access.ts";
import { KubeClient } from "../kube/client.ts";
import { readKubeconfig } from "../kube/kubeconfig.ts";
import { observedOf, readAll, withEvidence } from "./read.ts";
import type { Snapshot } from "./snapshot.ts";

const NAMESPACED_KINDS = ["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "ControllerRevision", "Pod"];

/** A kubeconfig's text, or an API server's URL with a bearer token and a CA in PEM where it needs them. */
export type Cluster =
  { readonly kubeconfig: string } | { readonly server: string; readonly token?: string; readonly ca?: string };

export interface ReadOptions {
  readonly namespace: string;
  /** Limits the workloads. Their pods must carry the same labels. */
  readonly labelSelector?: string;
  /** By default 10,000. */
  readonly timeoutMs?: number;
}

/**
 * Reads a namespace's workloads and all that `assess` needs to judge them, with events and logs for what is unhealthy.
 * If the cluster cannot be read, it throws a `Problem` that says why.
 */
export async function readSnapshot(cluster: Cluster, options: ReadOptions): Promise<Snapshot> {
  const { namespace, labelSelector, timeoutMs = 10_000 } = options;
  const client = await KubeClient.connect(accessOf(cluster), new Deadline(timeoutMs));
  const queries = NAMESPACED_KINDS.map((kind) => ({ kind, namespace, labelSelector }));
  // With only a namespace's Role, these cannot be read, and what they would prove is not judged.
  const optional = [{ kind: "Node", isOptional: true }, { kind: "CSINode" }, { kind: "Lease", namespace }];
  const { found, unavailable } = await readAll(client, [...optional, ...queries]);
  return withEvidence(client, namespace, observedOf(found, client.now, Object.keys(unavailable)).snapshot);
}

function accessOf(cluster: Cluster): ClusterAccess {
  if ("kubeconfig" in cluster) return readKubeconfig("kubeconfig", cluster.kubeconfig);
  const { server, token, ca } = cluster;
  if (!/^https?:$/.test(URL.parse(server)?.protocol ?? ""))
    throw invalidOption("server", "is not an http(s) URL", "write it like https://10.0.0.1:6443");
  // The client library takes plain HTTP only together with this flag.
  return { source: "server", servers: [server], token, ca, insecure: /^http:/i.test(server) };
}
