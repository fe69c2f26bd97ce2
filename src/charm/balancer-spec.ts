import { isIP } from "node:net";
import { compareText } from "../base/finding.ts";
import type { BalancerSpec, Frontend, Member, Monitor } from "../openstack/balancer/spec.ts";
import { LB_METHODS } from "../openstack/known-settings.ts";
import type { BalancerRequest, Objection } from "../relations/loadbalancer.ts";
import { isPort, type Options } from "./options.ts";

const API_PORT = 6443;
/** Charmed Kubernetes asks for a plain HTTP check on its TLS port, which would mark every member down. */
const API_MONITOR: Monitor = { type: "TLS-HELLO", delay: 5, timeout: 10, max_retries: 4 };

export type Served = { readonly spec: BalancerSpec } | { readonly objection: Objection };
type Frame = Pick<BalancerSpec, "name" | "mark" | "addOnly">;

/** `addresses` are the consumer's units, which are the members unless the request names its own. */
export function specFromRequest(
  frame: Frame,
  requestName: string,
  request: BalancerRequest,
  addresses: readonly string[],
  options: Options,
): Served {
  const { algorithm: wishes = [], backends = [], health_checks: [check] = [], protocol } = request;
  const object = (field: string, fault: string): Served => ({ objection: { field, fault } });
  const algorithm =
    wishes.length === 0
      ? options.cloud.lbMethod
      : wishes.map((it) => it.toUpperCase()).find((it) => LB_METHODS.includes(it));
  const mappings = Object.entries(request.port_mapping).map(([front, back]) => ({ front: Number(front), back }));
  const members = backends.length > 0 ? backends : addresses;
  if (request.tls_termination) return object("tls_termination", "TLS termination is not supported");
  if (!algorithm) return object("algorithm", `the algorithm must be one of ${LB_METHODS.join(", ")}`);
  if (!mappings.every(({ front }) => isPort(front))) return object("port_mapping", "a front port is over 65535");
  if (!members.every((address) => isIP(address))) return object("backends", "every backend must be an IP address");
  if (check?.protocol === "udp" && protocol !== "udp")
    return object("health_checks", "a UDP check needs a UDP balancer");
  if (check?.path && !/^\/[\x21-\x7e]*$/.test(check.path))
    return object("health_checks", "a check's path must start with / and hold no blank");
  const main = mappings.find(({ front }) => front === options.balancer.port) ?? mappings[0];
  const frontends = mappings.map(({ front, back }): Frontend => {
    const isApi = protocol !== "udp" && (requestName.startsWith("api-server") || back === API_PORT);
    return {
      name: front === main?.front ? frame.name : `${frame.name}-${front}`,
      port: front,
      protocol: isApi ? "HTTPS" : (protocol.toUpperCase() as Frontend["protocol"]),
      monitor: isApi ? API_MONITOR : monitorOf(request),
      members: tidy(members.map((address) => ({ address, port: back }))),
    };
  });
  const placement = placementOf(options, request.public ?? true);
  return {
    spec: {
      ...frame,
      ...placement,
      algorithm,
      frontends,
      sticky: request.sticky ?? false,
      addOnly: frame.addOnly && backends.length === 0,
    },
  };
}

/** The `public-address` interface has no request: it is always an API server behind `lb-port`. */
export function specFromBackends(frame: Frame, members: readonly Member[], options: Options): Served {
  if (!members.every(({ address, port }) => isIP(address) && isPort(port)))
    return { objection: { fault: "a unit's address or port is not valid" } };
  const frontend: Frontend = {
    name: frame.name,
    port: options.balancer.port,
    protocol: "HTTPS",
    monitor: API_MONITOR,
    members: tidy(members),
  };
  return {
    spec: {
      ...frame,
      ...placementOf(options, true),
      algorithm: options.cloud.lbMethod,
      sticky: false,
      frontends: [frontend],
    },
  };
}

function placementOf(
  { balancer, cloud }: Options,
  isPublic: boolean,
): Pick<BalancerSpec, "subnet" | "floatingNetwork" | "manageGroups"> {
  return {
    subnet: balancer.subnet,
    floatingNetwork: isPublic ? balancer.floatingNetwork : "",
    manageGroups: cloud.manageSecurityGroups,
  };
}

function monitorOf({ protocol, health_checks: [check] = [] }: BalancerRequest): Monitor {
  const { interval: delay = 30, retries = 3, path } = check ?? {};
  const checked = check?.protocol ?? (protocol === "udp" ? "udp" : "tcp");
  const type = checked === "udp" ? "UDP-CONNECT" : checked.toUpperCase();
  const timing = { delay, timeout: Math.min(delay, 10), max_retries: Math.min(Math.max(retries, 1), 10) };
  return type.startsWith("HTTP") ? { type, ...timing, url_path: path || "/" } : { type, ...timing };
}

function tidy(members: readonly Member[]): Member[] {
  const unique = new Map(members.map((member) => [`${member.address} ${member.port}`, member]));
  return [...unique].sort(([a], [b]) => compareText(a, b)).map(([, member]) => member);
}
