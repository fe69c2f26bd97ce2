import { beforeEach, expect, test, vi } from "vitest";
import { Deadline } from "../../../../src/base/deadline.ts";
import { blocked, FindingError } from "../../../../src/base/finding.ts";
import { configuredLogin } from "../../../../src/charm/login/login.ts";
import { Logins } from "../../../../src/charm/login/logins.ts";

const tried = vi.hoisted(() => [] as string[]);
vi.mock("../../../../src/openstack/keystone.ts", () => ({
  async logIn({ login: { password } }) {
    tried.push(password);
    if (password === "dead") throw new FindingError(blocked("LoginRefused", "refused"));
    return { account: { regions: ["r"], services: [], names: {} } };
  },
}));
beforeEach(() => void tried.splice(0));

const of = (password: string) => ({ login: { region: "r", password }, secretOption: "password" });
const loginsFor = (password: string, outcomes = {}) =>
  new Logins({ identity: { "outcome-key": "key" }, outcomes }, { spec: { credentials: of(password) } });
const soon = new Deadline(60_000);

test.each(["good", "dead"])(
  "the password %s is tried once, whichever steps need it and in whatever order",
  async (password) => {
    const logins = loginsFor(password);
    await Promise.all([logins.confirm(of(password), soon), logins.session(of(password), soon)]);
    await logins.verifyConfigured("always", [], soon);
    await logins.verifyBoth([of(password)], soon);
    expect(tried).toEqual([password]);
  },
);

test("a refusal stands in later reconciles and hooks, until an operator asks", async () => {
  const first = loginsFor("dead");
  await first.confirm(of("dead"), soon);
  const later = loginsFor("dead", first.known.outcomes);
  await later.verifyConfigured("when-due", [], soon);
  expect([(await later.session(of("dead"), soon)).finding?.reason, tried]).toEqual(["LoginRefused", ["dead"]]);
  await later.verifyConfigured("unless-accepted", [], soon);
  expect(tried).toEqual(["dead", "dead"]);
});

test("a confirmation that brings no news stores nothing, and is fresh for one reconcile", async () => {
  const logins = loginsFor("good");
  await logins.verifyConfigured("when-due", [], soon);
  const { outcomes } = logins.known;
  logins.forgetAttempts();
  expect(configuredLogin(logins.known).attempt).toBeUndefined();
  await logins.confirm(of("good"), soon);
  expect([logins.known.outcomes === outcomes, tried]).toEqual([true, ["good", "good"]]);
});

test("while a new password is refused, the one that runs is tried too", async () => {
  const before = loginsFor("good");
  await before.verifyConfigured("when-due", [], soon);
  const logins = loginsFor("dead", before.known.outcomes);
  await logins.verifyConfigured("when-due", [], soon);
  await logins.verifyRunning([of("good")], "when-due", soon);
  expect(tried).toEqual(["good", "dead", "good"]);
});
