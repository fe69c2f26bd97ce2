// A change that would take something from users waits for confirm-change, and one that is invalid writes nothing.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { configure, confsOf, podUids, rotate } from "../support/changes.ts";
import { addTokenUser } from "../support/cluster/users.ts";
import { type Json, type World, world } from "../support/index.ts";
import { CONTROLLER, CSI_CONTROLLER, cloudConf, line, READY, writesOf } from "../support/objects.ts";
import { attachment, createAll, service, volume } from "../support/users.ts";

const HELD = "blocked: internal-lb: 1 Service would lose its public address; undo that, or run confirm-change";
let w: World;

beforeAll(async () => {
  w = await world({ deploy: false });
  await w.deploy({ units: 2, config: { kubeconfig: w.proxy.kubeconfig, watch: false } });
  await w.until("active", READY);
});
afterAll(() => w?.stop());

async function usersHave(...objects: Json[]) {
  const remove = await createAll(w.api, ...objects);
  return async (options: Json) => {
    await remove();
    await w.app.config(options);
    await w.until("active", new RegExp(`^${READY}$`));
  };
}
const usersRead = (from: number) =>
  w.proxy.requests.slice(from).filter(({ path }) => /\/(services|persistentvolumes|volumeattachments)\b/.test(path));

test("a public address is kept until confirm-change, which outlives a killed hook and its leader, and covers no later change", async () => {
  const restore = await usersHave(service("web"));
  onTestFinished(() => restore({ "internal-lb": null }));
  const idle = w.proxy.requests.length;
  await w.app.updateStatus();
  expect(usersRead(idle)).toEqual([]);

  const { results } = await w.app.run("plan", { config: "{internal-lb: true}" });
  expect(results.warnings).toEqual({
    1: {
      input: "internal-lb",
      message: "internal-lb: 1 Service would lose its public address. Setting it back does not restore that.",
      reversible: "false",
      count: "1",
      objects: "service/default/web",
    },
  });
  expect(await writesOf(w, () => w.app.config({ "internal-lb": true }))).toEqual([]);
  expect(w.app.units.map(({ status }) => line(status))).toEqual([HELD, HELD]);
  expect(await w.app.run("wait-ready")).toMatchObject({ status: "failed", results: { reason: "ConsentNeeded" } });

  await rotate(w);
  await w.until("blocked", /confirm-change$/);
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining(w.tenant.options.password)]);
  expect((await confsOf(w, CONTROLLER)).join() + (await cloudConf(w.api))).not.toContain("internal-lb");

  const follower = w.app.units.find((unit) => unit !== w.app.leader);
  expect((await follower.run("confirm-change")).status).toBe("failed");
  expect((await w.app.run("confirm-change")).results.affected).toEqual(results.warnings);
  const killer = new AbortController();
  w.proxy.afterWrite(1, () => killer.abort());
  await w.app.fire("config-changed", { signal: killer.signal });
  await w.proxy.heal();
  await w.app.elect(follower);
  await w.until("active", READY);
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringMatching(/internal-lb = "?true/)]);
  expect((await w.app.run("history")).results.entries).toContain(
    "consent: internal-lb: 1 Service would lose its public address",
  );

  await w.app.config({ "internal-lb": false });
  expect(w.app.status.message).toContain("1 Service would lose its privacy");
  await w.app.run("confirm-change");
  await w.until("active", READY);
  await w.app.config({ "internal-lb": true });
  expect(line(w.app.status)).toBe(HELD);
});

test("volumes keep their driver until confirm-change, and a notice stays afterwards", async () => {
  const restore = await usersHave(volume("data"), attachment("data", "worker-1"));
  onTestFinished(() => restore({ "enable-cinder-csi": null }));
  const pods = await podUids(w, "csi-");
  await w.app.config({ "node-selector": "kubernetes.io/hostname=control-0" });
  expect(w.app.status.message).toContain("node-selector: 1 attached volume would lose its driver");
  await w.app.config({ "node-selector": null, "enable-cinder-csi": false });
  expect(w.app.status.message).toContain("enable-cinder-csi: 1 volume would lose its driver");
  expect(await podUids(w, "csi-")).toEqual(pods);

  await w.app.run("confirm-change");
  await w.until("active", /^Ready: cloud controller 1\/1; enable-cinder-csi left 1 volume without its driver$/);
  await w.app.run("confirm-change");
  await w.until("active", /^Ready: cloud controller 1\/1$/);
});

test("with nothing at stake nothing is asked, unless we may not look", async () => {
  const all = (apiGroups: string[], resources: string[]) => ({ apiGroups, resources, verbs: ["*"] });
  const groups = ["", "apps", "policy", "coordination.k8s.io", "rbac.authorization.k8s.io"];
  const rules = [all(groups, ["*"]), all(["storage.k8s.io"], ["csidrivers", "csinodes", "storageclasses"])];
  const { kubeconfig } = await addTokenUser(w.cluster, "narrow", rules);
  await configure(w, { kubeconfig, "node-selector": "kubernetes.io/hostname=control-0" });
  expect(w.app.status.message).toContain("attached volumes that we may not list would lose their driver");
  await w.app.config({ kubeconfig: w.proxy.kubeconfig });
  await w.until("active", "CSI nodes 1/1");
});

test.each([
  [{ resources: { limits: { memory: "512MB" } } }, "resources.limits.memory is no quantity such as 512Mi or 100m"],
  [{ resorces: {} }, "resorces: field not declared in schema"],
  [{ imagePullPolicy: "Sometimes" }, "imagePullPolicy: Unsupported value"],
])("a patch with %j stops the whole change, and a new password reaches the running settings", async (fields, fault) => {
  await w.until("active", READY);
  const containers = [{ name: "csi-attacher", ...fields }];
  const patches = JSON.stringify({
    kind: "Deployment",
    metadata: { name: CSI_CONTROLLER },
    spec: { template: { spec: { containers } } },
  });
  expect(await writesOf(w, () => configure(w, { patches, "lb-method": "SOURCE_IP" }))).toEqual([]);
  expect(line(w.app.status)).toContain(`blocked: patches (deployment/${CSI_CONTROLLER}): ${fault}`);
  if (!fields.resorces) return;
  await rotate(w);
  const { password } = w.tenant.options;
  for (const workload of [CONTROLLER, CSI_CONTROLLER])
    await expect.poll(() => confsOf(w, workload), { timeout: 90_000 }).toEqual([expect.stringContaining(password)]);
  expect((await confsOf(w, CONTROLLER)).join()).not.toContain("SOURCE_IP");
});

test("a Ready node that Nova lacks turns the deletion of nodes off, until it is gone", async () => {
  await w.until("active", READY);
  const flags = async () => (await w.api.get("DaemonSet", CONTROLLER)).spec.template.spec.containers[0].args.join(" ");
  await configure(w, { "node-selector": "kubernetes.io/hostname!=guest" });
  await w.kubelet.addNodes([{ name: "guest", isServer: false, initialized: true }]);
  await w.until("active", "deletes no dead node, as Nova lacks guest");
  await w.kubelet.killNode("guest");
  await w.app.updateStatus();
  expect(await flags()).toContain("--controllers=*,-cloud-node-lifecycle");
  await w.kubelet.removeNode("guest");
  await w.until("active", new RegExp(`^${READY}$`));
  expect(await flags()).not.toContain("--controllers");
});

test("a cluster name that another cluster of the project uses is refused", async () => {
  const { subnet } = await w.tenant.createNetwork();
  const loadbalancer = { name: "kube_service_blue_default_web", vip_subnet_id: subnet.id };
  await w.tenant.member.octavia.post("/loadbalancers", { loadbalancer });
  await configure(w, { "cluster-name": "blue" });
  expect(line(w.app.status)).toContain(
    "blocked: cluster-name: load balancer kube_service_blue_default_web is of no Service here",
  );
});

test("servers that have only the nodes' names hold a first deployment", async () => {
  const nodes = [
    {
      name: "control-0",
      labels: { "node-role.kubernetes.io/control-plane": "" },
      systemUUID: "0b5c7f0e-0000-4000-8000-000000000000",
    },
  ];
  await w.reset({ deploy: { config: { watch: false } }, kubelet: { nodes } });
  expect(line(w.app.status)).toMatch(
    /^blocked: project-name: the servers of project \S+ have the nodes' names but not their ids/,
  );
  expect(await podUids(w)).toEqual([]);
  await w.app.run("confirm-change");
  await w.until("active");
});
