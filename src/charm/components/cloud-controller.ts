import { idOf } from "../../kube/objects.ts";
import type { KubeObject, ServiceSpec } from "../../kube/types.ts";
import { NEUTRON, NOVA, type ServiceNeed } from "../../openstack/catalog.ts";
import { servesBalancers } from "../../openstack/cloud-conf.ts";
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
  leases: ["cloud-controller-manager"],
  confSections: ["Global", "LoadBalancer", "LoadBalancerClass", "Networking", "Route", "Metadata"],
  assessOptions: { provider: { workload: CLOUD_CONTROLLER.name, prefix: "openstack://" } },

  isEnabled: (config) => config["enable-cloud-controller"],
  configure: (config) => ({ release: chosenRelease("manager-release", config["manager-release"]), render }),
  services: (settings) => [NOVA, NEUTRON, ...(servesBalancers(settings) ? [OCTAVIA] : [])],
  dependents: (settings) =>
    servesBalancers(settings) ? { query: { kind: "Service" }, nameOf: servedService } : undefined,
  cureFor: ({ cause, cure }) => (cause === "NoProviderId" ? `relate external-cloud-provider, or ${cure}` : undefined),
};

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
