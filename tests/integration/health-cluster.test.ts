import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { CLOUD_CONTROLLER, CONTROLLER, deployed, NODE_PLUGIN, READY, replacePods } from "../support/health.ts";
import {
  CONTROL_PLANE,
  crashLoop,
  flap,
  imagePullFailure,
  PASSWORD,
  UNINITIALIZED,
  type World,
  waitFor,
} from "../support/index.ts";
import { startLaterClock } from "../support/lifecycle.ts";

let w: World;
beforeAll(async () => {
  w = await deployed();
});
afterAll(() => w?.stop());

// Every test takes its fault away again, and nothing else is done for the charm.
afterEach(async () => {
  w.kubelet.realTime = false;
  w.kubelet.heal();
  expect((await w.until("active", "3/3")).message).toBe(READY);
});

const shown = async (name: string, part: string | RegExp) => (await w.until(name, part)).message;
const podsOf = (workload: string) => w.api.list("Pod", { labels: `app=${workload}` });
const PLUGIN_ON_WORKER = { workload: NODE_PLUGIN, container: "cinder-csi-plugin", node: "worker-1" };

describe("pods", () => {
  test("an image that cannot be pulled on one node is named with that node", async () => {
    w.kubelet.set(PLUGIN_ON_WORKER, imagePullFailure());
    expect(await shown("blocked", "ImagePull")).toBe(
      `csi-cinder-nodeplugin: ImagePullBackOff on worker-1: not found: registry.k8s.io/provider-os/cinder-csi-plugin:${w.app.version}; check image-registry`,
    );
  });

  test("a registry that times out is waiting, and blocked after two minutes", async () => {
    const error = "dial tcp 192.0.2.1:443: i/o timeout";
    w.kubelet.set(PLUGIN_ON_WORKER, imagePullFailure({ error }));
    await w.until("waiting", "ImagePullBackOff on worker-1: registry unreachable");
    w.kubelet.set(PLUGIN_ON_WORKER, imagePullFailure({ error, ageSeconds: 121 }));
    await w.until("blocked", "ImagePullBackOff on worker-1: registry unreachable");
  });

  test("a catalog without Octavia names the option, and that option cures it", async () => {
    const log =
      "F0102 15:04:05.000000       1 openstack.go:370] Failed to create an OpenStack LoadBalancer client: failed to find " +
      "load-balancer v2 public endpoint for region RegionOne: No suitable endpoint could be found in the service catalog.\n" +
      "goroutine 1 [running]:\nmain.main()\n\t/src/main.go:71 +0x1d\n";
    w.kubelet.rule(
      ({ workload, cloudConf }) =>
        workload === CLOUD_CONTROLLER && !/enabled\s*=\s*"?false/.test(cloudConf) && crashLoop({ log, restarts: 0 }),
    );
    expect(await shown("blocked", "Octavia")).toBe(
      "openstack-cloud-controller-manager in CrashLoopBackOff on control-0: the catalog has no Octavia; set lb-enabled=false",
    );
    await w.app.config({ "lb-enabled": false });
    await w.until("active");
  });

  test("an unknown last line is quoted without its prefix, colours and password", async () => {
    const log = `E0102 15:04:05.000000       1 main.go:9] \u001b[31mno luck with\t${PASSWORD}\u001b[0m\n`;
    w.kubelet.set(PLUGIN_ON_WORKER, crashLoop({ log }));
    expect(await shown("blocked", "no luck")).toBe(
      'csi-cinder-nodeplugin: cinder-csi-plugin in CrashLoopBackOff on worker-1: "no luck with [redacted]"',
    );
    expect(w.juju.debugLog.join("\n")).not.toContain(PASSWORD);
  });

  test("logs that never come cost the detail, not the verdict", async () => {
    w.kubelet.stallLogs = true;
    w.kubelet.set({ workload: NODE_PLUGIN, container: "cinder-csi-plugin" }, crashLoop({ exitCode: 0, log: "why\n" }));
    expect(await shown("blocked", "3/3")).toBe(
      "csi-cinder-nodeplugin: cinder-csi-plugin in CrashLoopBackOff on 3/3 nodes: exit code 0",
    );
  });

  test("a wrong option does not hide a crash loop", async () => {
    w.kubelet.set(PLUGIN_ON_WORKER, crashLoop());
    await w.app.config({ "lb-method": "FASTEST" });
    expect(await shown("blocked", "more")).toMatch(/^lb-method: .* \(\+1 more: CrashLoop\)$/);
    await w.app.config({ "lb-method": null });
    await w.until("blocked", /^csi-cinder-nodeplugin: cinder-csi-plugin in CrashLoopBackOff on worker-1/);
  });

  test("a pod that flaps in real time is never active between its crashes", async () => {
    const pod = async () => (await podsOf(NODE_PLUGIN)).find(({ spec }) => spec.nodeName === "worker-0");
    const plugin = async () =>
      (await pod())?.status.containerStatuses?.find(({ name }: { name: string }) => name === "cinder-csi-plugin");
    w.kubelet.realTime = true;
    // Each run outlasts the settle time, so only the pod's history can tell.
    w.kubelet.set({ ...PLUGIN_ON_WORKER, node: "worker-0" }, flap({ upMs: 13_000, downMs: 500 }));
    await w.api.delete("Pod", (await pod()).metadata.name, { gracePeriodSeconds: 0 });
    await waitFor(async () => (await plugin()).restartCount > 0);
    await waitFor(async () => Date.now() - Date.parse((await plugin()).state.running?.startedAt) > 11_000);
    const seen = [];
    const { restartCount } = await plugin();
    while ((await plugin()).restartCount === restartCount) seen.push((await w.app.updateStatus()).name);
    seen.push((await w.app.updateStatus()).name);
    expect(seen).not.toContain("active");
    w.kubelet.realTime = false;
    w.kubelet.heal();
    await w.api.delete("Pod", (await pod()).metadata.name);
  });
});

describe("admission", () => {
  const quota = async (hard: Record<string, string>) => {
    await w.api.create({ kind: "ResourceQuota", metadata: { name: "tight" }, spec: { hard } });
    await waitFor(async () => (await w.api.get("ResourceQuota", "tight")).status.used);
  };

  test("a full quota blocks at once with its name", async () => {
    await quota({ pods: "1" });
    const owner = await replacePods(w, CONTROLLER, { refusedFor: "exceeded quota" });
    expect(await shown("blocked", "quota")).toBe(`replicaset/${owner} cannot create pods: quota tight is exceeded`);
    await w.api.delete("ResourceQuota", "tight");
  });

  test("a Deployment that cannot create its ReplicaSet says so", async () => {
    await quota({ "count/replicasets.apps": "1" });
    await w.app.run("rollout", { component: "csi-controller", wait: false });
    expect(await shown("blocked", "quota")).toBe(
      "deployment/csi-cinder-controllerplugin cannot create its ReplicaSet: quota tight is exceeded",
    );
    await w.api.delete("ResourceQuota", "tight");
  });

  test("PodSecurity's refusal of a daemon is read from its event", async () => {
    const enforce = (level: string | null) =>
      w.api.patch("Namespace", "kube-system", {
        metadata: { labels: { "pod-security.kubernetes.io/enforce": level } },
      });
    await enforce("baseline");
    await replacePods(w, NODE_PLUGIN, { refusedFor: "violates PodSecurity" });
    expect(await shown("blocked", "PodSecurity")).toBe(
      "daemonset/csi-cinder-nodeplugin cannot create pods: PodSecurity baseline:latest forbids it",
    );
    await enforce(null);
  });
});

describe("nodes", () => {
  // This cluster began with every node tainted uninitialized.
  test("the cloud controller needs neither an initialised node, the pod network nor cluster DNS", async () => {
    const [{ spec }] = await w.api.list("Pod", { labels: `k8s-app=${CLOUD_CONTROLLER}` });
    expect(spec).toMatchObject({ hostNetwork: true, dnsPolicy: "ClusterFirst" });
    expect(spec.tolerations).toContainEqual(expect.objectContaining({ key: UNINITIALIZED }));
  });

  test('the control-plane label may be "" or "true", and its absence is named', async () => {
    const label = (value: string | null) =>
      w.api.patch("Node", "control-0", { metadata: { labels: { [CONTROL_PLANE]: value } } });
    await label(null);
    expect(await shown("blocked", "no node")).toBe(
      "openstack-cloud-controller-manager has no pod: no node matches node-role.kubernetes.io/control-plane; label a node or set controller-node-selector",
    );
    await label("true");
  });

  test("nodes that the cloud controller has not initialised are named", async () => {
    const names = ["new-0", "new-1", "new-2", "new-3"];
    w.kubelet.initializeNodes = false;
    await w.kubelet.addNodes(names.map((name) => ({ name })));
    await w.until("active", "4 nodes joining");
    const later = await startLaterClock(w, 121_000);
    await w.app.config({ kubeconfig: later.kubeconfig });
    await w.until("blocked", /^nodes not initialised: new-0, new-1, new-2 \(\+1 more\): still tainted uninitialized/);
    await w.app.config({ kubeconfig: w.cluster.kubeconfig });
    await later.stop();
    w.kubelet.initializeNodes = true;
    await w.until("active", "CSI nodes 7/7");
    for (const name of names) await w.kubelet.removeNode(name);
  });

  test("a dead worker is counted, and a rollout still finishes on the live nodes", async () => {
    const [controller] = await podsOf(CONTROLLER);
    const dead = controller.spec.nodeName === "worker-1" ? "worker-0" : "worker-1";
    const degraded = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 2/2; 1 node not Ready";
    const onLiveNodes = async () =>
      (await podsOf(NODE_PLUGIN)).filter(({ spec }) => spec.nodeName !== dead).map(({ metadata }) => metadata.uid);
    const before = await onLiveNodes();
    await w.kubelet.killNode(dead, { ageSeconds: 3600 });
    expect(await shown("active", "not Ready")).toBe(degraded);
    expect(await onLiveNodes()).toEqual(before);

    const since = w.app.history.length;
    await w.app.config({ "kubelet-dir": "/data" });
    expect(await shown("active", "not Ready")).toBe(degraded);
    const after = await onLiveNodes();
    expect(after.filter((uid) => !before.includes(uid))).toHaveLength(2);
    await w.kubelet.reviveNode(dead);
    await w.until("active", "3/3");
    expect(w.app.history.slice(since).filter(({ name }) => name === "blocked")).toEqual([]);
  });

  test("losing the only cloud controller blocks", async () => {
    await w.kubelet.killNode("control-0");
    expect(await shown("blocked", "no live pod")).toMatch(
      /^openstack-cloud-controller-manager has no live pod: control-0 is not Ready( \(\+1 more\))?$/,
    );
    await w.kubelet.reviveNode("control-0");
  });
});
