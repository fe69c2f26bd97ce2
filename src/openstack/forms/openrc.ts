import { invalidOption } from "../../base/finding.ts";
import { type Field, fieldOf, fieldsFrom, type Source } from "../fields.ts";

/** A comment, the end of a command, blanks, or a word made of quoted and bare parts. */
const TOKEN =
  /#.*|([\n;&|]+)|(?:[ \t]|\\\n)+|((?:'[^']*'|"(?:[^"\\$]|\\.|\$\([^)]*\)|\$)*?"|\$\([^)]*\)|`[^`]*`|\\[\s\S]|[^\s'"\\;&|`])+)|\s/y;
const PART = /'([^']*)'|"((?:[^"\\]|\\[\s\S])*)"|((?:\\[\s\S]|[^'"\\])+)/g;
const EXPANSION = /\\([\s\S])|\$\{(\w+)(?::?[-=]([^}$`]*))?\}|\$([A-Za-z_]\w*)|(\$[\d({$!?#@*-]|`)/g;
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
const OPENS = ["if", "case", "for", "while", "until"];
const CLOSES = ["fi", "esac", "done"];

type Variables = Map<string, string | undefined>;

/** Reads the assignments of a shell file and runs nothing. A value that only a shell could work out is a gap. */
export function readOpenrc(option: string, text: string): Source {
  const variables: Variables = new Map();
  let depth = 0;
  for (const command of commandsOf(option, text)) {
    const [first = "", ...rest] = command.filter((word, index) => index > 0 || !["then", "else", "do"].includes(word));
    depth += Number(OPENS.includes(first)) - Number(CLOSES.includes(first));
    // Horizon's conditional unsets only clear what is empty.
    if (first === "unset" && depth === 0) for (const name of rest) variables.delete(name);
    if (first === "read") for (const name of rest) variables.set(name, undefined);
    const words = ["export", "declare", "readonly"].includes(first) ? rest : [first, ...rest];
    if (words === rest || ASSIGNMENT.test(first)) assign(option, words, variables, depth > 0);
  }
  const ours = [...variables].filter(([name]) => /^OS_/i.test(name));
  const gaps: Partial<Record<Field, string>> = {};
  for (const [name, value] of ours) {
    const field = fieldOf(name);
    if (field && value === undefined) gaps[field] = `the openrc leaves ${name} to the shell`;
  }
  return { origin: option, fields: fieldsFrom(option, ours), gaps };
}

function assign(option: string, words: readonly string[], variables: Variables, conditional: boolean): void {
  let previous: string | undefined;
  for (const word of words) {
    const [, name, value] = ASSIGNMENT.exec(word) ?? [];
    if (name && value !== undefined) variables.set(name, conditional ? undefined : expand(value, variables));
    else if (previous && /^OS_/i.test(previous) && fieldOf(previous) && !/^OS_\w+$/i.test(word)) {
      throw invalidOption(option, `${previous} has a blank outside quotes`, `write ${previous}='value'`);
    }
    previous = name ?? (/^OS_\w+$/i.test(word) ? word : undefined);
  }
}

function commandsOf(option: string, text: string): string[][] {
  const commands: string[][] = [[]];
  for (let position = 0; position < text.length; position = TOKEN.lastIndex) {
    TOKEN.lastIndex = position;
    const match = TOKEN.exec(text);
    if (!match)
      throw invalidOption(
        option,
        `line ${text.slice(0, position).split("\n").length} has an unclosed quote`,
        "close it",
      );
    if (match[1]) commands.push([]);
    if (match[2]) commands.at(-1)?.push(match[2]);
  }
  return commands;
}

function expand(word: string, variables: Variables): string | undefined {
  let known = true;
  const substitute = (text: string, quoted: boolean): string =>
    text.replace(EXPANSION, (whole, escaped?: string, braced?: string, fallback?: string, bare?: string) => {
      if (escaped === "\n") return "";
      if (escaped) return quoted && !'$`"\\'.includes(escaped) ? whole : escaped;
      const value = variables.get(braced ?? bare ?? "") || fallback;
      known &&= value !== undefined;
      return value ?? "";
    });
  // $'...' has escapes of its own.
  if (word.startsWith("$'")) return undefined;
  const value = word.replace(
    PART,
    (_, single?: string, double?: string, bare?: string) =>
      single ?? substitute(double ?? bare ?? "", double !== undefined),
  );
  return known ? value : undefined;
}
