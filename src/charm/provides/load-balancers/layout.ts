import { isIP } from "node:net";
import { compareText } from "../../../base/finding.ts";
import { isPort } from "../../../base/option-values.ts";
import type { Frontend, Layout, Member, Monitor } from "../../../openstack/balancer/spec.ts";
import { LB_METHODS } from "../../../openstack/known-settings.ts";
import type { BalancerRequest } from "../../../relations/generated/schemas.ts";
import type { Objection } from "../../../relations/loadbalancer.ts";
import { API_PORT } from "../../../relations/public-address.ts";
import type { Options } from "../../spec/options.ts";

/** Charmed Kubernetes asks for a plain HTTP check on its TLS port, which would mark every member down. */
const API_SERVER = {
  protocol: "HTTPS",
  monitor: { type: "TLS-HELLO", delay: 5, timeout: 10, max_retries: 4 },
} as const;

export type Served = { readonly layout: Layout } | { readonly objection: Objection };
type LayoutOptions = Pick<Options, "balancer" | "cloud">;

/** `addresses` are the consumer's units, which are the members unless the request names its own. */
export function layoutOfRequest(
  name: string,
  request: BalancerRequest,
  addresses: readonly string[],
  options: LayoutOptions,
): Served {
  const members = request.backends?.length ? request.backends : addresses;
  const algorithms = request.algorithm?.length ? request.algorithm : [options.cloud.lbMethod];
  const algorithm = algorithms.map((it) => it.toUpperCase()).find((it) => LB_METHODS.includes(it));
  if (!algorithm)
    return { objection: { field: "algorithm", fault: `the algorithm must be one of ${LB_METHODS.join(", ")}` } };
  const objection = objectionTo(request, members);
  if (objection) return { objection };

  const mappings = Object.entries(request.port_mapping).map(([front, back]) => ({ front: Number(front), back }));
  const main = mappings.find(({ front }) => front === options.balancer.port) ?? mappings[0];
  const frontends = mappings.map(({ front, back }): Frontend => {
    const isApi = request.protocol !== "udp" && (name.startsWith("api-server") || back === API_PORT);
    return {
      suffix: front === main?.front ? "" : `-${front}`,
      port: front,
      members: tidy(members.map((address) => ({ address, port: back }))),
      ...(isApi ? API_SERVER : asRequested(request, back)),
    };
  });
  const placement = placementOf(options, request.public ?? true);
  return { layout: { ...placement, algorithm, frontends, sticky: request.sticky ?? false } };
}

/** The `public-address` interface has no request: it is always an API server behind `lb-port`. */
export function layoutOfBackends(members: readonly Member[], options: LayoutOptions): Served {
  if (!members.every(({ address, port }) => isIP(address) && isPort(port)))
    return { objection: { fault: "a unit's address or port is not valid" } };
  const frontends = [{ suffix: "", port: options.balancer.port, members: tidy(members), ...API_SERVER }];
  return { layout: { ...placementOf(options, true), algorithm: options.cloud.lbMethod, sticky: false, frontends } };
}

function objectionTo(request: BalancerRequest, members: readonly string[]): Objection | undefined {
  const [check] = request.health_checks ?? [];
  const rules: [broken: unknown, field: string, fault: string][] = [
    [request.tls_termination, "tls_termination", "TLS termination is not supported"],
    [!Object.keys(request.port_mapping).map(Number).every(isPort), "port_mapping", "a front port is over 65535"],
    [!members.every((address) => isIP(address)), "backends", "every backend must be an IP address"],
    [check?.protocol === "udp" && request.protocol !== "udp", "health_checks", "a UDP check needs a UDP balancer"],
    [
      check?.path && !/^\/[\x21-\x7e]*$/.test(check.path),
      "health_checks",
      "a check's path must start with / and hold no blank",
    ],
  ];
  const rule = rules.find(([broken]) => broken);
  return rule && { field: rule[1], fault: rule[2] };
}

function placementOf(
  { balancer, cloud }: LayoutOptions,
  isPublic: boolean,
): Pick<Layout, "subnet" | "floatingNetwork" | "manageGroups" | "provider" | "allowedSources"> {
  return {
    subnet: balancer.subnet,
    floatingNetwork: isPublic ? balancer.floatingNetwork : "",
    manageGroups: cloud.manageSecurityGroups,
    provider: cloud.lbProvider || undefined,
    allowedSources: balancer.allowedSources,
  };
}

/** Octavia gives a pool one monitor, so only the first check counts. */
function asRequested(
  { protocol, health_checks: [check] = [] }: BalancerRequest,
  back: number,
): Pick<Frontend, "protocol" | "monitor" | "monitorPort"> {
  const { interval: delay = 30, retries = 3, path, port = back } = check ?? {};
  const checked = check?.protocol ?? (protocol === "udp" ? "udp" : "tcp");
  const type = checked === "udp" ? "UDP-CONNECT" : checked.toUpperCase();
  const monitor: Monitor = {
    type,
    delay,
    timeout: Math.min(delay, 10),
    max_retries: Math.min(Math.max(retries, 1), 10),
    ...(type.startsWith("HTTP") && { url_path: path || "/" }),
  };
  const monitorPort = port === back ? undefined : port;
  return { protocol: protocol.toUpperCase() as Frontend["protocol"], monitor, monitorPort };
}

function tidy(members: readonly Member[]): Member[] {
  const unique = new Map(members.map((member) => [`${member.address} ${member.port}`, member]));
  return [...unique].sort(([a], [b]) => compareText(a, b)).map(([, member]) => member);
}
