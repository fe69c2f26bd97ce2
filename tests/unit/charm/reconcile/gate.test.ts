import { expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { decideGate, roleOf, writerFor } from "../../../../src/charm/reconcile/gate.ts";

const role = (isLeader: boolean, isLeaving: boolean, isPaused: boolean) =>
  roleOf({ isLeader, isLeaving }, { isPaused });
const OPEN = { spec: {}, login: {}, hasCluster: true, write: true, role: role(true, false, false) };
const UNTRIED = { role: role(false, false, false), objection: waiting("AwaitingLeader", "") };

test.for([
  ["an unpaused leader", {}, "plans writes relates sends"],
  ["a follower", { role: role(false, false, false) }, "plans relates sends"],
  ["a paused leader", { role: role(true, false, true) }, "plans relates sends"],
  ["a leader that is being removed", { role: role(true, true, false) }, "plans relates sends"],
  ["an action that only looks", { write: false }, "plans sends"],
  ["an invalid spec", { spec: undefined, login: undefined }, ""],
  ["a refused login", { objection: blocked("LoginRefused", "") }, ""],
  ["a login that the leader has not tried", UNTRIED, ""],
  ["the same in wait-ready, which goes by the cluster", { ...UNTRIED, trustsCluster: true }, "plans relates"],
  ["the same without a cluster", { ...UNTRIED, trustsCluster: true, hasCluster: false }, ""],
  ["a cluster that is unreachable", { clusterFault: waiting("ApiUnreachable", "") }, "plans writes relates sends"],
  ["objects of a newer format", { clusterFault: blocked("NewerFormat", "") }, "plans sends"],
])("the gate for %s", ([, change, expected]) => {
  const gate = decideGate({ ...OPEN, ...change });
  const allowed = {
    plans: gate.spec,
    writes: gate.mayWrite,
    relates: gate.mayWriteRelations,
    sends: gate.maySendCredentials,
  };
  expect(
    Object.keys(allowed)
      .filter((key) => allowed[key])
      .join(" "),
  ).toBe(expected);
  expect(writerFor(gate, {}) !== undefined).toBe(expected.includes("writes"));
});
