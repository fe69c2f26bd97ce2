import type { Finding } from "../../../base/finding.ts";
import { counted } from "../../../base/text.ts";
import type { Assessment } from "../../../health/assess.ts";
import { assess } from "../../../health/assess.ts";
import type { Snapshot } from "../../../health/snapshot.ts";
import { APPLICATION_LABEL } from "../../../kube/owner.ts";
import type { Footprint } from "../../components/footprint.ts";
import { explain, WORKLOADS } from "../../components/footprint.ts";
import { COMPONENTS } from "../../components/list.ts";
import { unknownNodesFinding } from "../../nodes/hand-over.ts";
import type { State } from "../../state/state.ts";

/** The health rules' assessment, with what only the charm knows added to its findings. */
export function healthOf(
  snapshot: Snapshot,
  { assessOptions, owner }: Footprint,
  { notes, outcomes }: State,
): Assessment {
  const health = assess(snapshot, { ...assessOptions, explain });
  const findings = health.findings.map((finding) =>
    attributed(
      withLastCause(
        withCure(withNodesCure(finding, outcomes, owner.labels[APPLICATION_LABEL] ?? "")),
        notes.crashes ?? [],
      ),
    ),
  );
  return { ...health, findings };
}

/** The cloud controller finds a new node by its name. One that it skips needs the adopt action. */
function withNodesCure(finding: Finding, { cloud }: State["outcomes"], application: string): Finding {
  const { reason, cause, nodes = [] } = finding;
  if (reason !== "NodesUninitialised" || cause === "ForeignProviderId") return finding;
  const misnamed = nodes.filter((name) => cloud?.nodes?.misnamed.includes(name));
  if (cause === "NoProviderId" && misnamed.length < nodes.length) {
    const message = `${counted(nodes.length, "node")} joined before the external cloud provider; run the adopt action`;
    return { ...finding, message, cure: undefined, next: `juju run ${application}/leader adopt --wait=15m` };
  }
  return misnamed.length > 0
    ? { ...finding, ...unknownNodesFinding(misnamed), severity: finding.severity, cause: "Misnamed" }
    : finding;
}

/** The kubelet can drop a dead container's record and log. The cause that the status last gave for that pod still stands. */
function withLastCause(finding: Finding, shown: readonly Finding[]): Finding {
  const isOfSamePod = ({ pods = [] }: Finding): boolean => pods.some((pod) => finding.pods?.includes(pod));
  return (finding.isUnexplained && shown.find(isOfSamePod)) || finding;
}

/** The health rules know the fault, and the charm knows which of its options cures it. */
function withCure(finding: Finding): Finding {
  if (finding.cause === "Unauthorized") return { ...finding, cure: "check image-pull-secrets" };
  if (finding.reason === "ImagePull") return { ...finding, cure: "check image-registry" };
  if (finding.cause === "Untolerated") return { ...finding, cure: "set tolerations" };
  if (finding.cause === "NoMatchingNode") {
    const isNodePlugin = COMPONENTS.some(({ storage }) => storage?.nodePlugin.name === finding.workload);
    return { ...finding, cure: `label a node or set ${isNodePlugin ? "node-selector" : "controller-node-selector"}` };
  }
  const cure = COMPONENTS.map((component) => component.cureFor?.(finding)).find(Boolean);
  return cure ? { ...finding, cure } : finding;
}

/** Adds the workload and the component that a finding is about. A pod or a ReplicaSet is named after its workload. */
export function attributed(finding: Finding): Finding {
  const name = finding.workload ?? finding.object?.split("/")[1];
  const workload = WORKLOADS.find((it) => name?.startsWith(it.name));
  const component = workload && COMPONENTS.find(({ workloads }) => workloads.includes(workload));
  return { ...finding, workload: workload?.name, component: component?.name, isFromAssessment: true };
}
