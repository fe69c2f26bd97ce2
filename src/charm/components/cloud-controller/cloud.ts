import type { Finding } from "../../../base/finding.ts";
import { blocked } from "../../../base/finding.ts";
import { sanitize } from "../../../base/redact.ts";
import type { ServiceNeed } from "../../../openstack/catalog.ts";
import { NEUTRON, OCTAVIA } from "../../../openstack/catalog.ts";
import type { Setting } from "../../../openstack/gcfg.ts";
import type { Lookup, Need } from "../../../openstack/needs.ts";
import type { NeedsOrigin } from "../component.ts";
import { BALANCER_ID } from "./names.ts";
import { servesBalancers, settingOf } from "./settings.ts";

// What the cloud controller needs of the cloud.

export const OCTAVIA_NEED: ServiceNeed = {
  ...OCTAVIA,
  title: "Octavia (load-balancer)",
  option: "lb-enabled",
  cure: "set lb-enabled=false",
  sample: "loadbalancers",
  role: "load-balancer_member",
};

export const SUBNET: Lookup = { kind: "subnet", isById: true, list: ({ open }) => open(NEUTRON).list("subnets") };
const PROVIDER: Lookup = { kind: "provider", list: ({ open }) => open(OCTAVIA).list("providers") };
/** Its value is a provider, a blank, and the balancing method that the provider must have. */
export const METHOD: Lookup = {
  ...PROVIDER,
  kind: "method",
  verdict: (need, names) => ({ fault: methodFault(need, names) }),
};

/** The controller takes any balancer whose name fits one of its Services, so no other cluster of the project may have its name. */
const CLUSTER_NAME: Lookup = {
  kind: "cluster name",
  isOnlyWhenNew: true,
  async list({ owned, users }) {
    const balancers = await owned(OCTAVIA, "loadbalancers");
    const own = new Set((await users("Service")).map(({ metadata }) => metadata.annotations?.[BALANCER_ID]));
    return balancers.filter(({ id }) => !own.has(id));
  },
  verdict({ value, option }, _names, _zones, others) {
    const taken = others.find(({ name = "" }) => ownerInName(name)?.cluster === value);
    const message = `${option}: load balancer ${sanitize(taken?.name ?? "", 70)} is of no Service here; choose another name, or delete it`;
    return taken ? { fault: blocked("NotInCloud", message) } : {};
  },
};

/** Of the three parts of a balancer's name or tag, only the cluster's may hold an underscore. */
export function ownerInName(name: string): { readonly cluster: string; readonly service: string } | undefined {
  const [, cluster, namespace, service] = /^kube_service_(.+)_([^_]+)_([^_]+)$/.exec(name) ?? [];
  return cluster ? { cluster, service: `${namespace}/${service}` } : undefined;
}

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

export function cloudNeeds(
  settings: readonly Setting[],
  _: unknown,
  { options = {}, clusterName }: NeedsOrigin,
): Need[] {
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
  // A name that the charm has made up is unique.
  const isChosen = clusterName && options["cluster-name"] !== "";
  return [
    ...named,
    provider,
    method,
    ...(isChosen ? [{ lookup: CLUSTER_NAME, value: clusterName, option: "cluster-name" }] : []),
  ];
}

function methodFault({ value, option }: Need, providers: readonly string[]): Finding | undefined {
  const cure = providers.includes("ovn") ? "use SOURCE_IP, or set lb-provider=ovn" : "use SOURCE_IP";
  const isLacking = /^(amphora(v2)?|octavia) SOURCE_IP_PORT$/.test(value);
  return isLacking ? blocked("NotInCloud", `${option}: provider amphora lacks SOURCE_IP_PORT; ${cure}`) : undefined;
}
