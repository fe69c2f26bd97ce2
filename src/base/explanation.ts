import { cite } from "./redact.ts";
import { cutMiddle } from "./text.ts";

const LONGEST_MESSAGE = 1500;

/** What another program's message means. */
export interface Explanation {
  readonly cause: string;
  readonly cure?: string;
  /** Time will not cure it. */
  readonly lasting: boolean;
}

/** `$1` in the cause stands for the pattern's first group. */
export type Rule = readonly [pattern: RegExp, cause: string, lasting: boolean, cure?: string];

/** By the first rule that matches. */
export function explainBy(rules: readonly Rule[], message: string): Explanation | undefined {
  // Some patterns take time by the square of the text's length.
  const text = cutMiddle(message, LONGEST_MESSAGE);
  for (const [pattern, template, lasting, cure] of rules) {
    const match = pattern.exec(text);
    if (!match) continue;
    const cause = template.replace(/\$(\d)/g, (_, group: string) => cite(match[Number(group)] ?? "", 200));
    return { cause, cure, lasting };
  }
  return undefined;
}
