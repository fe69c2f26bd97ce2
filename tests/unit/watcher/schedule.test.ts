import { expect, test } from "vitest";
import type { LastReported, Verdict } from "../../../src/watcher/protocol.ts";
import { Schedule } from "../../../src/watcher/schedule.ts";

const HEALTHY: Verdict = { state: "healthy", fingerprint: "well" };
const CRASHING: Verdict = { state: "blocked", fingerprint: "crash" };
const HOUR = 3_600_000;

interface Play {
  cluster: (now: number) => Verdict | undefined;
  forMs: number;
  hookMs?: number;
  /** Whether a hook shows what the watcher saw. */
  helps?: boolean;
  unfinished?: boolean;
}

/** The times at which the watcher's loop wakes the charm. */
function wakes({ cluster, forMs, hookMs = 500, helps = true, unfinished = false }: Play) {
  const schedule = new Schedule();
  const times: number[] = [];
  let shown: LastReported = { verdict: HEALTHY, unfinished, busyMs: hookMs, at: 0 };
  for (let now = 0; now < forMs; now += 500) {
    const verdict = cluster(now);
    if (!schedule.due(verdict, shown, now)) continue;
    times.push(now);
    schedule.woke(verdict, now, now + hookMs);
    now += hookMs;
    shown = { ...shown, verdict: (helps && cluster(now)) || shown.verdict, at: now };
  }
  return times;
}

const gaps = (times: number[]) => times.slice(1).map((time, index) => time - times[index]);
const rolling = (now: number): Verdict => ({ state: "waiting", fingerprint: `${now}` });

test("neither an unchanged verdict nor an unread cluster wakes the charm", () => {
  expect(wakes({ cluster: () => HEALTHY, forMs: HOUR })).toEqual([]);
  expect(wakes({ cluster: () => undefined, forMs: HOUR })).toEqual([]);
});

test("a change is one wake, half a second later", () => {
  expect(wakes({ cluster: (now) => (now < 10_000 ? HEALTHY : CRASHING), forMs: HOUR })).toEqual([10_500]);
});

test("a connection that is back within a second wakes nobody, and a lasting outage is one wake", () => {
  const down: Verdict = { state: "unreadable", fingerprint: "ApiUnreachable" };
  expect(wakes({ cluster: (now) => (now <= 1000 ? down : HEALTHY), forMs: HOUR })).toEqual([]);
  expect(wakes({ cluster: () => down, forMs: HOUR })).toEqual([1500]);
});

test.each([300, 1000, 8000])("in a rollout, hooks of %i ms hold the lock for under a fifth of the time", (hookMs) => {
  const held = wakes({ cluster: rolling, forMs: HOUR, hookMs }).length * hookMs;
  expect(held).toBeGreaterThan(HOUR / 10);
  expect(held).toBeLessThan(HOUR / 5);
});

test("hooks that run out of time on a slow server get their rest too", () => {
  const times = wakes({ cluster: rolling, forMs: HOUR, hookMs: 18_000, helps: false });
  expect(times.length * 18_000).toBeLessThan(HOUR / 5);
});

test("a change of state does not wait for the rest after a slow hook", () => {
  const cluster = (now: number) => (now < 10_000 ? rolling(now) : CRASHING);
  expect(wakes({ cluster, forMs: HOUR, hookMs: 8000 })).toEqual([500, 10_000]);
});

test("wakes that do not help slow down to one in five minutes", () => {
  const between = gaps(wakes({ cluster: () => CRASHING, forMs: HOUR, helps: false }));
  expect(between.slice(0, 4)).toEqual([3000, 3000, 4500, 8500]);
  expect(between.at(-1)).toBe(300_500);
});

test("unfinished work is retried after 3 s, then ever more slowly up to a minute, also with no cluster", () => {
  const times = wakes({ cluster: () => undefined, forMs: HOUR, unfinished: true });
  expect(times.slice(0, 2)).toEqual([3000, 8000]);
  expect(gaps(times).at(-1)).toBe(60_500);
});

test("the time that a wake spent behind a long action earns no rest", () => {
  const schedule = new Schedule();
  const shown = { verdict: rolling(0), unfinished: false, busyMs: 300, at: 600_000 };
  schedule.woke(rolling(0), 0, 600_000);
  expect([600_500, 602_500].map((now) => schedule.due(rolling(1), shown, now))).toEqual([undefined, "change"]);
});
