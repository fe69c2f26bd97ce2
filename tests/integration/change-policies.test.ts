// Whatever policy engines and people do to our objects: no fight, nothing of theirs deleted, and `active` stays a proof.
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { configure, confsOf, editPods, rotate, webhook } from "../support/changes.ts";
import { crashLoop, type Json, type World, waitFor, world } from "../support/index.ts";
import {
  CONTROLLER,
  CSI_CONTROLLER,
  CSI_NODES,
  line,
  ourObjects,
  READY,
  rollsOf,
  writesOf,
} from "../support/objects.ts";

const WORKLOADS = ["daemonsets", "deployments"];
const CLASS = "csi-cinder-default";
let w: World;

beforeAll(async () => {
  w = await world({ deploy: { config: { watch: false } } });
});
beforeEach(async () => void (await w.until("active", READY)));
afterAll(() => w?.stop());

const hook = () => w.app.updateStatus();
const idleWrites = () => writesOf(w, () => hook().then(() => w.app.fire("config-changed")));
const set = (path: string, value: unknown) => ({ patch: [{ op: "add", path, value }] });
const container = async (name: string) => (await w.api.get("DaemonSet", name)).spec.template.spec.containers[0];

const POLICIES: [string, string[], (object: Json) => Json][] = [
  ["replaces the pod template's annotations", WORKLOADS, () => set("/spec/template/metadata/annotations", { a: "b" })],
  [
    "replaces our annotations",
    [...WORKLOADS, "secrets", "storageclasses"],
    // The API server refuses a token's Secret without its annotation, so no policy in use can take that.
    ({ type }) => (type === "kubernetes.io/service-account-token" ? {} : set("/metadata/annotations", { a: "b" })),
  ],
  ["strips our labels", [...WORKLOADS, "secrets"], () => set("/metadata/labels", { a: "b" })],
  ["pins maxUnavailable", ["daemonsets"], () => set("/spec/updateStrategy/rollingUpdate/maxUnavailable", 1)],
  [
    "injects a sidecar",
    WORKLOADS,
    ({ spec }) =>
      spec.template.spec.containers.some(({ name }) => name === "mesh")
        ? {}
        : set("/spec/template/spec/containers/-", { name: "mesh", image: "mesh" }),
  ],
  [
    "moves images to a mirror",
    WORKLOADS,
    ({ spec }) =>
      set(
        "/spec/template/spec/containers/0/image",
        spec.template.spec.containers[0].image.replace(/^[^/]+/, "mirror.example.com"),
      ),
  ],
];

test.each(POLICIES)(
  "a policy that %s lets a password through, and starts no fight, nor by ending",
  async (_, resources, review) => {
    const stop = await webhook(w, { resources, operations: ["CREATE", "UPDATE"], review });
    await rotate(w);
    await w.until("active", READY);
    for (const workload of [CONTROLLER, CSI_CONTROLLER])
      expect(await confsOf(w, workload)).toEqual([expect.stringContaining(w.tenant.options.password)]);
    await hook();
    expect(await idleWrites()).toEqual([]);
    await stop();
    expect(await rollsOf(w.api, hook).then(() => w.app.status.name)).toBe("active");
    expect(await idleWrites()).toEqual([]);
  },
);

test("a policy that keeps the old Secret mounted is named, and not fought", async () => {
  const { volumes } = (await w.api.get("DaemonSet", CONTROLLER)).spec.template.spec;
  const stop = await webhook(w, {
    resources: ["daemonsets"],
    review: ({ metadata }) => (metadata.name === CONTROLLER ? set("/spec/template/spec/volumes", volumes) : {}),
  });
  await configure(w, { "lb-method": "SOURCE_IP" });
  await w.until("blocked", `daemonset/${CONTROLLER}: a policy changes the Secret that it mounts`);
  expect(await idleWrites()).toEqual([]);
  await stop();
  await w.until("active", READY);
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining("SOURCE_IP")]);
});

test("a pinned maxUnavailable is a finding once dead nodes stop a rollout", async () => {
  await webhook(w, {
    resources: ["daemonsets"],
    review: () => set("/spec/updateStrategy/rollingUpdate/maxUnavailable", 1),
  });
  await w.kubelet.killNode("worker-1", { ageSeconds: 600 });
  onTestFinished(() => w.kubelet.reviveNode("worker-1"));
  await configure(w, { "kubelet-dir": "/data" });
  await w.until("blocked", `${CSI_NODES} does not roll out: a policy keeps maxUnavailable at 1`);
  expect(await idleWrites()).toEqual([]);
});

describe("a person's", () => {
  test("added command is removed", async () => {
    await editPods(w, "DaemonSet", CONTROLLER, { containers: [{ name: CONTROLLER, command: ["sleep", "infinity"] }] });
    await hook();
    expect((await container(CONTROLLER)).command).toBeUndefined();
  });

  test("added placement stays, with a notice that counts the nodes left out", async () => {
    await editPods(w, "DaemonSet", CSI_NODES, { nodeSelector: { "kubernetes.io/hostname": "worker-0" } });
    onTestFinished(
      async () =>
        void (await editPods(w, "DaemonSet", CSI_NODES, { nodeSelector: { "kubernetes.io/hostname": null } })),
    );
    const notice = `added placement keeps ${CSI_NODES} off 2 nodes; use node-selector`;
    expect(await writesOf(w, () => w.until("active", notice))).toEqual([]);
    expect((await w.app.run("diagnose")).results).toMatchObject({
      count: "0",
      notices: { 1: { reason: "NodesLeftOut", nodes: "control-0, worker-1" } },
    });
  });

  test("image in a running pod is not proven", async () => {
    const [{ metadata }] = await w.api.list("Pod", { labels: `k8s-app=${CONTROLLER}` });
    await w.api.patch("Pod", metadata.name, { spec: { containers: [{ name: CONTROLLER, image: "other/image" }] } });
    expect(await writesOf(w, () => w.until("blocked", "its image was set to other/image"))).toEqual([]);
    await w.api.delete("Pod", metadata.name);
  });

  test("label on a class outlives a change of the default, which is a patch, and one of the policy, which is not", async () => {
    const { metadata } = await w.api.patch("StorageClass", CLASS, { metadata: { labels: { team: "a" } } });
    const now = async () => (await w.api.get("StorageClass", CLASS)).metadata;
    await configure(w, { "storage-class-default": true });
    expect(await now()).toMatchObject({ uid: metadata.uid, labels: { team: "a" } });
    await configure(w, { "reclaim-policy": "Retain" });
    expect(await now()).toMatchObject({ uid: expect.not.stringMatching(metadata.uid), labels: { team: "a" } });
  });

  test("copies of our objects, labels and all, are neither judged nor deleted, also by removal", async () => {
    const originals = Object.entries(await ourObjects(w.api)).filter(
      ([id]) => !id.startsWith("CSIDriver") && !/-removal(-\d+)?$/.test(id),
    );
    const copies = originals.map(([id, { metadata, status: _status, ...content }]) => ({
      ...content,
      ...(content.spec?.selector && {
        spec: {
          ...content.spec,
          selector: { matchLabels: { copy: metadata.name } },
          template: {
            metadata: { labels: { copy: metadata.name } },
            spec: { nodeSelector: { none: "" }, containers: [{ name: "c", image: "c" }] },
          },
        },
      }),
      kind: id.split("/")[0],
      metadata: { name: `${metadata.name}-copy`, labels: metadata.labels, annotations: metadata.annotations },
    }));
    for (const copy of copies) await w.api.create(copy);
    const ids = copies.map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort();
    expect([await idleWrites(), line(w.app.status)]).toEqual([[], `active: ${READY}`]);
    await w.app.run("scrub-resources");
    await w.app.remove();
    await expect.poll(async () => Object.keys(await ourObjects(w.api)).sort(), { timeout: 60_000 }).toEqual(ids);
    await w.reset({ deploy: { config: { watch: false } } });
  });
});

describe("a webhook on Secrets", () => {
  test("that stalls is named, and a crash is still seen", async () => {
    await webhook(w, { resources: ["secrets"], timeoutSeconds: 30, review: () => "stall" });
    onTestFinished(w.kubelet.set({ workload: CSI_NODES, node: "worker-0" }, crashLoop()));
    await waitFor(async () => JSON.stringify(await w.api.list("Pod")).includes("CrashLoopBackOff"));
    await w.app.config({ "lb-method": "SOURCE_IP" }, { settle: false });
    onTestFinished(() => w.app.config({ "lb-method": null }, { settle: false }));
    await w.app.fire("config-changed");
    expect(line(w.app.status)).toMatch(/^blocked: .*CrashLoopBackOff on worker-0.* more\)$/);
    expect(JSON.stringify((await w.app.run("diagnose")).results)).toContain(
      "webhook guard.example.com does not answer in time",
    );
  });

  test("that quotes their data in its denial gets no encoding of the password shown or stored", async () => {
    const quoted: string[] = [];
    await webhook(w, {
      resources: ["secrets"],
      review: ({ data = {} }) => {
        quoted.push(...Object.values<string>(data));
        return { deny: { code: 403, message: `no: ${JSON.stringify(data)}` } };
      },
    });
    await rotate(w);
    await w.until("blocked", "denied it");
    await w.app.run("diagnose");
    await w.app.run("plan");
    const stored = JSON.stringify([w.app.leader.state, w.app.peers.bag(w.app.name)]) + w.juju.visibleText;
    const pieces = quoted.filter((text) => text.length > 100).flatMap((text) => text.match(/.{24}/g) ?? []);
    expect(pieces.length).toBeGreaterThan(0);
    expect(pieces.filter((piece) => stored.includes(piece))).toEqual([]);
  });
});
