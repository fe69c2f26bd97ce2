import { setTimeout as sleep } from "node:timers/promises";

interface WaitOptions {
  timeoutMs?: number;
  everyMs?: number;
  /** Each pause is longer than the last, up to this. For a condition that is dear to check. */
  slowestMs?: number;
  /** Added to the time-out's message, to show what was seen instead. */
  explain?: () => unknown;
}

/** Polls until `condition` returns something truthy, and returns that. A throw counts as "not yet". */
export async function waitFor<T>(condition: () => T | Promise<T>, options: WaitOptions = {}): Promise<NonNullable<T>> {
  const { timeoutMs = 90_000, everyMs = 50, slowestMs = everyMs, explain } = options;
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = everyMs; ; pauseMs = Math.min(1.5 * pauseMs, slowestMs)) {
    let cause: unknown;
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) {
      const seen = explain ? `; saw ${JSON.stringify(await explain())}` : "";
      throw new Error(`Timed out after ${timeoutMs} ms waiting for ${condition}${seen}`, { cause });
    }
    await sleep(pauseMs);
  }
}

/** Runs `work` on every item, a few at a time. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>, width = 16) {
  const queue = [...items].values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
