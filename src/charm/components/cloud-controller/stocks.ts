import type { ServiceSpec } from "../../../kube/types.ts";
import { NEUTRON, OCTAVIA } from "../../../openstack/catalog.ts";
import type { Asker } from "../../../openstack/needs.ts";
import type { Holding, ListedAddress, ListedBalancer, Stock, Stocktaking, Taken } from "../holdings.ts";
import { missingAmong, ownerId } from "../holdings.ts";
import { ownerInName } from "./cloud.ts";
import { BALANCER_ID } from "./names.ts";

// The balancers, floating IPs and security groups of Services, by the marks that the cloud controller gives them.

const FOR_SERVICE =
  /^(?:Floating IP for Kubernetes external service (\S+) from|Security Group for (\S+) Service LoadBalancer in) cluster (.+)$/;

export const CONTROLLER_STOCKS: readonly Stock[] = [
  {
    kind: "load-balancer",
    deletion: "loadbalancer delete --cascade",
    keptFor: "someone may still send traffic to it",
    take: takeBalancers,
  },
  {
    kind: "floating-ip",
    deletion: "floating ip delete",
    keptFor: "its Service had the annotation keep-floatingip, or DNS still names it",
    take: takeAddresses,
  },
  { kind: "security-group", deletion: "security group delete", keptFor: "ports may still be in it", take: takeGroups },
];

/** A shared balancer has one tag for each Service, and keeps its first one's name. */
function servicesNamedBy({ name = "", tags = [] }: ListedBalancer, clusterName: string): string[] {
  return [name, ...tags].map(ownerInName).flatMap((it) => (it?.cluster === clusterName ? `service/${it.service}` : []));
}

export async function takeBalancers(ask: Asker & Pick<Stocktaking, "clusterName">): Promise<Taken> {
  const balancers = (await ask.owned<ListedBalancer>(OCTAVIA, "loadbalancers")).filter(
    (it) => it.provisioning_status !== "DELETED",
  );
  const services = await ask.users("Service");
  const byId = new Map(
    services.flatMap((it) =>
      it.metadata.annotations?.[BALANCER_ID] ? [[it.metadata.annotations[BALANCER_ID], ownerId(it)]] : [],
    ),
  );
  // A Service that has an id leaves a namesake behind.
  const byName = new Set(services.filter(({ metadata }) => !metadata.annotations?.[BALANCER_ID]).map(ownerId));
  const held = balancers.flatMap((balancer): Holding[] => {
    const { id, name, vip_address: address, tags = [] } = balancer;
    const named = servicesNamedBy(balancer, ask.clusterName);
    const owner = byId.get(id) ?? named.find((it) => byName.has(it));
    // One that the controller did not name is the user's own.
    if (!owner && ownerInName(name ?? "")?.cluster !== ask.clusterName) return [];
    const isShared = tags.map(ownerInName).some((it) => it && it.cluster !== ask.clusterName);
    return [
      {
        id,
        name,
        address,
        owner: owner ?? (isShared ? "shared with another cluster" : undefined),
        formerOwner: named[0],
        isByName: !owner,
      },
    ];
  });
  return { held, missing: await missingAmong(ask, { api: OCTAVIA, path: "loadbalancers" }, byId, balancers) };
}

async function takeAddresses(ask: Stocktaking): Promise<Taken> {
  const addresses = await ask.owned<ListedAddress>(NEUTRON, "floatingips");
  const hasOctavia = ask.account.services.some((type) => OCTAVIA.types.includes(type));
  const ports = new Map(
    (hasOctavia ? await ask.owned<ListedBalancer>(OCTAVIA, "loadbalancers") : []).map((it) => [it.id, it.vip_port_id]),
  );
  const balancers = new Map((hasOctavia ? (await takeBalancers(ask)).held : []).map((it) => [ports.get(it.id), it]));
  const asked = new Map(
    (await ask.users("Service")).map((it) => [(it.spec as ServiceSpec).loadBalancerIP, ownerId(it)]),
  );
  const held = addresses.flatMap(({ id, floating_ip_address: address, port_id: port, description }): Holding[] => {
    const balancer = port ? balancers.get(port) : undefined;
    const formerOwner = serviceIn(description, ask.clusterName);
    const owner = balancer?.owner ?? (port && !balancer ? undefined : asked.get(address));
    if (!owner && !formerOwner) return [];
    // An address that someone has put to another use is no orphan.
    return [
      {
        id,
        address,
        formerOwner,
        owner: owner ?? (port && !balancer ? `in use on port ${port}` : undefined),
        isByName: !owner || balancer?.isByName,
      },
    ];
  });
  return { held };
}

async function takeGroups(ask: Stocktaking): Promise<Taken> {
  const groups = await ask.owned(NEUTRON, "security-groups");
  const owners = new Map((await ask.users("Service")).map((it) => [it.metadata.uid, ownerId(it)]));
  const held = groups.flatMap(({ id, name = "", description }): Holding[] => {
    const uid = /^lb-sg-([\da-f-]{36})-/.exec(name)?.[1];
    const [owner, formerOwner] = [uid && owners.get(uid), serviceIn(description, ask.clusterName)];
    return uid && (owner || formerOwner) ? [{ id, name, owner, formerOwner, isByName: !owner }] : [];
  });
  return { held };
}

function serviceIn(description: string | undefined, clusterName: string): string | undefined {
  const [, ofAddress, ofGroup, cluster] = FOR_SERVICE.exec(description ?? "") ?? [];
  return cluster === clusterName ? `service/${ofAddress ?? ofGroup}` : undefined;
}
