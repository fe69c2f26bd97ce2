import { FAILSAFE_SCHEMA, loadAll, mergeTag, nullCoreTag, Schema, YAMLException } from "js-yaml";
import { invalidOption } from "./finding.ts";

const DEEPEST = 32;
const MOST_VALUES = 200_000;
const MOST_TEXT = 4 * 1024 * 1024;
// No number or boolean types: an id such as 0123 or a password such as 1e5 must stay as it was written.
const schema = new Schema([...FAILSAFE_SCHEMA.tags, nullCoreTag, mergeTag]);

/** Reads an option's YAML or JSON. Every scalar is a string or null. */
export function parseYaml(option: string, text: string): unknown {
  const documents = load(option, text).filter((document) => document !== null && document !== undefined);
  if (documents.length > 1) throw invalidOption(option, "holds several YAML documents", "give one");
  if (explodes(documents[0]))
    throw invalidOption(option, "expands to too many values", "give only what is needed, without YAML aliases");
  return documents[0];
}

function load(option: string, text: string): unknown[] {
  try {
    return loadAll(withoutJsonComments(text), { schema, maxDepth: DEEPEST, maxTotalMergeKeys: MOST_VALUES });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const where = error.mark ? ` at line ${error.mark.line + 1}` : "";
    throw invalidOption(option, `is not valid YAML or JSON${where}`, cureFor(error.reason, text));
  }
}

/** JSON has none, but people add them. No JSON string spans lines, so a whole line of comment is safe to drop. */
function withoutJsonComments(text: string): string {
  return /^\s*(\{|\/\/)/.test(text) ? text.replace(/(?<![^\n])[ \t]*\/\/[^\n]*/g, "") : text;
}

/** The parser's own words can quote the file, and so a password. */
function cureFor(reason: string, text: string): string {
  if (/depth|nesting/i.test(reason)) return `nest it at most ${DEEPEST} deep`;
  if (/merge/i.test(reason)) return "write it out without YAML merges and aliases";
  if (/duplicate/i.test(reason)) return "remove the repeated key";
  if (/^```/m.test(text)) return "remove the ``` lines";
  if (text.includes("\u00a0")) return "replace its no-break spaces with plain ones";
  if (/\btab/i.test(reason) || /^ *\t+[\w-]+:/m.test(text)) return "indent with spaces, not tabs";
  return "check the indentation there, and quote values that hold special characters";
}

/** Aliases let a small file stand for one of any size or depth. */
function explodes(document: unknown): boolean {
  let values = 0;
  let characters = 0;
  const exceeds = (value: unknown, depth: number): boolean => {
    if (typeof value === "string") characters += value.length;
    if (++values > MOST_VALUES || characters > MOST_TEXT || depth > DEEPEST) return true;
    if (typeof value !== "object" || value === null) return false;
    return Object.entries(value).some(([key, child]) => {
      characters += key.length;
      return exceeds(child, depth + 1);
    });
  };
  return exceeds(document, 0);
}
