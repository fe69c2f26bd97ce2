import type { MessageRule } from "../../../base/explanation.ts";
import type { CauseRule } from "../../../dependents/causes.ts";
import { MORE_QUOTA, PENDING, PRIVATE_ONLY } from "../../../dependents/causes.ts";

export const SERVICE_CAUSES: readonly CauseRule[] = [
  [
    /create_floatingip:floating_ip_address/,
    "request",
    "user",
    "its loadBalancerIP is no floating IP of the project, and only an administrator may ask for one by address",
  ],
  [/Quota has been met/, "quota", "cloud", "Octavia's quota is full", MORE_QUOTA],
  [/OverQuota|Quota exceeded for resources/, "quota", "cloud", "Neutron's quota is full", MORE_QUOTA],
  [/No more IP addresses|IpAddressGenerationFailure/, "quota", "cloud", "the network has no free address"],
  [
    /is not ACTIVE, current provisioning status: PENDING_|timeout waiting for the loadbalancer/,
    PENDING,
    "cloud",
    "Octavia has not finished the load balancer",
  ],
  [
    /gone into ERROR state|provisioning status: ERROR/,
    "balancer-error",
    "cloud",
    "Octavia has the load balancer in ERROR",
  ],
  [
    /Subnet \S+ (?:not|could not be) found|attribute vip_subnet_id|failed to find subnet|doesn't belong to the network/,
    "subnet",
    "annotation",
    "Neutron has no such subnet",
    "check subnet-id",
  ],
  [
    /failed to get subnet to create|no subnet-id found/,
    "subnet",
    "annotation",
    "no subnet was found for it",
    "set subnet-id",
  ],
  [
    /NetworkNotFound|is not a valid external network|ExternalGatewayForFloatingIPNotFound/,
    "network",
    "annotation",
    "the floating network cannot be used",
    "check floating-network-id",
  ],
  [
    /Failed to find floating-network-id/i,
    PRIVATE_ONLY,
    "charm",
    "no floating network was found",
    "set floating-network-id",
  ],
  [
    /Provider '([\w-]{1,32})' (?:is not enabled|does not support)/,
    "provider",
    "annotation",
    "provider $1 cannot serve it",
    "check lb-provider and lb-method",
  ],
  [/no available nodes/i, "no-nodes", "user", "no node may be a member"],
  [
    /invalid loadbalancer class|floating IP \S+ is not available|already shared with|listener port \S+ already exists|cannot be used together|tlsContainerRef/,
    "request",
    "user",
    "$0",
  ],
];

export const CONTROLLER_LOG_LINES: readonly MessageRule[] = [
  [/failed to find load-balancer v2.*No suitable endpoint/, "the catalog has no Octavia", true, "set lb-enabled=false"],
];
