import type { BalancerSpec, Frontend } from "./spec.ts";

export const OVN = "ovn";

/** The spec in terms that the provider has. OVN balances only by address and port, and never looks inside a connection. */
export function forProvider(spec: BalancerSpec, provider: string | undefined): BalancerSpec {
  if (provider === OVN) return { ...spec, algorithm: "SOURCE_IP_PORT", frontends: spec.frontends.map(atLayerFour) };
  return isAmphora(provider) && spec.algorithm === "SOURCE_IP_PORT" ? { ...spec, algorithm: "SOURCE_IP" } : spec;
}

export function isAmphora(provider = "amphora"): boolean {
  return /^(amphora(v2)?|octavia)$/.test(provider);
}

function atLayerFour({
  suffix,
  port,
  protocol,
  members,
  monitor: { delay, timeout, max_retries },
}: Frontend): Frontend {
  const isUdp = protocol === "UDP";
  return {
    suffix,
    port,
    members,
    protocol: isUdp ? "UDP" : "TCP",
    monitor: { type: isUdp ? "UDP-CONNECT" : "TCP", delay, timeout, max_retries },
  };
}
