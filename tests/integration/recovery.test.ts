// The runbooks for a lost model and a restored etcd, and what a move or a removal owes to users.
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { balancerCalled, MACHINES } from "../support/balancers/cloud.ts";
import { EXTERNAL, relateConsumer, startLibrary } from "../support/balancers/consumer.ts";
import { confsOf, podUids, rotate } from "../support/changes.ts";
import { Cluster } from "../support/cluster/cluster.ts";
import { type Json, Juju, shellBlocks, type World, waitFor, world } from "../support/index.ts";
import { remains, removalLog, runUntilStop, shell } from "../support/lifecycle.ts";
import { CONTROLLER, line, ourObjects, READY } from "../support/objects.ts";
import { Reader } from "../support/reader.ts";
import { createAll, service, volume } from "../support/users.ts";

const RUNBOOKS = "docs/how-to/runbooks.md";
const TUNED = {
  "internal-lb": true,
  "storage-classes": "[{name: fast}]",
  "extra-args": "{csi-attacher: [--worker-threads=20]}",
  "extra-cloud-conf": "[LoadBalancer]\nmax-shared-lb = 5",
};
let w: World;

beforeAll(async () => {
  w = await world({ deploy: false });
});
beforeEach(() => w.reset({ deploy: false }));
afterAll(() => w?.stop());

async function deployed(config: Json = {}) {
  await w.deploy({ config: { watch: false, ...config } });
  await w.until("active", READY);
}

test("after a lost model, one adopt brings back the objects and the balancer, and nothing changes or stays behind", async () => {
  const library = startLibrary();
  onTestFinished(() => library.stop());
  const net = await w.tenant.createNetwork();
  await w.tenant.createMachines(net, MACHINES);
  const relate = async () => {
    const remote = await relateConsumer(w.app, library, "control", MACHINES);
    await remote.request({ api: EXTERNAL });
    return remote;
  };
  await deployed({ ...TUNED, "subnet-id": net.subnet.id, "lb-floating-network": "public" });
  await relate();
  await w.until("active", "1 load balancer");
  const [{ name }] = await w.tenant.member.octavia.list("/loadbalancers");
  const { floating } = await balancerCalled(w.tenant, name);
  const [pods, lost] = [
    await podUids(w),
    (await w.api.get("Secret", "cloud-config")).metadata.labels["juju.io/model-uuid"],
  ];
  const { token } = (await w.api.get("Secret", "openstack-integrator-removal")).data;
  await createAll(w.api, service("web"));

  await w.juju.stop();
  w.juju = await Juju.start({ uuid: "99999999-2222-4333-8444-ba9876543210" });
  await w.deploy({ config: { watch: false, "lb-floating-network": "public" } });
  const remote = await relate();
  await w.until("blocked", `load balancer api: ${name} at `);
  const refusal = await w.app.run("adopt");
  expect([refusal.status, refusal.results["run-first"]]).toEqual([
    "failed",
    expect.stringContaining("internal-lb=true"),
  ]);
  expect(JSON.stringify(refusal)).not.toContain("worker-threads=20");

  const [ask, adopt] = shellBlocks(RUNBOOKS, "The model is lost");
  const reader = new Reader(w);
  const printed = await reader.shell(ask);
  expect(printed).toContain(`the Juju application openstack-integrator in model ${lost}`);
  expect(printed).toContain('[LoadBalancer] internal-lb: "true" -> (none)');
  reader.shell.failures.length = 0;
  await reader.shell(adopt);
  expect(reader.shell.failures).toEqual([]);
  await w.until("active", `${READY}; 1 load balancer`);

  expect(await podUids(w)).toEqual(pods);
  expect((await remote.responses()).api.address).toBe(floating.floating_ip_address);
  expect((await w.tenant.member.octavia.list("/loadbalancers")).map((it) => it.name)).toEqual([name]);
  const left = JSON.stringify((await w.api.list("Secret")).map(({ metadata, data }) => [metadata.labels, data.token]));
  expect([left.includes(lost), left.includes(token)]).toEqual([false, false]);
  await w.app.remove();
  expect(await remains(w)).toEqual([]);
});

test("a new deployment keeps what it finds running, until its options say the same", async () => {
  await deployed({ ...TUNED, "on-remove": "keep" });
  const pods = await podUids(w);
  await w.app.remove();
  await w.deploy({ config: { watch: false } });
  expect(line(w.app.status)).toMatch(
    /^blocked: .*the pods run with a value that this deployment lacks; set it as diagnose says, or run confirm-change/,
  );
  const { findings } = (await w.app.run("diagnose")).results;
  await new Reader(w).shell(Object.values<Json>(findings).find(({ reason }) => reason === "ConsentNeeded").next);
  await w.until("active", READY);
  expect(await podUids(w)).toEqual(pods);
});

test("after etcd is restored, the cluster gets the current login, and a harmful change is asked for again", async () => {
  await deployed();
  await createAll(w.api, service("web"));
  const backup = Object.entries<Json>(await ourObjects(w.api)).map(([id, it]) => ({ ...it, kind: id.split("/")[0] }));
  await rotate(w);
  await w.app.config({ "internal-lb": true });
  await w.app.run("confirm-change");
  await w.until("active", READY);

  // A restore brings back each object as it was stored, with its field managers.
  for (const [id, { metadata }] of Object.entries<Json>(await ourObjects(w.api)))
    if (id.startsWith("Secret/") && !metadata.name.includes("removal")) await w.api.delete("Secret", metadata.name);
  for (const {
    status: _,
    metadata: { uid, resourceVersion, ...metadata },
    ...object
  } of backup) {
    const { kind } = object;
    if (kind === "Secret" && !metadata.name.includes("removal")) await w.api.create({ ...object, metadata });
    else if (kind === "DaemonSet" || kind === "Deployment")
      await w.api.request("PUT", `/apis/apps/v1/namespaces/kube-system/${kind.toLowerCase()}s/${metadata.name}`, {
        ...object,
        apiVersion: "apps/v1",
        metadata,
      });
  }
  await w.until("blocked", /^internal-lb: 1 Service would lose its public address.*confirm-change$/);
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining(w.tenant.options.password)]);
  await w.app.run("confirm-change");
  await new Reader(w).follow(RUNBOOKS, "etcd was restored");
  expect(line(w.app.status)).toBe(`active: ${READY}`);
});

test("a kubeconfig of another cluster is held: removal still clears the first, and so does the command of confirm-change", async () => {
  const other = await Cluster.start();
  onTestFinished(() => other.stop());
  const move = async () => {
    await deployed({ "verify-credentials": false });
    await w.app.config({ kubeconfig: other.kubeconfig });
    expect(line(w.app.status)).toContain("blocked: kubeconfig: this is another cluster");
    expect(await ourObjects(other.api)).toEqual({});
  };
  await move();
  await w.app.remove();
  expect(await remains(w)).toEqual([]);

  await move();
  await shell(w, (await w.app.run("confirm-change")).results.affected[1].command);
  await w.app.updateStatus();
  expect(Object.keys(await ourObjects(other.api))).toContain(`DaemonSet/${CONTROLLER}`);
  await waitFor(async () => (await remains(w)).length === 0);
});

test("removal keeps the controllers until a deletion that is under way has ended", async () => {
  await deployed();
  const claimRef = { namespace: "default", name: "gone", uid: "0b5c7f0e-0000-4000-8000-000000000000" };
  const finish = await createAll(w.api, {
    ...volume("data", { claimRef, persistentVolumeReclaimPolicy: "Delete" }),
    status: { phase: "Released" },
  });
  const [unit] = w.app.units;
  await w.app.remove({ settle: false });
  await runUntilStop(unit);
  const removal = w.juju.settle();
  await waitFor(() => unit.status.message.startsWith("removing: waiting for the deletion of PersistentVolume/data"));
  expect(await w.api.get("DaemonSet", CONTROLLER)).toBeDefined();
  await finish();
  await removal;
  expect([await remains(w), removalLog(w)]).toEqual([[], ["INFO all our objects are gone from the cluster"]]);
});
