// A component that no source file knows of but the list. The charm runs in this process, against the real API server.

import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { OpenStackIntegrator } from "../../src/charm/charm.ts";
import { Harness } from "../../src/framework/testing/index.ts";
import { crashLoop, type Json, ROOT, type World, waitFor, world } from "../support/index.ts";
import { READY } from "../support/objects.ts";
import { DRIVER } from "../support/programs/lease.ts";

const WIDGETS = "/apis/toys.example.com/v1alpha1/widgets";

vi.mock("../../src/charm/components/list.ts", async (original) => {
  const { defineKind } = await import("../../src/kube/kinds.ts");
  const { NEUTRON } = await import("../../src/openstack/catalog.ts");
  const apiVersion = "toys.example.com/v1alpha1";
  const widget = defineKind({ name: "Widget", apiVersion, plural: "widgets", namespaced: false, optional: true });
  const workload = (kind, name, podValues, router) => ({
    apiVersion: "apps/v1",
    kind,
    metadata: { name, namespace: "kube-system", annotations: router && { router } },
    spec: {
      selector: { matchLabels: { toy: name } },
      template: {
        metadata: { labels: { toy: name, "juju.io/application": podValues.application } },
        spec: {
          tolerations: [{ operator: "Exists" }],
          containers: [{ name: "toy", image: `${podValues.registry}/toy:v7` }],
        },
      },
    },
  });
  const render = ({ podValues }, router) => [
    { apiVersion, kind: widget, metadata: { name: "toy" } },
    workload("Deployment", "toy", podValues, router),
    workload("DaemonSet", "toy-node", podValues),
  ];
  const plugin = { kind: "DaemonSet", name: "toy-node", shortName: "toy-node", title: "toy nodes", podLabel: "toy" };
  const workloads = [{ ...plugin, kind: "Deployment", name: "toy", shortName: "toy", title: "toys" }, plugin].map(
    (it) => ({
      ...it,
      container: "toy",
    }),
  );
  const routers = { kind: "router", list: ({ open }) => open(NEUTRON).list("routers") };
  const toy = {
    name: "toy",
    title: "Toy CSI",
    // It borrows options, since config.yaml is not this test's to edit.
    enabledBy: "trust-device-path",
    options: ["bs-version"],
    listedAs: "toy-driver",
    releaseOption: "toy-release",
    kinds: [widget, "Deployment", "DaemonSet"],
    workloads,
    storage: { driver: "toy.example.com", mainClass: "toy", controller: workloads[0], nodePlugin: workloads[1] },
    causes: [[/out of toys/, "quota", "cloud", "no toys"]],
    logLines: [[/no batteries/, "it lacks batteries", true, "insert some"]],
    ownLogin: {
      secrets: (login) => [
        {
          apiVersion: "v1",
          kind: "Secret",
          metadata: { name: "toy-login", namespace: "kube-system" },
          data: { login: btoa(JSON.stringify(login)) },
        },
      ],
      read(objects) {
        const secret = objects.find(({ metadata }) => metadata.name === "toy-login");
        return secret && JSON.parse(atob(secret.data.login));
      },
    },
    configure: (config) => ({ render: (context) => render(context, config["bs-version"]) }),
    services: () => [NEUTRON],
    cloudNeeds: (_, objects) =>
      objects.flatMap(({ metadata: { annotations } }) =>
        annotations?.router ? { lookup: routers, value: annotations.router, option: "bs-version" } : [],
      ),
  };
  return { COMPONENTS: [...(await original()).COMPONENTS, toy] };
});

const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
let w: World;
let state: Json;

async function hook(config = {}) {
  ({ state } = await harness.hook("config-changed", { ...state, config: { ...state.config, ...config } }));
  return state.unitStatus;
}
const widgets = async () => (await w.api.request("GET", WIDGETS)).items.map(({ metadata }) => metadata.name);

const until = (message: string | RegExp, config = {}) =>
  waitFor(async () => `${(await hook(config)).name}: ${state.unitStatus.message}`.match(message), {
    everyMs: 250,
    explain: () => state.unitStatus,
  });

/** The kubelet stand-in registers only Cinder's driver. */
async function register(nodes: string[]) {
  for (const name of nodes) {
    const drivers = [{ name: "toy.example.com", nodeID: name }];
    await w.api.apply({ kind: "CSINode", metadata: { name }, spec: { drivers } }, "toy");
  }
}

beforeAll(async () => {
  w = await world({ deploy: false });
});
beforeEach(async () => {
  await w.reset({ deploy: false });
  state = {
    config: { ...w.tenant.options, watch: false, kubeconfig: w.cluster.kubeconfig, "trust-device-path": true },
  };
  await until("toy-node: the driver is not registered on control-0, worker-0");
  await register(["control-0", "worker-0", "worker-1"]);
  await until(`^active: ${READY}, toys 1/1, toy nodes 3/3$`);
});
afterAll(() => w?.stop());

test("is listed, without the optional kind that the cluster lacks", async () => {
  expect(state.workloadVersion).toMatch(/,v7$/);
  const { results } = await harness.action("list-resources", state, {
    controller: "toy-driver",
    resources: "deployment widget",
  });
  expect(results).toEqual({ "toy-driver-correct": "Deployment/kube-system/toy" });
});

test("its driver and Cinder's each explain their own claims", async () => {
  for (const [name, driver, message] of [
    ["a", "toy.example.com", "out of toys"],
    ["b", DRIVER, "exceeds allowed, and out of toys"],
  ]) {
    const annotations = { "volume.kubernetes.io/storage-provisioner": driver };
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const kind = "PersistentVolumeClaim";
    const { metadata } = await w.api.create({ kind, metadata: { name, namespace: "default", annotations }, spec });
    const involvedObject = { kind, name, namespace: "default", uid: metadata.uid };
    const event = { type: "Warning", reason: "ProvisioningFailed", message, involvedObject };
    await w.api.create({ kind: "Event", metadata: { name, namespace: "default" }, ...event });
  }
  await until("1 claim failing: Cinder's quota is full; 1 claim failing: no toys$");
});

test("its lookup keeps it from a value that the cloud lacks, and its own Secret still gets a new login", async () => {
  await w.tenant.setPassword("another-password-1");
  await until("^blocked: bs-version: the cloud has no router gone; it has none", {
    "bs-version": "gone",
    password: "another-password-1",
  });
  expect((await w.api.get("Deployment", "toy")).metadata.annotations.router).toBeUndefined();
  expect(atob((await w.api.get("Secret", "toy-login")).data.login)).toContain("another-password-1");
});

test("its programs' last words are explained", async () => {
  w.kubelet.set({ workload: "toy" }, crashLoop({ log: "F0101 09:00:00.000000       1 main.go:1] no batteries\n" }));
  await until("^blocked: toy in CrashLoopBackOff on .*: it lacks batteries; insert some$");
});

test("gets its optional object once the cluster serves that kind, is restarted, and is pruned", async () => {
  onTestFinished(() =>
    w.api.request("DELETE", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.toys.example.com"),
  );
  await w.api.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "widgets.toys.example.com" },
    spec: {
      group: "toys.example.com",
      scope: "Cluster",
      names: { kind: "Widget", plural: "widgets" },
      versions: [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
    },
  });
  await waitFor(() => widgets().catch(() => false));
  await hook();
  expect(await widgets()).toEqual(["toy"]);
  const { rules } = await w.api.get("ClusterRole", "openstack-integrator-removal");
  expect(rules).toContainEqual({
    apiGroups: ["toys.example.com"],
    resources: ["widgets"],
    resourceNames: ["toy"],
    verbs: ["get", "delete"],
  });

  expect((await harness.action("rollout", state, { component: "toy", wait: false })).results.restarted).toBe("toy");
  await hook({ "trust-device-path": false });
  expect([await widgets(), await w.api.get("Deployment", "toy")]).toEqual([[], undefined]);
  expect(await w.api.get("Secret", "toy-login")).toBeUndefined();
});
