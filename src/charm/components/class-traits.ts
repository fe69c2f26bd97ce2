import { invalidOption } from "../../base/finding.ts";
import { isMapping, type Mapping } from "../../base/json.ts";
import { cloudName } from "../../base/option-values.ts";
import { shownName } from "../../base/redact.ts";
import type { Labels } from "../../kube/types.ts";
import type { Entry, NamedClass } from "./class-list.ts";

// What the storage classes of every driver have in common.

export const POLICIES = ["Delete", "Retain"];

export const TRAIT_SPELLINGS = [
  ["name"],
  ["availability-zone", "availability", "zone"],
  ["reclaim-policy"],
  ["allow-expansion", "allow-volume-expansion", "expansion"],
  ["default", "is-default"],
  ["mount-options"],
  ["binding-mode", "volume-binding-mode"],
  ["parameters"],
] as const;

type Trait = (typeof TRAIT_SPELLINGS)[number][0];

export interface ClassTraits extends NamedClass {
  readonly parameters: Labels;
  readonly mountOptions: readonly string[];
  readonly bindingMode: string;
  readonly reclaimPolicy: string;
  readonly allowExpansion: boolean;
}

export interface DriverParameters {
  /** Those that have keys of their own, with the values that these give. */
  readonly named: Labels;
  /** The others that the driver or its provisioner reads. */
  readonly further: RegExp;
}

export function traitsOf<Own extends string>(entry: Entry<Own | Trait>, parameters: DriverParameters): ClassTraits {
  return {
    name: entry.name,
    parameters: parametersOf(entry, parameters),
    mountOptions: entry.words("mount-options"),
    bindingMode: entry.choice("binding-mode", ["WaitForFirstConsumer", "Immediate"]),
    reclaimPolicy: entry.choice("reclaim-policy", POLICIES),
    allowExpansion: entry.flag("allow-expansion", true),
    isDefault: entry.flag("default", false),
  };
}

/** The values that a storage class's template takes. */
export function classValues({ parameters, mountOptions, isDefault, ...others }: ClassTraits): Mapping {
  return {
    ...others,
    isDefault: `${isDefault}`,
    // The server stores no empty map, and would take one in a later apply for a change of an immutable field.
    parameters: Object.keys(parameters).length > 0 ? parameters : undefined,
    mountOptions: mountOptions.length > 0 ? mountOptions : undefined,
  };
}

function parametersOf<Own extends string>(entry: Entry<Own | Trait>, { named, further }: DriverParameters): Labels {
  const { where } = entry;
  const typed = entry.value("parameters") ?? {};
  const notTexts = invalidOption(where, "parameters is not a map of texts", "write it like {key: value}");
  if (!isMapping(typed)) throw notTexts;
  for (const [key, value] of Object.entries(typed)) {
    const isNamed = Object.hasOwn(named, key);
    if (!isNamed && !further.test(key)) {
      const field = entry.fieldOf(key);
      const cure = field ? `set ${field} beside name instead` : entry.cureFor(key);
      throw invalidOption(where, `the driver ignores the parameter ${shownName(key)}`, cure);
    }
    if (value === null) throw invalidOption(where, `${shownName(key)} has no value`, "give one, or remove the key");
    if (typeof value !== "string") throw notTexts;
    if (isNamed && named[key]) throw invalidOption(where, `${key} is given twice`, "remove it from parameters");
    if (isNamed) cloudName(`${where} ${key}`, value);
  }
  return { ...Object.fromEntries(Object.entries(named).filter(([, value]) => value)), ...(typed as Labels) };
}
