// The real Manila plugin against real Manila. Only the kernel's NFS mount is a stand-in.
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { waitFor } from "../support/index.ts";
import { Reader } from "../support/reader.ts";
import { createClaim, createPod, deleted, PATIENT, POLL, runIn, sized, volumeOf, warnings } from "./claims.ts";
import { EXPORTS, REAL_PROGRAMS } from "./node/images.ts";
import { serveSnapshots } from "./snapshots.ts";
import { CONFIG_DRIVE_ONLY, type RealWorld, realWorld } from "./world.ts";

vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

describe.runIf(REAL_PROGRAMS)("with the real programs", () => {
  let w: RealWorld;
  let audit: ReturnType<RealWorld["cluster"]["audit"]>;
  let stopSnapshots: () => Promise<unknown>;

  beforeAll(async () => {
    w = await realWorld({ shares: true });
    stopSnapshots = await serveSnapshots(w);
    audit = w.cluster.audit();
    await w.deploy({ config: { "extra-cloud-conf": CONFIG_DRIVE_ONLY, "enable-cinder-csi": false } });
  });
  afterAll(async () => {
    await stopSnapshots?.();
    await w?.stop();
  });

  const manila = () => w.manila.as(w.tenant);
  const shares = async () => (await manila().get("/shares/detail")).shares;
  const reach = (message: string) => w.until("active", message, { fire: false, timeoutMs: 600_000 });
  async function rulesOf({ id }) {
    const { access_list: rules } = await manila().post(`/shares/${id}/action`, { access_list: null });
    return rules.map((it) => `${it.access_type} ${it.access_to} ${it.access_level}`);
  }

  test("the recipe gives a share that admits only the nodes' subnet, and two pods use it at once", async () => {
    await new Reader(w).follow("docs/how-to/storage.md", "Share a volume between pods");
    await reach("Manila controller 1/1, Manila nodes 1/1");
    await createPod(w.api, "writer", "shared", "echo first > /data/note; sleep 3600");
    const volume = await volumeOf(w.api, "shared");
    const [share] = await shares();
    expect(share).toMatchObject({ id: volume.spec.csi.volumeHandle, share_type_name: "general", size: 1 });
    expect(share.metadata["manila.csi.openstack.org/cluster"]).toMatch(/^k8s-/);
    expect(await rulesOf(share)).toEqual(["ip 10.0.0.0/24 rw"]);
    expect(await runIn(w.api, "shared", "until cat /data/note 2>/dev/null; do sleep 1; done")).toBe("first\n");
    const { export_locations: exports } = await manila().get(`/shares/${share.id}/export_locations`);
    expect(existsSync(`${EXPORTS}/${exports.find(({ preferred }) => preferred).path}/note`)).toBe(true);
    await deleted(w.api, "Pod", "default/writer");
  });

  test("after a new password, the share grows and is deleted with no restart of Manila's pods", async () => {
    const pods = async () => (await w.api.list("Pod", { labels: "app" })).map(({ metadata }) => metadata.uid);
    const before = await pods();
    await w.changePassword("another-password-1");
    await w.api.patch("PersistentVolumeClaim", "default/shared", { spec: sized("2Gi") });
    const capacity = async () => (await w.api.get("PersistentVolumeClaim", "default/shared")).status.capacity.storage;
    await expect.poll(capacity, POLL).toBe("2Gi");
    expect(await shares()).toMatchObject([{ size: 2 }]);
    await deleted(w.api, "PersistentVolumeClaim", "default/shared");
    await expect.poll(shares, POLL).toEqual([]);
    expect(await pods()).toEqual(before);
  });

  test("self-test passes on a class with a share network and its own clients", async () => {
    await manila().post("/share-networks", { share_network: { name: "storage" } });
    const list = "[{name: far, share-type: networked, share-network: storage, clients: 10.0.0.11}]";
    await w.app.config({ "share-classes": list });
    await reach("Ready");
    const { message, results } = await w.app.run("self-test", { checks: "mount,expand,snapshot" });
    expect(message, (await warnings(w.api)).join("\n")).toBe("");
    expect(Object.keys(results.steps).sort()).toEqual(["clean-up", "expand", "mount", "snapshot", "volume"]);
    const granted = w.manila.requests().flatMap(({ body }) => body?.allow_access?.access_to ?? []);
    expect(granted).toEqual(["10.0.0.0/24", "10.0.0.11/32"]);
    await expect.poll(shares, POLL).toEqual([]);
  });

  test("a claim that fails is explained in Manila's own terms", async () => {
    const extra_specs = { driver_handles_share_servers: false, faster_than_light: "True" };
    await w.manila.admin.post("/types", { share_type: { name: "odd", extra_specs } });
    await w.app.config({ "share-classes": "[{name: odd, share-type: odd, binding-mode: Immediate}]" });
    await createClaim(w.api, "odd", { storageClassName: "odd" });
    await createClaim(w.api, "huge", { storageClassName: "odd", ...sized("2Ti") });
    const causes = async () => JSON.stringify((await w.app.run("diagnose")).results);
    await reach("claim failing");
    await expect.poll(causes, POLL).toContain("no back end of Manila passes its Capabilities filter");
    await expect.poll(causes, POLL).toContain("Manila's quota is full");
    for (const name of ["odd", "huge"]) await deleted(w.api, "PersistentVolumeClaim", `default/${name}`);
  });

  test("no request of the programs was refused, and the node plugin made none", async () => {
    const byAccount = await audit.byAccount();
    expect(Object.keys(byAccount).sort()).toEqual(["cloud-controller-manager", "csi-manila-controller-sa"]);
    const refused = byAccount["csi-manila-controller-sa"].filter(({ status }) => status === 403);
    expect([...new Set(refused.map(({ verb, uri }) => `${verb} ${uri}`))]).toEqual([]);
  });

  test("removal leaves no pod, Lease or login", async () => {
    await w.app.remove();
    const left = async () => (await Promise.all(["Pod", "Lease", "Secret"].map((kind) => w.api.list(kind)))).flat();
    await waitFor(async () => !(await left()).some(({ metadata }) => metadata.name.includes("manila")), PATIENT);
    expect(await w.api.list("StorageClass")).toEqual([]);
  });
});
