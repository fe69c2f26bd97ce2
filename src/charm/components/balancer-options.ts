import { cloudName, oneOf, shaped } from "../../base/option-values.ts";
import { LB_METHODS } from "../../openstack/known-settings.ts";
import type { Config } from "../generated/config.ts";

/** The options for Services' load balancers. The API server's balancer and the `clients` relation use them too. */
export interface BalancerOptions {
  readonly lbEnabled: boolean;
  readonly internalLb: boolean;
  readonly manageSecurityGroups: boolean;
  readonly subnetId: string;
  readonly floatingNetworkId: string;
  readonly lbMethod: string;
  readonly lbProvider: string;
}

export function readBalancerOptions(config: Config): BalancerOptions {
  return {
    lbEnabled: config["lb-enabled"],
    internalLb: config["internal-lb"],
    manageSecurityGroups: config["manage-security-groups"],
    subnetId: cloudName("subnet-id", config["subnet-id"]),
    floatingNetworkId: cloudName("floating-network-id", config["floating-network-id"]),
    lbMethod: oneOf("lb-method", config["lb-method"].trim() || "ROUND_ROBIN", LB_METHODS),
    lbProvider: shaped("lb-provider", config["lb-provider"], /^[\w.-]+$/, "give a name such as ovn").toLowerCase(),
  };
}
