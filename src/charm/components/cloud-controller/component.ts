import { invalidOption } from "../../../base/finding.ts";
import { idOf, podSpecOf, reference } from "../../../kube/objects.ts";
import type { KubeObject, ServiceSpec } from "../../../kube/types.ts";
import { NEUTRON, NOVA } from "../../../openstack/catalog.ts";
import type { Setting } from "../../../openstack/gcfg.ts";
import { CONTROL_PLANE_LABEL } from "../../names.ts";
import { readBalancerOptions } from "../balancer-options.ts";
import type { Component, RenderContext, WorkloadDefinition } from "../component.ts";
import { isFlagOn } from "../flags.ts";
import { chosenRelease, isAtLeast } from "../releases.ts";
import { fromTemplate } from "../templates.ts";
import { CONTROLLER_LOG_LINES, SERVICE_CAUSES } from "./causes.ts";
import { cloudNeeds, lookupOf, OCTAVIA_NEED } from "./cloud.ts";
import { NODE_DELETION } from "./controllers.ts";
import { controllerHazards, hasBalancer } from "./hazards.ts";
import { PROGRAM, PROVIDER_PREFIX } from "./names.ts";
import { controllerQuotas, failingMembers, unmonitored } from "./outlook.ts";
import { balancerSettings, CONTROLLER_SECTIONS, servesBalancers, settingOf } from "./settings.ts";
import { CONTROLLER_STOCKS } from "./stocks.ts";

const LEASE = "cloud-controller-manager";

export const CLOUD_CONTROLLER: WorkloadDefinition = {
  kind: "DaemonSet",
  name: PROGRAM,
  shortName: "cloud-controller",
  title: "cloud controller",
  podLabel: "k8s-app",
  container: PROGRAM,
  defaultClusterName: "kubernetes",
  leases: { [PROGRAM]: LEASE },
};

/** The cloud controller manager, which initialises nodes and gives Services their load balancers. */
export const cloudController: Component = {
  name: "cloud-controller",
  title: "the cloud controller",
  enabledBy: "enable-cloud-controller",
  listedAs: "openstack-cloud-controller-manager",
  releaseOption: "manager-release",
  options: [
    "lb-enabled",
    "subnet-id",
    "floating-network-id",
    "internal-lb",
    "lb-method",
    "lb-provider",
    "manage-security-groups",
  ],
  optionsByKey: { enabled: "lb-enabled" },
  formerSecret: "cloud-controller-config",
  formerObjects: ["ClusterRole", "ClusterRoleBinding"].map((kind) => reference(kind, "system:cloud-node-controller")),
  kinds: ["ServiceAccount", "ClusterRole", "ClusterRoleBinding", "DaemonSet"],
  workloads: [CLOUD_CONTROLLER],
  furtherRights: [
    {
      role: "system:cloud-controller-manager",
      container: CLOUD_CONTROLLER.container,
      // The name of the migration's Lease may be in a file that we never see.
      rule: { apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: ["get", "update"] },
      isNeeded: (it) => isFlagOn(it, "enable-leader-migration") === true,
    },
  ],
  confSections: CONTROLLER_SECTIONS,
  provider: { workload: CLOUD_CONTROLLER.name, prefix: PROVIDER_PREFIX },
  nodeDeletion: NODE_DELETION,
  // Without monitors, a balancer keeps sending to dead nodes, and to those without a pod of a Local Service.
  freshDefault: {
    setting: { section: "LoadBalancer", key: "create-monitor", value: "true" },
    query: { kind: "Service" },
    affects: hasBalancer,
  },
  stocks: CONTROLLER_STOCKS,
  causes: SERVICE_CAUSES,
  logLines: CONTROLLER_LOG_LINES,

  configure: (config) => ({
    release: chosenRelease("manager-release", config["manager-release"]),
    settings: balancerSettings(readBalancerOptions(config)),
    render,
  }),
  services: (settings) => [NOVA, NEUTRON, ...(servesBalancers(settings) ? [OCTAVIA_NEED] : [])],
  cloudNeeds,
  quotas: controllerQuotas,
  outlook: failingMembers,
  remarks: unmonitored,
  hazards: controllerHazards,
  validate,
  lookupOf,
  servesBalancers,
  dependents: (settings) =>
    servesBalancers(settings) ? { query: { kind: "Service" }, nameOf: servedService } : undefined,
  cureFor: ({ cause, cure }) => (cause === "ForeignProviderId" ? `set node-selector, or ${cure}` : undefined),
};

function validate(settings: readonly Setting[], objects: readonly KubeObject[]): void {
  const method = settingOf(settings, "lb-method");
  if (servesBalancers(settings) && settingOf(settings, "lb-provider") === "ovn" && method !== "SOURCE_IP_PORT")
    throw invalidOption("lb-method", `provider ovn lacks ${method}`, "set lb-method=SOURCE_IP_PORT");
  const containers = objects.flatMap((object) => podSpecOf(object).containers ?? []);
  if (containers.some((it) => isFlagOn(it, "use-service-account-credentials")))
    throw invalidOption("patches", "--use-service-account-credentials needs the right to make any token", "remove it");
  const args = containers.flatMap((it) => it.args ?? []);
  if (
    settingOf(settings, "router-id") &&
    !args.some((it) => /^--(cluster-cidr=.|configure-cloud-routes=false)/.test(it))
  )
    throw invalidOption(
      "extra-cloud-conf",
      "router-id needs the pods' address range",
      "give the cloud controller --cluster-cidr in extra-args",
    );
}

function render({ release, controllerNodes, nodes, podValues }: RenderContext): KubeObject[] {
  // The control-plane label's value is empty on some clusters and "true" on others.
  const byRole = [{ key: CONTROL_PLANE_LABEL, operator: "Exists" }];
  const values = {
    ...podValues,
    lease: LEASE,
    // These releases open a port for webhooks on every interface, and serve none.
    noWebhookFlag: isAtLeast(release, "v1.32.0") ? undefined : "--webhook-secure-port=0",
    nodeRequirements: [...(controllerNodes.length > 0 ? controllerNodes : byRole), ...nodes],
  };
  return ["rbac", "daemonset"].flatMap((file) => fromTemplate(`cloud-controller/${file}`, values));
}

function servedService(service: KubeObject): string | undefined {
  const { type, loadBalancerClass } = (service.spec ?? {}) as ServiceSpec;
  return type === "LoadBalancer" && !loadBalancerClass ? idOf(service) : undefined;
}
