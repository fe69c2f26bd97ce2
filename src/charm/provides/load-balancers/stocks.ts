import { markedFor } from "../../../openstack/balancer/spec.ts";
import { NEUTRON, OCTAVIA } from "../../../openstack/catalog.ts";
import type { Asker } from "../../../openstack/needs.ts";
import type { CloudObject } from "../../../openstack/service.ts";
import type { Holding, ListedAddress, ListedBalancer } from "../../components/holdings.ts";
import type { BalancerStates } from "./requests.ts";

/** What the charm itself has made for the API server, by the kind of stock that lists it. */
export function ownHoldings(
  mark: string,
  balancers: BalancerStates,
): Readonly<Record<string, (ask: Asker) => Promise<Holding[]>>> {
  const isMarked = ({ description = "" }: CloudObject): boolean => description.startsWith(mark);
  const ownerOf = (name = ""): Pick<Holding, "owner" | "keptFor"> => {
    const state = balancers[name];
    if (state && state.fate !== "kept") return { owner: `the Juju application ${state.consumer}` };
    return { keptFor: "it may still be a cluster's address; scrub-resources deletes it too" };
  };
  const own = async ({ owned }: Asker): Promise<ListedBalancer[]> =>
    (await owned<ListedBalancer>(OCTAVIA, "loadbalancers")).filter(isMarked);
  return {
    "load-balancer": async (ask) =>
      (await own(ask)).map(({ id, name, vip_address: address }) => ({ id, name, address, ...ownerOf(name) })),
    "floating-ip": async (ask) => {
      const ports = new Map(
        (Object.keys(balancers).length > 0 ? await own(ask) : []).map((it) => [it.vip_port_id, it.name]),
      );
      return (await ask.owned<ListedAddress>(NEUTRON, "floatingips")).flatMap((it) => {
        const { id, floating_ip_address: address, port_id: port, description = "" } = it;
        const balancer = port ? ports.get(port) : undefined;
        if (!balancer && !isMarked(it)) return [];
        const name = balancer ?? description.slice(markedFor(mark, "").length);
        return { id, address, ...(port && !balancer ? { owner: `in use on port ${port}` } : ownerOf(name)) };
      });
    },
    "security-group": async ({ owned }) =>
      (await owned(NEUTRON, "security-groups"))
        .filter(isMarked)
        .map(({ id, name }) => ({ id, name, ...ownerOf(name?.replace(/-members$/, "")) })),
  };
}
