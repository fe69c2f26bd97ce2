// Manila CSI against real Manila. The tests share one Manila, since that is dear to start.
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { configure, newPassword, podUids } from "../support/changes.ts";
import { HOUR, timePasses } from "../support/credentials/observe.ts";
import { type Gateway, nextRound, startGateway } from "../support/gateway.ts";
import { crashLoop, type Json, type World, waitFor, world } from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { line, READY, writesOf } from "../support/objects.ts";
import { type Manila, startManila } from "../support/openstack/index.ts";
import { SHARE_DRIVER } from "../support/programs/lease.ts";
import { createAll, volume } from "../support/users.ts";

const WITH_SHARES = `${READY}, Manila controller 1/1, Manila nodes 3/3`;
const ON = { "enable-manila-csi": true };
const NODES = ["control-0", "worker-0", "worker-1"];
let w: World;
let manila: Manila;
let gateway: Gateway;

beforeAll(async () => {
  w = await world({ deploy: false });
  gateway = await startGateway(w);
  gateway.edit.body = (_, path, text) => {
    if (!manila || !path.includes("/auth/tokens")) return text;
    const body = JSON.parse(text);
    body.token?.catalog.push(manila.catalogEntry);
    return JSON.stringify(body);
  };
  await w.deploy({ config: { ...gateway.options, watch: false } });
  await w.until("active", READY);
});
afterAll(async () => {
  await manila?.close();
  await gateway?.close();
  await w?.stop();
});

const parametersOf = async (name: string) => (await w.api.get("StorageClass", name))?.parameters;
const passwordInSecret = async () => atob((await w.api.get("Secret", "csi-manila-login")).data["os-password"]);
const share = (name: string, volumeAttributes: Json = {}) =>
  volume(name, {
    storageClassName: "csi-manila-default",
    csi: { driver: SHARE_DRIVER, volumeHandle: name, volumeAttributes },
  });

/** A change in the cloud gives no hook, and would show only at the next check. */
function untilChecked(status: RegExp) {
  const checked = async () => (await w.app.run("refresh-credentials")) && status.test(line(w.app.status));
  return waitFor(checked, { everyMs: 250, explain: () => w.app.status });
}

async function plugIn(name: string, cidr: string, nodes: string[]) {
  const { network } = await w.tenant.createNetwork({ name, cidr, external: false });
  const ports = nodes.map((node) => ({ network_id: network.id, device_id: w.kubelet.serverOf(node) }));
  const made = await w.tenant.member.neutron.post("/ports", { ports });
  return () => Promise.all(made.ports.map(({ id }) => w.tenant.member.neutron.delete(`/ports/${id}`)));
}

test("while it is off, an idle hook has no request of its own for it", async () => {
  const audit = w.cluster.audit();
  await w.app.updateStatus();
  const asked = (await audit.requests({ user: "admin" })).map(({ uri }) => decodeURIComponent(uri));
  expect(asked.filter((uri) => uri.includes("/pods"))).toHaveLength(2);
  expect(asked.filter((uri) => uri.includes("manila") && !uri.includes("cinder"))).toEqual([]);
});

test("a cloud without Manila is named, and nothing is written", async () => {
  expect(await writesOf(w, () => configure(w, ON))).toEqual([]);
  expect(line(w.app.status)).toContain(
    "blocked: enable-manila-csi: the catalog has no Manila (sharev2) in RegionOne; set enable-manila-csi=false",
  );
});

test("it asks for clients until Neutron shows the nodes' subnets, and then admits only those", async () => {
  manila = await startManila(w.cloud.address);
  const pods = await podUids(w);
  await gateway.neutron.stop();
  await w.app.config(ON);
  await untilChecked(/^waiting: /);
  expect(JSON.stringify((await w.app.run("diagnose")).results)).toContain("share-classes: cannot look up the");
  await gateway.heal();
  await untilChecked(/^blocked: share-classes: Neutron shows no subnet of the nodes; give each class its clients/);
  expect(await parametersOf("csi-manila-default")).toBeUndefined();

  await w.tenant.createNetwork({ name: "elsewhere", cidr: "10.9.0.0/24", external: false });
  await plugIn("cluster", "10.0.0.0/24", NODES);
  await w.until("active", WITH_SHARES);
  expect(await parametersOf("csi-manila-default")).toMatchObject({ type: "general", "nfs-shareClient": "10.0.0.0/24" });
  expect(await podUids(w)).toEqual(expect.arrayContaining(pods));
  const asked = manila.requests().length;
  expect(await writesOf(w, () => w.app.updateStatus())).toEqual([]);
  expect(manila.requests()).toHaveLength(asked);
});

describe("once it runs", () => {
  beforeEach(async () => {
    if (manila) return;
    manila = await startManila(w.cloud.address);
    await plugIn("cluster", "10.0.0.0/24", NODES);
    await w.app.config(ON);
    await untilChecked(new RegExp(`^active: ${WITH_SHARES}`));
  });

  test.each([
    ["share-type: gold", "the cloud has no share type gold; use general or networked"],
    ["availability-zone: az9", "the cloud has no share zone az9; use nova"],
    ["share-type: networked", "share type networked needs a share network; give its class a share-network"],
    ["share-type: networked, share-network: far", "the cloud has no share network far; it has none"],
  ])("a class with %s is refused before any write", async (keys, message) => {
    expect(await writesOf(w, () => configure(w, { "share-classes": `[{name: a, ${keys}}]` }))).toEqual([]);
    expect(line(w.app.status)).toContain(`blocked: share-classes: ${message}`);
  });

  test("a share network is found by its name, and only a type that takes one may have it", async () => {
    const { share_network: network } = await manila
      .as(w.tenant)
      .post("/share-networks", { share_network: { name: "far" } });
    await configure(w, { "share-classes": "[{name: a, share-network: far}]" });
    expect(line(w.app.status)).toContain("share type general takes no share network; remove its class's share-network");
    await w.app.config({ "share-classes": "[{name: a, share-type: networked, share-network: far}]" });
    expect(await parametersOf("a")).toMatchObject({ type: "networked", shareNetworkID: network.id });
    expect(await parametersOf("csi-manila-default")).toBeUndefined();
  });

  test("nodes in two subnets need 1.35, and a step back from it waits for consent while its volumes exist", async () => {
    const unplug = await plugIn("second", "10.1.0.0/24", ["worker-1"]);
    await untilChecked(
      /^blocked: .*the nodes are in 10.0.0.0\/24, 10.1.0.0\/24, and releases before 1.35 admit one CIDR/,
    );
    expect((await parametersOf("csi-manila-default"))["nfs-shareClient"]).toBe("10.0.0.0/24");
    await w.app.config({ "storage-release": "1.35" });
    await w.until("active", WITH_SHARES);
    expect((await parametersOf("csi-manila-default"))["nfs-shareClient"]).toBe("10.0.0.0/24,10.1.0.0/24");

    await unplug();
    const deleteAll = await createAll(
      w.api,
      share("old", { shareAccessID: "1" }),
      share("new", { shareAccessIDs: "2" }),
    );
    await w.app.config({ "storage-release": null });
    await w.until("blocked", /^storage-release: 1 volume would lose its driver; undo that, or run confirm-change/);
    expect(JSON.stringify(await w.api.get("DaemonSet", "csi-manila-nodeplugin"))).toContain("manila-csi-plugin:v1.35");
    await deleteAll();
    await w.until("active", WITH_SHARES);
  });

  test("the Secret gets a login only once Keystone has accepted it, or at once unverified, and no pod restarts", async () => {
    const [pods, first] = [await podUids(w, "csi-manila"), w.tenant.options.password];
    await w.app.config({ password: "not-the-password" });
    await w.until("blocked", "the cluster keeps its previous credentials");
    expect(await passwordInSecret()).toBe(first);
    await w.app.config({ password: await newPassword(w) });
    expect(await passwordInSecret()).toBe(w.tenant.options.password);
    await w.app.config({ password: "still-not-the-password", "verify-credentials": false });
    expect(await passwordInSecret()).toBe("still-not-the-password");
    await w.app.config({ password: w.tenant.options.password, "verify-credentials": true });
    await w.until("active", WITH_SHARES);
    expect(await podUids(w, "csi-manila")).toEqual(pods);
    expect(w.juju.visibleText).not.toContain(w.tenant.options.password);
  });

  test("a change that its pods die of is rolled back", async () => {
    const isBad = ({ spec }: Json) => spec.containers.some(({ args }) => args.includes("--nosuch"));
    const crash = crashLoop({ log: "Error: unknown flag: --nosuch\n" });
    onTestFinished(w.kubelet.rule(({ pod, container }) => container === "manila-csi-plugin" && isBad(pod) && crash));
    await configure(w, { "extra-args": "manila-controller/manila-csi-plugin: [--nosuch]" });
    await w.until("blocked", /^rolled back extra-args: csi-manila-controllerplugin/);
    expect(isBad((await w.api.get("Deployment", "csi-manila-controllerplugin")).spec.template)).toBe(false);
  });

  test("inventory lists its shares, their snapshots and its quotas, and a quota that is nearly full is a notice", async () => {
    const [client, cluster] = [manila.as(w.tenant), (await w.app.run("inventory")).results["cluster-name"]];
    const make = async (name: string, mark: string) => {
      const metadata = { "manila.csi.openstack.org/cluster": mark };
      const { id } = (await client.post("/shares", { share: { name, size: 1, share_proto: "NFS", metadata } })).share;
      await waitFor(async () => (await client.get(`/shares/${id}`)).share.status === "available");
      return id;
    };
    const [used, lost] = [await make("used", cluster), await make("lost", cluster), await make("theirs", "another")];
    const { snapshot } = await client.post("/snapshots", { snapshot: { share_id: lost } });
    const gone = crypto.randomUUID();
    onTestFinished(await createAll(w.api, share(used), share(gone)));
    const setQuota = (shares: number) =>
      manila.admin.put(`/quota-sets/${w.tenant.account.projectId}`, { quota_set: { shares } });
    await setQuota(3);

    const { results } = await w.app.run("inventory");
    expect(results.summary).toContain("The cluster has 2 shares and 1 share snapshot in OpenStack.");
    expect(Object.values<Json>(results.orphans).map(({ command }) => command)).toEqual([
      `openstack share snapshot delete ${snapshot.id}`,
      `openstack share delete ${lost}`,
    ]);
    expect(Object.values(results.missing)).toEqual([{ object: `persistentvolume/${gone}`, lacks: `share ${gone}` }]);
    expect(results.quotas.manila).toContain("shares: 3 of 3");
    await timePasses(w, HOUR);
    await w.until("active", "Manila's quota of shares is at 3/3");
    await setQuota(50);
  });

  test("an outage of Manila is named", async () => {
    await manila.stop();
    onTestFinished(manila.start);
    expect(line(await nextRound(w))).toMatch(/^waiting: .*Manila 127\.0\.0\.1:\d+/);
  });

  test("list-images names its images", async () => {
    const { images } = (await w.app.run("list-images")).results;
    expect(images).toMatch(/\/manila-csi-plugin:v1\.\d+\.\d+$.*\/nfsplugin:v4\.13\.4$/ms);
  });

  test("it stays on for its volumes, and after a removal a deployment of another name brings their Secret back", async () => {
    await w.until("active", WITH_SHARES);
    onTestFinished(await createAll(w.api, share("kept")));
    await w.app.config({ "enable-manila-csi": false });
    await w.until("blocked", /^enable-manila-csi: 1 volume would lose its driver/);
    await w.app.remove();
    expect(await remains(w)).toEqual([]);
    expect(await w.api.get("PersistentVolume", "kept")).toBeDefined();
    await w.deploy({ name: "other", config: { ...gateway.options, ...ON, watch: false } });
    await w.until("active", WITH_SHARES);
    expect(await passwordInSecret()).toBe(w.tenant.options.password);
  });

  test("another owner's driver is left alone, also by adopt", async () => {
    await w.app.config({ "enable-manila-csi": false });
    await w.until("active", /CSI nodes 3\/3(;|$)/);
    const annotations = { "meta.helm.sh/release-name": "manila", "meta.helm.sh/release-namespace": "storage" };
    await w.api.create({ kind: "CSIDriver", metadata: { name: SHARE_DRIVER, annotations }, spec: {} });
    await w.app.config(ON);
    await w.until("blocked", `csidriver/${SHARE_DRIVER} has another owner`);
    expect((await w.app.run("adopt")).results["run-first"]).toBe("helm uninstall --namespace storage manila");
    expect(await w.api.get("DaemonSet", "csi-manila-nodeplugin")).toBeUndefined();
    await w.api.delete("CSIDriver", SHARE_DRIVER);
    await w.until("active", WITH_SHARES);
  });
});
