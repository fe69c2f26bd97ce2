// Users' claims and Services are notices, and `self-test` makes its own.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { configure } from "../support/changes.ts";
import { crashLoop, type Json, type World, waitFor, world } from "../support/index.ts";
import { READY } from "../support/objects.ts";
import { defineSnapshots, postEvent, startControllers } from "../support/programs/controllers.ts";
import { RECORDED_EVENTS } from "../support/recorded/index.ts";
import { markOperations, quiet } from "../support/watcher.ts";

let w: World;
let controllers: ReturnType<typeof startControllers>;

beforeAll(async () => {
  w = await world();
  controllers = startControllers(w.api, w.tenant);
  await shows(READY);
});
afterAll(async () => {
  await controllers?.stop();
  await w?.stop();
});

const shows = (message: string) => w.until("active", new RegExp(`^${RegExp.escape(message)}$`), { fire: false });
const volumes = async () => (await w.tenant.member.cinder.get("/volumes")).volumes;

async function fillQuota() {
  onTestFinished(() => w.tenant.setVolumeQuota(10));
  await w.tenant.setVolumeQuota(0);
}

function createClaim(name: string, node?: string) {
  const annotations = { "volume.kubernetes.io/selected-node": node };
  const resources = { requests: { storage: "1Gi" } };
  const spec = { storageClassName: "csi-cinder-default", accessModes: ["ReadWriteOnce"], resources };
  onTestFinished(async () => {
    await w.api.delete("PersistentVolumeClaim", `default/${name}`);
    await waitFor(async () => (await w.api.list("PersistentVolume")).length === 0 || name !== "first");
  });
  return w.api.create({ kind: "PersistentVolumeClaim", metadata: { name, namespace: "default", annotations }, spec });
}

test("the watcher brings claims that a full quota fails, and their healing, and wait-ready is not held up", async () => {
  await fillQuota();
  for (const name of ["first", "second"]) await createClaim(name, "worker-0");
  await createClaim("without-a-pod");
  await shows(`${READY}; 2 claims failing: Cinder's quota is full`);
  expect((await w.app.run("wait-ready")).status).toBe("completed");
  expect((await w.app.run("diagnose")).results).toMatchObject({
    count: "0",
    notices: {
      1: {
        reason: "ClaimFailing",
        fault: "cloud",
        objects: "persistentvolumeclaim/default/first, persistentvolumeclaim/default/second",
        cure: "raise the project's quota",
      },
    },
  });
  await w.tenant.setVolumeQuota(10);
  await shows(READY);
});

test("an event that blames our options blocks nothing while the cloud says otherwise", async () => {
  onTestFinished(await controllers.pause());
  const spec = { type: "LoadBalancer", ports: [{ port: 80 }] };
  const service = await w.api.create({ kind: "Service", metadata: { name: "web" }, spec });
  const from = w.app.history.length;
  await postEvent(w.api, service, "SyncLoadBalancerFailed", RECORDED_EVENTS["unknown-subnet"].message);
  await shows(`${READY}; 1 Service failing: Neutron has no such subnet`);
  await w.api.delete("Service", "web");
  await shows(READY);
  expect(w.app.history.slice(from).filter(({ name }) => name !== "active")).toEqual([]);
});

test("the renewals of Leases wake nobody", async () => {
  await quiet(w);
  const operations = markOperations(w);
  const renewed = async () => (await w.api.get("Lease", "cloud-controller-manager")).spec.renewTime;
  const before = await renewed();
  await waitFor(async () => (await renewed()) !== before, { everyMs: 500 });
  await quiet(w);
  expect(operations()).toEqual([]);
});

test("self-test leaves the snapshot out until the cluster serves that API, and then the charm makes its class", async () => {
  expect((await w.app.run("self-test", { checks: "snapshot" })).message).toContain("does not serve the snapshot API");
  await defineSnapshots(w.api);
  await w.until("active", READY);
  expect(await w.api.get("VolumeSnapshotClass", "csi-cinder-snapshots")).toMatchObject({
    parameters: { "force-create": "true" },
  });
});

describe("self-test", () => {
  async function leftOver() {
    const kinds = "PersistentVolumeClaim PersistentVolume Pod Service StorageClass ClusterRole".split(" ");
    const lists = await Promise.all(
      [...kinds, "VolumeSnapshot", "VolumeSnapshotClass"].map((kind) => w.api.list(kind)),
    );
    const isOfTest = ({ metadata, spec }: Json) => `${metadata.name} ${spec?.claimRef?.name}`.includes("self-test");
    return [...lists.flat().filter(isOfTest), ...(await volumes())];
  }

  beforeAll(async () => {
    await defineSnapshots(w.api);
    await w.until("active", READY);
  });

  test("passes each step with its time, and leaves nothing, though the class retains its volumes", async () => {
    await configure(w, { "reclaim-policy": "Retain" });
    const audit = w.cluster.audit();
    const { status, message, logs } = await w.app.run("self-test");
    expect([status, message]).toEqual(["completed", ""]);
    expect(logs.map((it) => it.replace(/ in [\d.]+ s/, ""))).toEqual([
      expect.stringMatching(/^volume: passed: made pvc-/),
      expect.stringMatching(/^mount: passed: wrote and read on /),
      "expand: passed: grew to 2Gi",
      "snapshot: passed: ready to use",
      "load-balancer: passed: got 192.0.2.1; no traffic was sent to it",
      "clean-up: passed: nothing is left",
    ]);
    expect(await leftOver()).toEqual([]);
    const written = await audit.writes({ userAgent: "openstack-integrator" });
    expect(written.filter(({ name }) => !name?.includes("self-test"))).toEqual([]);
  });

  test("fails with the step and the cause", async () => {
    await fillQuota();
    expect(await w.app.run("self-test")).toMatchObject({
      message: "volume: Cinder's quota is full; raise the project's quota",
      results: { step: "volume", reason: "SelfTestFailed" },
    });
    expect(await leftOver()).toEqual([]);
  });

  test("fails when its pod cannot write", async () => {
    onTestFinished(
      w.kubelet.set({ container: "write" }, crashLoop({ backingOff: false, message: "Read-only file system" })),
    );
    const { message } = await w.app.run("self-test", { checks: "mount" });
    expect([message, await leftOver()]).toEqual(["mount: it cannot write the volume: Read-only file system", []]);
  });

  test("leaves nothing after a time-out", async () => {
    onTestFinished(await controllers.pause());
    const { message } = await w.app.run("self-test", { timeout: 1 });
    expect([message, await leftOver()]).toEqual(["volume: not done in time, and no event says why", []]);
  });

  test("that is killed is cleared up by a later hook", async () => {
    const killer = new AbortController();
    const { message } = await w.app.run("self-test", {}, { signal: killer.signal, onLog: () => killer.abort() });
    expect(message).toBe("signal: killed");
    await expect.poll(leftOver, { timeout: 90_000, interval: 500 }).toEqual([]);
    await shows(READY);
  });
});
