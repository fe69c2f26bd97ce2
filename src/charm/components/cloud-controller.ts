import type { Mapping } from "../../base/json.ts";
import { idOf } from "../../kube/objects.ts";
import type { KubeObject, ServiceSpec } from "../../kube/types.ts";
import { NEUTRON, NOVA, type ServiceNeed } from "../../openstack/catalog.ts";
import { servesBalancers } from "../../openstack/cloud-conf.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import { kindOfSetting, type Need } from "../../openstack/needs.ts";
import { CONTROL_PLANE_LABEL } from "../names.ts";
import type { Component, RenderContext, WorkloadDefinition } from "./component.ts";
import { chosenRelease } from "./releases.ts";
import { fromTemplate } from "./templates.ts";

export const CLOUD_CONTROLLER: WorkloadDefinition = {
  kind: "DaemonSet",
  name: "openstack-cloud-controller-manager",
  shortName: "cloud-controller",
  title: "cloud controller",
  podLabel: "k8s-app",
  container: "openstack-cloud-controller-manager",
  leases: { "openstack-cloud-controller-manager": "cloud-controller-manager" },
};

const OCTAVIA: ServiceNeed = {
  types: ["load-balancer"],
  title: "Octavia (load-balancer)",
  option: "lb-enabled",
  cure: "set lb-enabled=false",
};

/** The cloud controller manager, which initialises nodes and gives Services their load balancers. */
export const cloudController: Component = {
  name: "cloud-controller",
  listedAs: "openstack-cloud-controller-manager",
  releaseOption: "manager-release",
  options: ["lb-enabled", "subnet-id", "floating-network-id", "internal-lb", "lb-method", "manage-security-groups"],
  formerSecret: "cloud-controller-config",
  kinds: ["ServiceAccount", "ClusterRole", "ClusterRoleBinding", "DaemonSet"],
  workloads: [CLOUD_CONTROLLER],
  confSections: ["Global", "LoadBalancer", "LoadBalancerClass", "Networking", "Route", "Metadata"],
  assessOptions: { provider: { workload: CLOUD_CONTROLLER.name, prefix: "openstack://" } },

  isEnabled: (config) => config["enable-cloud-controller"],
  configure: (config) => ({ release: chosenRelease("manager-release", config["manager-release"]), render }),
  services: (settings) => [NOVA, NEUTRON, ...(servesBalancers(settings) ? [OCTAVIA] : [])],
  cloudNeeds,
  serves: (settings) => ({ loadBalancers: servesBalancers(settings) }),
  dependents: (settings) =>
    servesBalancers(settings) ? { query: { kind: "Service" }, nameOf: servedService } : undefined,
  cureFor({ cause, cure }) {
    if (cause === "ForeignProviderId") return `set node-selector, or ${cure}`;
    return cause === "NoProviderId" ? `relate external-cloud-provider, or ${cure}` : undefined;
  },
};

function cloudNeeds(settings: readonly Setting[], _: unknown, options: Mapping): Need[] {
  if (!servesBalancers(settings)) return [];
  const named = settings.flatMap((setting): Need[] => {
    const { key, value } = setting;
    const kind = kindOfSetting(setting);
    const option = `${options[key]}`.trim() === value ? key : `extra-cloud-conf's ${key}`;
    return kind && value ? [{ kind, value, option }] : [];
  });
  // The program asks for amphora unless told otherwise, whatever the cloud's own default is.
  const provider: Need = { kind: "provider", value: "amphora", option: "lb-provider" };
  return named.some(({ kind }) => kind === "provider") ? named : [...named, provider];
}

function render({ controllerNodes, nodes, podValues }: RenderContext): KubeObject[] {
  // The control-plane label's value is empty on some clusters and "true" on others.
  const byRole = [{ key: CONTROL_PLANE_LABEL, operator: "Exists" }];
  const values = {
    ...podValues,
    nodeRequirements: [...(controllerNodes.length > 0 ? controllerNodes : byRole), ...nodes],
  };
  return ["rbac", "daemonset"].flatMap((file) => fromTemplate(`cloud-controller/${file}`, values));
}

function servedService(service: KubeObject): string | undefined {
  const { type, loadBalancerClass } = (service.spec ?? {}) as ServiceSpec;
  return type === "LoadBalancer" && !loadBalancerClass ? idOf(service) : undefined;
}
