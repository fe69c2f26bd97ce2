import { describe, expect, test } from "vitest";
import { blocked } from "../../../../src/base/finding.ts";
import { cloudController } from "../../../../src/charm/components/cloud-controller/component.ts";
import { RULES } from "../../../../src/charm/reconcile/decide/rules.ts";
import { decided, KEYSTONE_DOWN, proven, REFUSED } from "../../../support/facts.ts";
import { CONTROLLER, CSI_CONTROLLER } from "../../../support/objects.ts";
import { service } from "../../../support/users.ts";
import { PASSWORD } from "../../../support/world.ts";

const CHANGE = { "lb-method": "SOURCE_IP" };
const BOTH = { "log-verbosity": 4 };
const LOGIN = `login ${PASSWORD}`;
const NO_SUBNET = { faults: { "subnet gone": blocked("NotInCloud", "subnet-id: the cloud has no subnet gone") } };
const crash = (workload = CONTROLLER, more = {}) => blocked("CrashLoop", `${workload} crashes`, { workload, ...more });

const running = await proven();
const changed = (await decided({ config: CHANGE, live: running })).live;
const both = (decision: string) => [decision, decision];

const PUBLIC = { users: [service("web")] };
const INTERNAL = { "internal-lb": true };
const internal = (await decided({ config: INTERNAL, live: running })).live;

const CASES = [
  [
    "a change takes from users",
    { live: running, config: INTERNAL, ...PUBLIC },
    ["keep settings: harmful-change", "apply"],
    ["Service"],
  ],
  [
    "its rollback would",
    { live: internal, config: INTERNAL, ...PUBLIC, findings: [crash()] },
    ["keep settings: harmful-rollback", "apply"],
    ["health", "Service"],
  ],
  [
    "the server finds one object invalid",
    { live: running, config: CHANGE, invalid: "no" },
    both("keep settings: invalid-to-server"),
    [],
  ],
  [
    "the options name another cluster",
    { identity: { "cluster-id": "first" } },
    both("keep everything: other-cluster"),
    [],
  ],
  [
    "the first cluster was cleared",
    { identity: { "cluster-id": "first" }, outcomes: { isClusterEmpty: true } },
    both("apply"),
    [],
  ],
  [
    "a new deployment lacks an option that runs",
    { live: await proven(INTERNAL), identity: { "cluster-id": undefined } },
    both("keep everything: settings-dropped"),
    ["Service"],
  ],
  [
    "the new login can only read",
    { live: running, config: { password: "new" }, roles: ["reader"] },
    both("keep revision: login-objected"),
    [],
  ],
  [
    "a first project has only namesakes of the nodes",
    { cloud: { nodes: { asked: 3, unknown: 0, unknownNames: [], areNamesakes: true } } },
    both("keep everything: login-objected"),
    [],
  ],
  [
    "a first project lacks most of the nodes",
    { cloud: { nodes: { asked: 10, unknown: 9, unknownNames: [] } } },
    both("keep everything: login-objected"),
    [],
  ],
  ["a first deployment", {}, both("apply"), []],
  ["nothing has changed", { live: running }, both("apply"), []],
  [
    "a component is turned off",
    { live: running, config: { "enable-cinder-csi": false } },
    ["apply", "absent"],
    ["PersistentVolume"],
  ],
  ["a change would replace healthy pods", { live: running, config: BOTH }, both("apply"), [LOGIN, "health"]],
  [
    "a change replaces only pods that are down",
    { live: running, config: CHANGE, hasPods: false },
    both("apply"),
    ["health"],
  ],
  [
    "logins are not verified",
    { live: running, config: { ...CHANGE, "verify-credentials": false } },
    both("apply"),
    ["health"],
  ],
  ["the leader has not tried the login", { live: running, stored: null }, both("keep everything: awaiting-leader"), []],
  ["a follower trusts the cluster", { live: running, stored: null, task: { trustsCluster: true } }, both("apply"), []],
  ["a first login is refused", { stored: REFUSED }, both("keep everything: login-objected"), []],
  [
    "a new password is refused",
    { live: running, config: { password: "new" }, stored: REFUSED },
    both("keep revision: login-objected"),
    [],
  ],
  ["the running password is refused", { live: running, stored: REFUSED }, both("keep everything: login-objected"), []],
  [
    "the fresh login before a change is refused",
    { live: running, config: BOTH, keystone: { [PASSWORD]: REFUSED } },
    both("keep everything: login-objected"),
    [LOGIN],
  ],
  [
    "a new project lacks most of the nodes",
    {
      live: running,
      config: { "project-name": "x" },
      project: "x",
      cloud: { nodes: { asked: 3, unknown: 2, unknownNames: [] } },
    },
    both("keep revision: login-objected"),
    [],
  ],
  [
    "a first project has none of the nodes",
    { cloud: { nodes: { asked: 3, unknown: 3, unknownNames: [] } } },
    both("keep everything: login-objected"),
    [],
  ],
  ["an option is invalid", { live: running, config: { "lb-port": 0 } }, both("keep everything: input-invalid"), []],
  [
    "the options cannot be rendered together",
    { live: running, config: { "lb-provider": "ovn" } },
    both("keep everything: input-invalid"),
    [],
  ],
  [
    "the cloud lacks a new value",
    { live: running, config: { "subnet-id": "gone" }, cloud: NO_SUBNET },
    ["keep settings: unknown-to-cloud", "apply"],
    ["Service"],
  ],
  [
    "the cloud has not said what a class needs",
    { live: running, config: { "enable-manila-csi": true } },
    [...both("apply"), "keep settings: unanswered-by-cloud"],
    [],
  ],
  [
    "the cloud has lost a value that runs",
    { live: await proven({ "subnet-id": "gone" }), config: { "subnet-id": "gone" }, cloud: NO_SUBNET },
    both("apply"),
    [],
  ],
  [
    "Keystone does not answer before a change",
    { live: running, config: CHANGE, keystone: { [PASSWORD]: KEYSTONE_DOWN } },
    ["keep revision: login-unconfirmed", "apply"],
    [LOGIN],
  ],
  [
    "the new pods crash",
    { live: changed, config: CHANGE, findings: [crash()] },
    ["roll-back", "apply"],
    ["health", LOGIN],
  ],
  [
    "they crash under on-failed-rollout=hold",
    { live: changed, config: { ...CHANGE, "on-failed-rollout": "hold" }, findings: [crash()] },
    both("apply"),
    ["health"],
  ],
  [
    "they crash over an outage",
    { live: changed, config: CHANGE, findings: [crash(CONTROLLER, { cause: "Outage" })] },
    both("apply"),
    ["health"],
  ],
  [
    "they crash while Keystone is down",
    { live: changed, config: CHANGE, findings: [crash()], keystone: { [PASSWORD]: KEYSTONE_DOWN } },
    both("apply"),
    ["health", LOGIN],
  ],
  [
    "they crash, seen by a follower",
    { live: changed, config: CHANGE, findings: [crash()], isLeader: false },
    both("apply"),
    ["health"],
  ],
  [
    "they crash while the charm is paused",
    { live: changed, config: { ...CHANGE, paused: true }, findings: [crash()] },
    both("apply"),
    [],
  ],
  [
    "they crash, seen by plan",
    { live: changed, config: CHANGE, findings: [crash()], intent: "rehearse" },
    ["roll-back", "apply"],
    ["health", LOGIN],
  ],
];

test.each(CASES)("%s", async (_, scene, outline, asked) => {
  expect(await decided(scene)).toMatchObject({ outline, asked });
});

test("every rule has a case above", () => {
  const named = JSON.stringify(CASES.map(([, , outline]) => outline));
  expect(RULES.filter(({ name }) => !named.includes(`: ${name}"`))).toEqual([]);
});

test("two components that roll back onto a revoked password ask Keystone once, and stay", async () => {
  const { live } = await decided({ live: running, config: BOTH });
  const findings = [crash(), crash(CSI_CONTROLLER)];
  expect(await decided({ live, config: BOTH, findings, keystone: { [PASSWORD]: REFUSED } })).toMatchObject({
    outline: both("keep everything: login-objected"),
    asked: ["health", LOGIN],
  });
});

test("a component that keeps its settings still takes a new login", async () => {
  const config = { "subnet-id": "gone", password: "new" };
  const { current } = (await decided({ live: running, config, cloud: NO_SUBNET })).components.get(
    cloudController,
  ).record;
  expect([current.access.login.password, JSON.stringify(current.programs)]).toEqual([
    "new",
    expect.not.stringContaining("gone"),
  ]);
});

test("a change that was rolled back stays so, until it is tried again", async () => {
  const { live } = await decided({ live: changed, config: CHANGE, findings: [crash()] });
  expect((await decided({ live, config: CHANGE })).outline[0]).toBe("roll-back");
  expect((await decided({ live, config: CHANGE, task: { retries: [cloudController] } })).outline[0]).toBe("apply");
});

describe("what may be written", () => {
  const writes = (cluster: string, cloud: boolean, relations: boolean) => ({ cluster, cloud, relations });
  test.each([
    ["the leader's hook", {}, writes("all", true, true)],
    ["a follower's", { isLeader: false }, writes("nothing", false, true)],
    ["a paused leader's", { config: { paused: true } }, writes("nothing", false, true)],
    ["one with a refused login", { config: { password: "new" }, stored: REFUSED }, writes("all", false, false)],
    ["a look", { intent: "look" }, writes("nothing", false, false)],
    ["a rehearsal", { intent: "rehearse" }, writes("nothing", false, false)],
    ["a write of some objects", { task: { only: () => true } }, writes("all", false, false)],
    ["an action that waits", { intent: "follow" }, writes("max-unavailable", false, false)],
    [
      "that action, once the pods prove a change",
      { intent: "follow", live: changed, config: CHANGE },
      writes("all", false, false),
    ],
  ])("in %s", async (_, scene, expected) => {
    expect((await decided({ live: running, ...scene })).writes).toEqual(expected);
  });

  test("there is no plan while everything is kept, and no input to prune by while a revision is", async () => {
    expect((await decided({ live: running, config: { "lb-port": 0 } })).plan).toBeUndefined();
    const { plan } = await decided({ live: running, config: { password: "new" }, stored: REFUSED });
    expect([plan.input, plan.records.size]).toEqual([undefined, 2]);
  });
});
