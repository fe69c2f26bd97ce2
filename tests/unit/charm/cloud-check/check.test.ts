import { expect, test } from "vitest";
import { advising, blocked, waiting } from "../../../../src/base/finding.ts";
import { HOUR_MS } from "../../../../src/base/time.ts";
import { cloudNotices, isCheckDue, nextCheck, projectFault } from "../../../../src/charm/cloud-check/check.ts";

const QUESTION = {
  login: "l",
  asked: "q",
  nodeCount: 3,
  needs: [{ lookup: { kind: "subnet", isById: true }, value: "a", option: "subnet-id" }],
};
const LOGIN = { credentials: { login: { region: "r" }, secretOption: "password" } };
const FOUND = { listed: { subnet: [{ id: "1", name: "a" }] }, unknownNodes: [], faults: [] };
const recordOf = (survey = {}, previous = undefined) =>
  nextCheck(previous, QUESTION, { value: { ...FOUND, ...survey } }, 0);

test("a clean check stands for an hour, unless the question changes or users' objects point at it", () => {
  const isDue = (change: object, now = 1) => isCheckDue(recordOf(), { ...QUESTION, ...change }, now);
  expect([
    isDue({}),
    isDue({}, HOUR_MS),
    isDue({ login: "m" }),
    isDue({ asked: "r" }),
    isDue({ suspected: "s" }),
  ]).toEqual([false, true, true, true, true]);
});

test("a name that has gone keeps its id, and is looked for in every hook", () => {
  const record = recordOf({ listed: { subnet: [] } }, recordOf());
  expect([record.ids, Object.keys(record.faults), isCheckDue(record, QUESTION, 1)]).toEqual([
    { "subnet a": "1" },
    ["subnet a"],
    true,
  ]);
});

test("a check that is forbidden is a notice, and is repeated only hourly", () => {
  const record = recordOf({
    listed: {},
    faults: [advising(blocked("BalancerFailed", "Neutron forbids it (403)"), "ask")],
  });
  expect(record.dueAt).toBe(HOUR_MS);
  expect([record.faults, cloudNotices(record, new Set())[0].message]).toEqual([
    {},
    "cloud not checked: Neutron forbids it (403)",
  ]);
});

test.each([
  [["a"], true, undefined],
  [["a", "b"], false, undefined],
  [["a", "b"], true, "WrongProject"],
  [["a", "b", "c"], false, "WrongProject"],
])("of three nodes, Nova lacks %j; the project is new: %s", (unknownNodes, isNew, reason) => {
  expect(projectFault(recordOf({ unknownNodes }), LOGIN, isNew)?.reason).toBe(reason);
});

test("only a new project waits for a Nova that does not answer", () => {
  const record = recordOf({ unknownNodes: undefined, novaFault: waiting("CloudUnreachable", "Nova is down") });
  expect([false, true].map((isNew) => projectFault(record, LOGIN, isNew)?.message)).toEqual([
    undefined,
    "a new project or region waits until Nova confirms the nodes: Nova is down",
  ]);
});
