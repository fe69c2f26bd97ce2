import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { dispatch } from "../../src/framework/charm.ts";
import { readEnvironment } from "../../src/framework/environment.ts";
import { Charm, Problem } from "../../src/framework/index.ts";
import { Harness, type State } from "../../src/framework/testing/index.ts";
import { assess, readSnapshot } from "../../src/health/index.ts";
import { Workloads } from "../../src/workloads/index.ts";
import {
  borrowCluster,
  type Cluster,
  closedPort,
  crashLoop,
  Kubelet,
  returnCluster,
  waitFor,
} from "../support/index.ts";
import { folderWith } from "../support/packaging/folders.ts";
import { labelled, PLAIN_NODES, SHOP, shopAccount } from "../support/packaging/shop.ts";

let cluster: Cluster;
let kubelet: Kubelet;
let account: Awaited<ReturnType<typeof shopAccount>>;
/** What the charm gives `Workloads` in its next hook. */
let given: { objects: unknown; cluster?: object; alsoDelete?: string[] };
let state: Partial<State>;

class Subject extends Charm {
  readonly #workloads = new Workloads(this.model, {
    cluster: () => given.cluster ?? account,
    render: () => (typeof given.objects === "function" ? given.objects() : given.objects),
    alsoDelete: given.alsoDelete,
  });
  override readonly actions = { wait: (action) => this.#workloads.waitReady(action, { timeout: 60 }) };
  reconcile = () => this.#workloads.reconcile();
  remove = () => this.#workloads.remove();
}
const harness = new Harness(Subject, folderWith({ "metadata.yaml": "name: app", "actions.yaml": "wait: {}" }), {
  rethrow: true,
});

async function hook(objects = given.objects, name = "update-status") {
  given = { ...given, objects };
  ({ state } = await harness.hook(name, state));
  return `${state.unitStatus?.name}: ${state.unitStatus?.message}`;
}
const until = (status: string, objects = given.objects) =>
  waitFor(async () => (await hook(objects)) === status, {
    everyMs: 200,
    timeoutMs: 20_000,
    explain: () => state.unitStatus,
  });
const asAdmin = (more = {}) =>
  Object.assign(given, { cluster: { kubeconfig: cluster.kubeconfig, namespace: SHOP, ...more } });
const ours = (...kinds: string[]) => labelled(cluster, kinds);
const RECORD = "Secret/app-workloads-record";

function workload(kind: string, name: string, container = {}, spec = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image: "one", ...container }] } };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}
const core = (kind: string, name: string, rest = {}) => ({ apiVersion: "v1", kind, metadata: { name }, ...rest });
const CLAIM = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };

async function expectIdle() {
  const audit = cluster.audit();
  await hook();
  const requests = await audit.requests({ userAgent: "openstack-integrator" });
  expect([...new Set(requests.map(({ verb }) => verb))].sort()).toEqual(["get", "list"]);
}

beforeAll(async () => {
  cluster = await borrowCluster();
});
beforeEach(async () => {
  await kubelet?.stop();
  await cluster.reset();
  [kubelet, account] = await Promise.all([Kubelet.start(cluster, { nodes: PLAIN_NODES }), shopAccount(cluster)]);
  [given, state] = [{ objects: [] }, {}];
});
afterAll(async () => {
  await kubelet?.stop();
  await returnCluster(cluster);
});

test("only the pods that read a changed value roll, and what is no longer rendered is pruned", async () => {
  const reading = (key: string) => ({
    env: [{ name: "A", valueFrom: { secretKeyRef: { name: "login", key } } }],
    resources: { requests: { cpu: "0.01" } },
  });
  const objects = (password: string) => [
    core("Secret", "login", { stringData: { user: "u", password } }),
    [workload("Deployment", "web", reading("password")), workload("DaemonSet", "agent", reading("user"))],
  ];
  const generations = async () =>
    [await cluster.api.get("Deployment", "shop/web"), await cluster.api.get("DaemonSet", "shop/agent")].map(
      ({ metadata }) => metadata.generation,
    );
  await until("active: Ready: agent 2/2, web 1/1", objects("first-password"));
  await expectIdle();
  const { metadata } = await cluster.api.get("Secret", "shop/login");
  expect(metadata.managedFields.map(({ manager }) => manager)).toEqual(["app"]);
  expect(JSON.stringify(metadata)).not.toContain("openstack-integrator");

  // A new leader has none of the old one's state.
  state = { unit: "app/1" };
  kubelet.set({ container: "web" }, crashLoop({ log: "fatal: second-password is wrong\n" }));
  await hook(objects("second-password"));
  expect(await generations()).toEqual([2, 1]);
  await waitFor(async () => (await hook()).includes("CrashLoopBackOff"));
  expect(state.unitStatus?.message).toMatch(/: "fatal: \[redacted] is wrong"$/);

  kubelet.heal();
  await until("active: Ready: other 1/1", [workload("Deployment", "other")]);
  await hook();
  expect(await ours("Secret", "Deployment", "DaemonSet")).toEqual([RECORD, "Deployment/other"]);
});

test("a follower writes nothing, and a missing workload is never healthy", async () => {
  await until("active: Ready: web 1/1", [workload("Deployment", "web")]);
  await cluster.api.delete("Deployment", "shop/web");
  state = { leader: false };
  await until("waiting: waiting for the leader: deployment/web is missing");
  state = {};
  await until("active: Ready: web 1/1");
});

test("bad input changes nothing, and hides no crash loop", async () => {
  await until("active: Ready: web 1/1", [workload("Deployment", "web")]);
  const invalid = () => {
    throw new Problem("size: 0 is too small", { cure: "raise it" });
  };
  kubelet.set({ container: "web" }, crashLoop());
  await until("blocked: size: 0 is too small; raise it (+1 more: CrashLoop)", invalid);
  await expect(hook(() => undefined)).rejects.toThrow("render gave nothing; to run no objects, return an empty list");
  await expect(hook([{ apiVersion: "v1", kind: "Secret" }])).rejects.toThrow(
    "render's item 1 is no object: must have required property 'metadata'",
  );
  expect(await ours("Deployment")).toEqual(["Deployment/web"]);
});

test("a lacking right, another's object, an invalid object and an outage are each named", async () => {
  expect(await hook([core("ServiceAccount", "web")])).toBe(
    "blocked: RBAC does not let us list serviceaccounts (403); give the user of kubeconfig that right",
  );
  await cluster.api.create({ kind: "ConfigMap", metadata: { name: "taken", namespace: SHOP } });
  expect(await hook([core("ConfigMap", "taken"), workload("Deployment", "web")])).toBe(
    "blocked: configmap/taken has another owner; delete it, or give ours another name",
  );
  expect(await ours("Secret", "Deployment")).toEqual([]);
  await hook([workload("Deployment", "web")]);
  expect(await hook([workload("Deployment", "web", {}, { replicas: -1 })])).toMatch(
    /^blocked: deployment\/web cannot be applied: .*spec.replicas: Invalid value: -1/,
  );
  const port = await closedPort();
  given.cluster = { kubeconfig: cluster.kubeconfigFor(account, `https://127.0.0.1:${port}`) };
  expect(await hook()).toBe(`waiting: API server 127.0.0.1:${port} is unreachable: connection refused`);
});

test("a custom kind is applied with its definition, told from its namesake, judged, and pruned", async () => {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const definition = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "services.example.com" },
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind: "Service", plural: "services" },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  };
  const custom = { ...core("Service", "web", { spec: { size: 1 } }), apiVersion: "example.com/v1" };
  const plain = core("Service", "web", { spec: { ports: [{ port: 80 }] } });
  const path = "/apis/example.com/v1/namespaces/shop/services";
  const customNames = async () => (await cluster.api.request("GET", path)).items.map(({ metadata }) => metadata.name);
  asAdmin();
  expect(await hook([custom])).toBe(
    "blocked: service/web cannot be applied: the cluster does not serve Service in example.com/v1; install its definition",
  );
  await until("active: Ready: 3 objects applied", [custom, plain, definition]);
  await expectIdle();

  const conditions = [
    { type: "Ready", status: "False", message: "no route", lastTransitionTime: "2020-01-01T00:00:00Z" },
  ];
  await cluster.api.request("PATCH", `${path}/web`, { status: { conditions } }, "merge-patch+json");
  await until("blocked: service/web is not ready: no route");
  await hook([{ ...custom, apiVersion: "example.com/v2" }, plain, definition]);
  expect(await customNames()).toEqual(["web"]);
  await until("active: Ready: 2 objects applied", [plain]);
  expect([await customNames(), await ours("Service")]).toEqual([[], ["Service/web"]]);
});

test("claims and namespaces stay unless asked for, and removal needs neither options nor a rendering", async () => {
  const extra = { ...core("ConfigMap", "there"), metadata: { name: "there", namespace: "extra" } };
  const objects = [core("PersistentVolumeClaim", "data", { spec: CLAIM }), extra, core("Namespace", "extra")];
  asAdmin();
  await until("active: Ready: 3 objects applied", objects);
  await hook(objects.slice(1));
  given = { objects: undefined, cluster: {} };
  const { logs } = await harness.hook("remove", state);
  const text = "these stay, since they may hold data: namespace/extra, persistentvolumeclaim/data";
  expect(logs).toEqual([{ level: "WARNING", text }]);
  expect(await labelled(cluster, ["Secret", "ConfigMap", "PersistentVolumeClaim"], "*")).toEqual([
    "PersistentVolumeClaim/data",
  ]);

  asAdmin().alsoDelete = ["PersistentVolumeClaim"];
  await hook(objects);
  await hook(objects, "remove");
  expect(await ours("Namespace", "PersistentVolumeClaim")).toEqual(["Namespace/extra"]);
});

test("a unit that is not the last removes nothing", async () => {
  await hook([core("ConfigMap", "page")]);
  const folder = folderWith({ "metadata.yaml": "name: app\npeers: { peers: { interface: peers } }" });
  const relations = [{ id: "peers:0", remoteApplication: "app", data: { "app/1": {} } }];
  await new Harness(Subject, folder, { rethrow: true }).hook("remove", { ...state, relations });
  expect(await ours("ConfigMap")).toEqual(["ConfigMap/page"]);
});

test("a change of namespace leaves nothing in the former one", async () => {
  asAdmin();
  await until("active: Ready: web 1/1", [workload("Deployment", "web")]);
  asAdmin({ namespace: "default" });
  await waitFor(async () => (await hook()) && (await ours("Secret", "Deployment", "Pod")).length === 0);
  expect(await labelled(cluster, ["Secret", "Deployment"], "default")).toEqual([RECORD, "Deployment/web"]);
});

test("a StatefulSet gets past a pod that fails on its former template, and is never made again", async () => {
  const database = (image: string, spec = {}) => [workload("StatefulSet", "db", { image }, { replicas: 2, ...spec })];
  await until("active: Ready: db 2/2", database("one"));
  kubelet.rule(({ pod }) => pod.spec.containers[0].image === "bad" && crashLoop({ log: "fatal: no\n" }));
  given.objects = database("bad");
  expect(await harness.action("wait", state)).toMatchObject({ results: { reason: "CrashLoop", retry: "false" } });
  given.objects = database("two");
  expect(await harness.action("wait", state)).toMatchObject({ failure: undefined, results: { status: "active" } });

  const { uid } = (await cluster.api.get("StatefulSet", "shop/db")).metadata;
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: CLAIM }];
  expect(await hook(database("two", { volumeClaimTemplates }))).toMatch(
    /^blocked: statefulset\/db cannot be applied: /,
  );
  expect((await cluster.api.get("StatefulSet", "shop/db")).metadata.uid).toBe(uid);
});

test("what the server fills in or respells is no drift", async () => {
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: CLAIM }];
  const container = { ports: [{ containerPort: 80 }], resources: { limits: { memory: "1024Mi" } }, tty: false };
  const headless = core("Service", "db", { spec: { clusterIP: "None", ports: [{ port: 80 }] } });
  await hook([headless, workload("StatefulSet", "db", container, { volumeClaimTemplates })]);
  expect(await ours("Service", "StatefulSet")).toEqual(["Service/db", "StatefulSet/db"]);
  await expectIdle();
});

test("a unit in a pod uses that pod's account and namespace", async () => {
  const accountFolder = folderWith({ token: `${account.token}\n`, "ca.crt": cluster.ca, namespace: SHOP });
  given = { objects: [core("ConfigMap", "page")], cluster: { accountFolder } };
  const environment = readEnvironment({
    JUJU_UNIT_NAME: "app/0",
    JUJU_MODEL_UUID: "uuid",
    JUJU_CHARM_DIR: `${folderWith()}/charm`,
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: new URL(cluster.url).port,
  });
  const answers = { "is-leader": true, "goal-state": { units: {} } };
  await dispatch(Subject, environment, (tool) => JSON.stringify(answers[tool] ?? null), { rethrow: true });
  expect(await ours("ConfigMap", "Secret")).toEqual(["ConfigMap/page", RECORD]);
});

test("readSnapshot reads what elections and drivers rest on, and does without what a Role may not list", async () => {
  await until("active: Ready: agent 2/2", [workload("DaemonSet", "agent")]);
  const pods = await cluster.api.list("Pod", { namespace: SHOP });
  const options = {
    elections: [{ workload: "agent", container: "agent", lease: "leader" }],
    driver: { workload: "agent", name: "disk.example.com", option: "kubelet-dir" },
  };
  const reasons = async (kubeconfig: string) =>
    assess(await readSnapshot({ kubeconfig }, { namespace: SHOP }), options).findings.map(({ reason }) => reason);
  expect([await reasons(account.kubeconfig), await reasons(cluster.kubeconfig)]).toEqual([
    [],
    ["DriverNotRegistered", "NoLeader"],
  ]);

  const now = new Date().toISOString().replace("Z", "000Z");
  const spec = {
    holderIdentity: pods[0].metadata.name,
    leaseDurationSeconds: 600,
    acquireTime: pods[0].status.startTime.replace("Z", ".000000Z"),
    renewTime: now,
  };
  await cluster.api.create({ kind: "Lease", metadata: { name: "leader", namespace: SHOP }, spec });
  const drivers = [{ name: "disk.example.com", nodeID: "id" }];
  for (const { spec } of pods)
    await cluster.api.apply({ kind: "CSINode", metadata: { name: spec.nodeName }, spec: { drivers } });
  expect(await reasons(cluster.kubeconfig)).toEqual([]);
});
