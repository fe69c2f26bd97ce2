import { describe, expect, test } from "vitest";
import { explain } from "../../../src/charm/components/footprint.ts";
import { terminationCause } from "../../../src/health/log-line.ts";
import type { Json } from "../../support/cluster/api.ts";
import { RECORDED, recordedLog } from "../../support/recorded/index.ts";
import { assess, crashing, DAY, ended, event, evidenceWanted, NOW, running, snapshot, verdict } from "./snapshots.ts";

const MANAGER = "openstack-cloud-controller-manager";
const CONTROLLER = "csi-cinder-controllerplugin";
const NODE = "csi-cinder-nodeplugin";
const PLUGIN = "cinder-csi-plugin";

/** The recorded pod, `later` seconds after the last thing that happened to it. */
function recordedPod(fault: string, workload: string, later = 1, change = (it: Json) => it) {
  const { pods, logs } = RECORDED[fault];
  const TIME = /\d{4}-[\d-]+T[\d:]+Z/g;
  const text = JSON.stringify(pods[workload].map(change));
  const shift = NOW - later * 1000 - Math.max(...(text.match(TIME) ?? []).map(Date.parse));
  const containers = JSON.parse(text.replace(TIME, (time) => new Date(Date.parse(time) + shift).toISOString()));
  const texts = Object.keys(logs).map((name) => [`p0/${name}`, recordedLog(fault, name)]);
  return snapshot("DaemonSet", [{ age: later, containers }], {
    metadata: { name: workload },
    logs: Object.fromEntries(texts),
  });
}

const REFUSED = "Keystone refused the credential (401); check password and project";

test.each([
  ["wrong-password", MANAGER, "blocked", REFUSED],
  ["wrong-password", CONTROLLER, "blocked", REFUSED],
  ["wrong-project", MANAGER, "blocked", REFUSED],
  ["unknown-appcred", CONTROLLER, "blocked", "unknown credential (404); check application-credential-id"],
  ["untrusted-ca", MANAGER, "blocked", "certificate signed by unknown authority; set endpoint-tls-ca"],
  ["wrong-auth-path", MANAGER, "blocked", "no Keystone v3 at that URL; check auth-url"],
  ["wrong-auth-path", CONTROLLER, "blocked", "no Keystone v3 at that URL; check auth-url"],
  ["http-to-https", MANAGER, "waiting", "the server hangs up on plain HTTP"],
  ["wrong-region", MANAGER, "blocked", "the catalog has no network endpoint in RegionTwo; check region"],
  ["wrong-region", CONTROLLER, "blocked", "no suitable endpoint in the catalog; check region and Cinder v3"],
  ["no-cinder-no-octavia", MANAGER, "blocked", "the catalog has no Octavia; set lb-enabled=false"],
  ["octavia-down", MANAGER, "waiting", "10.0.0.11:9876: connection refused"],
  ["keystone-down", CONTROLLER, "blocked", "10.0.0.11:5000: connection refused; check the route or web-proxy-enable"],
  ["no-metadata", NODE, "blocked", "no instance metadata; enable a config drive or the metadata service"],
  ["zone-collision", NODE, "blocked", "zone nova collides with its label az1; remove the node's Cinder zone label"],
  ["port-taken", NODE, "blocked", "port 9808 is taken; stop what listens on it, often another CSI driver"],
])("%s in %s is %s: %s", (fault, workload, name, cause) => {
  const text = verdict(recordedPod(fault, workload));
  expect([text.split(" ")[0], text.split(" on n0: ")[1]]).toEqual([name, cause]);
});

test.each([
  ["octavia-503", MANAGER],
  ["api-outage", MANAGER],
  ["api-outage", CONTROLLER],
])("after %s, %s runs again and is only settling", (fault, workload) => {
  expect(verdict(recordedPod(fault, workload))).toMatch(/^waiting Settling/);
  expect(verdict(recordedPod(fault, workload, 130))).toBe("active");
});

test("once Keystone is back, the sidecars that gave up are an effect, csi-provisioner too", () => {
  expect(verdict(recordedPod("keystone-back", CONTROLLER, 5))).toMatch(/^waiting CrashLoop/);
  expect(verdict(recordedPod("keystone-back", CONTROLLER, 71))).toBe("active");
});

test("a container that its liveness probe killed says so, whatever its exit code", () => {
  const dead = (exitCode: number) => (it: Json) => ({
    ...it,
    state: { terminated: { ...it.lastState.terminated, exitCode } },
  });
  const probe = event(
    "p0",
    "Unhealthy",
    'Liveness probe failed: Get "http://10.0.0.11:9808/healthz": context deadline exceeded (Client.Timeout exceeded while awaiting headers)',
    { first: 70, last: 31 },
  );
  const events = [{ ...probe, involvedObject: { uid: "p0", fieldPath: `spec.containers{${PLUGIN}}` } }];
  for (const exitCode of [0, 137]) {
    expect(verdict({ ...recordedPod("hung", NODE, 1, dead(exitCode)), events })).toMatch(
      /on n0: killed after its liveness probe failed: context deadline exceeded$/,
    );
  }
});

test("a long line of no known kind keeps its cause, without klog's quotes", () => {
  const log = recordedLog("no-metadata", "node-driver-registrar").replaceAll(
    "unable to retrieve instance id of node",
    "odd",
  );
  const text = verdict(snapshot("DaemonSet", [{ containers: [crashing({ message: log })] }]));
  expect(text).toMatch(/on n0: "\.\.\.[^"]+ odd unable to run blkid: exit status 2"$/);
  expect(text.replace("blocked CrashLoop ", "")).toHaveLength(160);
});

describe("a restart whose record the kubelet has dropped", () => {
  const judge = (restartCount: number, up: number, created: number) =>
    verdict(snapshot("DaemonSet", [{ age: up, created, containers: [running(up, { restartCount })] }])).split(" ")[0];

  test.each([
    [1, 15, 35, "waiting"],
    [1, 51, 71, "active"],
    [1, 15, DAY, "active"],
    [4, 15, 200, "blocked"],
    [4, 100, DAY, "waiting"],
    [4, 131, DAY, "active"],
  ])("%i restarts, up for %i s in a pod of %i s, is %s", (restarts, up, created, expected) => {
    expect(judge(restarts, up, created)).toBe(expected);
  });

  test("its events are read, since they are all that is left", () => {
    expect(
      evidenceWanted(snapshot("DaemonSet", [{ age: 15, created: 35, containers: [running(15, { restartCount: 1 })] }]))
        .uids,
    ).toEqual(["p0"]);
  });
});

test("a known lasting crash stays blocked while the container has another try", () => {
  const lastState = ended({ message: recordedLog("wrong-password", MANAGER) });
  expect(
    verdict(snapshot("DaemonSet", [{ age: 1, containers: [running(1, { restartCount: 1, lastState })] }])),
  ).toMatch(/^blocked CrashLoop/);
});

test("a pod that is being deleted has not failed", () => {
  const stopped = {
    age: 1,
    created: DAY,
    containers: [running(0, { state: ended({ exitCode: 2 }) })],
    status: { phase: "Failed" },
  };
  const metadata = { deletionTimestamp: new Date(NOW).toISOString() };
  expect(assess(snapshot("DaemonSet", [{ ...stopped, metadata }])).findings.map(({ reason }) => reason)).toEqual([
    "Starting",
  ]);
  expect(assess(snapshot("DaemonSet", [stopped])).findings.map(({ reason }) => reason)).toEqual(["PodFailed"]);
});

test.each(["but got 404 instead ", "(", "7"])("a log full of %j gives an answer from its two ends", (word) => {
  const line = `${word.repeat(4000 / word.length)}\n`;
  const words = terminationCause(`F0102 15:04:05.000000 1 main.go:1] x509: bad\n${line.repeat(500)}`, explain);
  expect(words?.explanation?.cause).toBe(
    word.startsWith("but") ? "no Keystone v3 at that URL" : `bad certificate: bad ${word.repeat(193)}...`,
  );
});
