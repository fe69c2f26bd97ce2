import { stripVTControlCharacters } from "node:util";
import type { Explanation } from "../base/explanation.ts";
import { redact } from "../base/redact.ts";
import { cutMiddle, cutStart, oneLine } from "../base/text.ts";
import type { AssessOptions } from "./snapshot.ts";

const KLOG_PREFIX = /^([IWEF])\d{4} [\d:.]+\s+\d+ [^\s\]]+\] ?/;
const GO_FATAL = /^(panic|fatal error|[Ee]rror): /;
const STACK_LINE = /^(goroutine \d+ |\s|created by |\S* \+0x[\da-f]+$|exit status \d+$|\[signal )/;
/** A stack frame also ends with a bracket. One pattern for both ends would take time by the square of a line's length. */
const CALL = /^[\w./*()[\]{}%-]+\(/;
/** klog's structured form: `"Failed to start" err="no luck" key="value"`. */
const STRUCTURED = /^"((?:[^"\\]|\\.)*)"(?: err="((?:[^"\\]|\\.)*)")?/;
/** csi-provisioner ends with these words alone when it gives up on the plugin's socket. */
const BARE_TIMEOUT = "context deadline exceeded";
/** What a container says when something else has failed before it. */
const EFFECT =
  /leaderelection lost|stopped leading|Still connecting|Lost connection|connect\w* to (the )?CSI driver|CSI driver probe/i;
/** An error further up was survived, so it is not why the program ended. */
const LAST_ENTRIES = 5;
const LONGEST_LINE = 4000;

export interface TerminationCause {
  /** Why the program ended, without klog's prefix. */
  readonly line: string;
  readonly explanation?: Explanation;
  /** The program ended on this line. After any other it may have gone on, until something else ended it. */
  readonly isFatal: boolean;
  readonly isEffect: boolean;
  /** The end of the log, fit to show. */
  readonly tail: readonly string[];
}

interface Entry {
  /** klog's letter, or nothing. */
  readonly level: string;
  readonly lines: string[];
}

/** Undefined for a log that holds only blank lines and Go's stack dumps. */
export function terminationCause(log: string, explain: AssessOptions["explain"]): TerminationCause | undefined {
  const spoken = redact(stripVTControlCharacters(log))
    .split(/\r?\n/)
    .map((line) => cutMiddle(line, LONGEST_LINE))
    .filter((line) => line.trim() !== "" && !isStackLine(line));
  const entries = entriesOf(spoken);
  const recent = entries.slice(-LAST_ENTRIES);
  const chosen =
    entries.findLast(({ level }) => level === "F") ??
    recent.findLast(({ level, lines }) => /[WE]/.test(level) || (level === "" && explain?.(lines.join(" ")))) ??
    recent.at(-1);
  if (!chosen) return undefined;
  const [line = ""] = chosen.lines;
  const isEffect = EFFECT.test(line === BARE_TIMEOUT ? (entries.at(-2)?.lines[0] ?? "") : line);
  return {
    line: cutStart(oneLine(unquoted(line)), 200),
    explanation: isEffect || chosen.level === "I" ? undefined : explain?.(chosen.lines.join(" ")),
    isFatal: chosen.level === "F",
    isEffect,
    tail: spoken.slice(-8).map((text) => cutMiddle(oneLine(text), 500)),
  };
}

function isStackLine(line: string): boolean {
  return STACK_LINE.test(line) || (line.endsWith(")") && CALL.test(line));
}

/** `"Failed to start" err="no luck"` reads `Failed to start: no luck`. */
function unquoted(line: string): string {
  const [, message, error] = STRUCTURED.exec(line) ?? [];
  return message === undefined
    ? line
    : [message, error]
        .filter(Boolean)
        .join(": ")
        .replace(/\\(["\\])/g, "$1");
}

/** An error goes on over the lines that follow it without a prefix, such as the page that a proxy answered with. */
function entriesOf(lines: readonly string[]): Entry[] {
  const entries: Entry[] = [];
  for (const line of lines) {
    const level = KLOG_PREFIX.exec(line)?.[1] ?? (GO_FATAL.test(line) ? "F" : "");
    const open = entries.at(-1);
    if (level === "" && open && /[WEF]/.test(open.level)) open.lines.push(line);
    else entries.push({ level, lines: [line.replace(KLOG_PREFIX, "")] });
  }
  return entries;
}
