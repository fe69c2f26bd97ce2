import type { Failing } from "../base/notice.ts";
import { sanitize } from "../base/redact.ts";
import { cutStart } from "../base/text.ts";

/** `class`: ours in one of our classes, else the user's. `annotation`: ours unless the Service's annotations chose it. */
type Whose = Failing["fault"] | "class" | "annotation";

/** Why a claim, a pod's volume, a snapshot or a Service fails. */
export interface Cause {
  readonly code: string;
  readonly whose: Whose;
  readonly text: string;
  readonly cure?: string;
}

/** `$1` in the text stands for the pattern's first group that matched. */
type Rule = readonly [pattern: RegExp, code: string, whose: Whose, text: string, cure?: string];

/** The code of a load balancer that Octavia is still building. */
export const PENDING = "pending";
/** The code of a Service that works, but without the floating IP that it should have. */
export const PRIVATE_ONLY = "floating-network";
/** The codes of causes that may end with nobody doing anything. */
export const PASSING = [PENDING, "outage", "node-plugin", "attacher", "multi-attach", "unbound", "other"];

const QUOTA = "raise the project's quota";
const LONGEST_READ = 1500;

/** The first match wins, so a specific cause stands before a general one. */
const RULES: readonly Rule[] = [
  [
    /but got 401 instead|Authentication failed|Unable to re-authenticate/,
    "login",
    "charm",
    "Keystone refuses the login",
  ],
  [/x509: /, "certificate", "charm", "the cloud's certificate is not accepted", "check endpoint-tls-ca"],
  [/larger than maximum allowed limit/, "size", "user", "Cinder allows no volume of that size"],
  [
    /but got 413 instead|exceeds allowed|Maximum number of (?:volumes|snapshots)|due to exceeded quota/,
    "quota",
    "cloud",
    "Cinder's quota is full",
    QUOTA,
  ],
  [/Quota has been met/, "quota", "cloud", "Octavia's quota is full", QUOTA],
  [/OverQuota|Quota exceeded for resources/, "quota", "cloud", "Neutron's quota is full", QUOTA],
  [/No more IP addresses|IpAddressGenerationFailure/, "quota", "cloud", "the network has no free address"],
  [/Availability zone '([^']{0,64})' is invalid/, "zone", "class", "Cinder has no zone $1"],
  [/Volume type (?:with name )?(\S{1,64}) could not be found/, "volume-type", "class", "Cinder has no volume type $1"],
  [
    /no topology key found on CSINode|no available topology found|does not contain driver|not found in the list of registered CSI drivers/,
    "node-plugin",
    "charm",
    "the driver is not registered on the node",
    "check node-selector and kubelet-dir",
  ],
  [/error getting handle for DataSource/, "data-source", "user", "the data source cannot be used"],
  [/claim Selector is not supported/, "request", "user", "a claim with a selector cannot be provisioned"],
  [/inline ephemeral volumes support is removed/, "request", "user", "inline volumes are not supported"],
  [
    /not available with ignore-volume-microversion/,
    "option",
    "charm",
    "ignore-volume-microversion forbids it",
    "check extra-cloud-conf",
  ],
  [/have snapshots/, "volume-busy", "user", "the volume is busy or has snapshots"],
  [/still attached to (?:a )?node/, "volume-busy", "cloud", "the volume is still attached"],
  [/Multi-Attach error/, "multi-attach", "user", "the volume is in use on another node"],
  [/timed out waiting for external-attacher/, "attacher", "charm", "the attacher has not answered"],
  [/Instance \S+ (?:not|could not be) found/, "server", "charm", "Nova does not know the node"],
  [/Volume \S+ (?:not|could not be) found/, "volume-gone", "cloud", "Cinder does not know the volume"],
  [/failed to be attached within|not in target state/, "stuck", "cloud", "the volume does not reach its state in time"],
  [/Unable to find Device path/, "device", "cloud", "the disk does not appear on the node"],
  [
    /wrong fs type|bad option|unknown filesystem type/,
    "mount-option",
    "class",
    "the file system or a mount option is wrong",
  ],
  [/status must be available/, "force-create", "user", "the snapshot class lacks force-create"],
  [
    /cannot find default snapshot class|default snapshot classes were found|failed to retrieve snapshot class/i,
    "snapshot-class",
    "user",
    "no one snapshot class fits",
  ],
  [/is not yet bound to a PV/, "unbound", "user", "the claim is not bound"],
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
    "",
  ],
  [
    /but got 403 instead|Request forbidden/,
    "forbidden",
    "charm",
    "OpenStack forbids it (403)",
    "give the user a role for it",
  ],
  [/but got (5\d\d|429) instead/, "outage", "cloud", "OpenStack answers $1"],
  [
    /dial tcp (\S{1,80}): (?:connect: )?(?:connection refused|no route to host|network is unreachable|i\/o timeout)|"https?:\/\/([^/"]{1,80})[^"]{0,300}": (?:EOF|.{0,99}connection reset|context deadline)/,
    "outage",
    "cloud",
    "$1 does not answer",
  ],
];

/** Go puts the cause last, so a long message is read from its end. */
export function causeOf(message: string): Cause {
  const text = message.slice(-LONGEST_READ);
  for (const [pattern, code, whose, template, cure] of RULES) {
    const match = pattern.exec(text);
    if (match)
      return {
        code,
        whose,
        cure,
        text: template.replace("$1", () => sanitize(match.slice(1).find(Boolean) ?? "", 64)) || quote(text),
      };
  }
  return { code: "other", whose: /but got \d+ instead/.test(text) ? "cloud" : "user", text: quote(text) };
}

function quote(text: string): string {
  const fromOpenStack = [...text.matchAll(/"(?:message|faultstring)": ?"([^"]+)"/g)].at(-1)?.[1];
  return `"${cutStart(sanitize(fromOpenStack ?? text, LONGEST_READ), 100)}"`;
}
