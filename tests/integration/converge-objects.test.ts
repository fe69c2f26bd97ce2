// One deployment serves all of these. Each test leaves it active, with the options that it found.

import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Deadline } from "../../src/base/deadline.ts";
import { RELEASES } from "../../src/charm/components/releases.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { converge } from "../../src/kube/converge.ts";
import { KubeWriter } from "../../src/kube/writer.ts";
import { configure, editPods, newPassword, rotate, webhook } from "../support/changes.ts";
import { type Json, PASSWORD, pathOf, type World, waitFor, world } from "../support/index.ts";
import {
  CONTROLLER,
  CSI_CONTROLLER,
  CSI_NODES,
  cloudConf,
  clusterRelease,
  line,
  ourObjects,
  READY,
  rollsOf,
  undigested,
  writesOf,
} from "../support/objects.ts";
import { rendered } from "../support/rendered.ts";

const CLASS = "csi-cinder-default";
const DRIVER = "cinder.csi.openstack.org";
let w: World;

beforeAll(async () => {
  w = await world({ deploy: false });
  // Each test counts what one hook does, so no watcher may get there first. Some name zones that the cloud lacks.
  await w.deploy({ config: { kubeconfig: w.proxy.kubeconfig, watch: false, "verify-credentials": false } });
  await w.until("active");
});
afterAll(() => w?.stop());

const hook = () => w.app.updateStatus();
const podSpec = async (kind: string, name: string) => (await w.api.get(kind, name)).spec.template.spec;

/** Puts an edited object in the place of one of ours, which is the only way to change an immutable field. */
async function recreate(kind: string, name: string, edit: (object: Json) => void) {
  const { metadata, status: _status, ...object } = await w.api.get(kind, name);
  const { namespace, labels, annotations } = metadata;
  edit(object);
  await w.api.delete(kind, name);
  return w.api.create({ ...object, metadata: { name, namespace, labels, annotations } });
}

test("the server takes every object of every release under strict validation, with no warning", async () => {
  const seen = new Set<string>();
  const shaped = {
    topology: false,
    "csi-controller-replicas": 2,
    "controller-node-selector": "a=b,c",
    "availability-zone": "nova",
  };
  const proxy = { http: "http://127.0.0.1:1", https: "", noProxy: "" };
  for (const { tag } of RELEASES) {
    const releases = { "manager-release": tag, "storage-release": tag };
    const variants = [await rendered(releases), await rendered({ ...releases, ...shaped }, { proxy })];
    for (const object of variants.flatMap(Object.values).filter(({ kind }) => kind !== "VolumeSnapshotClass")) {
      if (seen.has(JSON.stringify(object))) continue;
      seen.add(JSON.stringify(object));
      const trial = { ...object, metadata: { ...object.metadata, name: "trial" } };
      const path = `${pathOf(object.kind, "trial")}?dryRun=All&fieldValidation=Strict&fieldManager=test`;
      expect((await w.api.request("PATCH", path, trial, "apply-patch+yaml")).kind).toBe(object.kind);
    }
  }
  expect(seen.size).toBeGreaterThan(RELEASES.length * 6);
});

describe("rollouts", () => {
  test("an idle hook only reads, and its status does not flicker", async () => {
    const statuses = w.app.leader.history.length;
    w.proxy.requests = [];
    for (const name of ["update-status", "config-changed"]) await w.app.fire(name);
    expect(new Set(w.proxy.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
    expect(new Set(w.app.leader.history.slice(statuses - 1).map(line))).toEqual(new Set([`active: ${READY}`]));
  });

  test("a new password rolls what logs in once: Secrets first, and the status before any pod template", async () => {
    const written: string[] = [];
    const lift = w.proxy.rule(({ write, path }) => {
      if (write) written.push(`${/\w+(?=\/[\w-]+\?)/.exec(path)} ${w.app.leader.status.name} ${w.app.status.name}`);
      return false;
    });
    const password = await newPassword(w);
    expect(await rollsOf(w.api, () => w.app.config({ password }))).toEqual([1, 1, 0]);
    lift();
    const first = written.findIndex((it) => /^(daemonsets|deployments)/.test(it));
    expect(new Set(written.slice(0, first))).toEqual(new Set(["clusterroles active active", "secrets active active"]));
    expect(new Set(written.filter((it) => /^(daemonsets|deployments)/.test(it)))).toEqual(
      new Set(["daemonsets waiting waiting", "deployments waiting waiting"]),
    );
    await w.until("active", READY);
    await hook();
    expect(await writesOf(w, () => w.app.fire("config-changed"))).toEqual([]);
    expect(JSON.stringify(await w.api.list("Pod"))).not.toMatch(new RegExp(`${password}|${PASSWORD}`));
  });

  test.each([
    [{ "internal-lb": true }, [1, 0, 0]],
    [{ "kubelet-dir": "/data" }, [0, 0, 1]],
    [{ "storage-class-default": true }, [0, 0, 0]],
  ])("%o rolls %o", async (options, rolls) => {
    expect(await rollsOf(w.api, () => configure(w, options))).toEqual(rolls);
  });

  test("a dead node widens the pace without a roll, so that a rollout gets past it", async () => {
    const pace = async () => (await w.api.get("DaemonSet", CSI_NODES)).spec.updateStrategy.rollingUpdate.maxUnavailable;
    await w.until("active", READY);
    const before = await podSpec("DaemonSet", CSI_NODES);
    await w.kubelet.killNode("worker-1", { ageSeconds: 600 });
    await w.until("active", "1 node not Ready");
    expect([await pace(), await podSpec("DaemonSet", CSI_NODES)]).toEqual([2, before]);
    await rotate(w);
    await w.until("active", "1 node not Ready");
    await w.kubelet.reviveNode("worker-1");
    await w.until("active", READY);
    expect(await pace()).toBe("10%");
  });
});

describe("drift", () => {
  test("one hook restores every object that was deleted", async () => {
    const before = await ourObjects(w.api);
    for (const [id, { metadata }] of Object.entries(before)) await w.api.delete(id.split("/")[0], metadata.name);
    await hook();
    const after = await ourObjects(w.api);
    expect(Object.keys(after)).toEqual(Object.keys(before));
    for (const id of Object.keys(before)) expect(after[id].spec).toEqual(before[id].spec);
    await w.until("active", READY);
  });

  test("one hook undoes edits, and writes only the objects that were edited", async () => {
    const [conf, nodes] = [await cloudConf(w.api), await podSpec("DaemonSet", CSI_NODES)];
    await w.api.patch("Secret", "cloud-config", { stringData: { "cloud.conf": "edited" } });
    await editPods(w, "DaemonSet", CSI_NODES, { containers: [{ name: "liveness-probe", image: "x", args: ["--y"] }] });
    await w.api.patch("Deployment", CSI_CONTROLLER, { spec: { replicas: 0 } });
    const narrowing = { op: "add", path: "/rules/0/resourceNames", value: ["only-this"] };
    await w.api.patch("ClusterRole", "csi-attacher-role", [narrowing], "json");
    await w.api.patch("CSIDriver", DRIVER, { metadata: { labels: { "juju.io/model-uuid": null } } });
    expect(await writesOf(w, hook)).toEqual([
      "patch clusterroles/csi-attacher-role",
      `patch csidrivers/${DRIVER}`,
      `patch daemonsets/${CSI_NODES}`,
      `patch deployments/${CSI_CONTROLLER}`,
      "patch secrets/cloud-config",
    ]);
    expect([await cloudConf(w.api), await podSpec("DaemonSet", CSI_NODES)]).toEqual([conf, nodes]);
    await w.until("active", READY);
  });

  test("an edit that excludes a field of ours is undone too, without deleting the object", async () => {
    const before = await w.api.get("DaemonSet", CONTROLLER);
    const env = [{ name: "CLUSTER_NAME", value: null, valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }];
    await editPods(w, "DaemonSet", CONTROLLER, { containers: [{ name: CONTROLLER, env }] });
    await hook();
    const after = await w.api.get("DaemonSet", CONTROLLER);
    expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
    await w.until("active", READY);
  });

  test("what others add is no drift, and outlives our next apply", async () => {
    await hook();
    const resources = { limits: { memory: "1Gi" } };
    await w.cluster.kubectl(["-n", "kube-system", "rollout", "restart", `deployment/${CSI_CONTROLLER}`]);
    await editPods(w, "Deployment", CSI_CONTROLLER, {
      containers: [
        { name: "sidecar", image: "mesh" },
        { name: "cinder-csi-plugin", resources, env: [{ name: "TRACE", value: "1" }] },
      ],
    });
    await w.api.patch("ServiceAccount", "csi-cinder-node-sa", { imagePullSecrets: [{ name: "pull" }] });
    await w.api.patch("Secret", "cloud-config", { metadata: { labels: { backup: "yes" } } });
    expect(await writesOf(w, () => w.until("active", READY))).toEqual([]);
    await rotate(w);
    const { metadata, spec } = (await w.api.get("Deployment", CSI_CONTROLLER)).spec.template;
    expect(metadata.annotations).toHaveProperty(["kubectl.kubernetes.io/restartedAt"]);
    expect(spec.containers).toContainEqual(expect.objectContaining({ name: "sidecar" }));
    expect(spec.containers.find(({ name }: Json) => name === "cinder-csi-plugin").resources).toEqual({
      ...resources,
      requests: { cpu: "10m", memory: "32Mi" },
    });
  });

  test("a webhook that rewrites images and stamps each write starts no fight", async () => {
    let calls = 0;
    await webhook(w, {
      resources: ["daemonsets"],
      review: ({ spec }) => ({
        patch: [
          { op: "add", path: "/spec/template/metadata/annotations", value: { seen: `${++calls}` } },
          ...spec.template.spec.containers.map(({ image }: Json, index: number) => ({
            op: "replace",
            path: `/spec/template/spec/containers/${index}/image`,
            value: image.replace(/^[^/]+/, "mirror.example.com"),
          })),
        ],
      }),
    });
    const image = async () => (await podSpec("DaemonSet", CONTROLLER)).containers[0].image;
    const mirrored = `mirror.example.com/provider-os/${CONTROLLER}:${await clusterRelease(w.api)}`;
    expect(await rollsOf(w.api, () => rotate(w))).toEqual([1, 1, 0]);
    expect(await image()).toBe(mirrored);
    await w.until("active", READY);
    await hook();
    expect(await writesOf(w, () => w.until("active", READY))).toEqual([]);
    await editPods(w, "DaemonSet", CONTROLLER, { containers: [{ name: CONTROLLER, image: "other/image" }] });
    await hook();
    expect(await image()).toBe(mirrored);
  });

  test("paused lets a hot-fix stand and holds a change back, until it is lifted", async () => {
    await w.until("active", READY);
    await configure(w, { paused: true });
    expect(line(w.app.status)).toBe(`active: ${READY} (paused)`);
    await editPods(w, "DaemonSet", CONTROLLER, { containers: [{ name: CONTROLLER, image: "hot/fix:1" }] });
    const drifted = `daemonset/${CONTROLLER} is not as configured; it stays so until paused=false (paused)`;
    const password = await newPassword(w);
    const writes = await writesOf(w, () => w.until("blocked", drifted).then(() => w.app.config({ password })));
    expect(writes).toEqual([]);
    expect(await rollsOf(w.api, () => w.app.config({ paused: false }))).toEqual([1, 1, 0]);
    expect(await cloudConf(w.api)).toContain(password);
  });
});

describe("prune", () => {
  const copyOfClass = async (name: string) => {
    const { metadata, ...fields } = await w.api.get("StorageClass", CLASS);
    await w.api.create({ ...fields, metadata: { name, labels: metadata.labels, annotations: metadata.annotations } });
    onTestFinished(() => w.api.delete("StorageClass", name));
  };

  test("a class that is no longer listed goes, and a user's copy of one of ours stays", async () => {
    const classes = async () => (await w.api.list("StorageClass")).map(({ metadata }) => metadata.name);
    await copyOfClass("mine");
    await w.app.config({ "storage-classes": "[{name: fast}]" });
    expect(await classes()).toEqual([CLASS, "fast", "mine"]);
    await w.app.config({ "storage-classes": "" });
    expect(await classes()).toEqual([CLASS, "mine"]);
  });

  test("a part that is turned off is not gone while its pods still run", async () => {
    await w.until("active", READY);
    await w.cluster.kubectl(["-n", "kube-system", "delete", "daemonset", CSI_NODES, "--cascade=orphan"]);
    await configure(w, { "enable-cinder-csi": false });
    await w.until("waiting", /^csi-cinder-nodeplugin is turned off: 3 pods still running$/);
    await w.cluster.kubectl(["-n", "kube-system", "delete", "pods", "-l", `app=${CSI_NODES}`]);
    await w.until("active", /^Ready: cloud controller 1\/1$/);
  });

  test("a part that is turned off goes with all its kinds, and the Secret only after the last pod", async () => {
    const ids = async () => Object.keys(await ourObjects(w.api)).filter((id) => !/-removal(-\d+)?$/.test(id));
    const [rolled] = await rollsOf(w.api, () => configure(w, { "enable-cinder-csi": false }));
    expect(rolled).toBe(0);
    await w.until("active", /^Ready: cloud controller 1\/1$/);
    await hook();
    const wanted = Object.keys(await rendered({ "enable-cinder-csi": false }));
    expect(undigested(await ids())).toEqual(undigested([...wanted, "Secret/cloud-controller-revisions"]));
    const release = w.kubelet.holdDeletions({ workload: CONTROLLER });
    await configure(w, { "enable-cloud-controller": false });
    expect(undigested(await ids())).toEqual([`Secret/${CONTROLLER}-config`]);
    release();
    await w.until("active", "Ready: no component is enabled");
    expect(await ourObjects(w.api)).toEqual({});
  });
});

describe("immutable fields", () => {
  test("a class is replaced when its zone or policy changes, and no pod rolls", async () => {
    await w.until("active", READY);
    await hook();
    const options = { "availability-zone": "az1", "reclaim-policy": "retain" };
    expect(await writesOf(w, () => configure(w, options))).toEqual(
      [
        ...["delete", "patch", "patch"].map((verb) => `${verb} storageclasses/${CLASS}`),
        "patch secrets/cinder-csi-revisions",
      ].sort(),
    );
    const expected = { parameters: { availability: "az1" }, reclaimPolicy: "Retain" };
    expect(await w.api.get("StorageClass", CLASS)).toMatchObject(expected);
  });

  test("a driver, a binding, a selector and a frozen Secret are replaced in one hook", async () => {
    const before = await ourObjects(w.api);
    await recreate("CSIDriver", DRIVER, ({ spec }) => Object.assign(spec, { attachRequired: false }));
    await recreate("ClusterRoleBinding", "csi-attacher-binding", ({ roleRef }) =>
      Object.assign(roleRef, { name: "view" }),
    );
    await recreate("DaemonSet", CSI_NODES, ({ spec }) =>
      Object.assign(spec.selector.matchLabels, { "juju.io/application": w.app.name }),
    );
    await w.api.patch("Secret", "cloud-config", { immutable: true, stringData: { "cloud.conf": "edited" } });
    await hook();
    const after = await ourObjects(w.api);
    const content = ({ spec, roleRef, data }: Json) => ({ spec, roleRef, data });
    for (const id of Object.keys(before)) expect(content(after[id])).toEqual(content(before[id]));
    await w.until("active", READY);
  });

  test("a finalizer on the old class delays the new one, and the status says so", async () => {
    await w.api.patch("StorageClass", CLASS, { metadata: { finalizers: ["example.com/hold"] } });
    await configure(w, { "availability-zone": "az2" });
    const held = w.app.status;
    await w.api.patch("StorageClass", CLASS, { metadata: { finalizers: null } }, "merge");
    expect(line(held)).toMatch(new RegExp(`^waiting: .*storageclass/${CLASS}`));
    await w.until("active", READY);
    expect((await w.api.get("StorageClass", CLASS)).parameters).toEqual({ availability: "az2" });
  });

  test.each([
    ["a bad value", { allowedTopologies: [{}] }, /cannot be applied: .*allowedTopologies.* \(422\)$/],
    ["a bad value in an immutable field", { reclaimPolicy: "Recycle" }, /Unsupported value: "Recycle".* \(422\)$/],
    ["an unknown field", { colour: "red" }, /\.colour: field not declared in schema \(500\)$/],
  ])("a manifest with %s deletes nothing", async (_, fields, message) => {
    const { url, ca, token } = w.cluster;
    const client = await KubeClient.connect({ source: "test", servers: [url], ca, token }, new Deadline(60_000));
    const live = await w.api.get("StorageClass", CLASS);
    const object = { ...(await rendered({ "availability-zone": "az3" }))[`StorageClass/${CLASS}`], ...fields };
    const { refusals: refused } = await converge(new KubeWriter(client), [{ sync: "changed", object, live }]);
    expect([...refused.values()]).toMatchObject([{ severity: "blocked", message: expect.stringMatching(message) }]);
    expect(await w.api.get("StorageClass", CLASS)).toEqual(live);
  });

  const immutable = { causes: [{ field: "metadata", message: "field is immutable" }] };
  test.each([
    ["the new class", "CREATE", { "availability-zone": "az4" }, { code: 409, message: "no" }],
    [
      "a change as immutable",
      "UPDATE",
      { "storage-class-default": true },
      { code: 422, message: "no", details: immutable },
    ],
  ])("a webhook that refuses %s does not cost the old one", async (_, operation, options, deny) => {
    await w.until("active", READY);
    const live = await w.api.get("StorageClass", CLASS);
    await webhook(w, { resources: ["storageclasses"], operations: [operation], review: () => ({ deny }) });
    await configure(w, options);
    expect(line(w.app.status)).toBe(
      `blocked: storageclass/${CLASS} cannot be applied: webhook guard.example.com denied it: no (${deny.code})`,
    );
    expect(await w.api.get("StorageClass", CLASS)).toEqual(live);
  });
});

describe("refusals", () => {
  const deny = { code: 403, message: "frozen" };

  test("a refused workload holds back no credential, and its status does not flicker", async () => {
    const stop = await webhook(w, { resources: ["deployments"], review: () => ({ deny }) });
    expect(await rollsOf(w.api, () => rotate(w))).toEqual([1, 0, 0]);
    const message = `deployment/${CSI_CONTROLLER} cannot be applied: webhook guard.example.com denied it: frozen (403)`;
    await w.until("blocked", new RegExp(`^${RegExp.escape(message)}$`));
    const statuses = w.app.leader.history.length;
    await hook();
    expect(w.app.leader.history.slice(statuses).filter(({ name }) => name !== "blocked")).toEqual([]);
    await stop();
    expect(await rollsOf(w.api, () => w.until("active", READY))).toEqual([0, 1, 0]);
  });

  test("a refused Secret holds back the pods, which roll once when it lands", async () => {
    const stop = await webhook(w, { resources: ["secrets"], review: () => ({ deny }) });
    expect(await rollsOf(w.api, () => rotate(w))).toEqual([0, 0, 0]);
    expect(line(w.app.status)).toMatch(
      /^blocked: secret\/\S+ cannot be applied: webhook guard.example.com denied it: frozen \(403\)/,
    );
    await stop();
    expect(await rollsOf(w.api, () => w.until("active", READY))).toEqual([1, 1, 0]);
  });

  test("a webhook that hangs for its default 10 s is named, and holds back no credential", async () => {
    await webhook(w, { resources: ["storageclasses"], review: () => "stall" });
    const options = { password: await newPassword(w), "storage-class-default": true };
    expect(await rollsOf(w.api, () => w.app.config(options))).toEqual([1, 1, 0]);
    expect(line(w.app.status)).toContain(
      `waiting: storageclass/${CLASS} cannot be applied: webhook guard.example.com is unreachable (500)`,
    );
    await w.app.config({ "storage-class-default": false });
  });

  test("a quota is named, and the object returns once it is lifted", async () => {
    await w.until("active", READY);
    const hard = { "count/deployments.apps": "0" };
    await w.api.create({ kind: "ResourceQuota", metadata: { name: "tight" }, spec: { hard } });
    await waitFor(async () => (await w.api.get("ResourceQuota", "tight")).status.used);
    await w.api.delete("Deployment", CSI_CONTROLLER);
    await w.until("blocked", `deployment/${CSI_CONTROLLER} cannot be applied: quota tight is exceeded (403)`);
    await w.api.delete("ResourceQuota", "tight");
    await w.until("active", READY);
  });
});

test.each([
  ["Secret", "cloud-config"],
  ["DaemonSet", CSI_NODES],
])("another owner's %s is never overwritten, and nothing else is written beside it", async (kind, name) => {
  await w.api.patch(kind, name, { metadata: { labels: { "juju.io/application": "other" } } });
  expect(await writesOf(w, () => rotate(w))).toEqual([]);
  expect(line(w.app.status)).toContain(
    `blocked: ${kind.toLowerCase()}/${name} has another owner; take it over with the adopt action`,
  );
  await w.api.delete(kind, name);
  await w.until("active", READY);
});
