import { closest } from "fastest-levenshtein";
import { invalidOption } from "../base/finding.ts";
import { cleanText, truthOf } from "../base/input.ts";
import { withoutSecret } from "../base/option-values.ts";
import { sanitize } from "../base/redact.ts";
import { attempt } from "../base/result.ts";
import { isGlobal, readGcfg, type Setting } from "./gcfg.ts";
import type { Sections } from "./known-settings.ts";
import { REMOVED_KEYS, UNUSABLE_KEYS, type ValueType } from "./known-settings.ts";

const OPTION = "extra-cloud-conf";
const LONGEST_NAME = 40;
const LONGEST_VALUE = 4096;

/** The settings in their canonical spelling. Anything that the controllers would ignore or die of is refused. */
export function readExtraSettings(raw: string, sections: Sections): Setting[] {
  return readGcfg(OPTION, cleanText(OPTION, raw)).map((setting) => canonical(setting, sections));
}

function canonical(setting: Setting, sections: Sections): Setting {
  const [section, keys] = knownSection(setting, sections);
  const key = setting.key.toLowerCase();
  const type = Object.hasOwn(keys, key) ? keys[key] : undefined;
  if (!type) throw unknownKey(section, sanitize(key, LONGEST_NAME), Object.keys(keys), sections);
  const value = typedValue(key, type, setting.value);
  if (!isGlobal(setting)) withoutSecret(`${OPTION} (${key})`, `${setting.subsection ?? ""} ${value}`);
  return { ...setting, section, key, value };
}

function knownSection(
  { section, subsection }: Setting,
  sections: Sections,
): [name: string, keys: Readonly<Record<string, ValueType>>] {
  const [name, known] = Object.entries(sections).find(([it]) => it.toLowerCase() === section.toLowerCase()) ?? [];
  if (!name || !known) {
    const given = sanitize(section, LONGEST_NAME);
    const nearest = closest(given, Object.keys(sections));
    throw invalidOption(OPTION, `the controllers ignore section [${given}]`, `did you mean [${nearest}]?`);
  }
  if (known.named && subsection === undefined)
    throw invalidOption(OPTION, `[${name}] needs a name`, `write [${name} "name"]`);
  if (!known.named && subsection !== undefined)
    throw invalidOption(OPTION, `[${name}] takes no name`, `write [${name}]`);
  return [name, known.keys];
}

function unknownKey(section: string, key: string, keys: string[], sections: Sections): Error {
  if (UNUSABLE_KEYS.includes(key)) {
    const cure = key === "ca-file" ? "set endpoint-tls-ca" : "log in with a password or an application credential";
    return invalidOption(OPTION, `${key} is not supported`, cure);
  }
  const fault = `the controllers ignore ${key} in [${section}]`;
  if (REMOVED_KEYS.includes(key)) return invalidOption(OPTION, fault, "no supported release has it, so remove it");
  const home = Object.entries(sections).find(([, known]) => Object.hasOwn(known.keys, key))?.[0];
  const nearest = closest(
    key.replace(/^project/, "tenant").replace(/^(interface|endpoint-type)$/, "os-endpoint-type"),
    keys,
  );
  return invalidOption(OPTION, fault, home ? `it belongs in [${home}]` : `did you mean ${nearest}?`);
}

function typedValue(key: string, type: ValueType, value: string): string {
  const refuse = (expected: string): never => {
    throw invalidOption(OPTION, `${key} has a value that the controllers cannot use`, `give ${expected}`);
  };
  if (value.length > LONGEST_VALUE) refuse(`at most ${LONGEST_VALUE} characters`);
  if (type === "boolean") return `${truthOf(value) ?? refuse("true or false")}`;
  if (type === "number") return /^\d{1,9}$/.test(value) ? `${Number(value)}` : refuse("a whole number");
  if (type === "duration")
    return /^(0|(\d+(\.\d+)?(ms|s|m|h))+)$/.test(value) ? value : refuse("a duration such as 5s");
  if (typeof type === "string") return value;
  return (
    type.find((choice) => choice.toLowerCase() === value.toLowerCase().replaceAll(" ", "")) ?? refuse(type.join(" or "))
  );
}

/** The settings of any cloud.conf that a program would heed, in their canonical spelling and without the login. */
export function knownSettings(conf: string, sections: Sections): Setting[] {
  const all = attempt(() => readGcfg(OPTION, conf)).value ?? [];
  return all.flatMap((it) => attempt(() => canonical(it, sections)).value ?? []).filter((it) => !isGlobal(it));
}
