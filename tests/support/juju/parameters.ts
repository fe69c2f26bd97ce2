// An action's parameters, on their way from `juju run` to `action-get`.
import { Ajv } from "ajv";
import { parse } from "yaml";
import type { Json } from "../cluster/api.ts";
import type { Charm } from "./charm-file.ts";
import { keyValues } from "./tools/command.ts";

const isMap = (value: Json) => value?.constructor === Object;

/** Go's reader takes `no` for false, as YAML 1.1 does, but leaves dates and times as text. */
export function parseGoYaml(text: string) {
  const withoutTimes = (tags: Json[]) => tags.filter(({ tag, format }) => format !== "TIME" && !/timestamp$/.test(tag));
  return parse(text, { version: "1.1", customTags: withoutTimes });
}

/** The client reads each value as YAML unless it has --string-args. Dots in a key nest it. */
export function readArguments(words: string[], areStrings: boolean) {
  const params: Json = {};
  for (const [path, text] of Object.entries(keyValues(words))) {
    const keys = path.split(".");
    let map = params;
    for (const key of keys.slice(0, -1)) map = map[key] ??= {};
    map[String(keys.at(-1))] = areStrings || text === "" ? text : parseGoYaml(text);
  }
  return params;
}

/** Go's %v. */
function printed(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(printed).join(" ")}]`;
  if (!isMap(value)) return String(value ?? "<nil>");
  const pairs = Object.keys(value).sort();
  return `map[${pairs.map((key) => `${key}:${printed(value[key])}`).join(" ")}]`;
}

const ESCAPES = { "\x07": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v", '"': '"', "\\": "\\" };

/** Go's %q, without the outer quotes. */
function escaped(text: string) {
  return text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const code = Number(character.codePointAt(0));
    const [letter, digits] = code < 0x80 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return `\\${ESCAPES[character] ?? letter + code.toString(16).padStart(digits, "0")}`;
  });
}

/** Juju 4.0 keeps each parameter as text, from which only numbers and booleans come back as they were. */
function stored(value: Json) {
  if (typeof value === "string") return escaped(value);
  return typeof value === "object" ? printed(value) : value;
}

/** Juju 3.6 looks for defaults in every map that is given, and takes the schema's `properties` for granted. */
function stepIntoMaps(params: Json, properties: Json) {
  for (const [name, schema] of Object.entries<Json>(properties)) {
    if (!isMap(params[name])) continue;
    if (!schema.properties)
      throw new Error(
        "schema error caused a panic: interface conversion: interface {} is nil, not map[string]interface {}",
      );
    stepIntoMaps(params[name], schema.properties);
  }
}

/** Returns the parameters as `action-get` gives them. Only Juju 3 fills in defaults. */
export function deliverParams(charm: Charm, action: string, given: Json, isJuju4: boolean) {
  if (!Object.hasOwn(charm.actions, action)) throw new Error(`action "${action}" not defined`);
  const { params: properties = {}, required, additionalProperties = !isJuju4 } = charm.actions[action];
  const ajv = new Ajv({ strict: false, useDefaults: !isJuju4 });
  const params = isJuju4
    ? Object.fromEntries(Object.entries(given).map(([name, value]) => [name, stored(value)]))
    : structuredClone(given);
  if (!ajv.validate({ type: "object", properties, required, additionalProperties }, params)) {
    throw new Error(`validation failed: ${ajv.errorsText(ajv.errors, { dataVar: "(root)" })}`);
  }
  stepIntoMaps(params, properties);
  return params;
}
