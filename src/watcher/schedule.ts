import type { Shown, Verdict } from "./brief.ts";

/** Changes come in bursts, and a hook of Juju's own may be about to show them. */
const DEBOUNCE_MS = 500;
/** An API server that restarts is back before anyone needs to know. */
const OUTAGE_MS = 2000;
/** With this much rest per second of work, wakes hold the machine lock for under a fifth of the time. */
const REST_FACTOR = 5;
const LONGEST_BACKOFF_MS = 300_000;
const FIRST_RETRY_MS = 3000;
const LONGEST_RETRY_MS = 60_000;

export interface LastWake {
  readonly endedAt: number;
  readonly tookMs: number;
  /** The verdict that it was for. */
  readonly fingerprint: string | undefined;
  /** How many wakes in a row were for that same verdict. */
  readonly repeats: number;
}

export interface Situation {
  /** Unset until the cluster has been read, or with no cluster to read. */
  readonly verdict: Verdict | undefined;
  /** Since when the verdict has differed from the one shown. */
  readonly differsSince: number | undefined;
  readonly shown: Shown;
  readonly last: LastWake | undefined;
}

/** When to wake the charm next, if at all. */
export function nextWakeAt({ verdict, differsSince, shown, last }: Situation): number {
  const repeats = last && last.fingerprint === verdict?.fingerprint ? last.repeats : 0;
  const retryMs = Math.min(FIRST_RETRY_MS * 1.5 ** repeats, LONGEST_RETRY_MS);
  const retryAt = shown.unfinished ? Math.max(shown.at, last?.endedAt ?? 0) + retryMs : Infinity;
  if (!verdict || differsSince === undefined) return retryAt;
  const steadyAt = differsSince + (verdict.state === "unreadable" ? OUTAGE_MS : DEBOUNCE_MS);
  if (!last) return Math.min(retryAt, steadyAt);
  // A wake's own duration includes waiting for the lock, which the hook's does not.
  const restMs = verdict.state === shown.verdict.state ? REST_FACTOR * Math.min(last.tookMs, shown.busyMs + 200) : 0;
  // If waking did not help, the hook fails or sees something else, and haste will not change that.
  const backoffMs = repeats > 0 ? Math.min(500 * 2 ** repeats, LONGEST_BACKOFF_MS) : 0;
  return Math.min(retryAt, Math.max(steadyAt, last.endedAt + Math.max(restMs, backoffMs)));
}
