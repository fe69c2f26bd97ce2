import { explain } from "../../../src/charm/components/footprint.ts";
import { assess as assessWhole, evidenceWanted as evidenceOfWhole } from "../../../src/health/assess.ts";
import { reduce } from "../../../src/health/reduce.ts";
import type { AssessOptions } from "../../../src/health/snapshot.ts";
import { statusOf } from "../../../src/workloads/status.ts";
import type { Json } from "../../support/cluster/api.ts";

// Snapshots of one workload, `web`, as its controller and the kubelets would leave them. All ages are in seconds.

export const NOW = Date.parse("2030-01-02T12:00:00Z");
export const DAY = 86_400;
export const KINDS = ["DaemonSet", "Deployment", "StatefulSet"] as const;
export const UNINITIALISED = { key: "node.cloudprovider.kubernetes.io/uninitialized", effect: "NoSchedule" };
export const IMAGE = "example.com/app:1";
export const PROVIDER = { provider: { workload: "web", prefix: "openstack://" } };

export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

export function condition(type: string, status: string, age = 0, reason?: string, message?: string) {
  return { type, status, reason, message, lastTransitionTime: ago(age) };
}

export function node(name: string, { ready = "True", age = 30 * DAY, labels, ...spec }: Json = {}) {
  return {
    metadata: { name, labels, creationTimestamp: ago(age) },
    spec: { providerID: `openstack:///${name}`, ...spec },
    status: { conditions: [condition("Ready", ready, age)] },
  };
}

export const running = (age = DAY, more: Json = {}) => ({
  name: "app",
  image: IMAGE,
  restartCount: 0,
  state: { running: { startedAt: ago(age) } },
  ...more,
});

export const held = (reason: string, message?: string, more: Json = {}) =>
  running(0, { state: { waiting: { reason, message } }, ...more });

export function ended({ ran = 1, age = 1, ...end }: Json = {}) {
  return { terminated: { exitCode: 1, reason: "Error", startedAt: ago(age + ran), finishedAt: ago(age), ...end } };
}

export const crashing = ({ name = "app", restarts = 5, ...end }: Json = {}) =>
  held("CrashLoopBackOff", `back-off 40s restarting failed container=${name}`, {
    name,
    restartCount: restarts,
    lastState: ended(end),
  });

/** `age` is that of its Ready condition. It is ready if all its containers run. */
function pod(index: number, kind: string, spec: Json) {
  const { age = DAY, containers = [running(age)], inits, old, on = `n${index}`, conditions = [], ...rest } = spec;
  const ready = rest.ready ?? containers.every(({ state }: Json) => state.running);
  const revision = old ? "web-1" : "web-2";
  return {
    metadata: {
      name: `web-p${index}`,
      namespace: "ns",
      uid: `p${index}`,
      creationTimestamp: ago(rest.created ?? age),
      labels: { "controller-revision-hash": revision },
      ownerReferences: [{ uid: kind === "Deployment" ? revision : "web" }],
      ...rest.metadata,
    },
    spec: on === null ? { affinity: rest.pinned && pinnedTo(rest.pinned) } : { nodeName: on },
    status: {
      conditions: on === null ? conditions : [condition("Ready", ready ? "True" : "False", age), ...conditions],
      initContainerStatuses: inits,
      containerStatuses: on === null ? undefined : containers,
      ...rest.status,
    },
  };
}

export const affinity = (term: Json) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
});
const pinnedTo = (name: string) =>
  affinity({ matchFields: [{ key: "metadata.name", operator: "In", values: [name] }] });

export function event(uid: string, reason: string, message: string, { first = 0, last = 0 } = {}) {
  const metadata = { name: `${uid}.${reason}.${last}` };
  return { metadata, involvedObject: { uid }, reason, message, firstTimestamp: ago(first), lastTimestamp: ago(last) };
}

/** By default there is a node and a replica for each pod. */
export function snapshot(kind: string, podSpecs: Json[], options: Json = {}): Json {
  const { wanted = podSpecs.length, spec, status, placement = {}, metadata, setConditions, ...rest } = options;
  const pods = podSpecs.map((it, index) => pod(index, kind, it));
  const updated = podSpecs.filter(({ old }) => !old).length;
  const available = pods.filter((it) => it.status.conditions[0]?.status === "True").length;
  const owned = (revision: number) => ({
    name: `web-${revision}`,
    namespace: "ns",
    uid: `web-${revision}`,
    creationTimestamp: ago(20 * DAY),
    labels: { "controller-revision-hash": `web-${revision}` },
    annotations: { "deployment.kubernetes.io/revision": `${revision}` },
    ownerReferences: [{ uid: "web" }],
  });
  const counts =
    kind === "DaemonSet"
      ? {
          desiredNumberScheduled: wanted,
          updatedNumberScheduled: updated,
          numberAvailable: available,
          numberReady: available,
        }
      : { updatedReplicas: updated, availableReplicas: available, readyReplicas: available };
  const workload = {
    kind,
    metadata: { ...owned(2), name: "web", uid: "web", ownerReferences: [], generation: 5, ...metadata },
    spec: { replicas: kind === "DaemonSet" ? undefined : wanted, template: { spec: placement }, ...spec },
    status: { observedGeneration: 5, ...counts, ...(kind === "StatefulSet" && { updateRevision: "web-2" }), ...status },
  };
  const history =
    kind === "Deployment"
      ? { replicaSets: [{ metadata: owned(1) }, { metadata: owned(2), status: { conditions: setConditions } }] }
      : { revisions: [1, 2].map((revision) => ({ metadata: owned(revision), revision })) };
  const nodes = Array.from({ length: wanted }, (_, index) => node(`n${index}`));
  return { now: NOW, workloads: [workload], pods, nodes, ...history, ...rest };
}

/** The snapshot as a hook would have it, so that a rule cannot pass on a field that the reduction drops. */
export function asRead(given: Json) {
  const kinds = {
    pods: "Pod",
    nodes: "Node",
    replicaSets: "ReplicaSet",
    revisions: "ControllerRevision",
    events: "Event",
    leases: "Lease",
    csiNodes: "CSINode",
  };
  const lists = Object.entries(kinds).map(([key, kind]) => [key, given[key]?.map((it) => reduce({ ...it, kind }))]);
  return { ...given, ...Object.fromEntries(lists) };
}

export const assess = (given: Json, options?: AssessOptions) => assessWhole(asRead(given), options);
export const evidenceWanted = (given: Json) => evidenceOfWhole(asRead(given));

/** `active`, or the status, the reason code and the message that an operator would read. */
export function verdict(given: Json, assessOptions: AssessOptions = {}) {
  const { findings } = assess(given, { explain, restoredSecrets: ["ours"], ...assessOptions });
  const { name, message } = statusOf(findings);
  return name === "active" ? name : `${name} ${findings[0].reason} ${message}`;
}
