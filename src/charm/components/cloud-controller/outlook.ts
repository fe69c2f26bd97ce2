import type { Mapping } from "../../../base/json.ts";
import type { Notice } from "../../../base/notice.ts";
import { failingNotice } from "../../../base/notice.ts";
import { counted } from "../../../base/text.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { ServiceSpec } from "../../../kube/types.ts";
import { NEUTRON, OCTAVIA } from "../../../openstack/catalog.ts";
import type { Asker } from "../../../openstack/needs.ts";
import type { Quota } from "../../../openstack/quotas.ts";
import { quotasIn } from "../../../openstack/quotas.ts";
import type { CloudObject } from "../../../openstack/service.ts";
import { tolerating } from "../../../openstack/service.ts";
import type { Setup } from "../hazards.ts";
import { ownerId } from "../holdings.ts";
import { readUsers } from "../users.ts";
import { hasBalancer } from "./hazards.ts";
import { SERVICE_PREFIX } from "./names.ts";
import { servesBalancers, settingOf } from "./settings.ts";
import { takeBalancers } from "./stocks.ts";

// What may fail Services that have their balancer, and so post no warning.

interface ListedPool extends CloudObject {
  readonly operating_status?: string;
  readonly members?: readonly unknown[];
  readonly loadbalancers?: readonly CloudObject[];
}

const NEUTRON_RESOURCES = ["floatingip", "port", "security_group", "security_group_rule"];

export async function controllerQuotas(ask: Asker, { settings }: Setup): Promise<Quota[]> {
  if (!servesBalancers(settings)) return [];
  const { open, account } = ask;
  // Each is optional, as a cloud may hide either.
  const [neutron, octavia] = await Promise.all([
    open(NEUTRON).read<Mapping>(`quotas/${account.projectId}/details`, "quota").catch(tolerating(403, 404)),
    open(OCTAVIA).read<Mapping>(`quotas/${account.projectId}`, "quota").catch(tolerating(403, 404)),
  ]);
  return [...quotasIn(NEUTRON.name, neutron ?? {}, NEUTRON_RESOURCES), ...(await octaviaQuotas(ask, octavia ?? {}))];
}

/** Octavia gives only the limits, so each part that has one is counted. */
async function octaviaQuotas({ owned }: Asker, limits: Mapping): Promise<Quota[]> {
  const {
    load_balancer: loadbalancer = limits.loadbalancer,
    health_monitor: healthmonitor = limits.healthmonitor,
    listener,
    pool,
    member,
  } = limits;
  const quotas = Object.entries({ loadbalancer, listener, pool, member, healthmonitor }).map(
    async ([resource, limit]) => {
      if (typeof limit !== "number" || (limit < 0 && resource !== "loadbalancer")) return [];
      const used =
        resource === "member"
          ? (await owned<ListedPool>(OCTAVIA, "pools")).flatMap(({ members = [] }) => members).length
          : (await owned(OCTAVIA, `${resource}s`)).length;
      return { service: OCTAVIA.name, resource, used, limit };
    },
  );
  return (await Promise.all(quotas)).flat();
}

/** Octavia puts a pool in ERROR when all its members fail their monitor. */
export async function failingMembers(ask: Asker, { settings, clusterName = "" }: Setup): Promise<Notice[]> {
  if (!servesBalancers(settings) || (await ask.owned(OCTAVIA, "loadbalancers")).length === 0) return [];
  const pools = (await ask.owned<ListedPool>(OCTAVIA, "pools")).filter((it) => it.operating_status === "ERROR");
  const ids = new Set(pools.flatMap(({ loadbalancers = [] }) => loadbalancers.map(({ id }) => id)));
  const { held = [] } = ids.size > 0 ? await takeBalancers({ ...ask, clusterName }) : {};
  const services = held.flatMap(({ id, owner, isByName }) => (owner && !isByName && ids.has(id) ? owner : []));
  const isManaged = settingOf(settings, "manage-security-groups") === "true";
  const message = `no node answers the balancer of ${counted(services.length, "Service")}`;
  return isManaged
    ? failingNotice("MembersFailing", services, "unknown", message, "check the Services' pods and kube-proxy")
    : failingNotice(
        "MembersFailing",
        services,
        "unknown",
        `${message}; open the node ports, or set manage-security-groups=true`,
        "or check the Services' pods",
      );
}

/** Such a Service's pods answer only on their own nodes, and a balancer without a monitor sends to all. */
export async function unmonitored(client: KubeClient, { settings }: Setup): Promise<Notice[]> {
  if (!servesBalancers(settings) || settingOf(settings, "create-monitor") === "true") return [];
  const local = (await readUsers(client, "Service")).filter(
    (it) =>
      hasBalancer(it) &&
      (it.spec as ServiceSpec).externalTrafficPolicy === "Local" &&
      it.metadata.annotations?.[`${SERVICE_PREFIX}enable-health-monitor`] !== "true",
  );
  const message = `${counted(local.length, "Service")} with the traffic policy Local and no health monitor`;
  return failingNotice(
    "NoMonitor",
    local.map(ownerId),
    "charm",
    message,
    "set create-monitor = true under [LoadBalancer] in extra-cloud-conf",
  );
}
