import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { EMPTY_REGISTRY } from "../support/changes.ts";
import { type Json, PASSWORD, scratch, waitFor } from "../support/index.ts";
import { nodeConditions } from "../support/kubelet/nodes.ts";
import { listen } from "../support/net/ports.ts";
import { generations } from "../support/objects.ts";
import { createTenant } from "../support/openstack/index.ts";
import { DRIVER } from "../support/programs/lease.ts";
import { removal, SCENES } from "../support/scenes.ts";
import { REAL_PROGRAMS } from "./node/images.ts";
import { NODE_NAME } from "./node/node.ts";
import { CONFIG_DRIVE_ONLY, type RealWorld, realWorld } from "./world.ts";

const BARE_READY = /CSI nodes 1\/1$/;
const PATIENT = { timeoutMs: 180_000, everyMs: 500 };

let w: RealWorld;
beforeAll(async () => {
  await listen(
    createServer((_, response) => response.writeHead(404).end()).unref(),
    Number(EMPTY_REGISTRY.split(":")[1]),
  );
  w = await realWorld();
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

test.for(Object.entries(SCENES))("%s", ([, play]) => play(w));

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
    await reach("active", `1 claim failing: ${new URL(w.cloud.cinder.url).host} does not answer`);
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
    // Kubernetes would keep the pod that waits for the deleted node, and go on counting it, for minutes.
    for (const { metadata } of await w.api.list("Pod", { fields: "spec.nodeName=" }))
      await w.api.delete("Pod", metadata.name, { gracePeriodSeconds: 0 });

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
    await whileSet({ "kubelet-dir": stale }, () => reach("waiting", /not registered on control-0; check kubelet-dir/));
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

test("story 5: removal ends when the pods and their Leases are gone", () => removal(w));
