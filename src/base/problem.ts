export interface ProblemOptions {
  /** What the operator should do. It follows the message. */
  readonly cure?: string;
  /** `blocked`, the default, if a person must act, and `waiting` if time may cure it. */
  readonly severity?: "blocked" | "waiting";
  /** A code for scripts. An action that fails with this problem returns it as `reason`. */
  readonly reason?: string;
}

/** A fault that is no bug in the charm. Thrown from `reconcile`, it becomes the status; from an action, its failure. */
export class Problem extends Error {
  readonly severity: "blocked" | "waiting";
  readonly cure: string | undefined;
  readonly reason: string | undefined;

  constructor(message: string, { cure, severity = "blocked", reason }: ProblemOptions = {}) {
    super(message);
    this.severity = severity;
    this.cure = cure;
    this.reason = reason;
  }
}

export function withCure({ message, cure }: { readonly message: string; readonly cure?: string }): string {
  return cure ? `${message}; ${cure}` : message;
}
