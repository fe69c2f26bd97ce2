import { afterAll, beforeAll, expect, test } from "vitest";
import { CONTROLLER, deployed, NODE_PLUGIN, READY, replacePods, WORKLOADS } from "../support/health.ts";
import { closedPort, crashLoop, type World, waitFor } from "../support/index.ts";

let w: World;
beforeAll(async () => {
  w = await deployed();
});
afterAll(() => w?.stop());

const uids = async (label = "") => (await w.api.list("Pod", { labels: label })).map((pod) => pod.metadata.uid).sort();
const generations = () =>
  Promise.all(WORKLOADS.map(async ([kind, name]) => (await w.api.get(kind, name)).metadata.generation));

async function backdateRefusal(kind: string, name: string) {
  const then = new Date(Date.now() - 180_000).toISOString();
  if (kind === "ReplicaSet") {
    await w.api.patchStatus(kind, name, {
      status: { conditions: [{ type: "ReplicaFailure", lastTransitionTime: then }] },
    });
  }
  for (const { metadata } of await w.api.list("Event", { fields: `involvedObject.name=${name},reason=FailedCreate` })) {
    await w.api.patch("Event", metadata.name, { firstTimestamp: then });
  }
}

test("story 1: a crash loop is blocked with its cause, and active returns unaided", async () => {
  const plugin = crashLoop({
    restarts: 2500,
    exitCode: 0,
    log:
      "I0102 15:04:05.000000       1 driver.go:81] Driver: cinder.csi.openstack.org\n" +
      'W0102 15:04:05.100000       1 main.go:105] Failed to GetOpenStackProvider : Post "https://id.example.com/v3/auth/tokens": ' +
      "tls: failed to verify certificate: x509: certificate signed by unknown authority\n",
  });
  const sidecar = crashLoop({
    restarts: 2600,
    log: "W0102 15:04:15.000000       1 connection.go:183] Still connecting to unix:///csi/csi.sock\n",
  });
  w.kubelet.rule(({ workload, container, node }) => {
    if (workload !== NODE_PLUGIN || node === "control-0") return undefined;
    return container === "cinder-csi-plugin" ? plugin : container === "node-driver-registrar" && sidecar;
  });
  const status = await w.until("blocked", "2/3");
  expect(status.message).toBe(
    "csi-cinder-nodeplugin: cinder-csi-plugin in CrashLoopBackOff on 2/3 nodes: certificate signed by unknown authority; set endpoint-tls-ca",
  );
  expect(w.app.units[0].status).toMatchObject({ name: "blocked", message: status.message });

  w.kubelet.heal();
  expect((await w.until("active")).message).toBe(READY);
  expect(w.app.version).toMatch(/^v1\.\d+\.\d+$/);
});

test("story 2: a changed setting rolls the pods that read it, once, and the rollout action forces it", async () => {
  const before = await generations();
  const csi = await uids("app");
  const seen = new Set<string>();
  w.kubelet.rule(({ workload, cloudConf }) => {
    if (workload === WORKLOADS[0][1]) seen.add(cloudConf);
    return undefined;
  });
  const release = w.kubelet.holdDeletions();
  await w.app.config({ "manage-security-groups": true });
  expect(w.app.status.name).toBe("waiting");
  await w.until("waiting", "openstack-cloud-controller-manager is rolling out: 0/1 pods updated");
  release();
  await w.until("active");
  expect([...seen].at(-1)).toMatch(/manage-security-groups\s*=\s*"?true/);
  expect(await generations()).toEqual([before[0] + 1, before[1], before[2]]);
  expect(await uids("app")).toEqual(csi);

  const rolled = await uids();
  await w.app.fire("config-changed");
  expect(await uids()).toEqual(rolled);

  const controller = await uids("k8s-app");
  expect(await w.app.run("rollout", { component: "cloud-controller" })).toMatchObject({ status: "completed" });
  expect(await uids("k8s-app")).not.toEqual(controller);
  expect((await w.until("active")).message).toBe(READY);
  expect(await generations()).toEqual([before[0] + 2, before[1], before[2]]);
  w.kubelet.heal();
});

test.for([
  ["ReplicaSet", CONTROLLER],
  ["DaemonSet", NODE_PLUGIN],
])("story 4: the status names the %s whose webhook refuses connections", async ([kind, workload]) => {
  const webhook = {
    name: "inject.example.com",
    clientConfig: { url: `https://127.0.0.1:${await closedPort()}/inject` },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
    objectSelector: { matchLabels: { app: workload } },
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Fail",
  };
  await w.api.create({ kind: "MutatingWebhookConfiguration", metadata: { name: "inject" }, webhooks: [webhook] });
  const owner = await replacePods(w, workload, { refusedFor: "failed calling webhook" });
  const message = `${kind.toLowerCase()}/${owner} cannot create pods: webhook inject.example.com is unreachable`;
  expect((await w.until("waiting", "cannot create pods")).message).toBe(message);

  // The grace is counted from the cluster's own timestamps, so moving them back stands for the wait.
  await waitFor(async () => {
    await backdateRefusal(kind, owner);
    return (await w.app.updateStatus()).name === "blocked";
  });
  expect(w.app.status.message).toBe(message);

  await w.api.delete("MutatingWebhookConfiguration", "inject");
  expect((await w.until("active")).message).toBe(READY);
});
