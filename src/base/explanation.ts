import type { Cause } from "./reasons.ts";
import { sanitize } from "./redact.ts";
import { cutMiddle } from "./text.ts";

const LONGEST_MESSAGE = 1500;

/** What another program's message means. */
export interface Explanation {
  readonly cause: string;
  readonly cure?: string;
  /** Whether the fault stays until a person acts. */
  readonly lasting: boolean;
  readonly code?: Cause;
}

/** `$1` in the cause stands for the pattern's first group. */
export type MessageRule = readonly [pattern: RegExp, cause: string, lasting: boolean, cure?: string, code?: Cause];

/** Explains a message by the first rule that matches it. */
export function explainBy(rules: readonly MessageRule[], message: string): Explanation | undefined {
  // Some patterns take time by the square of the text's length.
  const text = cutMiddle(message, LONGEST_MESSAGE);
  for (const [pattern, template, lasting, cure, code] of rules) {
    const match = pattern.exec(text);
    if (!match) continue;
    const cause = template.replace(/\$(\d)/g, (_, group: string) => sanitize(match[Number(group)] ?? "", 200));
    return { cause, cure, lasting, code };
  }
  return undefined;
}
