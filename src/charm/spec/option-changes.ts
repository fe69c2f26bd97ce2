import { closest } from "fastest-levenshtein";
import { invalidOption } from "../../base/finding.ts";
import { cleanText, truthOf } from "../../base/input.ts";
import { isMapping, type Mapping } from "../../base/json.ts";
import { loadYaml } from "../../base/load-yaml.cjs";
import { sanitize } from "../../base/redact.ts";
import { parseYaml } from "../../base/yaml.ts";
import { OPTIONS } from "../generated/config.ts";

const PARAMETER = "config";
/** The options whose text is a YAML map or list, and which can therefore be given nested. */
const YAML_OPTIONS = [
  "images",
  "extra-args",
  "patches",
  "tolerations",
  "storage-classes",
  "snapshot-classes",
  "share-classes",
];

/**
 * The options that an operator proposes, in their declared types. An undefined value unsets its option.
 * Without --string-args, Juju 3.6 gives a map, and Juju 4.0 gives Go's print of that map, which cannot be read back.
 */
export function readOptionChanges(given: unknown): Mapping {
  const text = typeof given === "string" ? cleanText(PARAMETER, given) : undefined;
  if (given === undefined || text?.trim() === "") return {};
  if (text?.startsWith("map["))
    throw invalidOption(PARAMETER, "Juju has garbled the map", "run the command again with --string-args");
  const changes = text === undefined ? given : parseYaml(PARAMETER, text);
  if (!isMapping(changes)) throw invalidOption(PARAMETER, "is not a YAML map", "write it like {lb-method: SOURCE_IP}");
  const entries = Object.entries(changes).map(([name, value]) => {
    const isNested = YAML_OPTIONS.includes(name) && typeof value === "object" && value !== null;
    return [name, isNested ? nestedText(name, value, text) : typedValue(name, value)];
  });
  return Object.fromEntries(entries);
}

/** A nested option as its own text. Each value keeps its spelling, since a patch tells 2 from "2". */
function nestedText(name: string, value: unknown, text: string | undefined): string {
  if (text === undefined) return JSON.stringify(value);
  const { parseDocument, isCollection } = loadYaml();
  const document = parseDocument(text, { schema: "failsafe", customTags: ["null"], uniqueKeys: false });
  const node = document.get(name, true);
  try {
    if (document.errors.length === 0 && isCollection(node))
      return Object.assign(document, { contents: node }).toString();
  } catch {
    // The option uses an anchor that lies outside it.
  }
  throw invalidOption(name, "cannot be told apart from the rest of config", "write it without aliases and // comments");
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
