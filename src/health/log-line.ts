import type { Explanation } from "../base/explanation.ts";
import type { Knowledge } from "./snapshot.ts";

const KLOG_PREFIX = /^([IWEF])\d{4} [\d:.]+\s+\d+ [^\s\]]+\] ?/;
const STACK_LINE = /^(goroutine \d+ |\s|created by |[\w./*()[\]{}%-]+\(.*\)$|exit status \d+$|\[signal )/;
/** What a container says when another has failed before it. */
const EFFECT =
  /leaderelection lost|Still connecting to|Lost connection to (CSI|unix)|(connect(ing)?|connection) to (the )?CSI driver/i;
/** An error further up was survived, so it is not why the program ended. */
const LAST_LINES = 5;
const LONGEST_LINE = 4000;

export interface LastWords {
  readonly line: string;
  readonly explanation?: Explanation;
  readonly isEffect: boolean;
}

/** The log's lines, without blank ones and Go's stack dumps. */
export function spokenLines(log: string): string[] {
  return log
    .split(/\r?\n/)
    .map((line) => line.slice(0, LONGEST_LINE))
    .filter((line) => line.trim() !== "" && !STACK_LINE.test(line));
}

/** The line that tells why a program ended, without klog's prefix. */
export function lastWords(log: string, explain: Knowledge["explain"]): LastWords | undefined {
  const lines = spokenLines(log).map((raw) => ({
    level: KLOG_PREFIX.exec(raw)?.[1] ?? (/^(panic|fatal error|Error): /.test(raw) ? "F" : ""),
    line: raw.replace(KLOG_PREFIX, ""),
  }));
  const recent = lines.slice(-LAST_LINES);
  const chosen =
    lines.findLast(({ level }) => level === "F") ??
    recent.findLast(({ level, line }) => level !== "I" && explain?.(line)) ??
    recent.findLast(({ level }) => level === "E" || level === "W") ??
    recent.at(-1);
  if (!chosen) return undefined;
  const isEffect = EFFECT.test(chosen.line);
  return { line: chosen.line, isEffect, explanation: isEffect ? undefined : explain?.(chosen.line) };
}
