import { invalidOption } from "../../base/finding.ts";
import { type Field, fieldOf, fieldsFrom, type Source } from "../fields.ts";
import { type Command, ShellReader, type Variables, type Word } from "./shell.ts";
import { refuseUnsupported } from "./unsupported.ts";

const ASSIGNMENT = /^([A-Za-z_]\w*)(\+?)=/;
const DECLARES = ["export", "declare", "typeset", "readonly"];
const OPENS = ["if", "case", "for", "while", "until", "{"];
const CLOSES = ["fi", "esac", "done", "}"];
const KEYWORDS = [...OPENS, ...CLOSES, "then", "else", "elif", "do"];

/** Reads the assignments of a shell file and runs nothing. A value that only a shell could work out is a gap. */
export function readOpenrc(option: string, text: string): Source {
  const all = [...variablesOf(option, text)].filter(([name]) => /^OS_/i.test(name));
  refuseUnsupported(option, all);
  // A CA's path is of no use here whatever it is, but that there is one matters.
  const ours = all
    .filter(([name]) => isOurs(name))
    .map(([name, value]) => [name, value ?? (fieldOf(name) === "ca-file" ? name : undefined)] as const);
  const gaps: Partial<Record<Field, string>> = {};
  for (const [name, value] of ours) {
    const field = fieldOf(name);
    if (field && value === undefined) gaps[field] = `the openrc leaves ${name} to the shell`;
  }
  return { origin: option, fields: fieldsFrom(option, ours), gaps, needsGapsFilled: true };
}

function isOurs(name: string): boolean {
  return /^OS_/i.test(name) && fieldOf(name) !== undefined;
}

function variablesOf(option: string, text: string): Variables {
  const variables: Variables = new Map();
  const blocks: string[] = [];
  let subshells = 0;
  let previous: Command | undefined;
  for (const command of new ShellReader(option, text, variables).commands()) {
    refuseCutValue(option, previous, command);
    const start = command.words.findIndex((word) => !KEYWORDS.includes(word.text));
    for (const { text: keyword } of command.words.slice(0, start < 0 ? undefined : start)) {
      if (OPENS.includes(keyword)) blocks.push(keyword);
      else if (CLOSES.includes(keyword)) blocks.pop();
    }
    const conditional = blocks.length > 0 || previous?.end === "&&" || previous?.end === "||";
    const words = start < 0 ? [] : command.words.slice(start);
    const first = words[0]?.text ?? "";
    if (["source", ".", "eval"].includes(first))
      throw invalidOption(
        option,
        `it runs "${first}", which may set anything`,
        "give a file that sets the variables itself",
      );
    if (!conditional && subshells === 0 && (first === "return" || first === "exit")) break;
    // A function that unsets variables is for leaving the cloud again, and the file does not call it.
    if (first === "unset" && subshells === 0 && !blocks.includes("{"))
      unset(words, variables, conditional ? previous : undefined);
    if (first !== "unset" && subshells === 0) follow(option, words, variables, conditional);
    subshells = Math.max(0, subshells + Number(command.end === "(") - Number(command.end === ")"));
    previous = command;
  }
  return variables;
}

/** Under a `condition` the variable becomes unknown, but for Horizon's way of clearing one that is empty. */
function unset(words: readonly Word[], variables: Variables, condition: Command | undefined): void {
  for (const { text: name } of words.slice(1)) {
    const testsForEmpty = condition?.words.some(
      ({ text }, index) => text === "-z" && condition.words[index + 1]?.text.includes(name),
    );
    if (!condition) variables.delete(name);
    else if (!testsForEmpty && variables.get(name)) variables.set(name, undefined);
  }
}

function follow(option: string, words: readonly Word[], variables: Variables, conditional: boolean): void {
  const [first = "", ...rest] = words.map(({ text }) => text);
  if (first === "read") for (const name of rest) variables.set(name, undefined);
  if (!DECLARES.includes(first) && !ASSIGNMENT.test(first) && !isOurs(first)) return;
  let previous = "";
  for (const { text, value } of words) {
    const [prefix = "", name, appends] = ASSIGNMENT.exec(text) ?? [];
    const before = appends && name && variables.has(name) ? variables.get(name) : "";
    if (name)
      variables.set(
        name,
        conditional || before === undefined || value === undefined ? undefined : before + value.slice(prefix.length),
      );
    else if (isOurs(previous) && !/^OS_\w+$/i.test(text)) throw needsQuotes(option, previous, "a blank");
    previous = name ?? text;
  }
}

/** A shell would read OS_PASSWORD=ab;c as "ab", which its writer hardly meant. */
function refuseCutValue(option: string, command: Command | undefined, next: Command): void {
  const last = command?.words.at(-1)?.text ?? "";
  const name = ASSIGNMENT.exec(last)?.[1] ?? "";
  if (!command?.runsOn || !isOurs(name) || /['"]$/.test(last)) return;
  const first = next.words[0]?.text ?? "";
  const isStatement = [...DECLARES, ...KEYWORDS, "unset"].includes(first) || /^OS_\w+=/i.test(first);
  if (!isStatement) throw needsQuotes(option, name, "one of ;&|<>()");
}

function needsQuotes(option: string, name: string, what: string): Error {
  return invalidOption(option, `${name} has ${what} outside quotes`, `write ${name}='value'`);
}
