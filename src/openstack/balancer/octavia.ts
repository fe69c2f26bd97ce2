import { blocked } from "../../base/finding.ts";
import { CloudError, type CloudObject, pending, tolerating } from "../service.ts";
import { type Cloud, theOnly } from "./api.ts";
import { type Identity, MARK_PREFIX, markedFor } from "./spec.ts";

const POLL_MS = 500;
/** A balancer that takes longer takes minutes, and is left to a later hook. */
const PATIENCE_MS = 4000;
const MOST_TRIES = 3;

export interface Provisioned extends CloudObject {
  readonly provisioning_status: string;
}

export interface Balancer extends Provisioned {
  readonly provider?: string;
  readonly vip_address: string;
  readonly vip_port_id: string;
  readonly vip_subnet_id: string;
}

interface StatusTree extends Provisioned {
  readonly listeners?: readonly StatusTree[];
  readonly pools?: readonly StatusTree[];
  readonly members?: readonly StatusTree[];
  readonly health_monitor?: Provisioned | null;
}

export async function listBalancers({ octavia, project }: Cloud, name?: string): Promise<Balancer[]> {
  const found = await octavia.list<Balancer>("loadbalancers", { ...project, name });
  return found.filter((it) => it.provisioning_status !== "DELETED" && (name === undefined || it.name === name));
}

export async function findBalancer(cloud: Cloud, name: string): Promise<Balancer | undefined> {
  return theOnly(await listBalancers(cloud, name), "load balancers of that name");
}

/** The names of all balancers that carry this mark. */
export async function markedBalancers(cloud: Cloud, mark: string): Promise<string[]> {
  const marked = (await listBalancers(cloud)).filter(({ description }) => description?.startsWith(mark));
  return marked.flatMap(({ name }) => name ?? []);
}

/**
 * Which of `names` a consumer's balancer has or can get, the first if nothing speaks against it. Our records
 * do not outlive the application, so only the cloud can tell that a name leads to another cluster.
 */
export async function nameInCloud(
  cloud: Cloud,
  names: readonly string[],
  { mark, consumer }: Pick<Identity, "mark"> & { readonly consumer: string },
): Promise<string | undefined> {
  const found = await Promise.all(names.map((name) => findBalancer(cloud, name)));
  const descriptions = found.map((balancer) => balancer?.description ?? "");
  const isFree = (text: string): boolean => !text.startsWith(MARK_PREFIX) || text.endsWith(` for ${consumer}`);
  return names[descriptions.indexOf(markedFor(mark, consumer))] ?? names[descriptions.findIndex(isFree)];
}

/** The balancer once it has no change under way. Undefined if it has gone. */
export async function whenIdle({ octavia, deadline }: Cloud, id: string): Promise<Balancer | undefined> {
  const patience = deadline.within(PATIENCE_MS);
  for (;;) {
    const balancer = await octavia.get<Balancer>("loadbalancers", id).catch(tolerating(404));
    const status = balancer?.provisioning_status ?? "DELETED";
    if (!status.startsWith("PENDING_")) return status === "DELETED" ? undefined : balancer;
    if (!(await patience.pause(POLL_MS))) throw pending(`Octavia has it in ${status}`);
  }
}

export function inError({ id }: Balancer, what = "it", cure = "ask the cloud's operator to fail it over"): CloudError {
  const next = `openstack loadbalancer status show ${id}`;
  return new CloudError(blocked("BalancerFailed", `Octavia has ${what} in ERROR`, { cure, next }));
}

/** A change that fails leaves its object in ERROR and the balancer ACTIVE. */
export async function requireSoundParts(
  { octavia }: Cloud,
  balancer: Balancer,
  ours: readonly string[],
): Promise<void> {
  const { loadbalancer } = await octavia.read<{ loadbalancer: StatusTree }>(
    `loadbalancers/${balancer.id}/status`,
    "statuses",
  );
  const listeners = (loadbalancer.listeners ?? []).filter(({ id }) => ours.includes(id));
  const pools = listeners.flatMap((listener) => listener.pools ?? []);
  const parts = {
    "a listener": listeners,
    "a pool": pools,
    "a member": pools.flatMap((pool) => pool.members ?? []),
    "a health monitor": pools.flatMap((pool) => pool.health_monitor ?? []),
  };
  for (const [what, objects] of Object.entries(parts)) if (objects.some(hasFailed)) throw inError(balancer, what);
}

export function hasFailed({ provisioning_status: status }: Provisioned): boolean {
  return status === "ERROR";
}

/** Makes one change and waits for it. Octavia takes one at a time, and answers 409 while another is under way. */
export async function change<T>(cloud: Cloud, { id }: Balancer, write: () => Promise<T>): Promise<T> {
  const settle = async (): Promise<void> => {
    const balancer = await whenIdle(cloud, id);
    if (!balancer) throw pending("it vanished during a change");
    if (hasFailed(balancer)) throw inError(balancer);
  };
  for (let tries = 1; ; tries++) {
    try {
      const result = await write();
      await settle();
      return result;
    } catch (error) {
      if (!(error instanceof CloudError && error.status === 409) || tries === MOST_TRIES) throw error;
      await settle();
    }
  }
}
