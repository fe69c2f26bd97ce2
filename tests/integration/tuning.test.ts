// Plays the how-to pages on tuning and on storage as they are written.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { configure } from "../support/changes.ts";
import * as rig from "../support/index.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES, line, READY } from "../support/objects.ts";
import { tellsOneStory } from "../support/story.ts";

const { CONTROL_PLANE, waitFor } = rig;
const TUNING = "docs/how-to/tuning.md";
let w: rig.World;
let shell: ReturnType<typeof rig.operatorShell>;
let untuned: rig.Json[];

const workloads = () =>
  Promise.all([
    w.api.get("DaemonSet", CONTROLLER),
    w.api.get("Deployment", CSI_CONTROLLER),
    w.api.get("DaemonSet", CSI_NODES),
  ]);
const pods = async () => (await workloads()).map(({ spec }) => spec.template.spec);
const container = (pod: rig.Json, name: string) => pod.containers.find((it: rig.Json) => it.name === name);

async function play(page: string, heading: string) {
  await shell(rig.shellBlocks(page, heading).join("\n"));
  expect(line(w.app.status)).not.toMatch(/^blocked/);
}

beforeAll(async () => {
  w = await rig.world({ deploy: { config: { watch: false } } });
  await w.until("active", READY);
  shell = rig.operatorShell(w, rig.scratch("operator").path);
  untuned = (await workloads()).map(({ spec }) => spec);
});
afterAll(() => w?.stop());

const HOW_TO: Record<string, (pods: rig.Json[]) => unknown> = {
  "Replace one image": ([, csi]) =>
    expect(container(csi, "csi-attacher").image).toBe("mirror.example.com/csi-attacher:v4.10.1"),
  "Pull with a login": (all) =>
    expect(all.map((it) => it.imagePullSecrets)).toEqual(Array(3).fill([{ name: "mirror-login" }])),
  "Log more": (all) =>
    expect(all.flatMap((it) => it.containers).filter(({ args }) => !args.includes("--v=4"))).toEqual([]),
  "Add arguments": ([controller, csi, nodes]) => {
    expect(controller.containers[0].args).toContain("--controllers=*,-cloud-node-lifecycle");
    expect([csi, nodes].map((it) => container(it, "cinder-csi-plugin").args.at(-1))).toEqual([
      "--http-endpoint=:8080",
      "--v=4",
    ]);
  },
  "Tolerate a taint": ([controller, csi]) => {
    for (const { tolerations } of [controller, csi])
      expect(tolerations.at(-1)).toMatchObject({ key: "dedicated", value: "infra" });
  },
  "Leave out nodes that are not OpenStack servers": (all) => {
    for (const { affinity } of all)
      expect(JSON.stringify(affinity)).toContain('"bare-metal","operator":"DoesNotExist"');
  },
  "Patch anything else": ([controller, csi, nodes]) => {
    expect(csi).toMatchObject({ priorityClassName: "system-node-critical", hostAliases: [{ ip: "192.0.2.10" }] });
    expect(container(csi, "csi-resizer").args).toContain("--timeout=10m");
    expect(container(csi, "cinder-csi-plugin")).toMatchObject({
      args: expect.not.arrayContaining(["--pvc-annotations"]),
      resources: { limits: { memory: "256Mi" } },
      livenessProbe: { periodSeconds: 30, httpGet: { path: "/healthz" } },
      volumeMounts: [{}, {}, { name: "scratch" }],
    });
    expect([controller.initContainers[0].name, nodes.dnsPolicy]).toEqual(["prepare", "Default"]);
  },
  "Give a sidecar more rights": async () => {
    await w.app.updateStatus();
    const account = "system:serviceaccount:kube-system:csi-cinder-controller-sa";
    await waitFor(() => w.cluster.kubectl(["auth", "can-i", "list", "configmaps", `--as=${account}`]));
  },
};

describe("the how-to", () => {
  tellsOneStory();

  test.for(Object.entries(HOW_TO))("%s", async ([heading, check]) => {
    await play(TUNING, heading);
    await check(await pods());
  });

  test("all of that together is active and idle, and unsetting it takes it all away", async () => {
    await w.until("active", READY);
    await w.app.updateStatus();
    expect((await w.app.run("plan")).results.summary).toBe("Nothing would change.");
    const options = "images image-pull-secrets log-verbosity extra-args tolerations node-selector patches".split(" ");
    const unset = Object.fromEntries(options.map((name) => [name, null]));
    expect(JSON.stringify((await w.app.run("plan", { config: unset })).results)).toContain("256Mi");
    await w.app.config(unset);
    await w.until("active", READY);
    expect((await workloads()).map(({ spec }) => spec)).toEqual(untuned);
  });
});

test("several CSI controllers are spread, and their budget lets a drain evict one", async () => {
  onTestFinished(() => w.app.config({ "csi-controller-replicas": null }));
  await play(TUNING, "Run several CSI controllers");
  await w.until("active", "CSI controller 2/2");
  const replicas = await w.api.list("Pod", { labels: `app=${CSI_CONTROLLER}` });
  expect(new Set(replicas.map(({ spec }) => spec.nodeName)).size).toBe(2);
  const { name } = replicas[0].metadata;
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
  await waitFor(() => w.api.request("POST", `/api/v1/namespaces/kube-system/pods/${name}/eviction`, eviction));
  expect(await w.api.get("PodDisruptionBudget", CSI_CONTROLLER)).toBeDefined();
  await w.app.config({ "csi-controller-replicas": null });
  expect(await w.api.get("PodDisruptionBudget", CSI_CONTROLLER)).toBeUndefined();
});

test("the taints of common distributions are tolerated, another names tolerations, and Windows gets no pod", async () => {
  const taint = (...taints: string[]) => w.cluster.kubectl(["taint", "node", "control-0", ...taints]);
  await w.kubelet.addNodes([{ name: "windows", labels: { "kubernetes.io/os": "windows" }, isServer: false }]);
  onTestFinished(() => w.kubelet.removeNode("windows"));
  await taint(
    "node-role.kubernetes.io/etcd:NoExecute",
    "CriticalAddonsOnly=true:NoExecute",
    `${CONTROL_PLANE}:NoSchedule`,
  );
  await w.until("active", `${READY}; 1 node outside node-selector`);
  await taint("own=x:NoExecute");
  await w.until("blocked", "set tolerations");
  await configure(w, { tolerations: "own=x:NoExecute" });
  await w.until("active", READY);
  await taint("own-");
});

test("a pull that is not authorised names image-pull-secrets, and is rolled back like any change", async () => {
  await w.until("active", READY);
  const denied = rig.imagePullFailure({ error: "401 Unauthorized" });
  onTestFinished(w.kubelet.rule(({ pod }) => pod.spec.containers[0].image.startsWith("a.io") && denied));
  await configure(w, { images: `${CONTROLLER}: a.io/b:1` });
  await w.until("blocked", /^rolled back images: .*check image-pull-secrets/);
});

test("list-images names exactly what the pods pull, and the next release's", async () => {
  await w.until("active", READY);
  const listed = async (release: string) => (await w.app.run("list-images", { release })).results;
  const running = await listed("");
  const pulled = (await pods()).flatMap(({ containers }) => containers.map(({ image }) => image));
  expect(running.images.split("\n")).toEqual([...new Set(pulled)].sort());
  expect((await listed("Next")).images).toContain(`cinder-csi-plugin:v1.${Number(running.release.split(".")[1]) + 1}.`);
  expect((await w.app.run("list-images", { release: "v9" })).message).toMatch(/^release: is not shipped/);
  expect(running.copy).toBeUndefined();
  const { copy } = (await w.app.run("list-images", { registry: "mirror.example.com/k8s" })).results;
  expect(copy.split("\n")).toEqual(
    running.images.split("\n").map((it) => `${it} ${it.replace(/^[^/]+/, "mirror.example.com/k8s")}`),
  );
  expect((await w.app.run("list-images", { registry: "https://a" })).message).toMatch(/^registry: is not valid/);
});

test("after an upgrade was rolled back, list-images counts from the release that runs", async () => {
  onTestFinished(() => w.app.config({ "manager-release": null, "storage-release": null }));
  await configure(w, { "manager-release": "1.33", "storage-release": "1.33", images: null });
  await w.until("active", READY);
  const isNew = (pod) => pod.spec.containers.some(({ image }) => image.includes(":v1.34."));
  onTestFinished(w.kubelet.rule(({ pod }) => isNew(pod) && rig.imagePullFailure({ error: "401 Unauthorized" })));
  await configure(w, { "manager-release": "1.34" });
  await w.until("blocked", /^rolled back manager-release/);
  const releases = ["", "next"].map(async (release) => (await w.app.run("list-images", { release })).results.release);
  expect(await Promise.all(releases)).toEqual(["v1.33.1", "v1.34.1"]);
});

test("classes take their further keys, one with a zone schedules its pods there, and a second default is a notice", async () => {
  await play("docs/how-to/storage.md", "Add classes");
  const inNova = [{ matchLabelExpressions: [{ key: "topology.cinder.csi.openstack.org/zone", values: ["nova"] }] }];
  expect(await w.api.get("StorageClass", "logs")).toMatchObject({
    parameters: { "csi.storage.k8s.io/fstype": "xfs" },
    mountOptions: ["noatime"],
    volumeBindingMode: "Immediate",
    allowedTopologies: inNova,
  });
  expect((await w.api.get("StorageClass", "archive")).reclaimPolicy).toBe("Retain");
  const annotations = { "storageclass.kubernetes.io/is-default-class": "true" };
  await w.api.create({ kind: "StorageClass", metadata: { name: "local", annotations }, provisioner: "example.com/a" });
  await w.app.config({ "availability-zone": "nova", "storage-class-default": true });
  expect((await w.api.get("StorageClass", "csi-cinder-default")).allowedTopologies).toEqual(inNova);
  await w.until("active", "csi-cinder-default, local are both the default class");
});
