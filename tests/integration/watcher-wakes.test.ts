import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { crashLoop, imagePullFailure, stuckCreating, type World, waitFor, world } from "../support/index.ts";
import { markOperations, quiet, watcherLog } from "../support/watcher.ts";

const NODE_PLUGIN = "csi-cinder-nodeplugin";
const READY = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3";
const BAD_CA =
  'E0101 10:00:00.000000 1 main.go:90] Post "https://keystone/v3": x509: certificate signed by unknown authority\n';

let w: World;
/** No hook is fired: only the watcher can bring a status. */
const shows = (status: string, text: string | RegExp = "") => w.until(status, text, { fire: false });
const plugin = { workload: NODE_PLUGIN, container: "cinder-csi-plugin" };

beforeAll(async () => {
  w = await world({ deploy: false });
  await w.deploy({ config: { kubeconfig: w.proxy.kubeconfig } });
  await shows("active", READY);
});
afterEach(async () => {
  w.kubelet.heal();
  await w.proxy.heal();
  await w.app.config({ paused: false, "lb-method": null });
  await shows("active", READY);
});
afterAll(() => w?.stop());

test("story 1 through the watcher alone: a crash loop shows, and active returns, with no hook from Juju", async () => {
  const operations = markOperations(w);
  const lift = w.kubelet.set(plugin, crashLoop({ exitCode: 0, log: BAD_CA }));
  await shows(
    "blocked",
    `${NODE_PLUGIN}: cinder-csi-plugin in CrashLoopBackOff on 3/3 nodes: certificate signed by unknown`,
  );
  lift();
  await shows("active", READY);
  // The leader's word to its peers comes back to it as a hook, but only after a wake.
  expect(operations()[0]).toBe("exec");
  expect(operations().filter((name) => !["exec", "peers-relation-changed"].includes(name))).toEqual([]);
});

test("what changes no verdict causes no wake and no request", async () => {
  await quiet(w);
  const [operations, requests] = [markOperations(w), w.proxy.requests.length];
  await w.api.patch("Node", "worker-0", { metadata: { labels: { rack: "7" } } });
  await w.api.patch("DaemonSet", NODE_PLUGIN, { metadata: { annotations: { note: "mine" } } });
  await quiet(w);
  expect(operations()).toEqual([]);
  expect(w.proxy.requests.slice(requests).filter(({ watch }) => !watch)).toEqual([]);
});

test("waiting turns into blocked through time alone", async () => {
  const node = { ...plugin, node: "worker-0" };
  w.kubelet.set(node, imagePullFailure({ error: "dial tcp: i/o timeout", ageSeconds: 105 }));
  await shows("waiting", "worker-0");
  await w.kubelet.idle();
  const versions = async () => (await w.api.list("Pod")).map(({ metadata }) => metadata.resourceVersion);
  const before = await versions();
  await shows("blocked", "worker-0");
  expect(await versions()).toEqual(before);
});

test("a cause that only an event tells reaches the status", async () => {
  const message = 'MountVolume.SetUp failed for volume "kubelet-dir" : /var/lib/kubelet is not a directory';
  const pod = async () =>
    (await w.api.list("Pod", { labels: `app=${NODE_PLUGIN}`, fields: "spec.nodeName=worker-1" }))[0];
  const old = (await pod()).metadata;
  w.kubelet.rule(({ pod, node }) =>
    pod.metadata.uid !== old.uid && node === "worker-1" && pod.metadata.name.startsWith(NODE_PLUGIN)
      ? stuckCreating()
      : undefined,
  );
  await w.api.delete("Pod", old.name);
  await shows("waiting", "is starting: 2/3 pods ready");
  const { metadata } = await waitFor(pod);
  await w.api.create({
    kind: "Event",
    metadata: { name: "mount", namespace: "kube-system" },
    involvedObject: { kind: "Pod", namespace: "kube-system", name: metadata.name, uid: metadata.uid },
    type: "Warning",
    reason: "FailedMount",
    message,
  });
  await waitFor(() => w.app.status.message.includes("is not a directory"), { explain: () => w.app.status });
});

test("a deleted object and an edited one are restored, the same edit twice too", async () => {
  const { data } = await w.api.get("Secret", "cloud-config");
  await w.api.delete("CSIDriver", "cinder.csi.openstack.org");
  await waitFor(() => w.api.get("CSIDriver", "cinder.csi.openstack.org"));
  for (const _ of [1, 2]) {
    await w.api.patch("Secret", "cloud-config", { data: { "cloud.conf": btoa("[Global]\n") } });
    await waitFor(async () => (await w.api.get("Secret", "cloud-config")).data["cloud.conf"] === data["cloud.conf"]);
  }
  await w.api.delete("DaemonSet", NODE_PLUGIN);
  expect((await waitFor(() => w.api.get("DaemonSet", NODE_PLUGIN))).metadata.generation).toBe(1);
});

test("drift that an action met and left is still repaired", async () => {
  const release = w.kubelet.holdDeletions({ workload: NODE_PLUGIN });
  const rolled = w.app.run("rollout", { component: "csi-node" });
  await shows("waiting", "pods updated");
  // The action will start a new watcher, which has no wake queued for this drift.
  await w.api.delete("StorageClass", "csi-cinder-default");
  await w.app.leader.killWatcher();
  release();
  await rolled;
  expect(await waitFor(() => w.api.get("StorageClass", "csi-cinder-default"))).toBeDefined();
});

test("paused, drift is reported and then left in peace", async () => {
  await w.app.config({ paused: true });
  await w.api.delete("StorageClass", "csi-cinder-default");
  const { message } = await shows("blocked");
  expect(message).toBe("storageclass/csi-cinder-default is missing; it stays so until paused=false (paused)");
  const pid = w.app.leader.watcherPid;
  await quiet(w);
  expect(w.app.leader.watcherPid).toBe(pid);
  expect(await w.api.get("StorageClass", "csi-cinder-default")).toBeUndefined();
});

test("with bad input it is quiet, and a crash loop still shows", async () => {
  await w.app.config({ "lb-method": "bogus" });
  const pid = w.app.leader.watcherPid;
  await w.api.delete("StorageClass", "csi-cinder-default");
  w.kubelet.set(plugin, crashLoop());
  await shows("blocked", /^lb-method.*CrashLoop/);
  await quiet(w);
  expect(w.app.leader.watcherPid).toBe(pid);
  expect(await w.api.get("StorageClass", "csi-cinder-default")).toBeUndefined();
});

test("an outage is one wake, a refusal after it another, and the same watcher sees the end", async () => {
  await quiet(w);
  const [pid, operations] = [w.app.leader.watcherPid, markOperations(w)];
  w.proxy.refuse();
  await shows("waiting", "is unreachable: connection refused");
  await quiet(w);
  expect(operations().filter((name) => name === "exec")).toHaveLength(1);
  await w.proxy.heal();
  w.proxy.rule(() => ({ status: 403, message: "forbidden by the test" }));
  await shows("blocked", "forbidden by the test");
  await w.proxy.heal();
  await shows("active", READY);
  expect(w.app.leader.watcherPid).toBe(pid);
});

test("it outlives a restart of the API server, and expired watches", async () => {
  const pid = w.app.leader.watcherPid;
  await w.cluster.stopApi();
  await shows("waiting", "API server");
  await w.cluster.startApi();
  await shows("active", READY);
  w.proxy.expireWatches();
  w.kubelet.set(plugin, crashLoop());
  await shows("blocked", "CrashLoopBackOff");
  expect(w.app.leader.watcherPid).toBe(pid);
});

test("without the right to read events it still works, and stays quiet", async () => {
  w.proxy.rule(({ path }) => path.includes("/events") && { status: 403 });
  w.kubelet.set(plugin, crashLoop());
  await shows("blocked", "CrashLoopBackOff on 3/3 nodes");
  await quiet(w, { requests: false });
  expect(watcherLog(w.app.leader).trim().split("\n").at(-1)).toMatch(
    /waking the charm: the cluster (is now|has changed)/,
  );
});

test("a follower's watcher keeps its own status true, and both units fall quiet", async () => {
  const follower = await w.app.addUnit();
  await waitFor(() => follower.status.name === "active" && follower.watcherPid);
  await w.app.leader.killWatcher();
  await w.api.delete("StorageClass", "csi-cinder-default");
  const awaiting = "waiting for the leader: storageclass/csi-cinder-default is missing";
  await waitFor(() => follower.status.message === awaiting, { explain: () => follower.status });
  await w.app.updateStatus();
  await waitFor(() => follower.status.message === READY);
  await quiet(w);
});
