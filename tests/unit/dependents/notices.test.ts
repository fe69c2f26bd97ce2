import { describe, expect, test } from "vitest";
import { servedBy } from "../../../src/charm/components/dependents.ts";
import { COMPONENTS } from "../../../src/charm/components/list.ts";
import { failureNotices } from "../../../src/dependents/notices.ts";
import { subjectOf, subjectQueries } from "../../../src/dependents/subjects.ts";
import { warningOf } from "../../../src/dependents/warnings.ts";
import { statusOf } from "../../../src/workloads/status.ts";
import type { Json } from "../../support/cluster/api.ts";
import { DRIVER } from "../../support/programs/lease.ts";
import { RECORDED_EVENTS } from "../../support/recorded/index.ts";
import { ago, NOW } from "../health/snapshots.ts";

const SERVED = servedBy(COMPONENTS);
const ADDRESS = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
const size = (storage: string) => ({ resources: { requests: { storage } } });

const object = (kind: string, { name = "a", annotations, ...rest }: Json) => ({
  kind,
  metadata: { name, uid: `${kind}-${name}`, annotations, namespace: kind === "PersistentVolume" ? undefined : "shop" },
  ...rest,
});
const claim = ({ driver = DRIVER, ...more }: Json = {}) =>
  object("PersistentVolumeClaim", {
    annotations: { "volume.kubernetes.io/storage-provisioner": driver },
    spec: { storageClassName: "ours" },
    status: { phase: "Pending" },
    ...more,
  });
const service = (more: Json = {}) => object("Service", { spec: { type: "LoadBalancer" }, ...more });
const volume = (driver = DRIVER) =>
  object("PersistentVolume", { name: "pv", spec: { csi: { driver } }, status: { phase: "Released" } });
const pod = (phase = "Pending") => object("Pod", { status: { phase } });

const event = ({ kind, metadata }: Json, { reason, message }: Json, age = 0, firstAge = age) => ({
  kind: "Event",
  metadata: { name: `${metadata.name}.${age}` },
  involvedObject: { kind, ...metadata },
  reason,
  message,
  firstTimestamp: ago(firstAge),
  lastTimestamp: ago(age),
});

function notices(events: Json[], objects: Json[]) {
  const warnings = events.flatMap((it) => warningOf(it, SERVED) ?? []);
  const subjects = objects.flatMap((it) => subjectOf(it) ?? []);
  return failureNotices({ warnings, subjects }, { served: SERVED, classes: ["ours"], now: NOW, deadNodes: ["dead"] });
}
const told = (events: Json[], objects: Json[]) =>
  notices(events, objects).map(({ failing, message }) => `${failing.fault}: ${message}`);
const about = (subject: Json, what: Json, ...others: Json[]) => told([event(subject, what)], [subject, ...others]);

test.each([
  ["cinder-closed", "cloud: 1 claim failing: 10.0.0.11:8776 does not answer"],
  ["cinder-hangs-up", "cloud: 1 claim failing: 10.0.0.11:8776 does not answer"],
  ["cinder-quota", "cloud: 1 claim failing: Cinder's quota is full"],
  ["wrong-zone", "charm: 1 claim failing: Cinder has no zone az9"],
  ["wrong-type", "charm: 1 claim failing: Cinder has no volume type nosuch"],
  ["no-topology", "charm: 1 claim failing: the driver is not registered on the node"],
  ["bad-filter", 'unknown: 1 claim failing: "Invalid filters name are found in query options."'],
  ["volume-busy", "user: 1 volume deletion failing: the volume is busy or has snapshots"],
  ["no-subnet", "charm: 1 Service failing: no subnet was found for it"],
  ["octavia-quota", "cloud: 1 Service failing: Octavia's quota is full"],
  ["unknown-subnet", "charm: 1 Service failing: Neutron has no such subnet"],
  ["subnet-by-name", "charm: 1 Service failing: Neutron has no such subnet"],
  ["unknown-network", "charm: 1 Service failing: the floating network cannot be used"],
  ["forbidden", "charm: 1 Service failing: OpenStack forbids it (403)"],
  ["no-nodes", "user: 1 Service failing: no node may be a member"],
])("the recorded event %s", (name, expected) => {
  const recorded = RECORDED_EVENTS[name];
  const subject = [claim(), service(), volume()].find(({ kind }) => kind === recorded.kind);
  expect(about(subject, recorded)).toEqual([expected]);
  expect(notices([event(subject, recorded)], [subject])[0].events[0]).toContain(
    recorded.message.slice(-100).replace("\n", " "),
  );
});

test("a zone or a subnet that the user chose is the user's fault", () => {
  const annotations = { "loadbalancer.openstack.org/subnet-id": "x" };
  expect([
    ...about(claim({ spec: { storageClassName: "theirs" } }), RECORDED_EVENTS["wrong-zone"]),
    ...about(service({ annotations }), RECORDED_EVENTS["unknown-subnet"]),
  ]).toEqual([expect.stringMatching(/^user: /), expect.stringMatching(/^user: /)]);
});

const ATTACH = {
  reason: "FailedAttachVolume",
  message: 'AttachVolume.Attach failed for volume "pv" : rpc error: code = NotFound desc = Instance 1f not found',
};
const MOUNT = {
  reason: "FailedMount",
  message: 'MountVolume.MountDevice failed for volume "pv" : rpc error: Unable to find Device path for volume',
};
const RESIZE = { reason: "VolumeResizeFailed", message: "Could not resize volume: but got 413 instead" };
const SNAPSHOT = { reason: "GetSnapshotClassFailed", message: "cannot find default snapshot class" };
const BUILDING = {
  reason: "SyncLoadBalancerFailed",
  message: "is not ACTIVE, current provisioning status: PENDING_CREATE",
};
const bound = (storage: string) => claim({ spec: size("2Gi"), status: { phase: "Bound", capacity: { storage } } });
const snapshot = (status: Json) =>
  object("VolumeSnapshot", { spec: { source: { persistentVolumeClaimName: "a" } }, status });

test("attachments, mounts, resizes and snapshots are judged too", () => {
  expect([
    ...about(pod(), ATTACH, volume()),
    ...about(pod(), MOUNT, volume()),
    ...about(bound("1Gi"), RESIZE),
    ...about(snapshot({}), SNAPSHOT, claim()),
  ]).toEqual([
    "charm: 1 attachment failing: Nova does not know the node",
    "cloud: 1 mount failing: the disk does not appear on the node",
    "cloud: 1 resize failing: Cinder's quota is full",
    "user: 1 snapshot failing: no one snapshot class fits",
  ]);
});

describe("no fault is", () => {
  const [quota, balancerQuota] = [RECORDED_EVENTS["cinder-quota"], RECORDED_EVENTS["octavia-quota"]];
  test.each([
    ["a claim that has been bound since", bound("2Gi"), quota],
    ["another driver's claim", claim({ driver: "nfs" }), quota],
    ["a claim that has grown since", bound("2Gi"), RESIZE],
    ["a pod that runs by now", pod("Running"), MOUNT, volume()],
    ["another driver's mount", pod(), MOUNT, volume("nfs")],
    ["a snapshot that is ready by now", snapshot({ readyToUse: true }), SNAPSHOT, claim()],
    ["a balancer that is being built", service(), BUILDING],
    ["a Service that has its address by now", service({ status: ADDRESS }), balancerQuota],
    ["another class's Service", service({ spec: { type: "LoadBalancer", loadBalancerClass: "x" } }), balancerQuota],
  ])("%s", (_, ...args) => expect(about(...args)).toEqual([]));

  test("a claim that waits for its pod, or a namesake of one that failed", () => {
    const namesake = { ...claim(), metadata: { ...claim().metadata, uid: "new" } };
    expect([told([], [claim()]), told([event(claim(), quota)], [namesake])]).toEqual([[], []]);
  });
});

test("a balancer that is still not built after a quarter of an hour fails", () => {
  expect(told([event(service(), BUILDING, 0, 901)], [service()])).toEqual([
    "cloud: 1 Service failing: Octavia has not finished the load balancer",
  ]);
});

test("a Service with an address fails for as long as its last word is a warning", () => {
  const served = service({ status: ADDRESS });
  const judge = (age: number) =>
    told(
      [event(served, RECORDED_EVENTS.forbidden, 60)],
      [served, event(served, { reason: "EnsuredLoadBalancer" }, age)],
    );
  expect([judge(90).length, judge(30).length]).toEqual([1, 0]);
});

test("users' text gives a bounded number of short notices, and reaches no command", () => {
  const claims = Array.from({ length: 300 }, (_, index) => claim({ name: `c${index}` }));
  const word = (index: number) => index.toString(36).replace(/\d/g, "z").repeat(40);
  const events = claims.map((it, index) =>
    event(it, { reason: "ProvisioningFailed", message: `$(rm) \n${word(index)}` }),
  );
  const found = notices([...events, event(claim({ name: "a; rm" }), RECORDED_EVENTS["cinder-quota"])], claims);
  expect(found).toHaveLength(6);
  expect(found.flatMap(({ failing }) => failing.objects)).toHaveLength(300);
  for (const { next } of found) expect(next).toMatch(/^kubectl -n shop describe persistentvolumeclaim\/c\d+$/);
  expect(
    statusOf(
      [],
      found.map(({ message }) => message),
    ).message.length,
  ).toBeLessThanOrEqual(160);
  expect(subjectQueries(events.map((it) => warningOf(it, SERVED)))).toHaveLength(1);
});

const refusal = (code: number, words: string) =>
  `Expected HTTP response code [200] when accessing [POST https://x/y], but got ${code} instead: {"e": {"message": "${words}"}}`;
const attaching = (cause: string) => ({
  ...ATTACH,
  message: `AttachVolume.Attach failed for volume "pv" : rpc error: ${cause}`,
});
const syncing = (message: string) => ({ reason: "SyncLoadBalancerFailed", message });
const provisioning = (message: string) => ({ reason: "ProvisioningFailed", message });
const MULTI_ATTACH = {
  ...ATTACH,
  message: 'Multi-Attach error for volume "pv" Volume is already exclusively attached to one node',
};
const heldOn = (nodeName: string) =>
  object("VolumeAttachment", { spec: { nodeName, source: { persistentVolumeName: "pv" } } });

test.each([
  [
    service(),
    syncing(
      refusal(403, "(rule:create_floatingip and rule:create_floatingip:floating_ip_address) is disallowed by policy"),
    ),
    /^user: .*loadBalancerIP/,
  ],
  [
    pod(),
    attaching(
      refusal(403, "The maximum allowed number (26) of disk devices to attach to a single instance has been exceeded."),
    ),
    /^charm: .*26 disks/,
  ],
  [pod(), attaching(refusal(403, "Instance is locked")), /^unknown: .*OpenStack refuses it: "Instance is locked"$/],
  [
    pod(),
    attaching(refusal(400, "Invalid volume: status must be available or downloading")),
    /^cloud: .*wrong state: "Invalid volume/,
  ],
  [
    claim(),
    provisioning('Get "https://cinder.example:8776/v3": dial tcp: lookup cinder.example on 10.0.0.2:53: no such host'),
    /^cloud: .*DNS does not know cinder.example$/,
  ],
  [claim(), provisioning(refusal(404, "Volume 1f could not be found.")), /^user: .*its data source$/],
  [
    claim(),
    provisioning('failed calling webhook "a.example": x509: unknown authority'),
    /^unknown: .*webhook a.example/,
  ],
  [claim(), provisioning("something new"), /^unknown: 1 claim failing: "something new"$/],
  [pod(), MULTI_ATTACH, /^user: .*in use on another node$/, heldOn("live")],
  [pod(), MULTI_ATTACH, /^cloud: .*dead node dead .*out-of-service$/, heldOn("dead")],
])("the cause depends on the operation, and keeps OpenStack's words: %#", (subject, what, expected, ...more) => {
  expect(about(subject, what, volume(), ...more.filter((it) => it.kind))).toEqual([expect.stringMatching(expected)]);
});

test("every volume that the driver serves counts, however it was made", () => {
  const inTree = object("PersistentVolume", { name: "pv", spec: { cinder: { volumeID: "1" } } });
  const inline = object("Pod", {
    status: { phase: "Pending" },
    spec: { volumes: [{ name: "pv", csi: { driver: DRIVER } }] },
  });
  const imported = claim({
    annotations: {},
    spec: { ...size("2Gi"), volumeName: "pv" },
    status: { phase: "Bound", capacity: { storage: "1Gi" } },
  });
  expect(
    [about(pod(), ATTACH, inTree), about(inline, MOUNT), about(imported, RESIZE, volume())].map(({ length }) => length),
  ).toEqual([1, 1, 1]);
});

test("a count that is partial says so", () => {
  const [{ message }] = failureNotices(
    { warnings: [], subjects: [], isPartial: true },
    { served: SERVED, classes: [], now: NOW },
  );
  expect(message).toBe("only the first 6000 warning events were read");
});
