import { expect, test } from "vitest";
import { OpenStackIntegrator } from "../../../../src/charm/charm.ts";
import { Harness } from "../../../../src/framework/testing/index.ts";
import { OFFLINE_CONFIG } from "../../../support/index.ts";
import { ROOT } from "../../../support/paths.ts";

const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
const relations = [{ id: "clients:1", remoteApplication: "client", data: { "client/0": {} } }];
const content = { format: "1", "outcome-key": "key", "cluster-id": "known" };
const secrets = [{ uri: "secret:aaaaaaaaaaaaaaaaaaaa", label: "openstack-integrator-state", content }];

test("a charm that only ever served clients is ready", async () => {
  const { failure, results } = await harness.action("wait-ready", { config: OFFLINE_CONFIG, relations });
  expect([failure, results.status]).toEqual([undefined, "active"]);
});

test("one that lost access to its pods is not, until their components are turned off", async () => {
  const lost = await harness.action("wait-ready", { config: OFFLINE_CONFIG, relations, secrets });
  expect(lost.failure).toBe(
    "the charm has lost access to the cluster that it ran pods in; restore it, or set enable-cloud-controller=false enable-cinder-csi=false",
  );
  expect(lost.results).toMatchObject({ reason: "NoClusterAccess", retry: "false" });
  const config = { ...OFFLINE_CONFIG, "enable-cloud-controller": false, "enable-cinder-csi": false };
  expect((await harness.action("wait-ready", { config, relations, secrets })).failure).toBeUndefined();
});
