// The real programs attach, format and mount real block devices.
import { globSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { shellBlocks, waitFor } from "../support/index.ts";
import { Reader } from "../support/reader.ts";
import { createClaim, deleted, PATIENT, POLL, runIn, warnings } from "./claims.ts";
import { REAL_PROGRAMS } from "./node/images.ts";
import { serveSnapshots } from "./snapshots.ts";
import { CONFIG_DRIVE_ONLY, type RealWorld, realWorld } from "./world.ts";

const STORAGE = "docs/how-to/storage.md";
const CAP_SYS_RESOURCE = 24n;
const [, capabilities] = /^CapBnd:\t(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"));
const GROWS_EXT4 = ((BigInt(`0x${capabilities}`) >> CAP_SYS_RESOURCE) & 1n) === 1n;
const HAS_XFS = /\txfs$/m.test(readFileSync("/proc/filesystems", "utf8"));

vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

describe.runIf(REAL_PROGRAMS)("with the real programs", () => {
  let w: RealWorld;
  let reader: Reader;
  let audit: ReturnType<RealWorld["cluster"]["audit"]>;
  let stopSnapshots: () => Promise<unknown>;

  beforeAll(async () => {
    w = await realWorld({ disks: true });
    stopSnapshots = await serveSnapshots(w);
    audit = w.cluster.audit();
    await w.deploy({ config: { "extra-cloud-conf": CONFIG_DRIVE_ONLY } });
    reader = new Reader(w);
    await w.until("active", "Ready", { fire: false, timeoutMs: 600_000 });
  });
  afterAll(async () => {
    await stopSnapshots?.();
    await w?.stop();
  });

  const inCinder = async (collection: string) =>
    (await w.tenant.member.cinder.get(`/${collection}/detail`))[collection];
  const statuses = async () => (await inCinder("volumes")).map(({ status }) => status);
  const disks = () => globSync("/dev/disk/by-id/*");

  async function selfTest(params: object) {
    const { message, results } = await w.app.run("self-test", params);
    expect(message, [...(await warnings(w.api)), w.cloud.nova.output().slice(-2000)].join("\n")).toBe("");
    return Object.keys(results.steps).sort();
  }

  test("a pod writes to its volume, and a second pod reads that after a new attachment", async () => {
    await createClaim(w.api, "data");
    const mounted = await runIn(w.api, "data", "echo first > /data/note; grep ' /data ' /proc/mounts");
    expect(mounted).toMatch(/^\/dev\/\S+ \/data ext4 rw/);
    await expect.poll(statuses, POLL).toEqual(["available"]);
    expect(disks()).toEqual([]);
    expect(await runIn(w.api, "data", "cat /data/note")).toBe("first\n");
  });

  test("a snapshot is restored with the data that it was taken with", async () => {
    const spec = { volumeSnapshotClassName: "csi-cinder-snapshots", source: { persistentVolumeClaimName: "data" } };
    await expect.poll(statuses, POLL).toEqual(["available"]);
    await w.api.create({ kind: "VolumeSnapshot", metadata: { name: "copy", namespace: "default" }, spec });
    await waitFor(async () => (await w.api.get("VolumeSnapshot", "default/copy")).status?.readyToUse, PATIENT);
    expect(await runIn(w.api, "data", "echo second >> /data/note; cat /data/note")).toBe("first\nsecond\n");
    const dataSource = { apiGroup: "snapshot.storage.k8s.io", kind: "VolumeSnapshot", name: "copy" };
    await createClaim(w.api, "copy", { dataSource });
    expect(await runIn(w.api, "copy", "cat /data/note")).toBe("first\n");
    await deleted(w.api, "PersistentVolumeClaim", "default/copy");
    await deleted(w.api, "VolumeSnapshot", "default/copy");
    await expect.poll(() => inCinder("snapshots"), POLL).toEqual([]);
  });

  test("the recipe for a backup restores the data after its volume is gone", async () => {
    const [backUp, restore] = shellBlocks(STORAGE, "Back up and restore");
    await expect.poll(statuses, POLL).toEqual(["available"]);
    await reader.shell(backUp.replace("--timeout=1h", "--timeout=5m"));
    expect(await inCinder("backups")).toMatchObject([{ status: "available" }]);
    await deleted(w.api, "PersistentVolumeClaim", "default/data");
    await expect.poll(statuses, POLL).toEqual([]);
    await reader.shell(restore);
    expect(await runIn(w.api, "restored", "cat /data/note")).toBe("first\nsecond\n");
    await deleted(w.api, "PersistentVolumeClaim", "default/restored");
    await deleted(w.api, "VolumeSnapshot", "default/monday");
    await expect.poll(() => inCinder("backups"), POLL).toEqual([]);
    await expect.poll(statuses, POLL).toEqual([]);
  });

  test("self-test passes with mount and snapshot", async () => {
    expect(await selfTest({ checks: "mount,snapshot" })).toEqual(["clean-up", "mount", "snapshot", "volume"]);
  });

  test("the manual's proof of the snapshot class passes", async () => {
    const [, proof] = shellBlocks(STORAGE, "Take snapshots");
    expect(await reader.shell(proof)).toContain("result: passed");
  });

  test.runIf(GROWS_EXT4)("self-test grows a mounted ext4, which needs CAP_SYS_RESOURCE", async () => {
    expect(await selfTest({ checks: "mount,expand" })).toContain("expand");
  });

  test.runIf(HAS_XFS)("self-test grows a mounted XFS, which needs a kernel that has it", async () => {
    await w.app.config({ "storage-classes": "[{name: xfs, fs-type: xfs}]" });
    expect(await selfTest({ checks: "mount,expand", "storage-class": "xfs" })).toContain("expand");
  });

  test("the recipe for encryption asks Cinder for a volume of the encrypted type", async () => {
    const { volume_type: type } = await w.tenant.admin.cinder.post("/types", { volume_type: { name: "LUKS" } });
    const encryption = { provider: "luks", cipher: "aes-xts-plain64", key_size: 256, control_location: "front-end" };
    await w.tenant.admin.cinder.post(`/types/${type.id}/encryption`, { encryption });
    let made: object;
    w.cloud.traffic.afterWrite(
      ({ path }) => path.endsWith("/volumes"),
      async () => {
        made = (await inCinder("volumes"))[0];
      },
    );
    expect(await reader.follow(STORAGE, "Encrypt volumes")).toContain("result: passed");
    expect(made).toMatchObject({ volume_type: "LUKS", encrypted: true });
  });

  test("the recipe for a fixed address gives it to each new Service", async () => {
    const floatingip = { floating_network_id: w.network.external.id };
    const address = (await w.tenant.member.neutron.post("/floatingips", { floatingip })).floatingip.floating_ip_address;
    const [recipe] = shellBlocks("docs/how-to/runbooks.md", "Give a Service a fixed address");
    for (const _ of ["first", "second"]) {
      await reader.shell(`ADDRESS=${address}\n${recipe}`);
      const ingress = async () => (await w.api.get("Service", "default/shop")).status.loadBalancer.ingress;
      expect(await waitFor(ingress, PATIENT)).toMatchObject([{ ip: address }]);
      await deleted(w.api, "Service", "default/shop");
    }
    expect((await w.tenant.inventory()).floatingIps).toMatchObject([{ floating_ip_address: address, port_id: null }]);
  });

  test("no request of the programs was refused, and no volume or disk is left", async () => {
    const requests = Object.values(await audit.byAccount()).flat();
    expect(requests.some(({ resource }) => resource === "volumesnapshots")).toBe(true);
    expect(requests.filter(({ status }) => status === 403).map(({ verb, uri }) => `${verb} ${uri}`)).toEqual([]);
    await expect.poll(statuses, POLL).toEqual([]);
    expect(disks()).toEqual([]);
  });
});
