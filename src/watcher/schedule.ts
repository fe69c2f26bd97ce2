import type { LastReported, Verdict } from "./protocol.ts";

/** Changes come in bursts, and a hook of Juju's own may be about to show them. */
const DEBOUNCE_MS = 500;
/** A connection that breaks is mostly back before anyone needs to know. */
const OUTAGE_MS = 1500;
/** With this much rest per second of work, wakes hold the machine lock for under a fifth of the time. */
const REST_FACTOR = 5;
/** What a hook does after it has written its own duration. */
const HOOK_TAIL_MS = 200;
const LONGEST_HOOK_MS = 20_000;
const LONGEST_BACKOFF_MS = 300_000;
const FIRST_RETRY_MS = 3000;
const LONGEST_RETRY_MS = 60_000;

interface Wake {
  readonly endedAt: number;
  readonly tookMs: number;
  /** What it was for. */
  readonly verdict: Verdict | undefined;
}

/** When to wake the charm. A verdict is undefined until the cluster has been read, or with no cluster to read. */
export class Schedule {
  #differsSince: number | undefined;
  #last: Wake | undefined;
  /** How many wakes in a row were for the last one's verdict, and left work behind. */
  #repeats = 0;

  /** Why a wake is due now, if it is. */
  due(verdict: Verdict | undefined, reported: LastReported, now: number): "change" | "retry" | undefined {
    const differs = verdict !== undefined && verdict.fingerprint !== reported.verdict.fingerprint;
    this.#differsSince = differs ? (this.#differsSince ?? now) : undefined;
    if (!differs && !reported.unfinished) this.#repeats = 0;
    if (verdict && now >= this.#changeAt(verdict, reported)) return "change";
    return now >= this.#retryAt(verdict, reported) ? "retry" : undefined;
  }

  woke(verdict: Verdict | undefined, began: number, endedAt: number): void {
    this.#repeats = this.#repeatsFor(verdict) + 1;
    this.#last = { endedAt, tookMs: endedAt - began, verdict };
    this.#differsSince = undefined;
  }

  #changeAt(verdict: Verdict, reported: LastReported): number {
    if (this.#differsSince === undefined) return Infinity;
    const steadyAt = this.#differsSince + (verdict.state === "unreadable" ? OUTAGE_MS : DEBOUNCE_MS);
    if (!this.#last) return steadyAt;
    // A wake's duration includes waiting for the lock, and what was shown last may be from a long action.
    const workMs = Math.min(this.#last.tookMs, reported.busyMs + HOOK_TAIL_MS, LONGEST_HOOK_MS);
    // A new state cannot wait. One that the last wake was for is not new, even if that hook ran out of time to see it.
    const isNews = verdict.state !== reported.verdict.state && verdict.state !== this.#last.verdict?.state;
    const restMs = isNews ? 0 : REST_FACTOR * workMs;
    // If waking did not help, the hook fails or sees something else, and haste will not change that.
    const repeats = this.#repeatsFor(verdict);
    const backoffMs = repeats > 0 ? Math.min(500 * 2 ** repeats, LONGEST_BACKOFF_MS) : 0;
    return Math.max(steadyAt, this.#last.endedAt + Math.max(restMs, backoffMs));
  }

  #retryAt(verdict: Verdict | undefined, reported: LastReported): number {
    if (!reported.unfinished) return Infinity;
    const pauseMs = Math.min(FIRST_RETRY_MS * 1.5 ** this.#repeatsFor(verdict), LONGEST_RETRY_MS);
    return Math.max(reported.at, this.#last?.endedAt ?? 0) + pauseMs;
  }

  #repeatsFor(verdict: Verdict | undefined): number {
    return this.#last?.verdict?.fingerprint === verdict?.fingerprint ? this.#repeats : 0;
  }
}
