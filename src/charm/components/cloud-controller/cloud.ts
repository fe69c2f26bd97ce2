import type { Finding } from "../../../base/finding.ts";
import { blocked } from "../../../base/finding.ts";
import type { ServiceNeed } from "../../../openstack/catalog.ts";
import { NEUTRON, OCTAVIA } from "../../../openstack/catalog.ts";
import type { Setting } from "../../../openstack/gcfg.ts";
import type { Lookup, Need } from "../../../openstack/needs.ts";
import type { NeedsOrigin } from "../component.ts";
import { servesBalancers, settingOf } from "./settings.ts";

// What the cloud controller needs of the cloud.

export const OCTAVIA_NEED: ServiceNeed = {
  ...OCTAVIA,
  title: "Octavia (load-balancer)",
  option: "lb-enabled",
  cure: "set lb-enabled=false",
};

export const SUBNET: Lookup = { kind: "subnet", isById: true, list: ({ open }) => open(NEUTRON).list("subnets") };
const PROVIDER: Lookup = { kind: "provider", list: ({ open }) => open(OCTAVIA).list("providers") };
/** Its value is a provider, a blank, and the balancing method that the provider must have. */
export const METHOD: Lookup = {
  ...PROVIDER,
  kind: "method",
  verdict: (need, names) => ({ fault: methodFault(need, names) }),
};

/** By key of [LoadBalancer] and its classes. A floating subnet is mostly hidden from projects, so it has none. */
const LOOKUPS: Readonly<Record<string, Lookup>> = {
  "subnet-id": SUBNET,
  "member-subnet-id": SUBNET,
  "network-id": { kind: "network", isById: true, list: ({ open }) => open(NEUTRON).list("networks") },
  "floating-network-id": {
    kind: "external network",
    isById: true,
    list: ({ open }) => open(NEUTRON).list("networks", { "router:external": "true" }),
  },
  "lb-provider": PROVIDER,
  "flavor-id": { kind: "flavor", isById: true, list: ({ open }) => open(OCTAVIA).list("flavors") },
  "availability-zone": {
    kind: "load balancer zone",
    list: ({ open }) => open(OCTAVIA).list("availabilityzones", {}, "availability_zones"),
  },
};

export function lookupOf({ section, key }: Pick<Setting, "section" | "key">): Lookup | undefined {
  return section.startsWith("LoadBalancer") ? LOOKUPS[key] : undefined;
}

export function cloudNeeds(settings: readonly Setting[], _: unknown, { options = {} }: NeedsOrigin): Need[] {
  if (!servesBalancers(settings)) return [];
  const named = settings.flatMap((setting): Need[] => {
    const { key, value } = setting;
    const lookup = lookupOf(setting);
    const option = `${options[key]}`.trim().toLowerCase() === value.toLowerCase() ? key : `extra-cloud-conf's ${key}`;
    return lookup && value ? [{ lookup, value, option }] : [];
  });
  // The program asks for amphora unless told otherwise, whatever the cloud's own default is.
  const provider = named.find(({ lookup }) => lookup === PROVIDER) ?? {
    lookup: PROVIDER,
    value: "amphora",
    option: "lb-provider",
  };
  const method: Need = {
    lookup: METHOD,
    value: `${provider.value} ${settingOf(settings, "lb-method")}`,
    option: "lb-method",
  };
  return [...named, provider, method];
}

function methodFault({ value, option }: Need, providers: readonly string[]): Finding | undefined {
  const cure = providers.includes("ovn") ? "use SOURCE_IP, or set lb-provider=ovn" : "use SOURCE_IP";
  const isLacking = /^(amphora(v2)?|octavia) SOURCE_IP_PORT$/.test(value);
  return isLacking ? blocked("NotInCloud", `${option}: provider amphora lacks SOURCE_IP_PORT; ${cure}`) : undefined;
}
