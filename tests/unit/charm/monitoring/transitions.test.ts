import { expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { describeEntry, Journal } from "../../../../src/charm/monitoring/journal.ts";
import { optionChanges, remembered, transitions } from "../../../../src/charm/monitoring/transitions.ts";
import type { Json } from "../../../support/cluster/api.ts";

const OF_WEB = { workload: "web", isFromAssessment: true };
const crash = (count: number) => blocked("CrashLoop", `web crashes on ${count} nodes`, OF_WEB);

/** The entries of hooks that are a minute apart. `null` is a hook that cannot read the cluster. */
function entriesOf(...hooks: Json[]) {
  let open = {};
  return hooks.flatMap((current, index) => {
    const next = transitions(open, current ?? [], current !== null, index * 60_000);
    open = next.open;
    return next.entries.map(describeEntry);
  });
}

test("a finding is raised once, however its words change, and cleared with its duration", () => {
  expect(entriesOf([], [crash(1)], [crash(2)], null, [], [])).toEqual([
    "blocked: CrashLoop: web crashes on 1 nodes",
    "cleared after 3m0s: CrashLoop: web crashes on 1 nodes",
  ]);
});

test("the stages of a rollout are one entry, and one that ends in a fault has not settled", () => {
  const stages = ["RollingOut", "NoLeader", "Settling"].map((reason) => [waiting(reason, "web rolls", OF_WEB)]);
  expect(entriesOf(...stages, [])).toEqual(["rollout: web rolls", "settled after 3m0s: web"]);
  expect(entriesOf(...stages, [crash(1)]).join()).not.toContain("settled");
});

test("an option that may hold a secret is named without its value", () => {
  const known = (text: string) =>
    remembered({ password: text, kubeconfig: text, "extra-args": text, region: text }, (it) => `${it.length}`);
  expect(optionChanges(known("old"), known("newer"))).toEqual([
    "extra-args changed",
    "kubeconfig changed",
    "password changed",
    'region: "old" -> "newer"',
  ]);
});

test("the history keeps the last 300 entries, each of bounded length", () => {
  const journal = new Journal({ log() {} });
  for (let index = 0; index < 400; index++) journal.note({ kind: "options", text: `${index} ${"x".repeat(999)}` });
  const history = journal.appendedTo();
  expect([history.length, history[0].text.slice(0, 4), history[0].text.length]).toEqual([300, "100 ", 240]);
});
