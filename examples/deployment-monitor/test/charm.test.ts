import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import { Harness } from "openstack-integrator/testing";
import { DeploymentMonitor } from "../src/charm.ts";

const harness = new Harness(DeploymentMonitor, join(import.meta.dirname, ".."));

// A cluster whose namespace `shop` has one Deployment, which its controller has yet to see.
const web = { metadata: { name: "web", uid: "1", generation: 1 }, spec: { replicas: 1, template: { spec: {} } } };
const api = createServer(({ url }, response) => {
  response.end(JSON.stringify({ items: url?.includes("/shop/deployments") ? [web] : [] }));
});
await once(api.listen(0, "127.0.0.1"), "listening");
after(() => api.close());
const server = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;

test("is blocked until it has a server", async () => {
  const { state } = await harness.hook("install");
  assert.deepEqual(state.unitStatus, { name: "blocked", message: "set the server option" });
});

test("is active when nothing is wrong", async () => {
  const { state } = await harness.hook("config-changed", { config: { server } });
  assert.deepEqual(state.applicationStatus, { name: "active", message: "healthy Deployments: 0" });
});

test("waits for a Deployment that is rolling out", async () => {
  const { state } = await harness.hook("update-status", { config: { server, namespace: "shop" } });
  assert.deepEqual(state.unitStatus, { name: "waiting", message: "web is rolling out: waiting for its controller" });
});

test("lists findings with their reason codes", async () => {
  const { results } = await harness.action("findings", { config: { server, namespace: "shop" } });
  assert.equal(results.count, "1");
  assert.equal(results["findings.1.reason"], "NotObserved");
});
