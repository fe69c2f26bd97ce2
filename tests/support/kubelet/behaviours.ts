interface Common {
  /** Pretend that this began so long ago. The pod's creationTimestamp cannot follow. */
  ageSeconds?: number;
}

interface Exit {
  exitCode?: number;
  /** By default `Error`, or `Completed` for exit code 0. */
  reason?: string;
  /** What the container printed. */
  log?: string;
  /** What it wrote to its termination message file. */
  message?: string;
}

export type Behaviour = Common &
  (
    | { kind: "run"; log?: string; ready?: boolean }
    | ({ kind: "crash"; restarts: number; backingOff?: boolean } & Exit)
    | ({ kind: "flap"; upMs: number; downMs?: number; dropsLastState?: boolean } & Exit)
    | { kind: "pull"; reason: string; error: string }
    | { kind: "wait"; reason: string; message?: string }
    | { kind: "create"; event?: { reason: string; message: string } }
  );

export const run = (options: Common & { log?: string; ready?: boolean } = {}): Behaviour => ({
  kind: "run",
  ...options,
});

/** With `backingOff: false`, the moment after an exit, when the state is still `terminated`. */
export const crashLoop = (options: Common & Exit & { restarts?: number; backingOff?: boolean } = {}): Behaviour => ({
  kind: "crash",
  restarts: 5,
  ...options,
});

/**
 * Runs, exits and restarts, in real time. Without `downMs` the pauses are the kubelet's: none, then 10 s and doubling.
 * With `dropsLastState`, a restarted container has lost the record and the log of its last run.
 */
export const flap = (options: Exit & { upMs?: number; downMs?: number; dropsLastState?: boolean } = {}): Behaviour => ({
  kind: "flap",
  upMs: 2000,
  ...options,
});

export const imagePullFailure = (
  options: Common & { reason?: "ImagePullBackOff" | "ErrImagePull"; error?: string } = {},
): Behaviour => ({ kind: "pull", reason: "ImagePullBackOff", error: "not found", ...options });

/** Any other waiting reason, such as `CreateContainerConfigError`. */
export const waiting = (reason: string, message?: string, options: Common = {}): Behaviour => ({
  kind: "wait",
  reason,
  message,
  ...options,
});

/** No container of the pod starts. With no event it is merely slow. */
export const stuckCreating = (event?: { reason: string; message: string }, options: Common = {}): Behaviour => ({
  kind: "create",
  event,
  ...options,
});
