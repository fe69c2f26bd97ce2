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
  ["an accepted one whose time has come", accepted(), "when-due", DAY_MS, true],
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

test("an action always reads a catalog with a gap again", () => {
  const outcome = { ...accepted(), dueAt: NOW + 1000 };
  expect(["when-due", "always"].map((policy) => isCatalogDue(outcome, policy, NOW))).toEqual([false, true]);
});

describe("an outage", () => {
  test.for([accepted(), refused()])("leaves what Keystone has said ($state), and is retried in an hour", (before) => {
    expect(nextOutcome(before, "a", OUTAGE, NOW + DAY_MS)).toEqual({ ...before, dueAt: NOW + DAY_MS + HOUR_MS });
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
  expect(retaining(records, ["a"])).toEqual({ login: refused("c"), runningLogin: accepted("a") });
  expect(retaining(records, ["c"])).toEqual({ login: refused("c") });
  expect(withOutcome(records, refused("a"), false)).toMatchObject({ login: refused("c"), runningLogin: refused("a") });
});
