import { attempt, type Finding, waiting } from "../base/finding.ts";
import { counted } from "../base/text.ts";
import { type Assessment, assess, evidenceWanted } from "../health/assess.ts";
import { isLive } from "../health/nodes.ts";
import { isTerminating, namesOf } from "../health/objects.ts";
import { isFinished } from "../health/pod.ts";
import type { Snapshot } from "../health/snapshot.ts";
import { having } from "../kube/compare.ts";
import { findObject } from "../kube/objects.ts";
import { readEvents, readLogs } from "../kube/world.ts";
import { explain } from "../openstack/log-lines.ts";
import type { Verdict } from "../watcher/brief.ts";
import { verdictOf } from "../watcher/verdict.ts";
import type { Cluster } from "./cluster.ts";
import type { Context } from "./context.ts";
import { mainContainer, workloadOf } from "./identity.ts";
import { type Blueprint, partsOf, releaseOf } from "./render.ts";
import { COMPONENTS, type Component, NAMESPACE } from "./scope.ts";

export interface Examination {
  readonly findings: readonly Finding[];
  /** Such as `cloud controller 1/1, CSI nodes 3/3`, then any remarks. */
  readonly summary: readonly string[];
  readonly version: string;
  readonly verdict: Verdict;
  /** Pods of a component that was turned off still run. The watcher's verdict does not count them. */
  readonly hasStrays: boolean;
}

/** Judges what is in the cluster. Events and logs are read only for what is unhealthy, and only add detail. */
export async function examine({ scope, memory }: Context, cluster: Cluster): Promise<Examination> {
  const { client, compared, blueprint, desired } = cluster;
  const { objects, snapshot: bare } = cluster.world;
  const wanted = evidenceWanted(bare);
  const [events, logs] = await Promise.all([
    attempt([], () => readEvents(client, NAMESPACE, wanted.uids)),
    readLogs(client, wanted.logs),
  ]);
  const snapshot = { ...bare, events, logs };
  const othersRemains = having(compared ?? [], "terminating").flatMap(({ live }) =>
    live && !findObject(objects, live) ? live : [],
  );
  const assessment = assess(
    { ...snapshot, others: [...(snapshot.others ?? []), ...othersRemains] },
    { ...scope.knowledge, explain },
  );
  // With bad input nothing is compared, but a workload that has gone must still be named.
  const gone =
    compared || !memory.identity?.["cluster-name"]
      ? []
      : scope.components.filter((component) => !workloadOf(objects, component));
  const tags = scope.components.flatMap(
    (component) => /:([\w.-]+)$/.exec(mainContainer(objects, component)?.image ?? "")?.[1] ?? [],
  );
  const strays = strayPods(scope.components, snapshot);
  return {
    hasStrays: strays.length > 0,
    findings: [
      ...cluster.findings(),
      ...gone.map(({ kind, workload }) => waiting("Drifted", `${kind.toLowerCase()}/${workload} is missing`)),
      ...strays,
      ...assessment.findings.map(withOption).map((finding) => withLastCause(finding, memory.crashes)),
    ],
    summary: [...summaryOf(scope.components, assessment), ...(blueprint ? releaseNotes(blueprint) : [])],
    version: [...new Set(tags)].join(","),
    verdict: verdictOf({ objects, snapshot }, { knowledge: scope.knowledge, desired }),
  };
}

/** Until Kubernetes gets round to the pods of a deleted workload, they are not even terminating. */
function strayPods(enabled: readonly Component[], { workloads, pods, nodes }: Snapshot): Finding[] {
  const deleted = COMPONENTS.filter((it) => !enabled.includes(it) && !namesOf(workloads).includes(it.workload));
  const live = new Set(deleted.length > 0 ? namesOf(nodes.filter(isLive)) : []);
  return deleted.flatMap(({ podLabel, workload }) => {
    const running = pods.filter(
      (pod) =>
        pod.metadata.labels?.[podLabel] === workload &&
        live.has(pod.spec.nodeName ?? "") &&
        !isTerminating(pod) &&
        !isFinished(pod),
    );
    const message = `${workload} is turned off: ${counted(running.length, "pod")} still running`;
    const next = `kubectl -n ${NAMESPACE} get pods -l ${podLabel}=${workload}`;
    return running.length > 0 ? waiting("OldPods", message, { pods: namesOf(running), next }) : [];
  });
}

function summaryOf(components: readonly Component[], { workloads, deadNodes }: Assessment): string[] {
  const counts = components.map(({ title, workload }) => {
    const { settled = 0, wanted = 0 } = workloads.find(({ name }) => name === workload) ?? {};
    return `${title} ${settled}/${wanted}`;
  });
  return [
    counts.join(", ") || "no component is enabled",
    ...(deadNodes.length > 0 ? [`${counted(deadNodes.length, "node")} not Ready`] : []),
  ];
}

function releaseNotes(blueprint: Blueprint): string[] {
  const minor = Number(blueprint.identity.release);
  const notes = partsOf(blueprint).flatMap((part) => {
    const release = releaseOf(blueprint, part);
    if (release.minor === minor) return [];
    const option = part === "cloud-controller" ? "manager-release" : "storage-release";
    return blueprint.wishes.options.releases[part]
      ? `${option} ${release.tag} on Kubernetes 1.${minor}`
      : `${release.tag} is the nearest release to Kubernetes 1.${minor}`;
  });
  return [...new Set(notes)];
}

/** The kubelet can drop a dead container's record and log. The cause that the status last gave for that pod still stands. */
function withLastCause(finding: Finding, shown: readonly Finding[]): Finding {
  const isOfSamePod = ({ pods = [] }: Finding): boolean => pods.some((pod) => finding.pods?.includes(pod));
  return (finding.isUnexplained && shown.find(isOfSamePod)) || finding;
}

/** The health rules know the fault. Which of our options cures it is known here. */
function withOption(finding: Finding): Finding {
  const { reason, message } = finding;
  if (reason === "ImagePull") return { ...finding, cure: "check image-registry" };
  if (reason === "MountFailed" && /is not a directory/.test(message)) return { ...finding, cure: "set kubelet-dir" };
  if (message.includes("no node matches")) return { ...finding, cure: "label a node or set controller-node-selector" };
  if (reason === "NodesUninitialised" && message.includes("providerID")) {
    return { ...finding, cure: `relate external-cloud-provider, or ${finding.cure}` };
  }
  return finding;
}
