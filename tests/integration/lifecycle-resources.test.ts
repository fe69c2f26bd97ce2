import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Json, type World, waitFor, world } from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { runsFrom } from "../support/processes.ts";

const CCM = "openstack-cloud-controller-manager";
const CSI = "cinder-csi-driver";
const OURS = { userAgent: "openstack-integrator" };

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
  // A watcher would repair what the actions are to find.
  await w.deploy({ config: { kubeconfig: w.proxy.kubeconfig, watch: false } });
  await w.until("active");
});
afterAll(() => w?.stop());

/** Hooks are held back, or they would repair what the action is to find. */
async function results(action: string, params: Json = {}) {
  await w.app.config({}, { settle: false });
  const { status, message, results } = await w.app.run(action, params);
  expect({ status, message }).toEqual({ status: "completed", message: "" });
  const { "return-code": _code, ...own } = results;
  return own;
}

function addExtra(kind: string, name: string, content: Json = {}) {
  const labels = {
    "juju.io/application": w.app.name,
    "juju.io/model-uuid": w.juju.uuid,
    "openstack-integrator.juju.io/part": "cinder-csi",
  };
  return w.api.apply({ kind, metadata: { name, labels }, ...content }, "openstack-integrator");
}

describe("the actions of the charms that we replace", () => {
  it("list-versions gives each controller's tags, newest first", async () => {
    const versions = await results("list-versions");
    expect(Object.keys(versions).sort()).toEqual([`${CSI}-versions`, "manila-csi-driver-versions", `${CCM}-versions`]);
    const tags = versions[`${CCM}-versions`].split("\n");
    expect(tags).toEqual(expect.arrayContaining(["v1.30.3", "v1.34.1"]));
    expect(tags).toEqual(tags.toSorted((a: string, b: string) => b.localeCompare(a, "en", { numeric: true })));
  });

  it("list-resources sorts its lines, filters in any letter case, and leaves out empty lists", async () => {
    expect(Object.keys(await results("list-resources")).sort()).toEqual([`${CSI}-correct`, `${CCM}-correct`]);
    expect(
      await results("list-resources", { controller: "Cinder-CSI-Driver", resources: "STORAGECLASS daemonset" }),
    ).toEqual({
      [`${CSI}-correct`]: "DaemonSet/kube-system/csi-cinder-nodeplugin\nStorageClass/csi-cinder-default",
    });
    const { status, message } = await w.app.run("list-resources", { controller: "cinder" });
    expect(status).toBe("failed");
    expect(message).toMatch(/^controller: .*cinder-csi-driver/);
  });

  it("sync-resources creates only what is missing, and scrub-resources deletes only what is extra", async () => {
    await w.api.delete("StorageClass", "csi-cinder-default");
    await w.api.delete("DaemonSet", CCM);
    await addExtra("StorageClass", "stale", { provisioner: "cinder.csi.openstack.org" });
    await addExtra("ServiceAccount", "stale");
    const audit = w.cluster.audit();
    const resources = "StorageClass";
    expect(await results("list-resources", { resources })).toEqual({
      [`${CSI}-missing`]: "StorageClass/csi-cinder-default",
      [`${CSI}-extra`]: "StorageClass/stale",
    });
    expect(await results("sync-resources", { resources })).toEqual({
      [`${CSI}-correct`]: "StorageClass/csi-cinder-default",
      [`${CSI}-extra`]: "StorageClass/stale",
    });
    expect(await results("scrub-resources", { resources })).toEqual({
      [`${CSI}-correct`]: "StorageClass/csi-cinder-default",
    });
    expect((await results("sync-resources", { controller: CCM }))[`${CCM}-correct`]).toContain(
      `DaemonSet/kube-system/${CCM}`,
    );
    // The removal role must name each object before it is made.
    const written = (await audit.writes(OURS)).filter(({ name }) => name !== "openstack-integrator-removal");
    expect(written.map(({ verb, resource, name }) => `${verb} ${resource}/${name}`)).toEqual([
      "patch storageclasses/csi-cinder-default",
      "delete storageclasses/stale",
      `patch daemonsets/${CCM}`,
    ]);
    await w.until("active");
  });

  it("sync-resources succeeds with its old text whenever the API server fails", async () => {
    const result = { result: "Failed to apply missing resources. API Server unavailable." };
    await w.api.delete("StorageClass", "csi-cinder-default");
    w.proxy.rule(({ write }) => write && { status: 503 });
    expect(await results("sync-resources")).toEqual(result);
    w.proxy.refuse();
    expect(await results("sync-resources")).toEqual(result);
    expect(await w.app.run("list-resources")).toMatchObject({
      status: "failed",
      results: { reason: "ApiUnreachable" },
    });
    await w.proxy.heal();
    await w.until("active");
  });

  it("another owner's object is conflicting and missing, and is neither synced nor scrubbed", async () => {
    const claim = (owner: string) =>
      w.api.patch("CSIDriver", "cinder.csi.openstack.org", { metadata: { labels: { "juju.io/application": owner } } });
    await claim("another");
    const audit = w.cluster.audit();
    expect(await results("list-resources", { resources: "csidriver" })).toEqual({
      [`${CSI}-conflicting`]: "CSIDriver/cinder.csi.openstack.org",
      [`${CSI}-missing`]: "CSIDriver/cinder.csi.openstack.org",
    });
    const message = "csidriver/cinder.csi.openstack.org has another owner; take it over with the adopt action";
    for (const action of ["sync-resources", "scrub-resources"])
      expect(await w.app.run(action)).toMatchObject({ status: "failed", message });
    expect(await audit.writes(OURS)).toEqual([]);
    await claim(w.app.name);
    await w.until("active");
  });
});

describe("a refresh", () => {
  it("converges and restarts the watcher, and rolls nothing", async () => {
    await w.app.config({ watch: true });
    const unit = w.app.leader;
    const watcher = (await waitFor(() => unit.watcherPid)) as number;
    // Stopped, so that the repair is the hook's own.
    process.kill(watcher, "SIGSTOP");
    await w.api.delete("StorageClass", "csi-cinder-default");
    const audit = w.cluster.audit();
    await w.app.refresh(undefined, { settle: false });
    await unit.step();
    expect(w.juju.operations.at(-1)).toMatchObject({ name: "upgrade-charm", code: 0 });
    expect((await audit.writes(OURS)).map(({ name }) => name)).toEqual(["csi-cinder-default"]);
    expect(runsFrom(watcher, unit.dir)).toBe(false);
    expect(unit.watcherPid).toBeGreaterThan(0);
    await w.app.config({ watch: false });
  });

  it("to an older charm leaves a newer one's objects alone", async () => {
    const stamp = (format: string) =>
      w.api.patch("Secret", "cloud-config", {
        metadata: { annotations: { "openstack-integrator.juju.io/format": format } },
      });
    await stamp("2");
    const audit = w.cluster.audit();
    await w.app.refresh();
    expect(w.app.status).toMatchObject({
      name: "blocked",
      message:
        "Secret/kube-system/cloud-config was written by a newer charm (format 2); refresh to that revision or a later one",
    });
    expect(await audit.writes(OURS)).toEqual([]);
    await stamp("1");
  });
});

it("removal spares a user's copy of one of our objects", async () => {
  const { metadata, ...content } = await w.api.get("StorageClass", "csi-cinder-default");
  await w.api.create({
    ...content,
    metadata: { name: "copy", labels: metadata.labels, annotations: metadata.annotations },
  });
  await w.app.updateStatus();
  await w.app.remove();
  await expect.poll(() => remains(w), { timeout: 60_000 }).toEqual(["StorageClass/copy"]);
});
