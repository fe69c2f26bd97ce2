import { Problem } from "./problem.ts";
import { type Cause, REASONS, type Reason } from "./reasons.ts";

/** `blocked`: a person must act. `waiting`: time may cure it. */
export type Severity = "blocked" | "waiting";

export interface Evidence {
  /** As kubectl names it, such as `daemonset/web`. */
  readonly object?: string;
  /** The name of the workload that the finding is about. */
  readonly workload?: string;
  /** The name of the component that the finding is about. */
  readonly component?: string;
  /** A finer code than the reason, for the causes that code must tell apart. */
  readonly cause?: Cause;
  /** The cause in words, without the option or object that the message starts with. */
  readonly detail?: string;
  /** The message without the advice that it ends in. */
  readonly brief?: string;
  /** Set if the finding comes from judging the cluster, and not from the inputs, the cloud or a failed request. */
  readonly isFromAssessment?: boolean;
  /** When the fault was first seen, in milliseconds since the epoch. */
  readonly since?: number;
  /** When the charm will try again unasked. */
  readonly retryAt?: number;
  readonly cure?: string;
  /** The end of the message, if it quotes another program. A quote is cut at its start, since Go puts the cause last. */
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

/** The finding with advice in its message, where the status cannot leave it out as it may a cure. */
export function advising(finding: Finding, advice: string): Finding {
  return { ...finding, brief: finding.message, message: `${finding.message}; ${advice}` };
}

export const GRACE_MS = 120_000;

/** The severity of a fault that may pass by itself. A fault with no known start counts as new. */
export function afterGrace(since: number | undefined, now: number): Severity {
  return since !== undefined && now - since >= GRACE_MS ? "blocked" : "waiting";
}

export function worstFirst(findings: readonly Finding[]): Finding[] {
  const rank = ({ severity, reason, cause }: Finding): number =>
    (severity === "blocked" ? 0 : REASONS.length) + REASONS.indexOf(reason) - (cause === "Outage" ? 0.5 : 0);
  return findings.toSorted((a, b) => rank(a) - rank(b) || compareText(a.message, b.message));
}

/** Compares by code unit, because a locale would cost start-up time and could differ between units. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** A finding that is thrown, to end the step that met it. */
export class FindingError extends Problem {
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(finding.message, { cure: finding.cure, severity: finding.severity, reason: finding.reason });
    this.finding = finding;
  }
}

export function invalidOption(option: string, fault: string, cure: string): FindingError {
  return new FindingError(blocked("InvalidOption", `${option}: ${fault}; ${cure}`));
}

/** The stages of an ordinary rollout. */
const PROGRESS: readonly Reason[] = [
  "RollingOut",
  "NotObserved",
  "Starting",
  "AwaitingNodes",
  "NoLeader",
  "Settling",
  "OldPods",
];

export function isProgress({ severity, reason }: Finding): boolean {
  return severity === "waiting" && PROGRESS.includes(reason);
}

export function hasReason(findings: readonly Finding[], ...reasons: Reason[]): boolean {
  return findings.some(({ reason }) => reasons.includes(reason));
}
