import { randomUUID } from "node:crypto";
import { globSync, mkdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { EMPTY_REGISTRY } from "../support/changes.ts";
import { type Json, PASSWORD, scratch, waitFor } from "../support/index.ts";
import { nodeConditions } from "../support/kubelet/nodes.ts";
import { listen } from "../support/net/ports.ts";
import { generations } from "../support/objects.ts";
import { createTenant } from "../support/openstack/index.ts";
import { defineSnapshots } from "../support/programs/controllers.ts";
import { DRIVER } from "../support/programs/lease.ts";
import { removal, SCENES } from "../support/scenes.ts";
import { REAL_PROGRAMS } from "./node/images.ts";
import { NODE_ADDRESS, NODE_NAME } from "./node/node.ts";
import { CONFIG_DRIVE_ONLY, type RealWorld, realWorld } from "./world.ts";

const BARE_READY = /CSI nodes 1\/1$/;
const PATIENT = { timeoutMs: 180_000, everyMs: 500 };

let w: RealWorld;
let audit: ReturnType<RealWorld["cluster"]["audit"]>;
beforeAll(async () => {
  await listen(
    createServer((_, response) => response.writeHead(404).end()).unref(),
    Number(EMPTY_REGISTRY.split(":")[1]),
  );
  w = await realWorld();
  audit = w.cluster.audit();
  await w.deploy({ config: { "extra-cloud-conf": CONFIG_DRIVE_ONLY } });
});
afterAll(() => w?.stop());

const reach = (name: string, message: string | RegExp) => w.until(name, message, { fire: false, timeoutMs: 180_000 });

async function whileSet(options: Json, work: () => Promise<unknown>) {
  const before = Object.fromEntries(Object.keys(options).map((name) => [name, w.app.options[name] ?? null]));
  await w.app.config(options);
  await work().finally(() => w.app.config(before));
}

const request = (storage: string) => ({ resources: { requests: { storage } } });

/** No pod mounts it: the real node plugin would look for a disk that no server has. */
function createClaim(name: string) {
  const annotations = { "volume.kubernetes.io/selected-node": NODE_NAME };
  const spec = { storageClassName: "csi-cinder-default", accessModes: ["ReadWriteOnce"], ...request("1Gi") };
  return w.api.create({ kind: "PersistentVolumeClaim", metadata: { name, namespace: "default", annotations }, spec });
}

/** Kubernetes would keep the pod that waits for a deleted node, and go on counting it, for minutes. */
async function dropPodsOfLostNodes() {
  for (const { metadata } of await w.api.list("Pod", { fields: `spec.nodeName!=${NODE_NAME}` }))
    await w.api.delete("Pod", metadata.name, { gracePeriodSeconds: 0 });
}

test.for(Object.entries(SCENES))("%s", ([, play]) => play(w));

test("the node plugin's health port answers on loopback alone", async () => {
  expect((await fetch("http://127.0.0.1:9808/healthz")).status).toBe(200);
  await expect(fetch(`http://${NODE_ADDRESS}:9808/healthz`)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
});

test("the controllers' processes are not root, and have no capability and no way to gain one", async () => {
  const confinement = globSync("/proc/[0-9]*").map(async (folder) => {
    // A process may have ended since the folder was listed.
    const read = (file: string) => readFile(join(folder, file), "utf8").catch(() => "");
    if (!(await read("cmdline")).split("\0").some((it) => /^--(leader-election|cluster|cluster-name)=/.test(it)))
      return [];
    return (await read("status"))
      .match(/^(Uid|CapBnd|NoNewPrivs|Seccomp):\t\w+/gm)
      .join(" ")
      .replaceAll("\t", "");
  });
  const confined = (user: number) => `Uid:${user} CapBnd:0000000000000000 NoNewPrivs:1 Seccomp:2`;
  expect((await Promise.all(confinement)).flat().sort()).toEqual([confined(1001), ...Array(5).fill(confined(65532))]);
});

describe.runIf(REAL_PROGRAMS)("the real programs", () => {
  test("make, expand and delete a volume", async () => {
    const sizes = async () => (await w.tenant.member.cinder.get("/volumes/detail")).volumes.map(({ size }) => size);
    await createClaim("data");
    await waitFor(
      async () => (await w.api.get("PersistentVolumeClaim", "default/data")).status.phase === "Bound",
      PATIENT,
    );
    expect(await sizes()).toEqual([1]);
    await w.api.patch("PersistentVolumeClaim", "default/data", { spec: request("2Gi") });
    await expect.poll(sizes, { timeout: 180_000 }).toEqual([2]);
    await w.api.delete("PersistentVolumeClaim", "default/data");
    await expect.poll(sizes, { timeout: 180_000 }).toEqual([]);
  });

  test("take and delete a snapshot, and answer an attachment", async () => {
    await defineSnapshots(w.api);
    const withStatus = [{ op: "add", path: "/spec/versions/0/subresources", value: { status: {} } }];
    await w.api.patch("CustomResourceDefinition", "volumesnapshotcontents.snapshot.storage.k8s.io", withStatus, "json");
    await w.app.updateStatus();
    await createClaim("source");
    const { volumeName } = await waitFor(async () => {
      const { spec, status } = await w.api.get("PersistentVolumeClaim", "default/source");
      return status.phase === "Bound" && spec;
    }, PATIENT);
    const { volumeHandle } = (await w.api.get("PersistentVolume", volumeName)).spec.csi;
    const snapshots = async () => (await w.tenant.member.cinder.get("/snapshots")).snapshots.map((it) => it.volume_id);

    // The test plays the cluster's snapshot controller, which makes and releases the content.
    const volumeSnapshotRef = { name: "copy", namespace: "default", uid: randomUUID() };
    await w.api.create({
      kind: "VolumeSnapshotContent",
      metadata: { name: "copy", finalizers: ["snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"] },
      spec: {
        driver: DRIVER,
        deletionPolicy: "Delete",
        source: { volumeHandle },
        volumeSnapshotRef,
        volumeSnapshotClassName: "csi-cinder-snapshots",
      },
    });
    await waitFor(async () => (await w.api.get("VolumeSnapshotContent", "copy")).status?.readyToUse, PATIENT);
    expect(await snapshots()).toEqual([volumeHandle]);
    const annotations = { "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted": "yes" };
    await w.api.patch("VolumeSnapshotContent", "copy", { metadata: { annotations } }, "merge");
    await w.api.delete("VolumeSnapshotContent", "copy");
    await waitFor(async () => !(await w.api.get("VolumeSnapshotContent", "copy")), PATIENT);
    await expect.poll(snapshots, { timeout: 180_000 }).toEqual([]);

    // No server here can take a disk, so the answer is Nova's refusal. The attacher makes the same writes for it.
    const spec = { attacher: DRIVER, nodeName: NODE_NAME, source: { persistentVolumeName: volumeName } };
    await w.api.create({ kind: "VolumeAttachment", metadata: { name: "disk" }, spec });
    const { message } = await waitFor(
      async () => (await w.api.get("VolumeAttachment", "disk")).status.attachError,
      PATIENT,
    );
    expect(message).toContain("os-volume_attachments");
    await w.api.delete("VolumeAttachment", "disk");
    await w.api.delete("PersistentVolumeClaim", "default/source");
    await waitFor(async () => !(await w.api.get("PersistentVolume", volumeName)), PATIENT);
  });

  test("delete a node that is not Ready and that Nova lacks", async () => {
    const status = { conditions: nodeConditions(false, Date.now()) };
    const spec = { providerID: `openstack:///${randomUUID()}` };
    await w.api.create({ kind: "Node", metadata: { name: "lost" }, spec, status });
    await waitFor(async () => !(await w.api.get("Node", "lost")), PATIENT);
    await dropPodsOfLostNodes();
    const deletions = (await audit.byAccount())["cloud-controller-manager"].filter(({ verb }) => verb === "delete");
    expect(deletions).toMatchObject([{ resource: "nodes", name: "lost" }]);
    await reach("active", BARE_READY);
  });

  test("make, expand and delete a load balancer", async () => {
    const listenerPorts = async () =>
      (await w.tenant.inventory()).listeners.map(({ protocol_port }) => protocol_port).sort();
    const ports = [80, 81].map((port) => ({ name: `p${port}`, port }));
    const spec = { type: "LoadBalancer", ports: ports.slice(0, 1) };
    await w.api.create({ kind: "Service", metadata: { name: "web", namespace: "default" }, spec });
    const [{ ip }] = await waitFor(
      async () => (await w.api.get("Service", "default/web")).status.loadBalancer.ingress,
      PATIENT,
    );
    expect((await w.tenant.inventory()).floatingIps.map((it) => it.floating_ip_address)).toEqual([ip]);
    await w.api.patch("Service", "default/web", { spec: { ports } });
    await expect.poll(listenerPorts, { timeout: 180_000, interval: 1000 }).toEqual([80, 81]);
    await w.api.delete("Service", "default/web");
    await waitFor(async () => !(await w.api.get("Service", "default/web")), PATIENT);
    expect(await w.tenant.inventory()).toMatchObject({ loadBalancers: [], floatingIps: [] });
  });

  test("keep a Service's floating IP through internal-lb until confirm-change, and inventory finds all that they made", async () => {
    const addresses = async () => (await w.tenant.inventory()).floatingIps.map((it) => it.floating_ip_address).sort();
    const expose = async (name: string, annotations = {}) => {
      const spec = { type: "LoadBalancer", ports: [{ port: 80 }] };
      await w.api.create({ kind: "Service", metadata: { name, namespace: "default", annotations }, spec });
      return waitFor(
        async () => (await w.api.get("Service", `default/${name}`)).status.loadBalancer.ingress?.[0].ip,
        PATIENT,
      );
    };
    const withdraw = async (name: string) => {
      await w.api.delete("Service", `default/${name}`);
      await waitFor(async () => !(await w.api.get("Service", `default/${name}`)), PATIENT);
    };
    const bind = async (name: string) => {
      await createClaim(name);
      const { volumeName } = await waitFor(async () => {
        const { spec, status } = await w.api.get("PersistentVolumeClaim", `default/${name}`);
        return status.phase === "Bound" && spec;
      }, PATIENT);
      return w.api.get("PersistentVolume", volumeName);
    };
    const [used, retained] = [await bind("used"), await bind("retained")];
    await w.api.patch("PersistentVolume", retained.metadata.name, {
      spec: { persistentVolumeReclaimPolicy: "Retain" },
    });
    await w.api.delete("PersistentVolumeClaim", "default/retained");
    await w.api.delete("PersistentVolume", retained.metadata.name);
    await waitFor(async () => !(await w.api.get("PersistentVolume", retained.metadata.name)), PATIENT);
    const kept = await expose("kept", { "loadbalancer.openstack.org/keep-floatingip": "true" });
    await withdraw("kept");
    const shop = await expose("shop");

    const { results } = await w.app.run("inventory");
    const rows = (items: Json, ...fields: string[]) =>
      Object.values<Json>(items)
        .map((it) =>
          fields
            .map((field) => it[field])
            .filter(Boolean)
            .join(" "),
        )
        .sort();
    expect(rows(results.volumes, "owner", "id")).toEqual([
      `none ${retained.spec.csi.volumeHandle}`,
      `persistentvolumeclaim/default/used ${used.spec.csi.volumeHandle}`,
    ]);
    expect(rows(results["floating-ips"], "owner", "address")).toEqual([`none ${kept}`, `service/default/shop ${shop}`]);
    expect([results["load-balancers"], results["security-groups"]].map((it) => rows(it, "owner"))).toEqual(
      Array(2).fill(["service/default/shop"]),
    );
    expect(rows(results.orphans, "kind", "made-for")).toEqual([
      "floating-ip service/default/kept",
      "volume persistentvolumeclaim/default/retained",
    ]);
    expect([results.missing, results.unread, results.caution]).toEqual([undefined, undefined, undefined]);

    const before = await generations(w.api);
    await whileSet({ "internal-lb": true }, async () => {
      await reach("blocked", "internal-lb: 1 Service would lose its public address");
      await w.app.updateStatus();
      expect([await generations(w.api), await addresses()]).toEqual([before, [kept, shop].sort()]);
      await w.app.run("confirm-change");
      await w.juju.settle();
      await expect.poll(addresses, { timeout: 180_000, interval: 1000 }).toEqual([kept]);
      await withdraw("shop");
    });
    await w.tenant.member.neutron.delete(`/floatingips/${(await w.tenant.inventory()).floatingIps[0].id}`);
    await w.tenant.member.cinder.delete(`/volumes/${retained.spec.csi.volumeHandle}`);
    await w.api.delete("PersistentVolumeClaim", "default/used");
    await waitFor(async () => !(await w.api.get("PersistentVolume", used.metadata.name)), PATIENT);
    await reach("active", BARE_READY);
  });

  test("pass self-test up to the mount, and leave nothing in the cloud", async () => {
    const { status, message, logs } = await w.app.run("self-test", { checks: "expand,floating-ip" });
    expect([status, message, logs.length]).toEqual(["completed", "", 5]);
    expect(await w.tenant.member.cinder.get("/volumes")).toEqual({ volumes: [] });
    expect(await w.tenant.inventory()).toMatchObject({ loadBalancers: [], floatingIps: [] });
  });

  test("are never given another project, or a value that the cloud lacks", async () => {
    const before = await generations(w.api);
    const other = await createTenant(w.cloud.address, PASSWORD);
    for (const [options, message] of [
      [other.options, "not among the servers of project"],
      [{ "availability-zone": "az9" }, "has no volume zone az9"],
      [{ "storage-classes": "[{name: a, volume-type: nosuch}]" }, "has no volume type nosuch"],
      [{ "subnet-id": randomUUID() }, "has no subnet"],
      [{ "floating-network-id": randomUUID() }, "has no external network"],
    ] as const) {
      await whileSet(options, () => reach("blocked", message));
    }
    await reach("active", BARE_READY);
    expect(await generations(w.api)).toEqual(before);
  });

  test("fail on full quotas and on a closed port, and the status says so", async () => {
    await w.tenant.setVolumeQuota(0);
    await w.tenant.setQuotas({ octavia: { load_balancer: 0 } });
    await createClaim("stuck");
    const spec = { type: "LoadBalancer", ports: [{ port: 80 }] };
    await w.api.create({ kind: "Service", metadata: { name: "stuck", namespace: "default" }, spec });
    await reach("active", "1 claim failing: Cinder's quota is full; 1 Service failing: Octavia's quota is full");
    await w.api.delete("Service", "default/stuck");
    await w.cloud.cinder.stop();
    await w.api.delete("PersistentVolumeClaim", "default/stuck");
    await createClaim("unheard");
    await waitFor(async () => (await w.app.updateStatus()).message.startsWith("Cinder is down"), PATIENT);
    const { notices } = (await w.app.run("diagnose")).results;
    expect(notices[1].message).toBe(`1 claim failing: ${new URL(w.cloud.cinder.url).host} does not answer`);
    await w.api.delete("PersistentVolumeClaim", "default/unheard");
    await w.cloud.cinder.start();
    await reach("active", BARE_READY);
  });

  test("are not active with a node of another provider, or with zones that differ", async () => {
    const status = { conditions: nodeConditions(true, Date.now()) };
    await w.api.create({
      kind: "Node",
      metadata: { name: "stranger" },
      spec: { providerID: "rke2://stranger" },
      status,
    });
    const { results } = await w.app.run("diagnose");
    expect(results.message).toContain("stranger has provider id rke2://stranger");
    await w.api.delete("Node", "stranger");
    await dropPodsOfLostNodes();

    const labelZone = (zone: string) =>
      w.api.patch("Node", NODE_NAME, { metadata: { labels: { [`topology.${DRIVER}/zone`]: zone } } });
    await labelZone("az1");
    await w.app.run("refresh-credentials");
    await reach("blocked", "nodes are in zone az1, but Cinder has only nova; set topology=false");
    await labelZone("nova");
    await w.until("active", BARE_READY);
  });

  test("are not active with a stale kubelet-dir, or while the new leader is yet to die of Octavia's outage", async () => {
    const stale = scratch("stale-kubelet").path;
    for (const folder of ["plugins", "plugins_registry"]) mkdirSync(join(stale, folder));
    await whileSet({ "kubelet-dir": stale }, () =>
      reach("blocked", /^rolled back kubelet-dir: .*not registered on control-0/),
    );
    await reach("active", BARE_READY);

    await w.cloud.octavia.stop();
    const from = w.app.history.length;
    await w.app.config({ "internal-lb": true });
    const restarts = async () =>
      (await w.api.list("Pod", { labels: "k8s-app" }))[0].status.containerStatuses[0].restartCount;
    await waitFor(async () => (await restarts()) > 0, PATIENT);
    expect(w.app.history.slice(from).filter(({ name }) => name === "active")).toEqual([]);
    await w.cloud.octavia.start();
    await reach("active", "Ready");
  });
});

test("no request of the programs was refused, and the node plugin made none", async () => {
  const byAccount = await audit.byAccount();
  expect(Object.keys(byAccount).sort()).toEqual(["cloud-controller-manager", "csi-cinder-controller-sa"]);
  const refused = Object.values(byAccount)
    .flat()
    .filter(({ status }) => status === 403);
  expect([...new Set(refused.map(({ user, verb, uri }) => `${user} ${verb} ${uri}`))]).toEqual([]);
});

test("story 5: removal ends when the pods and their Leases are gone", () => removal(w));
