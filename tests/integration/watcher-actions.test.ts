import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import {
  crashLoop,
  PASSWORD,
  relateCharmedKubernetes,
  stuckCreating,
  type Unit,
  type World,
  waitFor,
  world,
} from "../support/index.ts";

const CONTROLLER = "openstack-cloud-controller-manager";
const CSI_CONTROLLER = "csi-cinder-controllerplugin";
const NODE_PLUGIN = "csi-cinder-nodeplugin";
const READY = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3";
const BAD_CA =
  'E0101 10:00:00.000000 1 main.go:90] Post "https://keystone/v3": x509: certificate signed by unknown authority\n';
const HELD = { settle: false };

let w: World;
const plugin = { workload: NODE_PLUGIN, container: "cinder-csi-plugin" };
const podsOf = async (workload: string) =>
  (await w.api.list("Pod"))
    .filter(({ metadata }) => metadata.name.startsWith(workload))
    .map(({ metadata }) => metadata.uid);
const generations = async () =>
  [...(await w.api.list("DaemonSet")), ...(await w.api.list("Deployment"))].map(({ metadata }) => metadata.generation);

/** Starts an action, and resolves once it has logged a matching line. */
async function started(unit: Unit, action: string, line: RegExp, params = {}) {
  const logs: string[] = [];
  const result = unit.run(action, params, { onLog: (text) => logs.push(text) });
  await waitFor(() => logs.some((text) => line.test(text)), { explain: () => logs });
  return { result };
}

beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

test("wait-ready on a fresh deployment fails at once and says to try again, until no hook is needed", async () => {
  const app = await w.deploy({ config: { kubeconfig: null } });
  expect(await app.run("wait-ready")).toMatchObject({
    status: "failed",
    results: { retry: "false", reason: "NoClusterAccess" },
  });
  const control = await app.relate("kube-control", { name: "kubernetes-control-plane" }, HELD);
  const tryAgain = {
    message: expect.stringMatching(/^the charm must run a hook first, so try again: /),
    results: { retry: "true" },
  };
  expect(await app.run("wait-ready")).toMatchObject(tryAgain);
  await w.juju.settle();
  expect(await app.run("wait-ready")).toMatchObject(tryAgain);
  await control.remove();
  await relateCharmedKubernetes(app, w.cluster);
  expect(await app.run("wait-ready")).toMatchObject({ status: "completed", results: { message: READY } });
});

describe("two units on one machine", () => {
  let leader: Unit;
  let follower: Unit;
  let changes = 0;
  /** A change that rolls the cloud controller. Juju has not yet run config-changed for it. */
  const change = () => w.app.config({ "extra-cloud-conf": `[LoadBalancer]\nmax-shared-lb = ${++changes + 2}\n` }, HELD);

  beforeAll(async () => {
    await w.reset({ deploy: false });
    // These tests hold hooks back to see what an action does alone, and a wake cannot be held back.
    await w.deploy({ config: { kubeconfig: w.proxy.kubeconfig, watch: false } });
    leader = w.app.leader;
    follower = await w.app.addUnit({ to: leader.machine });
    await w.until("active");
  });
  afterEach(async () => {
    w.kubelet.heal();
    await w.proxy.heal();
    await w.app.config({ paused: false, "lb-method": null, "verify-credentials": null });
    await w.until("active", READY);
  });

  test("story 3: wait-ready returns only when the current option runs on every pod, though config-changed has not fired", async () => {
    const [old, from] = [await podsOf(CONTROLLER), w.app.history.length];
    const release = w.kubelet.holdDeletions({ workload: CONTROLLER });
    await w.app.config({ "manage-security-groups": true }, HELD);
    const { result } = await started(leader, "wait-ready", /^waiting: /);
    expect(w.app.history.slice(from).map(({ name }) => name)).not.toContain("active");
    // It holds no machine lock: this hook would otherwise wait for it.
    expect(await follower.fire("update-status")).toMatchObject({ code: 0 });
    const audit = w.cluster.audit();
    release();

    const { status, results, logs } = await result;
    expect([status, results]).toMatchObject(["completed", { status: "active", message: READY }]);
    expect(logs.at(-1)).toBe(`active: ${READY}`);
    expect(w.app.status).toMatchObject({ name: "active", during: "wait-ready" });
    expect(atob((await w.api.get("Secret", "cloud-config")).data["cloud.conf"])).toMatch(
      /manage-security-groups ?= ?"?true/,
    );
    const pods = await podsOf(CONTROLLER);
    expect(pods).toHaveLength(1);
    expect(pods).not.toEqual(old);
    await w.juju.settle();
    expect((await audit.writes()).filter(({ resource }) => resource === "daemonsets")).toEqual([]);
  });

  test("wait-ready on a follower writes nothing and waits for the leader's apply", async () => {
    const [old, audit] = [await podsOf(CONTROLLER), w.cluster.audit()];
    await change();
    const { result } = await started(follower, "wait-ready", /^waiting: waiting for the leader/);
    expect(await audit.writes()).toEqual([]);
    await leader.step();
    expect(await result).toMatchObject({ status: "completed", results: { message: READY } });
    expect(await podsOf(CONTROLLER)).not.toEqual(old);
  });

  test("wait-ready and rollout fail at their timeouts with the reason", async () => {
    w.kubelet.set({ workload: CONTROLLER }, stuckCreating());
    const reason = `${CONTROLLER} is starting: 0/1 pods ready`;
    await w.until("waiting", reason);
    expect(await leader.run("wait-ready", { timeout: 1 })).toMatchObject({
      message: `not ready after 1 s: ${reason}`,
      results: { reason: "Starting", retry: "false", status: "waiting", message: reason },
      stderr: "",
    });
    expect(await leader.run("rollout", { component: "cloud-controller", timeout: 0 })).toMatchObject({
      message: expect.stringContaining(`not rolled out after 0 s: ${CONTROLLER} is `),
      results: { restarted: "cloud-controller" },
    });
  });

  test("wait-ready and rollout fail early on a crash loop, which does not concern another component's rollout", async () => {
    w.kubelet.set(plugin, crashLoop({ exitCode: 0, log: BAD_CA }));
    await w.kubelet.idle();
    const crashed = {
      message: expect.stringMatching(/^csi-cinder-nodeplugin: .*unknown authority/),
      results: { reason: "CrashLoop" },
    };
    expect(await leader.run("wait-ready")).toMatchObject({
      ...crashed,
      results: { reason: "CrashLoop", retry: "false" },
    });
    expect(await leader.run("rollout", { component: "csi-node" })).toMatchObject(crashed);
    expect(await leader.run("rollout", { component: "cloud-controller" })).toMatchObject({ status: "completed" });
  });

  test("wait-ready fails early on bad input and on a change that a pause holds back, and writes nothing", async () => {
    const audit = w.cluster.audit();
    await w.app.config({ "lb-method": "bogus" }, HELD);
    expect((await leader.run("wait-ready")).results).toMatchObject({ reason: "InvalidOption", retry: "false" });
    await w.app.config({ "lb-method": null, paused: true }, HELD);
    await change();
    expect((await leader.run("wait-ready")).results).toMatchObject({ reason: "Drifted", retry: "false" });
    expect((await leader.run("rollout")).message).toBe(
      "the charm is paused and writes nothing; set paused=false first",
    );
    expect(await audit.writes()).toEqual([]);
  });

  test("wait-ready waits through an outage, converges once, and leaves later drift to a hook", async () => {
    w.kubelet.holdDeletions({ workload: CONTROLLER });
    await change();
    w.proxy.refuse();
    const { result } = await started(leader, "wait-ready", /is unreachable/);
    await w.proxy.heal();
    await waitFor(() => /old pod|pods updated/.test(w.app.status.message), { explain: () => w.app.status });
    await w.api.delete("StorageClass", "csi-cinder-default");
    expect(await result).toMatchObject({
      message: "the charm must run a hook first, so try again: storageclass/csi-cinder-default is missing",
      results: { retry: "true" },
    });
  });

  test("rollout restarts one component, and the next hook neither undoes it nor rolls again", async () => {
    const [old, other] = [await podsOf(CSI_CONTROLLER), await podsOf(NODE_PLUGIN)];
    const { status, results, logs } = await leader.run("rollout", { component: "csi-controller" });
    expect([status, results]).toMatchObject(["completed", { restarted: "csi-controller", message: READY }]);
    expect([logs[0], logs.at(-1)]).toEqual([`restarting ${CSI_CONTROLLER}`, `active: ${READY}`]);
    const [pods, audit] = [await podsOf(CSI_CONTROLLER), w.cluster.audit()];
    expect(pods).toHaveLength(1);
    expect(pods).not.toEqual(old);
    expect(await podsOf(NODE_PLUGIN)).toEqual(other);
    await leader.fire("config-changed");
    await leader.fire("upgrade-charm");
    expect(await audit.writes()).toEqual([]);
  });

  test("rollout with wait=false restarts all and returns with a waiting status", async () => {
    const before = await generations();
    w.kubelet.holdDeletions({});
    const { results } = await leader.run("rollout", { wait: false });
    expect(results.restarted).toBe("cloud-controller,csi-controller,csi-node");
    expect(w.app.status.name).toBe("waiting");
    await w.juju.settle();
    expect(await generations()).toEqual(before.map((generation) => generation + 1));
  });

  test("rollout refuses a follower and an unknown component, and a refused restart leaves a true status", async () => {
    expect((await follower.run("rollout")).message).toBe(
      "only the leader writes; run this on openstack-integrator/leader",
    );
    expect((await leader.run("rollout", { component: "csi" })).message).toMatch(/^component: .*csi-node/);
    w.proxy.rule(({ write }) => write && { status: 403, message: "not today" });
    const { message } = await leader.run("rollout", { component: "csi-node" });
    expect(message).toBe(`cannot restart ${NODE_PLUGIN}: not today (403)`);
    expect(w.app.status).toMatchObject({ name: "active", during: "rollout" });
  });

  test("diagnose says what it checked on a healthy cluster, on any unit", async () => {
    for (const unit of [leader, follower]) {
      const { results } = await unit.run("diagnose");
      expect(results).toMatchObject({ status: "active", message: READY, count: "0" });
      expect(results.checked).toContain("settled pods: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3");
      expect(results.checked).toMatch(/^objects: (\d+)\/\1 as rendered$/m);
    }
  });

  test("diagnose gives every finding in full, and writes nothing", async () => {
    // With the check on, diagnose logs in and records that, which gives the leader a hook that repairs.
    await w.app.config({ "verify-credentials": false });
    w.kubelet.set(plugin, crashLoop({ exitCode: 0, log: `using ${PASSWORD}\n${BAD_CA}` }));
    w.kubelet.set({ workload: CSI_CONTROLLER }, stuckCreating({ reason: "FailedMount", message: "no such volume" }));
    await w.api.delete("StorageClass", "csi-cinder-default");
    await w.kubelet.idle();
    const [audit, calls] = [w.cluster.audit(), w.juju.calls.length];
    const { status, results } = await leader.run("diagnose");
    expect(await audit.writes()).toEqual([]);
    const setters = w.juju.calls
      .slice(calls)
      .map(({ tool }) => tool)
      .filter((tool) => /-(set|add|delete)$/.test(tool));
    expect(new Set(setters)).toEqual(new Set(["action-set"]));
    expect([status, results.status, results.count]).toEqual(["completed", "blocked", "3"]);
    expect(results.findings[1]).toMatchObject({
      reason: "CrashLoop",
      object: `daemonset/${NODE_PLUGIN}`,
      log: expect.stringContaining("x509: certificate signed by unknown authority"),
      next: expect.stringMatching(
        /^kubectl -n kube-system logs csi-cinder-nodeplugin-\w+ -c cinder-csi-plugin --previous$/,
      ),
    });
    expect(results.findings[1].nodes).toBe("control-0, worker-0, worker-1");
    expect(results.findings[2].reason).toBe("Drifted");
    expect(results.findings[3].events).toContain("FailedMount: no such volume");
    expect(JSON.stringify(results)).not.toContain(PASSWORD);
  });

  test("diagnose completes when the cluster cannot be read", async () => {
    w.proxy.refuse();
    const { status, results } = await leader.run("diagnose");
    expect([status, results.findings[1].reason]).toEqual(["completed", "ApiUnreachable"]);
    expect(results.findings[1].next).toBe("kubectl get --raw '/readyz?verbose'");
    expect(results.checked).toContain("cluster: could not be read");
  });

  test("a rollout finishes though a node dies while the action holds up the hooks", async () => {
    const release = w.kubelet.holdDeletions({ workload: NODE_PLUGIN });
    const { result } = await started(leader, "rollout", /rolling out: \d/, { component: "csi-node", timeout: 100 });
    await w.kubelet.killNode("worker-1");
    release();
    expect(await result).toMatchObject({
      status: "completed",
      results: { message: expect.stringContaining("1 node not Ready") },
    });
    await w.kubelet.reviveNode("worker-1");
  });
});
