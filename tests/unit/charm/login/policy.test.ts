import { describe, expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { DAY_MS, HOUR_MS } from "../../../../src/base/time.ts";
import {
  findOutcome,
  isCatalogDue,
  isDue,
  nextOutcome,
  retaining,
  standingRefusal,
  withOutcome,
} from "../../../../src/charm/login/policy.ts";

const NOW = 10 * DAY_MS;
const account = { regions: ["r"], services: [], names: {} };
const REFUSAL = blocked("LoginRefused", "refused");
const OUTAGE = waiting("CloudUnreachable", "down");
const accepted = (digest = "a") => nextOutcome(undefined, digest, { account }, NOW);
const refused = (digest = "a") => nextOutcome(undefined, digest, REFUSAL, NOW);

test.for([
  ["a login that was never tried", undefined, "when-due", 0, true],
  ["an accepted one", accepted(), "when-due", 1000, false],
  ["an accepted one whose time has come", accepted(), "when-due", HOUR_MS, true],
  ["one that the first release let stand for a day", { ...accepted(), dueAt: NOW + DAY_MS }, "when-due", 0, true],
  ["an accepted one, for wait-ready", accepted(), "unless-accepted", 0, false],
  ["an accepted one, for refresh-credentials", accepted(), "always", 0, true],
  ["a refused one within its hour", refused(), "when-due", HOUR_MS - 1, false],
  ["a refused one after its hour", refused(), "when-due", HOUR_MS, true],
  ["a refused one, for wait-ready", refused(), "unless-accepted", 0, true],
  ["one that never reached Keystone", nextOutcome(undefined, "a", OUTAGE, NOW), "when-due", 0, true],
])("%s is due, or not", ([, outcome, policy, later, due]) => {
  expect(isDue(outcome, policy, NOW + later)).toBe(due);
});

test("a refusal forbids a session for an hour", () => {
  expect([0, HOUR_MS].map((later) => standingRefusal(refused(), NOW + later))).toEqual([REFUSAL, undefined]);
  expect(standingRefusal(accepted(), NOW)).toBeUndefined();
});

test("a catalog with a gap is read again once, and whenever an action asks", () => {
  expect(isCatalogDue(accepted(), "when-due")).toBe(true);
  const reread = { ...accepted(), hasGap: true };
  expect(["when-due", "always"].map((policy) => isCatalogDue(reread, policy))).toEqual([false, true]);
});

describe("an outage", () => {
  test("leaves an accepted login standing, and is retried in five minutes", () => {
    expect(nextOutcome(accepted(), "a", OUTAGE, NOW)).toEqual({ ...accepted(), outage: OUTAGE, dueAt: NOW + 300_000 });
  });

  test("leaves a refusal standing for another hour", () => {
    expect(nextOutcome(refused(), "a", OUTAGE, NOW + DAY_MS)).toEqual({ ...refused(), dueAt: NOW + DAY_MS + HOUR_MS });
  });

  test.for([undefined, accepted()])("in which Keystone may have counted the login forbids another (%#)", (before) => {
    const counted = { ...OUTAGE, retryAt: NOW + HOUR_MS };
    const outcome = nextOutcome(before, "a", counted, NOW);
    expect([isDue(outcome, "when-due", NOW + 1), standingRefusal(outcome, NOW + 1)]).toEqual([false, counted]);
    expect([isDue(outcome, "when-due", NOW + HOUR_MS), isDue(outcome, "always", NOW)]).toEqual([true, true]);
  });

  test("that lasts does not change the record, which would give every unit a hook", () => {
    const first = nextOutcome(undefined, "a", OUTAGE, NOW);
    expect(nextOutcome(first, "a", OUTAGE, NOW + 5000)).toEqual(first);
  });

  test("of the certificate ends an accepted login, as it stops the pods too", () => {
    expect(nextOutcome(accepted(), "a", blocked("CloudCertificate", "expired"), NOW).state).toBe("failed");
  });
});

test("replaced credentials are remembered for as long as the cluster runs on them", () => {
  const records = [accepted("a"), refused("b"), refused("c")].reduce((all, it) => withOutcome(all, it, true), {});
  expect(findOutcome(records, "a")).toEqual(accepted("a"));
  expect(retaining(records, ["a"], NOW + HOUR_MS)).toEqual({ login: refused("c"), runningLogin: accepted("a") });
  expect(retaining(records, ["c"], NOW).runningLogin).toEqual(refused("b"));
  expect(retaining(records, ["c"], NOW + HOUR_MS)).toEqual({ login: refused("c") });
  expect(withOutcome(records, refused("a"), false)).toMatchObject({ login: refused("c"), runningLogin: refused("a") });
});
