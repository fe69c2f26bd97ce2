import { stripVTControlCharacters } from "node:util";
import type { Explanation } from "../base/explanation.ts";
import { cite, redact } from "../base/redact.ts";
import type { Knowledge } from "./snapshot.ts";

const KLOG_PREFIX = /^([IWEF])\d{4} [\d:.]+\s+\d+ [^\s\]]+\] ?/;
const GO_FATAL = /^(panic|fatal error|Error): /;
const STACK_LINE =
  /^(goroutine \d+ |\s|created by |[\w./*()[\]{}%-]+\(.*\)$|\S* \+0x[\da-f]+$|exit status \d+$|\[signal )/;
/** What a container says when something else has failed before it. */
const EFFECT =
  /leaderelection lost|stopped leading|Still connecting|Lost connection|connect\w* to (the )?CSI driver|CSI driver probe/i;
/** An error further up was survived, so it is not why the program ended. */
const LAST_ENTRIES = 5;
const LONGEST_LINE = 4000;

export interface LastWords {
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
export function lastWords(log: string, explain: Knowledge["explain"]): LastWords | undefined {
  const spoken = redact(stripVTControlCharacters(log))
    .split(/\r?\n/)
    .map((line) => line.slice(0, LONGEST_LINE))
    .filter((line) => line.trim() !== "" && !STACK_LINE.test(line));
  const entries = entriesOf(spoken);
  const recent = entries.slice(-LAST_ENTRIES);
  const chosen =
    entries.findLast(({ level }) => level === "F") ??
    recent.findLast(({ level, lines }) => /[WE]/.test(level) || (level === "" && explain?.(lines.join(" ")))) ??
    recent.at(-1);
  if (!chosen) return undefined;
  const [line = ""] = chosen.lines;
  const isEffect = EFFECT.test(line);
  return {
    line: cite(line, 200),
    explanation: isEffect || chosen.level === "I" ? undefined : explain?.(chosen.lines.join(" ")),
    isFatal: chosen.level === "F",
    isEffect,
    tail: spoken.slice(-8).map((text) => cite(text, 500)),
  };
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
