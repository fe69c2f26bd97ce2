import type { LastReported, Verdict } from "./protocol.ts";

/** A wake waits this long, since changes come in bursts and a hook of Juju's own may be about to report them. */
const DEBOUNCE_MS = 500;
/** A broken connection wakes the charm only after this long, since most are back sooner. */
const OUTAGE_MS = 1500;
/** With this much rest per second of work, wakes hold the machine lock for under a fifth of the time. */
const REST_FACTOR = 5;
/** How long a hook still runs after it has recorded its own duration. */
const HOOK_TAIL_MS = 200;
const LONGEST_HOOK_MS = 20_000;
const LONGEST_BACKOFF_MS = 300_000;
const FIRST_RETRY_MS = 3000;
const LONGEST_RETRY_MS = 60_000;

interface Wake {
  readonly endedAt: number;
  readonly tookMs: number;
  /** The verdict that caused the wake. */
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
    // Both measures of a hook's work can be too long: a wake includes waiting for the lock, and the last report may be from a long action.
    const workMs = Math.min(this.#last.tookMs, reported.busyMs + HOOK_TAIL_MS, LONGEST_HOOK_MS);
    // A change of state, such as healthy to blocked, skips the rest between wakes. A state that we have already woken
    // the charm for does not, or a hook that ran out of time to see it would be woken without a pause.
    const isNews = verdict.state !== reported.verdict.state && verdict.state !== this.#last.verdict?.state;
    const restMs = isNews ? 0 : REST_FACTOR * workMs;
    // If waking did not help, the hook fails or sees something else, and haste will not change that.
    const repeats = this.#repeatsFor(verdict);
    const backoffMs = repeats > 0 ? Math.min(500 * 2 ** repeats, LONGEST_BACKOFF_MS) : 0;
    return Math.max(steadyAt, this.#last.endedAt + Math.max(restMs, backoffMs));
  }

  #retryAt(verdict: Verdict | undefined, reported: LastReported): number {
    const { wakeAt = Infinity } = reported;
    if (!reported.unfinished) return wakeAt > (this.#last?.endedAt ?? 0) ? wakeAt : Infinity;
    const pauseMs = Math.min(FIRST_RETRY_MS * 1.5 ** this.#repeatsFor(verdict), LONGEST_RETRY_MS);
    return Math.max(reported.at, this.#last?.endedAt ?? 0) + pauseMs;
  }

  #repeatsFor(verdict: Verdict | undefined): number {
    return this.#last?.verdict?.fingerprint === verdict?.fingerprint ? this.#repeats : 0;
  }
}
