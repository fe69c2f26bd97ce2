import { invalidOption } from "../../base/finding.ts";
import { cleanText, plainKey, truthOf } from "../../base/input.ts";
import { isMapping } from "../../base/json.ts";
import { cloudName, DNS_NAME, oneOf, shaped } from "../../base/option-values.ts";
import { sanitize } from "../../base/redact.ts";
import { parseYaml } from "../../base/yaml.ts";
import type { Config } from "../generated/config.ts";

export const MAIN_CLASS = "csi-cinder-default";
/** cdk-addons' class. Claims may still name it, and it is never ours to change or delete. */
export const CDK_CLASS = "cdk-cinder";
const OPTION = "storage-classes";
const MOST_CLASSES = 50;
const POLICIES = ["Delete", "Retain"];
/** Our keys, each followed by what Kubernetes and Cinder call the same thing. */
const SPELLINGS = [
  ["name"],
  ["volume-type", "type"],
  ["availability-zone", "availability", "zone"],
  ["reclaim-policy"],
  ["allow-expansion", "allow-volume-expansion", "expansion"],
  ["default", "is-default"],
] as const;

export interface StorageClass {
  readonly name: string;
  readonly volumeType: string;
  readonly zone: string;
  readonly reclaimPolicy: string;
  readonly allowExpansion: boolean;
  readonly isDefault: boolean;
}

export function storageClassesOf(config: Config): StorageClass[] {
  const main = {
    name: MAIN_CLASS,
    volumeType: "",
    zone: cloudName("availability-zone", config["availability-zone"]),
    reclaimPolicy: oneOf("reclaim-policy", config["reclaim-policy"], POLICIES),
    allowExpansion: true,
    isDefault: config["storage-class-default"],
  };
  const list = config[OPTION].trim() === "" ? [] : (parseYaml(OPTION, cleanText(OPTION, config[OPTION])) ?? []);
  if (!Array.isArray(list))
    throw invalidOption(OPTION, "is not a YAML list", "write it like [{name: fast, volume-type: ssd}]");
  if (list.length > MOST_CLASSES) throw invalidOption(OPTION, `has over ${MOST_CLASSES} classes`, "list fewer");
  const classes = [main, ...list.map(readClass)];
  const taken = classes.find(
    ({ name }, index) => name === CDK_CLASS || classes.findIndex((other) => other.name === name) < index,
  );
  if (taken) throw invalidOption(OPTION, `the name ${taken.name} is taken`, "choose another");
  const defaults = classes.filter(({ isDefault }) => isDefault).map(({ name }) => name);
  if (defaults.length > 1)
    throw invalidOption(
      OPTION,
      `${defaults[0]} and ${defaults[1]} are both the default`,
      "keep one (see storage-class-default)",
    );
  return classes;
}

function readClass(entry: unknown, index: number): StorageClass {
  const where = `${OPTION} (entry ${index + 1})`;
  const fields: Partial<Record<(typeof SPELLINGS)[number][0], string>> = {};
  const bare = (key: string): string => plainKey(key).replaceAll("-", "");
  for (const [key, value] of Object.entries(isMapping(entry) ? entry : {})) {
    const field = SPELLINGS.find((spellings) => spellings.some((spelling) => bare(spelling) === bare(key)))?.[0];
    if (!field)
      throw invalidOption(
        where,
        `unknown key ${sanitize(key, 24)}`,
        `use ${SPELLINGS.map(([name]) => name).join(", ")}`,
      );
    if (field in fields || (typeof value !== "string" && value !== null))
      throw invalidOption(where, `${field} has several values`, "give one");
    fields[field] = value ?? undefined;
  }
  const name = shaped(where, fields.name ?? "", DNS_NAME, "a name has lower-case letters, digits, - and .");
  if (!name) throw invalidOption(where, "has no name", "write it like {name: fast, volume-type: ssd}");
  const flag = (field: "allow-expansion" | "default", usual: boolean): boolean => {
    const truth = truthOf(fields[field] ?? `${usual}`);
    if (truth === undefined) throw invalidOption(where, `${field} is neither true nor false`, "use one of them");
    return truth;
  };
  return {
    name,
    volumeType: cloudName(where, fields["volume-type"] ?? ""),
    zone: cloudName(where, fields["availability-zone"] ?? ""),
    reclaimPolicy: oneOf(where, fields["reclaim-policy"] ?? "Delete", POLICIES),
    allowExpansion: flag("allow-expansion", true),
    isDefault: flag("default", false),
  };
}
