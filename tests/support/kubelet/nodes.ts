import { createHash, randomUUID } from "node:crypto";
import type { Json } from "../cluster/api.ts";
import { timestamp } from "./container.ts";

export const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";
export const UNREACHABLE = "node.kubernetes.io/unreachable";
export const CONTROL_PLANE = "node-role.kubernetes.io/control-plane";

export interface NodeSpec {
  name: string;
  labels?: Record<string, string>;
  taints?: Json[];
  /** By default the API server's. */
  version?: string;
  /** Starts with a providerID and without the cloud provider's taint. */
  initialized?: boolean;
  /** It registered before its kubelet had --cloud-provider=external, and so has neither the taint nor a providerID. */
  joinedEarly?: boolean;
  /** Its server's zone, by default `nova`. */
  zone?: string;
  /** With false, Nova has no server for it, and the cloud controller never initialises it. */
  isServer?: boolean;
  providerID?: string;
  /** Entries in `status.images`. A kubelet reports up to 50, which make most of a real node's size. */
  images?: number;
  /** By default its server's id, as under libvirt. */
  systemUUID?: string;
}

export const DEFAULT_NODES: NodeSpec[] = [
  { name: "control-0", labels: { [CONTROL_PLANE]: "" } },
  { name: "worker-0" },
  { name: "worker-1" },
];

/** Whether the node plugin puts its registrar's socket into one of the kubelet's folders. */
export const findsKubelet = ({ spec }: Json, rootDirs: string[]) =>
  spec.volumes.some(({ hostPath }: Json) =>
    rootDirs.some((root) => hostPath?.path.startsWith(`${root}/plugins_registry`)),
  );

const CONDITIONS = [
  ["MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"],
  ["DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"],
  ["PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"],
  ["Ready", "True", "KubeletReady", "kubelet is posting ready status"],
];
const SILENT = { status: "Unknown", reason: "NodeStatusUnknown", message: "Kubelet stopped posting node status." };

export function nodeConditions(alive: boolean, since: number) {
  const times = { lastHeartbeatTime: timestamp(alive ? Date.now() : since), lastTransitionTime: timestamp(since) };
  return CONDITIONS.map(([type, status, reason, message]) => ({
    type,
    ...(alive ? { status, reason, message } : SILENT),
    ...times,
  }));
}

function image(index: number) {
  const name = `registry.example.com/team/service-${index}`;
  const digest = createHash("sha256").update(name).digest("hex");
  return { names: [`${name}@sha256:${digest}`, `${name}:v1.${index}.0`], sizeBytes: 50_000_000 + index };
}

export function nodeObject(
  {
    providerID,
    systemUUID = randomUUID(),
    name,
    labels,
    taints = [],
    version,
    initialized,
    joinedEarly,
    images = 0,
  }: NodeSpec,
  port: number,
) {
  const resources = { cpu: "16", memory: "65536Mi", "ephemeral-storage": "200Gi", pods: "110" };
  const uninitialized = { key: UNINITIALIZED, value: "true", effect: "NoSchedule" };
  return {
    kind: "Node",
    metadata: {
      name,
      labels: { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", ...labels },
      annotations: { "volumes.kubernetes.io/controller-managed-attach-detach": "true" },
    },
    spec: { providerID, taints: initialized || joinedEarly ? taints : [...taints, uninitialized] },
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: nodeConditions(true, Date.now()),
      addresses: [
        { type: "InternalIP", address: "127.0.0.1" },
        { type: "Hostname", address: name },
      ],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
      images: Array.from({ length: images }, (_, index) => image(index)),
      nodeInfo: {
        kubeletVersion: version,
        machineID: randomUUID().replaceAll("-", ""),
        systemUUID,
        bootID: randomUUID(),
        kernelVersion: "6.8.0-50-generic",
        osImage: "Ubuntu 24.04.1 LTS",
        containerRuntimeVersion: "containerd://1.7.24",
        operatingSystem: "linux",
        architecture: "amd64",
      },
    },
  };
}
