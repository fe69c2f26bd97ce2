import { invalidOption } from "../../base/finding.ts";
import { isLabelKey, isLabelValue } from "../../base/option-values.ts";
import type { Requirement } from "../../kube/types.ts";

const LONGEST_SELECTOR = 4096;
/** Our images are Linux's, and a virtual kubelet has no server. */
const UNFIT_NODES: readonly Requirement[] = [
  { key: "kubernetes.io/os", operator: "NotIn", values: ["windows"] },
  { key: "type", operator: "NotIn", values: ["virtual-kubelet"] },
];

/** The nodes that get our pods and are judged. */
export function selectedNodes(selector: string): Requirement[] {
  return [...requirementsOf("node-selector", selector), ...UNFIT_NODES];
}

/** A label selector as kubectl takes it. A line end separates terms as a comma does. */
export function requirementsOf(option: string, selector: string): Requirement[] {
  if (selector.length > LONGEST_SELECTOR)
    throw invalidOption(option, `is over ${LONGEST_SELECTOR} characters`, "name fewer labels");
  const terms = (selector.match(/(?:\([^()]*\)|[^,\n])+/g) ?? []).map((term) => term.trim()).filter(Boolean);
  return terms.map((term, index) => {
    const requirement = requirementOf(term);
    if (isLabelKey(requirement.key) && (requirement.values ?? []).every(isLabelValue)) return requirement;
    throw invalidOption(option, `term ${index + 1} is not a label`, "write key=value or key, separated by commas");
  });
}

function requirementOf(term: string): Requirement {
  const [, setKey, word = "", list = ""] = /^(\S+)\s+(in|notin)\s*\(([^()]*)\)$/i.exec(term) ?? [];
  if (setKey)
    return {
      key: setKey,
      operator: word.length === 2 ? "In" : "NotIn",
      values: list.split(",").map((it) => it.trim()),
    };
  const [, key, sign, value = ""] = /^([^\s!=]+)\s*(==?|!=)\s*(.*)$/.exec(term) ?? [];
  if (key) return { key, operator: sign === "!=" ? "NotIn" : "In", values: [value] };
  return term.startsWith("!")
    ? { key: term.slice(1).trim(), operator: "DoesNotExist" }
    : { key: term, operator: "Exists" };
}
