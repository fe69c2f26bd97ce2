import { describe, expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { DAY_MS, HOUR_MS } from "../../../../src/base/time.ts";
import {
  afterDelete,
  afterEnsure,
  releaseAction,
  requestStep,
} from "../../../../src/charm/provides/load-balancers/plan.ts";

const NOW = 1000;
const layoutWith = (...members: object[]) => ({ layout: { frontends: [{ port: 443, members }] } });
const FACTS = {
  relationId: "lb-consumers:1",
  consumer: "k8s",
  request: "api",
  served: layoutWith({ address: "10.0.0.1" }),
  isWhole: true,
  digests: { whole: "whole", partial: "partial" },
};
const BARE = { relation: "lb-consumers:1", consumer: "k8s", request: "api" };
const SOUND = { ...BARE, digest: "whole", address: "1.2.3.4", port: 443, dueAt: NOW + 1 };
const FAILED = { ...SOUND, finding: blocked("BalancerFailed", "in ERROR") };
const step = (facts = {}, timing = {}) =>
  requestStep({ ...FACTS, ...facts }, { now: NOW, hasSession: false, mayRetry: true, ...timing });

describe("a requested balancer", () => {
  test.for([
    ["is new", {}, {}, "ensure"],
    ["is sound", { stored: SOUND }, {}, "answer"],
    ["is due for its check", { stored: SOUND }, { now: NOW + 1 }, "ensure"],
    ["is sound, and the hook has logged in anyway", { stored: SOUND }, { hasSession: true }, "ensure"],
    ["has changed", { stored: { ...SOUND, digest: "old" } }, {}, "ensure"],
    ["failed last time", { stored: FAILED }, {}, "ensure"],
    ["failed, in the peer hook that its balancer caused", { stored: FAILED }, { mayRetry: false }, "answer"],
    ["has no members yet", { served: layoutWith() }, {}, "answer"],
    ["cannot be served", { served: { objection: { fault: "no" } } }, {}, "answer"],
  ])("that %s", ([, facts, timing, action]) => {
    expect(step(facts, timing).action).toBe(action);
  });

  test("only gains members while some of its units may not have joined", () => {
    expect(step({ isWhole: false })).toMatchObject({ layout: { addOnly: true }, balancer: { digest: "partial" } });
  });

  test("keeps the address that an earlier charm sent, but not that of one which is being deleted", () => {
    expect(step({ sentAddress: "5.6.7.8" }).balancer.address).toBe("5.6.7.8");
    expect(step({ sentAddress: "5.6.7.8", stored: { ...SOUND, fate: "deleting" } }).balancer.address).toBeUndefined();
  });
});

describe("the cloud's answer", () => {
  const outage = { finding: waiting("CloudUnreachable", "down") };
  const fault = { finding: blocked("BalancerFailed", "quota") };

  test("is passed on, and checked again in a day", () => {
    expect(afterEnsure(step(), { value: { address: "1.2.3.4" } }, NOW)).toEqual({
      balancer: { ...SOUND, dueAt: NOW + DAY_MS },
      answer: { address: "1.2.3.4" },
    });
  });

  test("says nothing about a sound balancer if it is an outage", () => {
    const check = step({ stored: SOUND }, { hasSession: true });
    expect(afterEnsure(check, outage, NOW)).toEqual({ balancer: { ...SOUND, dueAt: NOW + HOUR_MS } });
  });

  test("never takes a sent address away", () => {
    expect(afterEnsure(step({ sentAddress: "5.6.7.8" }), fault, NOW)).toMatchObject({
      balancer: { finding: { message: "load balancer api: quota" } },
      answer: { address: "5.6.7.8" },
    });
    expect([fault, outage].map((it) => afterEnsure(step(), it, NOW).answer)).toEqual([
      { failure: "quota" },
      "withdraw",
    ]);
  });
});

test.for([
  ["its request was withdrawn", SOUND, "withdrawn", false, "delete"],
  ["the same, with on-remove=keep", SOUND, "withdrawn", true, "keep"],
  ["its consumer was removed", { ...SOUND, fate: "consumer-leaving" }, "relation-gone", false, "delete"],
  ["it was only unrelated", SOUND, "relation-gone", false, "keep"],
  ["the same, before it had an address", BARE, "relation-gone", false, "look"],
  ["its consumer's data cannot be read", SOUND, "unknown", false, "none"],
  ["it was kept earlier", { ...BARE, fate: "kept" }, "withdrawn", false, "none"],
  ["its deletion is unfinished", { ...SOUND, fate: "deleting" }, "unknown", false, "delete"],
])("a balancer that is no longer requested, when %s", ([, balancer, status, keepsAll, action]) => {
  expect(releaseAction(balancer, status, keepsAll, { mayRetry: true })).toBe(action);
});

test("a failed deletion is remembered, unless the balancer cannot exist", () => {
  const noOctavia = blocked("CatalogIncomplete", "no Octavia");
  expect(afterDelete(SOUND, noOctavia)).toMatchObject({
    fate: "deleting",
    finding: { message: "deleting load balancer api: no Octavia" },
  });
  expect([afterDelete(BARE, noOctavia), afterDelete(SOUND, undefined)]).toEqual([undefined, undefined]);
});
