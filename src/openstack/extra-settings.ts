import { closest } from "fastest-levenshtein";
import { invalidOption } from "../base/finding.ts";
import { cleanText, truthOf } from "../base/input.ts";
import { cite, conceal } from "../base/redact.ts";
import { readGcfg, type Setting } from "./gcfg.ts";
import { REMOVED_KEYS, SECTIONS, type ValueType } from "./known-settings.ts";

const OPTION = "extra-cloud-conf";
const LONGEST_NAME = 40;

/** The settings in their canonical spelling. Anything that the controllers would ignore or die of is refused. */
export function readExtraSettings(raw: string): Setting[] {
  return readGcfg(OPTION, cleanText(OPTION, raw)).map((setting) => {
    const [section, known] =
      Object.entries(SECTIONS).find(([name]) => name.toLowerCase() === setting.section.toLowerCase()) ?? [];
    if (!section || !known) {
      const name = cite(setting.section, LONGEST_NAME);
      throw invalidOption(
        OPTION,
        `the controllers ignore section [${name}]`,
        `did you mean [${closest(name, Object.keys(SECTIONS))}]?`,
      );
    }
    if (Boolean(known.named) !== (setting.subsection !== undefined)) {
      throw invalidOption(
        OPTION,
        `[${section}] ${known.named ? "needs a" : "takes no"} name`,
        `write [${section}${known.named ? ' "name"' : ""}]`,
      );
    }
    const key = setting.key.toLowerCase();
    const type = Object.hasOwn(known.keys, key) ? known.keys[key] : undefined;
    if (!type) throw unknownKey(section, cite(key, LONGEST_NAME), Object.keys(known.keys));
    if (/password|secret|token$/.test(key)) conceal(setting.value);
    return { ...setting, section, key, value: typedValue(key, type, setting.value) };
  });
}

function unknownKey(section: string, key: string, keys: string[]): Error {
  const fault = `the controllers ignore ${key} in [${section}]`;
  if (REMOVED_KEYS.includes(key)) return invalidOption(OPTION, fault, "no supported release has it, so remove it");
  const home = Object.entries(SECTIONS).find(([, known]) => Object.hasOwn(known.keys, key))?.[0];
  return invalidOption(
    OPTION,
    fault,
    home ? `it belongs in [${home}]` : `did you mean ${closest(key.replace(/^project/, "tenant"), keys)}?`,
  );
}

function typedValue(key: string, type: ValueType, value: string): string {
  const refuse = (expected: string): never => {
    throw invalidOption(OPTION, `${key} has a value that the controllers cannot use`, `give ${expected}`);
  };
  if (type === "boolean") return `${truthOf(value) ?? refuse("true or false")}`;
  if (type === "number") return /^\d{1,9}$/.test(value) ? `${Number(value)}` : refuse("a whole number");
  if (type === "duration")
    return /^(0|(\d+(\.\d+)?(ms|s|m|h))+)$/.test(value) ? value : refuse("a duration such as 5s");
  if (typeof type === "string") return value;
  return type.find((choice) => choice.toLowerCase() === value.toLowerCase()) ?? refuse(type.join(" or "));
}
