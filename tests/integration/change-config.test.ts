// A pod's spec fixes all that it reads, and no healthy pod is restarted onto a dead login.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  configSecrets,
  configure,
  confsOf,
  EMPTY_REGISTRY,
  podUids,
  rotate,
  startedPods,
  webhook,
} from "../support/changes.ts";
import {
  CONTROL_PLANE,
  crashLoop,
  imagePullFailure,
  startConnectProxy,
  stuckCreating,
  type World,
  waitFor,
  world,
} from "../support/index.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES, line, READY, rollsOf, writesOf } from "../support/objects.ts";

let w: World;
beforeAll(async () => {
  // From 1.32 the node plugin needs no login, whatever the version of the cluster under test.
  w = await world({ deploy: { config: { watch: false, "storage-release": "1.34" } } });
  await w.until("active", READY);
});
afterAll(() => w?.stop());

const hook = () => w.app.updateStatus();
const passwordsInPods = async () =>
  new Set((await startedPods(w)).flatMap(({ cloudConf }) => /^password = "(.*)"$/m.exec(cloudConf)?.[1] ?? []));

async function replacePod(labels: string) {
  const [old] = await w.api.list("Pod", { labels });
  await w.api.delete("Pod", old.metadata.name);
  await waitFor(async () =>
    (await w.api.list("Pod", { labels })).every(({ metadata }) => metadata.uid !== old.metadata.uid),
  );
  await w.kubelet.idle();
}

test("a new password restarts only the controllers, and an old Secret goes with its last pod", async () => {
  const [nodes, [old]] = [await podUids(w, CSI_NODES), await configSecrets(w, CSI_CONTROLLER)];
  expect((await confsOf(w, CSI_NODES)).join()).not.toContain("Global");
  const release = w.kubelet.holdDeletions({ workload: CSI_CONTROLLER });
  await rotate(w);
  await w.until("waiting", /terminating|old pod/);
  expect(await configSecrets(w, CSI_CONTROLLER)).toContain(old);
  release();
  await w.until("active", READY);
  await hook();
  expect(await configSecrets(w, CSI_CONTROLLER)).toEqual([expect.not.stringMatching(old)]);
  expect([await podUids(w, CSI_NODES), await passwordsInPods()]).toEqual([nodes, new Set([w.tenant.options.password])]);
});

test("an old template's pod that starts during a change that is taken back reads the old settings", async () => {
  onTestFinished(
    w.kubelet.rule(({ pod }) => pod.spec.containers[0].image.startsWith(EMPTY_REGISTRY) && imagePullFailure()),
  );
  const { password } = w.tenant.options;
  const [old] = await w.api.list("Pod", { labels: `app=${CSI_CONTROLLER}` });
  await configure(w, { "on-failed-rollout": "hold", "verify-credentials": false });
  await w.app.config({ password: "withdrawn", "image-registry": EMPTY_REGISTRY });
  await w.until("blocked", "ImagePullBackOff");
  await replacePod(`pod-template-hash=${old.metadata.labels["pod-template-hash"]}`);
  await w.app.config({ password, "image-registry": null });
  await w.until("active", READY);
  expect(await passwordsInPods()).toEqual(new Set([password]));
});

test("a node that joins while a webhook holds a change back reads its template's settings", async () => {
  const stop = await webhook(w, {
    resources: ["daemonsets"],
    review: () => ({ deny: { code: 403, message: "frozen" } }),
  });
  await w.app.config({ "extra-cloud-conf": "[Metadata]\nsearch-order = configDrive" });
  await w.kubelet.addNodes([{ name: "late" }]);
  onTestFinished(() => w.kubelet.removeNode("late"));
  await waitFor(async () => (await confsOf(w, CSI_NODES)).length === 4);
  await w.app.config({ "extra-cloud-conf": "" });
  await stop();
  await w.until("active", "CSI nodes 4/4");
  expect((await startedPods(w)).map(({ cloudConf }) => cloudConf).join()).not.toContain("configDrive");
});

test("no pod reads an edit of cloud-config, and a workload's Secret takes none", async () => {
  const [before, [name]] = [await confsOf(w, CONTROLLER), await configSecrets(w, CONTROLLER)];
  const edit = { stringData: { "cloud.conf": "edited" } };
  await expect(w.api.patch("Secret", name, edit)).rejects.toThrow("immutable");
  await w.api.patch("Secret", "cloud-config", edit);
  await replacePod(`k8s-app=${CONTROLLER}`);
  expect(await rollsOf(w.api, () => w.until("active", READY))).toEqual([0, 0, 0]);
  expect(await confsOf(w, CONTROLLER)).toEqual(before);
});

test("pods that read a Secret which someone made again with other data roll", async () => {
  const [before, [name]] = [await confsOf(w, CONTROLLER), await configSecrets(w, CONTROLLER)];
  const { labels, annotations } = (await w.api.get("Secret", name)).metadata;
  await w.api.delete("Secret", name);
  await w.api.create({
    kind: "Secret",
    metadata: { name, labels, annotations },
    stringData: { "cloud.conf": "edited" },
  });
  await replacePod(`k8s-app=${CONTROLLER}`);
  await w.until("active", READY);
  expect(await confsOf(w, CONTROLLER)).toEqual(before);
});

describe("after the password has changed in Keystone alone", () => {
  test("a changed option restarts no healthy pod, until the charm has the password too", async () => {
    await w.tenant.setPassword("only-in-keystone");
    const pods = await podUids(w);
    expect(await rollsOf(w.api, () => configure(w, { "lb-method": "SOURCE_IP" }))).toEqual([0, 0, 0]);
    expect(line(w.app.status)).toMatch(/^blocked: provisioning is down: .*correct password/);
    expect((await w.app.run("rollout")).message).toContain("restarted pods could not log in");
    expect(await podUids(w)).toEqual(pods);
    await w.app.config({ password: "only-in-keystone" });
    await w.until("active", READY);
    expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining("SOURCE_IP")]);
  });
});

describe("nodes", () => {
  test("a control node that is tainted while its pod runs on holds nothing up", async () => {
    await w.kubelet.addNodes([{ name: "control-1", labels: { [CONTROL_PLANE]: "" } }]);
    onTestFinished(() => w.kubelet.removeNode("control-1"));
    await w.until("active", "cloud controller 2/2");
    await w.cluster.kubectl(["taint", "node", "control-1", "repair=soon:NoSchedule"]);
    expect((await hook()).name).toBe("active");
  });

  test("nodes that keep joining are counted, and hold up neither active nor wait-ready", async () => {
    await w.until("active", READY);
    const names = ["new-0", "new-1"];
    const lift = w.kubelet.rule(({ node }) => names.includes(node) && stuckCreating());
    onTestFinished(async () => {
      lift();
      for (const name of names) await w.kubelet.removeNode(name);
    });
    for (const [index, name] of names.entries()) {
      await w.kubelet.addNodes([{ name }]);
      expect(line(await hook())).toContain(`active: ${READY}; ${["1 node", "2 nodes"][index]} joining`);
    }
    expect((await w.app.run("wait-ready", { timeout: 5 })).status).toBe("completed");
    onTestFinished(w.kubelet.set({ node: "new-0" }, crashLoop()));
    await w.until("blocked", "CrashLoopBackOff on new-0");
  });
});

test("a component that is turned off while paused is judged as it runs", async () => {
  await w.until("active", READY);
  await configure(w, { paused: true, "enable-cinder-csi": false });
  expect(line(w.app.status)).toMatch(/^blocked: .* is no longer wanted; it stays so until paused=false \(paused\)$/);
  onTestFinished(w.kubelet.set({ workload: CSI_NODES, node: "worker-0" }, crashLoop()));
  await w.until("blocked", "more: CrashLoop");
});

test("scrub-resources does not hide a quota's refusal", async () => {
  await w.until("active", READY);
  await w.api.create({
    kind: "ResourceQuota",
    metadata: { name: "tight" },
    spec: { hard: { "count/deployments.apps": "0" } },
  });
  onTestFinished(async () => void (await w.api.delete("ResourceQuota", "tight")));
  await waitFor(async () => (await w.api.get("ResourceQuota", "tight")).status.used);
  await w.api.delete("Deployment", CSI_CONTROLLER);
  const refused = line(await w.until("blocked", "quota tight is exceeded"));
  await w.app.run("scrub-resources");
  expect(line(w.app.status)).toBe(refused);
});

test("beside an object of a newer format, nothing is written for the cluster or for a client", async () => {
  await w.until("active", READY);
  const client = await w.app.relate("clients", { name: "client" });
  const sent = () => JSON.stringify(client.bag(w.app.leader.name));
  const before = sent();
  expect(before).toContain(w.tenant.options.password);
  await w.api.patch("Secret", "cloud-config", {
    metadata: { annotations: { "openstack-integrator.juju.io/format": "99" } },
  });
  expect(await writesOf(w, () => rotate(w))).toEqual([]);
  expect([w.app.status.name, sent()]).toEqual(["blocked", before]);
});

test("a proxy's login is in the Secret, and in no pod spec", async () => {
  const proxy = await startConnectProxy({ login: "agent:proxy-secret" });
  onTestFinished(proxy.stop);
  const https = proxy.url.includes("@") ? proxy.url : proxy.url.replace("//", "//agent:proxy-secret@");
  await w.reset({ juju: { proxy: { https, no: "127.0.0.1" } }, deploy: { config: { "web-proxy-enable": true } } });
  await w.until("active", READY);
  const specs = await Promise.all(["Pod", "DaemonSet", "Deployment"].map((kind) => w.api.list(kind)));
  expect(JSON.stringify(specs) + w.juju.visibleText).not.toContain("proxy-secret");
  expect((await startedPods(w, CONTROLLER))[0].files["https-proxy"]).toContain("agent:proxy-secret@");
});
