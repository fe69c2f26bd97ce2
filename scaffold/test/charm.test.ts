import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Harness } from "openstack-integrator/testing";
import { render, Web } from "../src/charm.ts";

const harness = new Harness(Web, join(import.meta.dirname, ".."), { rethrow: true });
const config = { image: "nginx", replicas: 2, greeting: "a: b" };
const NO_ACCESS = "no cluster access, since this unit is not in a pod; set kubeconfig";

test("serves the greeting as it was written", () => {
  const [page] = render("shop", config) as { metadata: unknown; data: unknown }[];
  assert.deepEqual([page.metadata, page.data], [{ name: "shop-web" }, { "index.html": "a: b" }]);
});

test("refuses to run without pods", () => {
  assert.throws(() => render("shop", { ...config, replicas: 0 }), { message: "replicas: 0 is too few" });
});

test("is blocked until it has a cluster", async () => {
  const { state } = await harness.hook("install");
  assert.deepEqual(state.unitStatus, { name: "blocked", message: NO_ACCESS });
});

test("wait-ready fails with the cause", async () => {
  const { failure, results } = await harness.action("wait-ready");
  assert.deepEqual([failure, results.reason], [NO_ACCESS, "NoClusterAccess"]);
});
