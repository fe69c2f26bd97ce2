// `active` proves the service: the programs lead and register, and the cloud has what the options name.
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { configure, confsOf, rotate } from "../support/changes.ts";
import { HOUR, timePasses } from "../support/credentials/observe.ts";
import { CONTROL_PLANE, crashLoop, PASSWORD, type World, waitFor, world } from "../support/index.ts";
import { startLaterClock } from "../support/lifecycle.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES, line, READY, rollsOf, writesOf } from "../support/objects.ts";
import { createTenant } from "../support/openstack/index.ts";
import type { Network } from "../support/openstack/project.ts";
import { postEvent } from "../support/programs/controllers.ts";
import { RECORDED_EVENTS } from "../support/recorded/index.ts";

const NO_ID = "11111111-2222-3333-4444-555555555555";
let w: World;
let network: Network;

beforeAll(async () => {
  w = await world({ deploy: { config: { watch: false } } });
  network = await w.tenant.createNetwork();
});
beforeEach(async () => void (await w.until("active", READY)));
afterAll(() => w?.stop());

/** As if the grace had passed. */
async function later() {
  const clock = await startLaterClock(w, 180_000);
  onTestFinished(clock.stop);
  await configure(w, { kubeconfig: clock.kubeconfig });
}

test("a sidecar that does not lead keeps the charm from active", async () => {
  const lease = "external-resizer-cinder-csi-openstack-org";
  w.kubelet.elections.boycotted.add(lease);
  onTestFinished(() => void w.kubelet.elections.boycotted.clear());
  await later();
  await w.until("blocked", `${CSI_CONTROLLER}: csi-resizer does not get lease/${lease}: nobody holds it`);
});

test("diagnose shows the restarts of a pod that is healthy again", async () => {
  const lift = w.kubelet.set({ container: CONTROLLER }, crashLoop({ restarts: 1, ageSeconds: 600 }));
  await w.kubelet.idle();
  lift();
  await w.until("active", READY);
  expect((await w.app.run("diagnose")).results.restarts).toMatch(/-manager: \d restarts?, the last after exit code 1$/);
});

test("a kubelet-dir that exists and is not the kubelet's is named, and undone", async () => {
  await configure(w, { "kubelet-dir": "/stale" });
  await w.until("blocked", /^rolled back kubelet-dir: .*the driver is not registered on .*; check kubelet-dir/);
});

describe("before any write", () => {
  test("a working login of another project is refused", async () => {
    const other = await createTenant(w.cloud.address, PASSWORD);
    expect(await writesOf(w, () => configure(w, other.options))).toEqual([]);
    expect(line(w.app.status)).toMatch(/^blocked: project-name: 3 of 3 nodes not among the servers of project k8s-/);
  });

  test.each([
    [{ "availability-zone": "az9" }, "availability-zone: the cloud has no volume zone az9; use nova"],
    [
      { "storage-classes": "[{name: a, type: nosuch}]" },
      "storage-classes: the cloud has no volume type nosuch; use __DEFAULT__",
    ],
    [{ "subnet-id": NO_ID }, `subnet-id: the cloud has no subnet ${NO_ID}; use cluster-subnet`],
    [{ "floating-network-id": NO_ID }, `floating-network-id: the cloud has no external network ${NO_ID}; use public`],
    [{ "lb-provider": "f5" }, "lb-provider: the cloud has no provider f5; use amphora"],
    [{ "lb-method": "SOURCE_IP_PORT" }, "lb-method: provider amphora lacks SOURCE_IP_PORT; use SOURCE_IP"],
  ])("%j is blocked by its option", async (options, message) => {
    expect(await writesOf(w, () => configure(w, options))).toEqual([]);
    expect(line(w.app.status)).toContain(`blocked: ${message}`);
  });
});

test("a wrong value holds back its own component's settings, and neither the other's nor a password", async () => {
  const options = { "subnet-id": NO_ID, "ignore-volume-az": true };
  expect((await rollsOf(w.api, () => configure(w, options))).slice(0, 2)).toEqual([0, 1]);
  await rotate(w);
  await waitFor(async () => (await confsOf(w, CONTROLLER)).join().includes(w.tenant.options.password));
  expect((await confsOf(w, CONTROLLER)).join()).not.toContain(NO_ID);
});

test("a name is looked up, and a failing Service shows at once that its subnet has gone, which holds nothing back", async () => {
  const { subnet } = await w.tenant.createNetwork({ name: "doomed", cidr: "10.9.0.0/24", external: false });
  await configure(w, { "subnet-id": "doomed-subnet", "floating-network-id": "public" });
  await w.until("active", READY);
  expect(await confsOf(w, CONTROLLER)).toEqual([
    expect.stringMatching(`(?=[^]*${subnet.id})[^]*${network.external.id}`),
  ]);

  await w.tenant.member.neutron.delete(`/subnets/${subnet.id}`);
  expect((await w.app.updateStatus()).name).toBe("active");
  const spec = { type: "LoadBalancer", ports: [{ port: 80 }] };
  const service = await w.api.create({ kind: "Service", metadata: { name: "web" }, spec });
  onTestFinished(async () => void (await w.api.delete("Service", "web")));
  await postEvent(w.api, service, "SyncLoadBalancerFailed", RECORDED_EVENTS["unknown-subnet"].message);
  expect(await writesOf(w, () => w.app.updateStatus())).toEqual([]);
  expect(line(w.app.status)).toContain("blocked: subnet-id: the cloud has no subnet doomed-subnet");
  expect((await rollsOf(w.api, () => configure(w, { "lb-method": "SOURCE_IP" })))[0]).toBe(1);
});

test("one node that is gone from Nova is a notice, and a password still gets through", async () => {
  await w.kubelet.addNodes([{ name: "gone", initialized: true }]);
  onTestFinished(() => w.kubelet.removeNode("gone"));
  await w.tenant.deleteServer(w.kubelet.serverOf("gone"));
  await rotate(w);
  await w.until("active", "CSI nodes 4/4; Nova has no server for gone");
});

test("a node that Nova does not know by its name must register again", async () => {
  await w.kubelet.addNodes([{ name: "stranger", isServer: false }]);
  onTestFinished(() => w.kubelet.removeNode("stranger"));
  await later();
  await w.until("blocked", "stranger: Nova has no server of that name; register it again");
});

test("a bare-metal node names node-selector, which ends it", async () => {
  const providerID = "metal3://rack/metal-0";
  await w.kubelet.addNodes([{ name: "metal", labels: { metal: "" }, isServer: false, initialized: true, providerID }]);
  onTestFinished(() => w.kubelet.removeNode("metal"));
  await later();
  await w.until("blocked", `metal has provider id ${providerID}, not openstack://; set node-selector`);
  await configure(w, { "node-selector": "!metal" });
  expect((await w.until("active")).message).toBe(`${READY}; 1 node outside node-selector`);
  expect(await w.api.list("Pod", { fields: "spec.nodeName=metal" })).toEqual([]);
});

test("credentials that are overridden, or about to expire, are notices", async () => {
  const { account, admin } = w.tenant;
  await configure(w, { "credentials-secret": w.juju.addSecret({ credentials: "export OS_PASSWORD=unused" }, w.app) });
  await w.until("active", "password in credentials-secret overridden by its option");
  const { credentials } = (await w.app.run("diagnose")).results;
  expect(credentials.split("\n")).toContain("password: (hidden), from password");

  const expires_at = new Date(Date.now() + 13 * 24 * HOUR).toISOString();
  const { id, secret } = await w.tenant.createApplicationCredential({ expires_at });
  await configure(w, { "application-credential-id": id, "application-credential-secret": secret });
  await w.until("active", `the application credential expires on ${expires_at.slice(0, 10)}`);
  await admin.keystone.delete(`/users/${account.userId}/application_credentials/${id}`);
  expect(line(await timePasses(w, HOUR))).toMatch(/^blocked: provisioning is down/);
});

test("zones that differ are found before a claim is made, and the cloud controller is deployed all the same", async () => {
  const labels = { [CONTROL_PLANE]: "" };
  await w.reset({ deploy: { config: { watch: false } }, kubelet: { nodes: [{ name: "a", labels, zone: "az1" }] } });
  await w.until("blocked", /^topology: nodes are in zone az1, but Cinder has only nova; set topology=false$/);
  expect([await w.api.get("DaemonSet", CSI_NODES), await confsOf(w, CONTROLLER)]).toEqual([
    undefined,
    [expect.any(String)],
  ]);
  await w.app.config({ "ignore-volume-az": true });
  await w.until("active", "topology: nodes are in zone az1, but Cinder has only nova; set topology=false");
  await w.app.config({ "ignore-volume-az": null, topology: false });
  await w.until("active", /CSI nodes 1\/1$/);
});
