// A component that no source file knows of but the list. The charm runs in this process, against the real API server.
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { OpenStackIntegrator } from "../../src/charm/charm.ts";
import { Harness } from "../../src/framework/testing/index.ts";
import { type Json, OFFLINE_CONFIG, ROOT, type World, waitFor, world } from "../support/index.ts";

const WIDGETS = "/apis/toys.example.com/v1alpha1/widgets";

vi.mock("../../src/charm/components/list.ts", async (original) => {
  const { defineKind } = await import("../../src/kube/kinds.ts");
  const apiVersion = "toys.example.com/v1alpha1";
  const widget = defineKind({ name: "Widget", apiVersion, plural: "widgets", namespaced: false, optional: true });
  const labels = { toy: "toy" };
  const render = ({ podValues }) => [
    { apiVersion, kind: widget, metadata: { name: "toy" } },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "toy", namespace: "kube-system" },
      spec: {
        selector: { matchLabels: labels },
        template: {
          metadata: { labels: { ...labels, "juju.io/application": podValues.application } },
          spec: {
            tolerations: [{ operator: "Exists" }],
            containers: [{ name: "toy", image: `${podValues.registry}/toy:v7` }],
          },
        },
      },
    },
  ];
  const toy = {
    name: "toy",
    listedAs: "toy-driver",
    releaseOption: "toy-release",
    kinds: [widget, "Deployment"],
    workloads: [
      { kind: "Deployment", name: "toy", shortName: "toy", title: "toys", podLabel: "toy", container: "toy" },
    ],
    confSections: [],
    // It has no option of its own, since config.yaml is not this test's to edit.
    isEnabled: (config) => config["lb-port"] !== 1,
    configure: () => ({ render }),
    services: () => [],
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

beforeAll(async () => {
  w = await world({ deploy: false });
  state = { config: { ...OFFLINE_CONFIG, kubeconfig: w.cluster.kubeconfig, "enable-cinder-csi": false } };
});
afterAll(() => w?.stop());

test("is deployed and judged, without the optional kind that the cluster lacks", async () => {
  await waitFor(async () => (await hook()).name === "active", { everyMs: 1000, explain: () => state.unitStatus });
  expect(state.unitStatus.message).toBe("Ready: cloud controller 1/1, toys 1/1");
  expect(state.workloadVersion).toMatch(/,v7$/);
  const { results } = await harness.action("list-resources", state, {
    controller: "toy-driver",
    resources: "deployment widget",
  });
  expect(results).toEqual({ "toy-driver-correct": "Deployment/kube-system/toy" });
});

test("gets its optional object once the cluster serves that kind", async () => {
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
});

test("is restarted by the rollout action, and pruned when it is turned off", async () => {
  expect((await harness.action("rollout", state, { component: "toy", wait: false })).results.restarted).toBe("toy");
  await hook({ "lb-port": 1 });
  expect([await widgets(), await w.api.get("Deployment", "toy")]).toEqual([[], undefined]);
});
