import { settingsOfSection } from "../../../openstack/cloud-conf.ts";
import type { Setting } from "../../../openstack/gcfg.ts";
import type { Sections } from "../../../openstack/known-settings.ts";
import { keysOfType, LB_METHODS, SHARED_SECTIONS } from "../../../openstack/known-settings.ts";
import type { BalancerOptions } from "../balancer-options.ts";

// The cloud controller's part of cloud.conf.

const BALANCER_NETWORKS = keysOfType(
  "text",
  "floating-network-id floating-subnet floating-subnet-id floating-subnet-tags network-id subnet-id member-subnet-id",
);

export const CONTROLLER_SECTIONS: Sections = {
  ...SHARED_SECTIONS,
  LoadBalancer: {
    since: { "node-selector": "v1.30.1" },
    keys: {
      ...BALANCER_NETWORKS,
      ...keysOfType(
        "text",
        "lb-provider node-selector flavor-id availability-zone ingress-hostname-suffix container-store default-tls-container-ref",
      ),
      ...keysOfType(
        "boolean",
        "enabled internal-lb manage-security-groups create-monitor cascade-delete enable-ingress-hostname provider-requires-serial-api-calls",
      ),
      ...keysOfType("number", "monitor-max-retries monitor-max-retries-down max-shared-lb"),
      ...keysOfType("duration", "monitor-delay monitor-timeout"),
      "lb-method": LB_METHODS,
      "lb-version": ["v2"],
    },
  },
  LoadBalancerClass: { named: true, keys: BALANCER_NETWORKS },
  Networking: {
    keys: {
      ...keysOfType("list", "public-network-name internal-network-name"),
      "ipv6-support-disabled": "boolean",
      "address-sort-order": "text",
    },
  },
  Route: { keys: { "router-id": "text" } },
};

export function balancerSettings(options: BalancerOptions): Setting[] {
  return settingsOfSection("LoadBalancer", {
    enabled: !options.lbEnabled && "false",
    "internal-lb": options.internalLb && "true",
    "manage-security-groups": options.manageSecurityGroups && "true",
    "subnet-id": options.subnetId,
    "floating-network-id": options.floatingNetworkId,
    "lb-method": options.lbMethod,
    "lb-provider": options.lbProvider,
  });
}

export function settingOf(settings: readonly Setting[], key: string): string | undefined {
  return settings.findLast((it) => it.key === key)?.value;
}

export function servesBalancers(settings: readonly Setting[]): boolean {
  return !settings.some(
    ({ section, key, value }) => section === "LoadBalancer" && key === "enabled" && value === "false",
  );
}
