import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parse, stringify } from "yaml";
import type { Json } from "../../cluster/api.ts";
import type { Context } from "../context.ts";
import type { Bag } from "../relation.ts";
import type { Call, Output } from "../socket.ts";

/** Exit code 2. Any other error gives 1. */
export class UsageError extends Error {}

export interface Invocation {
  context: Context;
  /** By each flag's first name; a switch is "true". */
  flags: Bag;
  args: string[];
  /** Reads a file, or stdin for `-`. */
  read: (path: string) => Promise<string>;
}

export interface Tool {
  /** Such as `r|relation= app`: `|` joins aliases, and `=` marks a flag that takes a value. */
  flags?: string;
  /** The default of `--format`, for the tools that have it. */
  format?: "smart" | "yaml";
  maxArgs?: number;
  run: (invocation: Invocation) => unknown;
}

/** As gnuflag: flags may follow arguments, up to `--`, and a switch takes each of Go's spellings of a boolean. */
export function parseFlags(spec: string, argv: string[], interspersed = true) {
  const flags: Bag = {};
  const args: string[] = [];
  const rest = [...argv];
  while (rest.length > 0) {
    const word = String(rest.shift());
    const isArgument = word === "-" || !word.startsWith("-");
    if (isArgument) args.push(word);
    if (word === "--" || (isArgument && !interspersed)) args.push(...rest.splice(0));
    if (word === "--" || isArgument) continue;
    const [, dashes, name, inline] = /^(--)([^=]*)(?:=(.*))?$/s.exec(word) ?? /^(-)(.)=?(.+)?$/s.exec(word) ?? [];
    const flag = spec.split(" ").find((flag) => flag.replace("=", "").split("|").includes(name));
    if (!flag) throw new UsageError(`option provided but not defined: ${dashes}${name}`);
    const value = inline ?? (flag.endsWith("=") ? rest.shift() : "true");
    if (value === undefined) throw new UsageError(`option needs an argument: ${dashes}${name}`);
    const key = flag.split(/[|=]/)[0];
    if (flag.endsWith("=")) flags[key] = value;
    else if (/^(1|t|T|true|True|TRUE)$/.test(value)) flags[key] = "true";
    else if (/^(0|f|F|false|False|FALSE)$/.test(value)) delete flags[key];
    else throw new UsageError(`invalid boolean value "${value}" for ${dashes}${name}`);
  }
  return { flags, args };
}

export function keyValues(args: string[]): Bag {
  const pairs = args.map((arg) => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(arg) ?? [];
    if (!key) throw new UsageError(`expected "key=value", got "${arg}"`);
    return [key, value];
  });
  return Object.fromEntries(pairs);
}

/** A YAML or JSON map from `--file`, under the `key=value` arguments. Scalars keep their text. */
export async function settings({ flags, args, read }: Invocation): Promise<Bag> {
  const given = keyValues(args);
  const map = flags.file ? (parse(await read(flags.file), { schema: "failsafe", customTags: ["null"] }) ?? {}) : {};
  const isFlat = Object.values(map).every((value) => value === null || typeof value === "string");
  if (typeof map !== "object" || Array.isArray(map) || !isFlat) {
    throw new Error("yaml: unmarshal errors: cannot unmarshal into map[string]string");
  }
  return { ...Object.fromEntries(Object.entries(map).map(([key, value]) => [key, String(value ?? "")])), ...given };
}

/** Go sorts a map's keys, and escapes HTML. */
function goJson(value: Json) {
  const sorted = (_key: string, item: Json) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return JSON.stringify(value, sorted).replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}

function render(value: Json, format: string) {
  if (format === "json") return goJson(value);
  if (value === null) return "";
  if (format === "smart" && typeof value === "boolean") return value ? "True" : "False";
  if (format === "smart" && typeof value === "string") return value;
  if (format === "smart" && Array.isArray(value)) return value.join("\n");
  return stringify(value, { sortMapEntries: true, lineWidth: 0 }).trimEnd();
}

export async function invoke(tool: Tool, context: Context, call: Call) {
  const { flags, args } = parseFlags(`${tool.flags ?? ""} ${tool.format ? "format=" : ""}`, call.args);
  const format = (tool.format && flags.format) ?? tool.format ?? "smart";
  if (!["json", "yaml", tool.format ?? "smart"].includes(format)) {
    throw new UsageError(`invalid value "${format}" for option --format: unknown format "${format}"`);
  }
  const extra = args.slice(tool.maxArgs ?? args.length);
  if (extra.length > 0) throw new UsageError(`unrecognized args: ${JSON.stringify(extra)}`);
  const read = async (path: string) => (path === "-" ? call.stdin() : readFileSync(resolve(call.cwd, path), "utf8"));
  const value = await tool.run({ context, flags, args, read });
  const text = value === undefined ? "" : render(value, format);
  return { code: 0, stdout: text && `${text}\n`, stderr: "" };
}

export function failure(error: Error): Output {
  return { code: error instanceof UsageError ? 2 : 1, stdout: "", stderr: `ERROR ${error.message}\n` };
}
