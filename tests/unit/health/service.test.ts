import { describe, expect, test } from "vitest";
import type { Json } from "../../support/cluster/api.ts";
import { ago, DAY, ended, node, running, snapshot, verdict } from "./snapshots.ts";

const ELECTIONS = { elections: [{ workload: "web", container: "web", lease: "lock" }] };
const DRIVER = { driver: { workload: "web", name: "disk.example.com", option: "kubelet-dir" } };

const lease = (acquired: number, renewed = 0, more: Json = {}) => ({
  metadata: { name: "lock", ...more },
  spec: { holderIdentity: "n0_1", leaseDurationSeconds: 15, acquireTime: ago(acquired), renewTime: ago(renewed) },
});

describe("a controller's Lease", () => {
  test.each([
    ["held since its pod started", [DAY], [lease(DAY - 2)], "active"],
    ["held by one of several", [DAY, DAY], [lease(DAY - 2)], "active"],
    ["not yet taken", [20], [], "waiting NoLeader web is waiting to lead"],
    ["still the last pod's", [11], [lease(DAY, 12)], "waiting NoLeader web is waiting to lead"],
    ["just taken, as its holder may yet die", [20], [lease(4)], "waiting Settling web is settling: its leader is new"],
    ["taken and not renewed since", [30], [lease(12, 11)], "waiting Settling web is settling: its leader is new"],
    ["perhaps taken by an old pod", [60, 11], [lease(50, 2)], "waiting Settling web is settling: its leader is new"],
    [
      "expired",
      [DAY],
      [lease(DAY - 2, 200)],
      "blocked NoLeader web does not get lease/lock: nobody holds it; read its log",
    ],
    ["another's", [200], [lease(DAY)], "blocked NoLeader web does not get lease/lock: another holds it; stop n0_1"],
    ["unreadable, which is left to a notice", [DAY], undefined, "active"],
  ])("%s", (_, ages, leases, expected) => {
    const pods = ages.map((age) => ({ age }));
    expect(verdict(snapshot("DaemonSet", pods, { leases }), ELECTIONS)).toBe(expected);
  });

  test("from a node with a slow clock has not expired", () => {
    const managedFields = [{ time: ago(0), fieldsV1: { "f:spec": { "f:renewTime": {} } } }];
    const leases = [lease(DAY - 2, 60, { managedFields })];
    expect(verdict(snapshot("DaemonSet", [{}], { leases }), ELECTIONS)).toBe("active");
  });
});

test.each([
  [DAY, ["disk.example.com"], "active"],
  [20, [], "waiting DriverNotRegistered web: the driver is not registered on n0; check kubelet-dir"],
  [200, ["other"], "blocked DriverNotRegistered web: the driver is not registered on n0; check kubelet-dir"],
])("a node plugin of %i s whose CSINode lists %j", (age, names, expected) => {
  const csiNodes = [{ metadata: { name: "n0" }, spec: { drivers: names.map((name) => ({ name })) } }];
  expect(verdict(snapshot("DaemonSet", [{ age }], { csiNodes }), DRIVER)).toBe(expected);
});

describe("a node whose status was written a minute after its heartbeat", () => {
  const late: Json = node("n0");
  late.status.conditions[0].lastHeartbeatTime = ago(60);
  const fieldsV1 = { "f:status": { "f:conditions": { 'k:{"type":"Ready"}': { "f:lastHeartbeatTime": {} } } } };
  late.metadata.managedFields = [{ subresource: "status", time: ago(0), fieldsV1 }];

  /** By its own times, the pod restarted 62 s ago. */
  const withStatusWritten = (age: number) => {
    const containers = [running(62, { restartCount: 7, lastState: ended({ age: 100 }) })];
    const metadata = { managedFields: [{ subresource: "status", time: ago(age) }] };
    return verdict(snapshot("DaemonSet", [{ age: 62, containers, metadata }], { nodes: [late] }));
  };

  test("has a slow clock if its pod's times lag too, so a pod that has just restarted is not active", () => {
    expect(withStatusWritten(2)).toMatch(/^blocked CrashLoop/);
  });

  test("has only registered a driver if they do not", () => {
    expect(withStatusWritten(62)).toBe("active");
  });
});
