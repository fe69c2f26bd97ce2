import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { EMPTY_REGISTRY } from "../support/changes.ts";
import { waitFor } from "../support/index.ts";
import { listen } from "../support/net/ports.ts";
import { removal, SCENES } from "../support/scenes.ts";
import { REAL_PROGRAMS } from "./node/images.ts";
import { NODE_NAME } from "./node/node.ts";
import { CONFIG_DRIVE_ONLY, type RealWorld, realWorld } from "./world.ts";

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

test.for(Object.entries(SCENES))("%s", ([, play]) => play(w));

describe.runIf(REAL_PROGRAMS)("the real programs", () => {
  test("make, expand and delete a volume", async () => {
    const sizes = async () => (await w.tenant.member.cinder.get("/volumes/detail")).volumes.map(({ size }) => size);
    // No pod mounts it: the real node plugin would look for a disk that no server has.
    const annotations = { "volume.kubernetes.io/selected-node": NODE_NAME };
    const request = (storage: string) => ({ resources: { requests: { storage } } });
    const spec = { storageClassName: "csi-cinder-default", accessModes: ["ReadWriteOnce"], ...request("1Gi") };
    await w.api.create({
      kind: "PersistentVolumeClaim",
      metadata: { name: "data", namespace: "default", annotations },
      spec,
    });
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
});

test("story 5: removal ends when the pods and their Leases are gone", () => removal(w));
