import { closest } from "fastest-levenshtein";
import { invalidOption } from "../../base/finding.ts";
import { cleanText, truthOf } from "../../base/input.ts";
import { isMapping, type Mapping } from "../../base/json.ts";
import { sanitize } from "../../base/redact.ts";
import { parseYaml } from "../../base/yaml.ts";
import { OPTIONS } from "../generated/config.ts";

const PARAMETER = "config";

/**
 * The options that an operator proposes, in their declared types. An undefined value unsets its option.
 * Juju's client parses a parameter as YAML unless told otherwise, so it may come as a map or as text.
 */
export function readOptionChanges(given: unknown): Mapping {
  const isBlank = given === undefined || (typeof given === "string" && given.trim() === "");
  if (isBlank) return {};
  const changes = typeof given === "string" ? parseYaml(PARAMETER, cleanText(PARAMETER, given)) : given;
  if (!isMapping(changes)) throw invalidOption(PARAMETER, "is not a YAML map", "write it like {lb-method: SOURCE_IP}");
  return Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, typedValue(name, value)]));
}

function typedValue(name: string, value: unknown): unknown {
  const option = Object.hasOwn(OPTIONS, name) ? OPTIONS[name] : undefined;
  if (!option) {
    const nearest = closest(name.slice(0, 60).toLowerCase(), Object.keys(OPTIONS));
    throw invalidOption(PARAMETER, `there is no option ${sanitize(name, 40)}`, `did you mean ${nearest}?`);
  }
  if (value === null) return option.default;
  const text = typeof value === "object" ? "" : `${value}`;
  if (option.type === "boolean") {
    const truth = truthOf(text);
    if (truth === undefined) throw invalidOption(name, "is a boolean", "give true or false");
    return truth;
  }
  if (option.type === "int") {
    if (!/^-?\d{1,15}$/.test(text.trim())) throw invalidOption(name, "is an integer", "give a whole number");
    return Number(text);
  }
  // A number has lost its spelling by now: 1.30 has become 1.3.
  if (typeof value !== "string") throw invalidOption(name, "is a string", "put its value in quotes");
  return value;
}
