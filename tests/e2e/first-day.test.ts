import { afterAll, beforeAll, expect, test } from "vitest";
import { remains } from "../support/lifecycle.ts";
import { line } from "../support/objects.ts";
import { Reader } from "../support/reader.ts";
import { NODE_NAME } from "./node/node.ts";
import { CONFIG_DRIVE_ONLY, type RealWorld, realWorld } from "./world.ts";

let w: RealWorld;
beforeAll(async () => {
  w = await realWorld({ joinedEarly: true });
});
afterAll(() => w?.stop());

const nodeSpec = async () => (await w.api.get("Node", NODE_NAME)).spec;

test("the README's commands lead to active on a node that joined before the external provider", async () => {
  const { providerID, taints = [] } = await nodeSpec();
  expect(providerID).toBeUndefined();
  expect(taints.filter(({ key }) => key.includes("cloudprovider"))).toEqual([]);

  const preset = { "endpoint-tls-ca": w.tenant.options["endpoint-tls-ca"], "extra-cloud-conf": CONFIG_DRIVE_ONLY };
  const reader = new Reader(w, preset);
  const { secret } = await reader.downloadCloudsYaml();
  expect(await reader.deployByReadme()).toContain("handed 1 node to the cloud controller");

  expect(line(w.app.status)).toBe("active: Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 1/1");
  expect(await nodeSpec()).toEqual(expect.objectContaining({ providerID: `openstack:///${w.server.id}` }));
  expect((await nodeSpec()).taints).toBeUndefined();
  expect(w.juju.visibleText).not.toContain(secret);

  await reader.shell("juju remove-application openstack-integrator");
  await expect.poll(() => remains(w), { timeout: 120_000, interval: 500 }).toEqual([]);
}, 600_000);
