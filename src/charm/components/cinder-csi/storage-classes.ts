import { distance } from "fastest-levenshtein";
import { invalidOption } from "../../../base/finding.ts";
import { cleanText, plainKey, truthOf } from "../../../base/input.ts";
import { isMapping } from "../../../base/json.ts";
import { cloudName, DNS_NAME, oneOf, shaped } from "../../../base/option-values.ts";
import { shownName } from "../../../base/redact.ts";
import { nearest } from "../../../base/text.ts";
import { parseYaml } from "../../../base/yaml.ts";
import type { Labels } from "../../../kube/types.ts";
import type { Config } from "../../generated/config.ts";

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
  ["fs-type", "file-system", "file-system-type"],
  ["mount-options"],
  ["binding-mode", "volume-binding-mode"],
  ["allowed-zones", "zones"],
  ["parameters"],
] as const;
const FS_TYPE = "csi.storage.k8s.io/fstype";

type Field = (typeof SPELLINGS)[number][0];

export interface StorageClass {
  readonly name: string;
  readonly zone: string;
  /** With the zone, the volume type and the file system. */
  readonly parameters: Labels;
  readonly mountOptions: readonly string[];
  readonly bindingMode: string;
  readonly allowedZones: readonly string[];
  readonly reclaimPolicy: string;
  readonly allowExpansion: boolean;
  readonly isDefault: boolean;
}

export function storageClassesOf(config: Config): StorageClass[] {
  const zone = cloudName("availability-zone", config["availability-zone"]);
  const main: StorageClass = {
    name: MAIN_CLASS,
    zone,
    parameters: zone ? { availability: zone } : {},
    mountOptions: [],
    bindingMode: "WaitForFirstConsumer",
    allowedZones: [],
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
  const placeOf = (field: Field): string => `${OPTION} (entry ${index + 1}, ${field})`;
  const fields = fieldsOf(where, entry);
  const text = (field: Field, usual = ""): string => {
    const value = fields.get(field) ?? usual;
    if (typeof value !== "string") throw invalidOption(where, `${field} has several values`, "give one");
    return value;
  };
  const flag = (field: Field, usual: boolean): boolean => {
    const truth = truthOf(text(field, `${usual}`));
    if (truth === undefined) throw invalidOption(where, `${field} is neither true nor false`, "use one of them");
    return truth;
  };
  const list = (field: Field): string[] => {
    const value = fields.get(field) ?? [];
    const items = typeof value === "string" ? value.split(",") : [value].flat();
    if (!items.every((item) => typeof item === "string"))
      throw invalidOption(where, `${field} is not a list of words`, "write it like [a, b]");
    return [...new Set(items.map((item) => cloudName(placeOf(field), item)).filter(Boolean))];
  };
  const name = shaped(placeOf("name"), text("name"), DNS_NAME, "a name has lower-case letters, digits, - and .");
  if (!name) throw invalidOption(where, "has no name", "write it like {name: fast, volume-type: ssd}");
  const parameters = parametersOf(where, fields.get("parameters") ?? {}, {
    availability: cloudName(placeOf("availability-zone"), text("availability-zone")),
    type: cloudName(placeOf("volume-type"), text("volume-type")),
    [FS_TYPE]: shaped(
      placeOf("fs-type"),
      text("fs-type"),
      /^\w+$/,
      "give a file system such as ext4 or xfs",
    ).toLowerCase(),
  });
  return {
    name,
    zone: parameters.availability ?? "",
    parameters,
    mountOptions: list("mount-options"),
    bindingMode: oneOf(placeOf("binding-mode"), text("binding-mode", "WaitForFirstConsumer"), [
      "WaitForFirstConsumer",
      "Immediate",
    ]),
    allowedZones: list("allowed-zones"),
    reclaimPolicy: oneOf(placeOf("reclaim-policy"), text("reclaim-policy", "Delete"), POLICIES),
    allowExpansion: flag("allow-expansion", true),
    isDefault: flag("default", false),
  };
}

function fieldsOf(where: string, entry: unknown): Map<Field, unknown> {
  const fields = new Map<Field, unknown>();
  const bare = (key: string): string => plainKey(key).replaceAll("-", "");
  for (const [key, value] of Object.entries(isMapping(entry) ? entry : {})) {
    const field = SPELLINGS.find((spellings) => spellings.some((spelling) => bare(spelling) === bare(key)))?.[0];
    if (!field) throw invalidOption(where, `unknown key ${shownName(key)}`, cureForKey(key));
    if (fields.has(field)) throw invalidOption(where, `${field} has several values`, "give one");
    fields.set(field, value);
  }
  return fields;
}

function cureForKey(key: string): string {
  const names = SPELLINGS.map(([name]) => name);
  const guess = nearest(key, names);
  const isTypo = guess.includes(key.toLowerCase()) || distance(key.slice(0, 40).toLowerCase(), guess) <= 2;
  return isTypo ? `did you mean ${guess}?` : "remove it, or put it under parameters";
}

/** `named` are the parameters that have keys of their own. */
function parametersOf(where: string, further: unknown, named: Labels): Labels {
  if (!isMapping(further) || !Object.values(further).every((value) => typeof value === "string"))
    throw invalidOption(where, "parameters is not a map of texts", "write it like {key: value}");
  const given = Object.entries(named).filter(([, value]) => value);
  const twice = given.find(([key]) => Object.hasOwn(further, key));
  if (twice) throw invalidOption(where, `${twice[0]} is given twice`, "remove it from parameters");
  for (const key of ["type", "availability"]) cloudName(`${where} ${key}`, (further as Labels)[key] ?? "");
  return { ...Object.fromEntries(given), ...(further as Labels) };
}
