import { blocked } from "../../../base/finding.ts";
import { sanitize } from "../../../base/redact.ts";
import { nameSome } from "../../../base/text.ts";
import type { KubeObject, Labels } from "../../../kube/types.ts";
import { NEUTRON, type ServiceNeed } from "../../../openstack/catalog.ts";
import type { Asker, Inquirer, Lookup, Named, Need, NeedVerdict } from "../../../openstack/needs.ts";
import { type CloudObject, tolerating } from "../../../openstack/service.ts";
import { olderCatalogNeeds } from "../catalog-type.ts";
import type { NeedsOrigin, RenderContext } from "../component.ts";
import { minorOf } from "../releases.ts";
import { CLASSES_OPTION, SEVERAL_CLIENTS } from "./names.ts";
import { CLIENTS, NETWORK } from "./share-classes.ts";

// What Manila CSI needs of the cloud, and what the cloud adds to its classes.

export const MANILA: ServiceNeed = {
  name: "Manila",
  types: ["sharev2", "shared-file-system"],
  root: (url) => url,
  versioned: /\/v2(\/|$)/,
  sample: "shares",
  pageSize: 1000,
  // The version that the plugin asks for.
  headers: { "x-openstack-manila-api-version": "2.37" },
  title: "Manila (sharev2)",
  option: "enable-manila-csi",
  cure: "set enable-manila-csi=false",
};

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const GIVE_CLIENTS = "give each class its clients";

interface ShareType extends Named {
  readonly required_extra_specs?: { readonly driver_handles_share_servers?: unknown };
  readonly isDefault?: boolean;
}

const SHARE_TYPE: Lookup = { kind: "share type", list: listTypes };

const DEFAULT_TYPE: Lookup = {
  ...SHARE_TYPE,
  kind: "default share type",
  verdict(_need, names, _zones, all: readonly ShareType[]) {
    const id = all.find(({ isDefault }) => isDefault)?.name;
    const cure = names.length > 0 ? `give each class a share-type, such as ${nameSome(names, 2)}` : "have one made";
    return id ? { id } : refusal("the cloud has no default share type", cure);
  },
};

/** Its value says whether the class has a share network, and then names its type unless that is the default. */
const NETWORK_FITS: Lookup = {
  ...SHARE_TYPE,
  kind: "share network fit",
  verdict({ value }, _names, _zones, all: readonly ShareType[]) {
    const [, has, given] = /^(\w+) (.*)/s.exec(value) ?? [];
    const type = all.find(({ id, name, isDefault }) => (given ? given === id || given === name : isDefault));
    const wants = /^(true|t|yes|y|on|1)$/i.test(`${type?.required_extra_specs?.driver_handles_share_servers}`);
    if (!type || `${wants}` === has) return {};
    const name = `share type ${sanitize(type.name ?? "", 40)}`;
    return wants
      ? refusal(`${name} needs a share network`, "give its class a share-network")
      : refusal(`${name} takes no share network`, "remove its class's share-network");
  },
};

const SHARE_NETWORK: Lookup = {
  kind: "share network",
  isById: true,
  list: ({ open }) => open(MANILA).list("share-networks"),
};

const SHARE_ZONE: Lookup = { kind: "share zone", list: ({ open }) => open(MANILA).list("availability-zones") };

/** Its value is how many CIDRs the release can admit: `one` or `several`. */
const NODE_SUBNETS: Lookup = {
  kind: "nodes' subnets",
  list: listNodeSubnets,
  verdict({ value }, _names, _zones, all) {
    const cidrs = [...new Set(all.flatMap(({ name }) => name ?? []))].sort();
    if (cidrs.length === 0) return refusal("Neutron shows no subnet of the nodes", GIVE_CLIENTS);
    if (cidrs.length === 1 || value === "several") return { id: cidrs.join() };
    const fault = `the nodes are in ${nameSome(cidrs, 2)}, and releases before 1.35 admit one CIDR`;
    return refusal(fault, GIVE_CLIENTS);
  },
};

/**
 * A class's parameters, with what only the cloud can say. Where it has not said, a value is empty. The driver refuses
 * that, whereas without the parameter it would admit every address.
 */
export function withAnswers(parameters: Labels, { idOf, release }: RenderContext): Labels {
  const { type, [NETWORK]: network, [CLIENTS]: clients } = parameters;
  return {
    ...parameters,
    type: type ?? idOf?.({ lookup: DEFAULT_TYPE, value: "" }) ?? "",
    [CLIENTS]: clients ?? idOf?.({ lookup: NODE_SUBNETS, value: howMany(release.tag) }) ?? "",
    ...(network && { [NETWORK]: idOf?.({ lookup: SHARE_NETWORK, value: network }) ?? network }),
  };
}

export function cloudNeeds(_settings: unknown, objects: readonly KubeObject[], { release }: NeedsOrigin): Need[] {
  const classes = objects.filter(({ kind }) => kind === "StorageClass");
  return [...olderCatalogNeeds("sharev2", release), ...classes.flatMap((it) => classNeeds(it, release))];
}

function classNeeds({ parameters = {} }: KubeObject, release: string | undefined): Need[] {
  const { type = "", availability, [NETWORK]: network, [CLIENTS]: clients } = parameters as Labels;
  const need = (lookup: Lookup, value: string, instead?: string): Need => ({
    lookup,
    value,
    instead,
    option: CLASSES_OPTION,
  });
  const byId = network && UUID.test(network) ? undefined : "give share-network as an id";
  return [
    type ? need(SHARE_TYPE, type) : need(DEFAULT_TYPE, "", "give each class its share-type"),
    network ? need(SHARE_NETWORK, network, byId) : [],
    need(NETWORK_FITS, `${Boolean(network)} ${type}`),
    availability ? need(SHARE_ZONE, availability) : [],
    clients ? [] : need(NODE_SUBNETS, howMany(release), GIVE_CLIENTS),
  ].flat();
}

function howMany(release: string | undefined): string {
  return (minorOf(release) ?? 0) >= (minorOf(SEVERAL_CLIENTS) ?? 0) ? "several" : "one";
}

function refusal(fault: string, cure: string): NeedVerdict {
  return { fault: blocked("NotInCloud", `${CLASSES_OPTION}: ${fault}; ${cure}`) };
}

async function listTypes({ open }: Asker): Promise<ShareType[]> {
  const manila = open(MANILA);
  const [types, usual] = await Promise.all([
    manila.list<ShareType>("types", {}, "share_types"),
    manila.read<Named>("types/default", "share_type").catch(tolerating(404)),
  ]);
  return types.map((type) => ({ ...type, isDefault: type.id === usual?.id }));
}

/** The CIDRs of the subnets in which the nodes' servers have ports. Few back ends take IPv6, so IPv4 wins. */
async function listNodeSubnets({ open, servers }: Inquirer): Promise<Named[] | undefined> {
  type Port = CloudObject & {
    readonly device_id: string;
    readonly fixed_ips: readonly { readonly subnet_id: string }[];
  };
  const ids = await servers;
  if (!ids) return undefined;
  const neutron = open(NEUTRON);
  const [ports = [], subnets = []] = await Promise.all([
    neutron.list<Port>("ports").catch(tolerating(403)),
    neutron.list<CloudObject & { readonly cidr: string }>("subnets").catch(tolerating(403)),
  ]);
  const ofNodes = new Set(ids);
  const used = new Set(
    ports.flatMap((it) => (ofNodes.has(it.device_id) ? it.fixed_ips : [])).map((it) => it.subnet_id),
  );
  const known = subnets.filter(({ id }) => used.has(id)).map(({ cidr }) => ({ name: cidr }));
  // With a subnet that the project may not see, some node would be shut out.
  if (known.length < used.size) return [];
  const ipv4 = known.filter(({ name }) => !name.includes(":"));
  return ipv4.length > 0 ? ipv4 : known;
}
