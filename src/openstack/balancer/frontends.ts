import type { Mapping } from "../../base/json.ts";
import type { Cloud } from "./api.ts";
import { type Balancer, change, type Provisioned, requireSound } from "./octavia.ts";
import type { BalancerSpec, Frontend, Member, Monitor } from "./spec.ts";

interface Listener extends Provisioned {
  readonly protocol: string;
  readonly protocol_port: number;
  readonly default_pool_id: string | null;
}

interface Pool extends Provisioned {
  readonly lb_algorithm: string;
  readonly healthmonitor_id: string | null;
  readonly session_persistence: unknown;
}

interface LiveMember extends Provisioned {
  readonly address: string;
  readonly protocol_port: number;
}

function listenerFields({ name, protocol, port }: Frontend): Mapping {
  return { name, protocol, protocol_port: port };
}

function poolPolicy({ algorithm, sticky }: BalancerSpec): Mapping {
  return { lb_algorithm: algorithm, session_persistence: sticky ? { type: "SOURCE_IP" } : null };
}

function memberFields({ address, port }: Member, subnetId: string): Mapping {
  return { name: address, address, protocol_port: port, subnet_id: subnetId };
}

/** For a new balancer, so that it is made whole in one request. */
export function wholeListeners(spec: BalancerSpec, subnetId: string): Mapping[] {
  return spec.frontends.map((frontend) => {
    const { name, protocol, monitor, members } = frontend;
    const parts = {
      healthmonitor: { name, ...monitor },
      members: members.map((member) => memberFields(member, subnetId)),
    };
    return { ...listenerFields(frontend), default_pool: { name, protocol, ...poolPolicy(spec), ...parts } };
  });
}

/** Adds before it removes, so that the balancer serves throughout. Returns all members. */
export async function convergeFrontends(cloud: Cloud, balancer: Balancer, spec: BalancerSpec): Promise<Member[]> {
  const { octavia } = cloud;
  const listeners = await octavia.list<Listener>("listeners", { load_balancer_id: balancer.id });
  // TCP and HTTPS both pass the stream through, and earlier charms made every listener HTTPS.
  const family = (protocol: string): string => (protocol === "HTTPS" ? "TCP" : protocol);
  const clashes = (listener: Listener, { port, protocol }: Frontend): boolean =>
    listener.protocol_port === port && (listener.protocol === "UDP") === (protocol === "UDP");
  const serves = (listener: Listener, frontend: Frontend): boolean =>
    clashes(listener, frontend) && family(listener.protocol) === family(frontend.protocol);
  const remove = async ({ id, default_pool_id: poolId }: Listener): Promise<void> => {
    if (poolId) await change(cloud, balancer, () => octavia.delete("pools", poolId));
    await change(cloud, balancer, () => octavia.delete("listeners", id));
  };
  const isOurs = ({ name = "" }: Listener): boolean => name.replace(/-\d+$/, "") === spec.name || name === spec.name;
  const stale = listeners.filter(
    (listener) => isOurs(listener) && !spec.frontends.some((frontend) => serves(listener, frontend)),
  );
  const inTheWay = stale.filter((listener) => spec.frontends.some((frontend) => clashes(listener, frontend)));
  for (const listener of inTheWay) await remove(listener);
  const members: Member[] = [];
  for (const frontend of spec.frontends) {
    const listener =
      listeners.find((it) => serves(it, frontend)) ??
      (await change(cloud, balancer, () =>
        octavia.create<Listener>("listeners", { ...listenerFields(frontend), loadbalancer_id: balancer.id }),
      ));
    requireSound("listener", listener);
    const pool = await convergePool(cloud, balancer, spec, frontend, listener);
    members.push(...(await convergeMembers(cloud, balancer, spec, frontend, pool)));
    await convergeMonitor(cloud, balancer, frontend, pool);
  }
  for (const listener of stale.filter((it) => !inTheWay.includes(it))) await remove(listener);
  return members;
}

async function convergePool(
  cloud: Cloud,
  balancer: Balancer,
  spec: BalancerSpec,
  { name }: Frontend,
  listener: Listener,
): Promise<Pool> {
  const { octavia } = cloud;
  if (!listener.default_pool_id) {
    const fields = { name, protocol: listener.protocol, listener_id: listener.id, ...poolPolicy(spec) };
    return change(cloud, balancer, () => octavia.create<Pool>("pools", fields));
  }
  const pool = await octavia.get<Pool>("pools", listener.default_pool_id);
  requireSound("pool", pool);
  if (pool.lb_algorithm !== spec.algorithm || Boolean(pool.session_persistence) !== spec.sticky) {
    await change(cloud, balancer, () => octavia.update("pools", pool.id, poolPolicy(spec)));
  }
  return pool;
}

async function convergeMembers(
  cloud: Cloud,
  balancer: Balancer,
  spec: BalancerSpec,
  frontend: Frontend,
  pool: Pool,
): Promise<Member[]> {
  const path = `pools/${pool.id}/members`;
  const found = await cloud.octavia.list<LiveMember>(path);
  const live = found.map(({ address, protocol_port: port }) => ({ address, port }));
  const notIn = (some: readonly Member[]) => (member: Member) =>
    !some.some(({ address, port }) => address === member.address && port === member.port);
  const wanted = [...frontend.members, ...(spec.addOnly ? live.filter(notIn(frontend.members)) : [])];
  if (wanted.some(notIn(live)) || live.some(notIn(wanted))) {
    await change(cloud, balancer, () =>
      cloud.octavia.replaceAll(
        path,
        wanted.map((member) => memberFields(member, balancer.vip_subnet_id)),
      ),
    );
  } else for (const member of found) requireSound("member", member);
  return wanted;
}

async function convergeMonitor(
  cloud: Cloud,
  balancer: Balancer,
  { name, monitor }: Frontend,
  pool: Pool,
): Promise<void> {
  const { octavia } = cloud;
  const live = pool.healthmonitor_id
    ? await octavia.get<Monitor & Provisioned>("healthmonitors", pool.healthmonitor_id)
    : undefined;
  const { type, ...tuning } = monitor;
  if (live?.type === type && live.provisioning_status !== "ERROR") {
    const differs = Object.entries(tuning).some(([key, value]) => live[key as keyof Monitor] !== value);
    if (differs) await change(cloud, balancer, () => octavia.update("healthmonitors", live.id, tuning));
    return;
  }
  if (live) await change(cloud, balancer, () => octavia.delete("healthmonitors", live.id));
  await change(cloud, balancer, () => octavia.create("healthmonitors", { name, pool_id: pool.id, ...monitor }));
}
