import { REASONS, type Reason } from "./reasons.ts";

/** `blocked`: a person must act. `waiting`: time may cure it. */
export type Severity = "blocked" | "waiting";

export interface Evidence {
  /** As kubectl names it, such as `daemonset/web`. */
  readonly object?: string;
  readonly cure?: string;
  /** The end of the message, where that is another program's words. They are shortened from their start, as Go puts the cause last. */
  readonly quoted?: string;
  /** The cluster holds no record of why a container ended. */
  readonly isUnexplained?: boolean;
  readonly nodes?: readonly string[];
  readonly pods?: readonly string[];
  readonly events?: readonly string[];
  readonly log?: readonly string[];
  /** The command that tells more or cures it. */
  readonly next?: string;
}

/** One thing that stands between the charm and `active`. */
export interface Finding extends Evidence {
  readonly severity: Severity;
  readonly reason: Reason;
  /** One line, with object and cause first. */
  readonly message: string;
}

export function blocked(reason: Reason, message: string, evidence: Evidence = {}): Finding {
  return { ...evidence, severity: "blocked", reason, message };
}

export function waiting(reason: Reason, message: string, evidence: Evidence = {}): Finding {
  return { ...evidence, severity: "waiting", reason, message };
}

export const GRACE_MS = 120_000;

/** For a fault that may pass by itself. One with no known start has only just begun. */
export function afterGrace(since: number | undefined, now: number): Severity {
  return since !== undefined && now - since >= GRACE_MS ? "blocked" : "waiting";
}

export function worstFirst(findings: readonly Finding[]): Finding[] {
  const rank = ({ severity, reason }: Finding): number =>
    (severity === "blocked" ? 0 : REASONS.length) + REASONS.indexOf(reason);
  return findings.toSorted((a, b) => rank(a) - rank(b) || compareText(a.message, b.message));
}

/** By code unit: a locale would cost start-up time and could differ between units. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** A finding that ends the work at hand. */
export class Problem extends Error {
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(finding.message);
    this.finding = finding;
  }
}

export function invalidOption(option: string, fault: string, cure: string): Problem {
  return new Problem(blocked("InvalidOption", `${option}: ${fault}; ${cure}`));
}

/** Runs one step. A problem in it is added to `findings` and costs only that step's result. */
export async function attempt<T>(findings: Finding[], step: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    findings.push(error.finding);
    return undefined;
  }
}
