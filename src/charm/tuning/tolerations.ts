import { invalidOption } from "../../base/finding.ts";
import { isMapping } from "../../base/json.ts";
import { isLabelKey, isLabelValue, oneOf } from "../../base/option-values.ts";
import { shownName } from "../../base/redact.ts";
import { nearest } from "../../base/text.ts";
import { parseYaml } from "../../base/yaml.ts";
import type { Toleration } from "../../kube/types.ts";

const OPTION = "tolerations";
const FIELDS = ["key", "operator", "value", "effect", "tolerationSeconds"];
const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

/** Taints as `kubectl taint` takes them, or a YAML list of those or of tolerations. */
export function readTolerations(text: string): Toleration[] {
  const isYaml = /^\s*[[{#-]|:\s/.test(text);
  const items = isYaml ? [parseYaml(OPTION, text) ?? []].flat() : text.split(/[\s,]+/).filter(Boolean);
  return items.map((item, index) =>
    checked(`${OPTION} (entry ${index + 1})`, typeof item === "string" ? fromTaint(item.trim()) : fromMapping(item)),
  );
}

type Fields = Partial<Record<string, string>>;

function fromTaint(taint: string): Fields {
  const [, key = taint, value, effect] = /^([^=:]+)(?:=([^=:]*))?(?::([^=:]+))?$/.exec(taint) ?? [];
  return { key, value, effect };
}

function fromMapping(item: unknown): Fields {
  const entries = Object.entries(isMapping(item) ? item : {}).map(([given, value]) => {
    const field = FIELDS.find((it) => it.toLowerCase() === given.toLowerCase());
    if (!field)
      throw invalidOption(OPTION, `unknown key ${shownName(given)}`, `did you mean ${nearest(given, FIELDS)}?`);
    if (typeof value !== "string" && value !== null)
      throw invalidOption(OPTION, `${field} has several values`, "give one");
    return [field, value?.trim() || undefined];
  });
  return Object.fromEntries(entries);
}

function checked(
  where: string,
  { key, value, effect: givenEffect, operator: givenOperator, tolerationSeconds: seconds }: Fields,
): Toleration {
  const operator = oneOf(`${where} operator`, givenOperator ?? (value === undefined && key ? "Exists" : "Equal"), [
    "Equal",
    "Exists",
  ]);
  const effect = givenEffect && oneOf(`${where} effect`, givenEffect, EFFECTS);
  if (key ? !isLabelKey(key) || !isLabelValue(value ?? "") : operator !== "Exists")
    throw invalidOption(where, "is not a taint", "write key=value:Effect or key:Effect");
  if (operator === "Exists" && value) throw invalidOption(where, "has a value and the operator Exists", "drop one");
  if (seconds !== undefined && (effect !== "NoExecute" || !/^\d{1,9}$/.test(seconds)))
    throw invalidOption(where, "tolerationSeconds is not valid", "give a whole number, with the effect NoExecute");
  return {
    ...(key && { key }),
    operator,
    ...(value && { value }),
    ...(effect && { effect }),
    ...(seconds && { tolerationSeconds: Number(seconds) }),
  };
}
