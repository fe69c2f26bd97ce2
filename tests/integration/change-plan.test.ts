import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../support/balancers/cloud.ts";
import { EXTERNAL, relateConsumer, startLibrary } from "../support/balancers/consumer.ts";
import { configure, podUids, webhook } from "../support/changes.ts";
import { type Json, PASSWORD, type World, world } from "../support/index.ts";
import { CONTROLLER, ourObjects, READY, writesOf } from "../support/objects.ts";

let w: World;
beforeAll(async () => {
  w = await world({ deploy: { config: { watch: false, "storage-release": "1.34" } } });
  await w.until("active", READY);
});
afterAll(() => w?.stop());

/** Fails the test if the action writes to the cluster, or changes the status. */
async function plan(config?: unknown): Promise<Json> {
  let outcome: Json;
  const writes = await writesOf(w, async () => {
    outcome = await w.app.run("plan", config === undefined ? {} : { config });
  });
  expect([writes, w.app.leader.history.filter(({ during }) => during === "plan")]).toEqual([[], []]);
  return outcome.status === "completed" ? outcome.results : outcome;
}
const listed = (numbered: Json = {}) => Object.values<Json>(numbered);
const actionsOf = ({ objects }: Json) =>
  listed(objects).map(
    ({ action, object }) => `${action} ${object.replace("kube-system/", "").replace(/-[0-9a-f]{10}$/, "")}`,
  );

test("with nothing pending, nothing would change", async () => {
  const stored = () => JSON.stringify([w.app.leader.state, w.app.peers.bag(w.app.name)]);
  const before = stored();
  expect(await plan()).toMatchObject({ summary: "Nothing would change.", refused: "false" });
  await plan({ "lb-method": "SOURCE_IP" });
  expect(stored()).toBe(before);
});

test("it names the objects, keys and pods that the change then touches, and no others", async () => {
  const results = await plan("lb-method: source_ip");
  expect([results.summary, listed(results.objects)]).toEqual([
    "The charm would change the cloud controller and restart 1 pod.",
    [
      {
        object: `DaemonSet/kube-system/${CONTROLLER}`,
        action: "change",
        fields: '[LoadBalancer] lb-method: "ROUND_ROBIN" -> "SOURCE_IP"',
      },
    ],
  ]);
  const [pod] = await w.api.list("Pod", { labels: `k8s-app=${CONTROLLER}` });
  expect(listed(results.pods)).toEqual([
    { workload: `DaemonSet/kube-system/${CONTROLLER}`, action: "restart", count: "1", names: pod.metadata.name },
  ]);

  const versions = async () =>
    Object.entries(await ourObjects(w.api)).map(
      ([id, { metadata }]) => `${id} ${metadata.generation ?? metadata.resourceVersion}`,
    );
  const [before, csi] = [await versions(), await podUids(w, "csi-")];
  await configure(w, { "lb-method": "source_ip" });
  await w.until("active", READY);
  await w.app.updateStatus();
  const after = await versions();
  const touched = [...new Set(before).symmetricDifference(new Set(after))].map((it) => it.split(" ")[0]);
  expect(new Set(touched)).toEqual(
    new Set([results.objects[1].object, ...results.bookkeeping.split(" ")].map((id) => id.replace("kube-system/", ""))),
  );
  expect(await podUids(w, "csi-")).toEqual(csi);
});

test("it tells a replacement, a new object and a deletion apart", async () => {
  await w.until("active", READY);
  const results = await plan({
    "reclaim-policy": "Retain",
    "storage-classes": "[{name: fast}]",
    "enable-cloud-controller": false,
  });
  expect(actionsOf(results)).toEqual(
    expect.arrayContaining([
      "replace StorageClass/csi-cinder-default",
      "create StorageClass/fast",
      `delete DaemonSet/${CONTROLLER}`,
    ]),
  );
  expect(listed(results.objects).find(({ action }) => action === "replace").fields).toContain(
    'reclaimPolicy: "Delete" -> "Retain"',
  );
  expect(results.summary).toBe(
    "The charm would turn the cloud controller off, replace the class csi-cinder-default, create the class fast and stop 1 pod.",
  );
});

test("it shows what paused holds back, with a password masked", async () => {
  await configure(w, { paused: true, "verify-credentials": false, password: "the-next-one" });
  const results = await plan();
  expect(results.summary).toContain("restart 2 pods");
  expect(JSON.stringify(results)).toContain("[Global] password: ");
  expect(w.juju.visibleText).not.toMatch(new RegExp(`the-next-one|${PASSWORD}`));
});

test.each([
  [{ "lb-metod": "x" }, "there is no option lb-metod; did you mean lb-method?"],
  [{ topology: "maybe" }, "topology: is a boolean; give true or false"],
  [{ "lb-port": "https" }, "lb-port: is an integer; give a whole number"],
  [{ "manager-release": 1.3 }, "manager-release: is a string; put its value in quotes"],
  ["lb-method=SOURCE_IP", "config: is not a YAML map"],
])("%j is refused by name", async (config, message) => {
  expect(await plan(config)).toMatchObject({ status: "failed", message: expect.stringContaining(message) });
});

test("it gives the refusals of the options, of Keystone and of the server", async () => {
  const reasons = async (config: Json) => listed((await plan(config)).refusals).map(({ reason }) => reason);
  expect(await reasons({ "lb-method": "RANDOM" })).toEqual(["InvalidOption"]);
  const state = () => JSON.stringify(w.app.leader.state);
  expect(await reasons({ password: "mistyped" })).toEqual(["LoginRefused"]);
  await w.juju.settle();
  const recorded = state();
  expect([await reasons({ password: "mistyped" }), state()]).toEqual([["LoginRefused"], recorded]);
  await webhook(w, { resources: ["daemonsets"], review: () => ({ deny: { code: 403, message: "frozen" } }) });
  expect((await plan({ "internal-lb": true })).summary).toContain(
    `Refused: daemonset/${CONTROLLER} cannot be applied: webhook guard.example.com denied it: frozen`,
  );
  expect((await w.app.updateStatus()).name).toBe("active");
});

test("it says what happens to each load balancer and client", async () => {
  const library = startLibrary();
  onTestFinished(() => library.stop());
  const [address] = MACHINES;
  await w.tenant.createMachines(await w.tenant.createNetwork({ external: false }), [address]);
  const consumer = await relateConsumer(w.app, library, "control-plane", [address]);
  await consumer.request({ "api-server": { ...EXTERNAL, public: false, algorithm: [] } });
  await w.app.relate("clients", { name: "client" });
  await w.until("active", "1 load balancer");
  const inventory = await w.tenant.inventory();
  expect(await plan()).toMatchObject({
    "load-balancers": { 1: { action: "none" } },
    clients: { 1: { action: "none" } },
  });
  expect(await plan({ "lb-method": "SOURCE_IP" })).toMatchObject({
    "load-balancers": { 1: { action: "change", "first-step": expect.stringContaining("pool") } },
    clients: { 1: { application: "client", action: "change", fields: 'lb_method: "ROUND_ROBIN" -> "SOURCE_IP"' } },
  });
  expect(await w.tenant.inventory()).toEqual(inventory);
});

test("a follower sends the operator to the leader", async () => {
  const follower = await w.app.addUnit();
  expect((await follower.run("plan")).message).toContain("leader");
});
