import { sanitize } from "../base/redact.ts";
import type { Labels, Node, NodeTerm, Placement, Pod, Requirement, Taint, Toleration } from "../kube/types.ts";

/** The DaemonSet controller adds these to every pod. */
const DAEMON_TOLERATIONS: readonly Toleration[] = [
  { key: "not-ready", effect: "NoExecute" },
  { key: "unreachable", effect: "NoExecute" },
  ...["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].map((key) => ({
    key,
    effect: "NoSchedule",
  })),
].map(({ key, effect }) => ({ key: `node.kubernetes.io/${key}`, effect, operator: "Exists" }));
const HOST_NETWORK: Toleration = { key: "node.kubernetes.io/network-unavailable", operator: "Exists" };

export function selects(placement: Placement, { metadata }: Node): boolean {
  const labels = metadata.labels ?? {};
  const fits = ({ matchExpressions = [], matchFields = [] }: NodeTerm): boolean =>
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meets(labels, requirement)) &&
    matchFields.every((requirement) => meets({ "metadata.name": metadata.name }, requirement));
  return (
    Object.entries(placement.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (requiredTerms(placement)?.some(fits) ?? true)
  );
}

/** Whether a DaemonSet with this pod spec starts a pod on the node. */
export function fitsDaemon(spec: Placement, node: Node): boolean {
  const placement = asDaemon(spec);
  return selects(placement, node) && untoleratedTaints(placement, node).length === 0;
}

export function meetsAll({ metadata }: Node, requirements: readonly Requirement[]): boolean {
  return requirements.every((requirement) => meets(metadata.labels ?? {}, requirement));
}

/** The node's taints that keep such a pod away. */
export function untoleratedTaints({ tolerations = [] }: Placement, { spec }: Node): Taint[] {
  return (spec?.taints ?? []).filter(
    (taint) => taint.effect !== "PreferNoSchedule" && !tolerations.some((toleration) => tolerates(toleration, taint)),
  );
}

export function asDaemon(placement: Placement): Placement {
  const added = placement.hostNetwork ? [...DAEMON_TOLERATIONS, HOST_NETWORK] : DAEMON_TOLERATIONS;
  return { ...placement, tolerations: [...(placement.tolerations ?? []), ...added] };
}

/** The node that a pod is on or, for a daemon's pod that is not yet scheduled, the one that it is meant for. */
export function nodeNameOf({ spec }: Pod): string | undefined {
  const pinned = requiredTerms(spec)?.[0]?.matchFields?.find(({ operator }) => operator === "In");
  return spec.nodeName ?? pinned?.values?.[0];
}

/** Such as `role=edge,gpu`. */
/** It leaves out the exclusions that keep none of these nodes out. */
export function selectorText(placement: Placement, nodes: readonly Node[]): string {
  const matters = (it: Requirement): boolean => it.operator !== "NotIn" || !nodes.every((node) => meetsAll(node, [it]));
  const text = ({ key, operator, values = [] }: Requirement): string => {
    if (operator === "Exists") return key;
    return operator === "In" ? `${key}=${values.join("|")}` : `${key} ${operator} ${values.join("|")}`.trim();
  };
  const terms = (requiredTerms(placement) ?? []).map(({ matchExpressions = [], matchFields = [] }) =>
    [...matchExpressions.filter(matters), ...matchFields].map(text).join(","),
  );
  const labels = Object.entries(placement.nodeSelector ?? {}).map(([key, value]) => `${key}=${value}`);
  return sanitize([...labels, terms.join(" or ")].filter(Boolean).join(","));
}

function requiredTerms({ affinity }: Placement): readonly NodeTerm[] | undefined {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "In") return values.includes(value);
  if (operator === "NotIn") return !values.includes(value);
  if (operator === "Gt") return Number(value) > Number(values[0]);
  if (operator === "Lt") return Number(value) < Number(values[0]);
  return operator === "Exists";
}

function tolerates({ key, operator, value = "", effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  return operator === "Exists" || value === (taint.value ?? "");
}
