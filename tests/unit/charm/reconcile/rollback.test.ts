import { expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { cinderCsi } from "../../../../src/charm/components/cinder-csi/component.ts";
import { cloudController } from "../../../../src/charm/components/cloud-controller/component.ts";
import { decided, KEYSTONE_DOWN, proven, REFUSED } from "../../../support/facts.ts";
import { makeCa } from "../../../support/net/certificates.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES } from "../../../support/objects.ts";
import { PASSWORD } from "../../../support/world.ts";

const MINUTE = 60_000;
const CHANGE = { "log-verbosity": 4 };
const crash = (workload = CONTROLLER, more = {}) =>
  blocked("CrashLoop", `${workload} crashes`, {
    workload,
    detail: "it has no flag --x",
    pods: [`${workload}-0`],
    nodes: ["n0"],
    ...more,
  });
const running = await proven();

/** Applies `config` while the pods have the faults `before`, and decides again when they have those `after`. */
async function change(config, before, after, more = {}) {
  const { live } = await decided({ live: running, ...more, config, findings: before, keystone: {} });
  return decided({ ...more, live, config, findings: after });
}
const controller = ({ components }) => components.get(cloudController);

test.each([
  ["was there before", [crash(CSI_NODES)], [crash(CSI_NODES)], "apply"],
  [
    "was there, in other words that we do not know",
    [crash(CSI_NODES)],
    [crash(CSI_NODES, { detail: "x", quoted: "x" })],
    "apply",
  ],
  [
    "was there for another cause",
    [crash(CSI_NODES, { detail: "no instance metadata" })],
    [crash(CSI_NODES)],
    "roll-back",
  ],
  ["was on another node", [crash(CSI_NODES, { nodes: ["n1"] })], [crash(CSI_NODES)], "roll-back"],
  ["was another workload's", [crash(CSI_NODES)], [crash(CSI_NODES), crash(CSI_CONTROLLER)], "roll-back"],
  ["only the charm can see", [], [waiting("DriverNotRegistered", "", { workload: CSI_NODES })], "roll-back"],
])("a fault that %s", async (_, before, after, kind) => {
  expect((await change(CHANGE, before, after)).components.get(cinderCsi).kind).toBe(kind);
});

test("a crash within 15 minutes of the proof rolls back, and a later one does not", async () => {
  const live = await proven(CHANGE, running);
  const after = async (minutes: number) =>
    controller(await decided({ live, config: CHANGE, findings: [crash()], later: minutes * MINUTE }));
  expect((await after(14)).record).toMatchObject({
    failure: { inputs: ["log-verbosity"] },
    proven: { origin: { options: { "log-verbosity": 1 } } },
  });
  expect(await after(15)).toMatchObject({ kind: "apply", record: { former: undefined } });
});

test.each(["NoNodes", "CannotCreatePods", "ImagePull", "Unschedulable"])(
  "a change that has been proven is not blamed for %s",
  async (reason) => {
    const findings = [{ ...crash(), reason }];
    const live = await proven(CHANGE, running);
    expect(controller(await decided({ live, config: CHANGE, findings })).kind).toBe("apply");
  },
);

test("the blame is withdrawn if the former pods fail alike, and the change then stays", async () => {
  const { live } = await change(CHANGE, [], [crash()]);
  const again = (findings, later = 0) => decided({ live, config: CHANGE, findings, later });
  const withdrawn = await again([crash()]);
  const kinds = [
    withdrawn,
    await again([crash(CONTROLLER, { detail: "out of luck" })]),
    await again([crash()], 16 * MINUTE),
  ];
  expect(kinds.map((it) => controller(it).kind)).toEqual(["apply", "roll-back", "roll-back"]);
  expect(controller(await decided({ live: withdrawn.live, config: CHANGE, findings: [crash()] })).kind).toBe("apply");
});

test("classes are neither taken back nor named, and can change while the pods are rolled back", async () => {
  const config = { ...CHANGE, "reclaim-policy": "Retain", "storage-classes": "[{name: fast}]" };
  const classes = ({ live }) =>
    live.flatMap((it) => (it.kind === "StorageClass" ? `${it.metadata.name} ${it.reclaimPolicy}` : []));
  const back = await change(config, [], [crash(CSI_CONTROLLER)]);
  expect(back.components.get(cinderCsi).record.failure).toMatchObject({
    inputs: ["log-verbosity"],
    undo: ["log-verbosity=1"],
  });
  expect(classes(back)).toEqual(["csi-cinder-default Retain", "fast Delete"]);
  const next = await decided({ live: back.live, config: { ...config, "reclaim-policy": "Delete" } });
  expect([next.outline[1], classes(next)]).toEqual(["roll-back", ["csi-cinder-default Delete", "fast Delete"]]);
});

test.each([
  ["is accepted", {}, {}, PASSWORD],
  ["is refused", {}, { [PASSWORD]: REFUSED }, "new"],
  ["cannot be tried", {}, { [PASSWORD]: KEYSTONE_DOWN }, "new"],
  ["is not verified", { "verify-credentials": false }, {}, "new"],
])("pods that fail on a new password, when the old one %s", async (_, config, keystone, password) => {
  const fault = { ...crash(), reason: "OutOfMemory" };
  expect(
    controller(await change({ ...config, password: "new" }, [], [fault], { keystone })).record.current.access.login
      .password,
  ).toBe(password);
});

test("a password that was kept is not named", async () => {
  expect(controller(await change({ ...CHANGE, password: "new" }, [], [crash()])).record.failure.inputs).toEqual([
    "log-verbosity",
  ]);
});

test("a new CA that the pods reject goes back without the new password", async () => {
  const [old, next] = [makeCa("old").cert, makeCa("next").cert];
  const config = { "endpoint-tls-ca": next, password: "new" };
  const back = await change(config, [], [crash()], { live: await proven({ "endpoint-tls-ca": old }) });
  for (const { record } of [controller(back), controller(await decided({ live: back.live, config }))]) {
    const { password, "endpoint-tls-ca": ca } = record.current.access.login;
    expect([password, ca.trim(), record.failure.inputs]).toEqual(["new", old.trim(), ["endpoint-tls-ca"]]);
  }
});

test("an invalid option does not delay a rollback", async () => {
  const { live } = await decided({ live: running, config: CHANGE });
  const result = await decided({ live, config: { ...CHANGE, "lb-port": 0 }, findings: [crash()] });
  expect(result.outline).toEqual(["keep revision: input-invalid", "keep everything: input-invalid"]);
  expect(controller(result).record.current.origin.options["log-verbosity"]).toBe(1);
});
