import { isDeepStrictEqual } from "node:util";
import type { Mapping } from "../../base/json.ts";
import { HOUR_MS } from "../../base/time.ts";
import type { CloudObject, Service } from "../service.ts";
import type { Cloud } from "./api.ts";
import { type Balancer, change, hasFailed, type Provisioned, requireSoundParts } from "./octavia.ts";
import { isAmphora } from "./providers.ts";
import type { Sources } from "./sources.ts";
import type { BalancerSpec, Frontend, Member, Monitor } from "./spec.ts";

interface Listener extends Provisioned {
  readonly protocol: string;
  readonly protocol_port: number;
  readonly default_pool_id: string | null;
  readonly allowed_cidrs?: readonly string[] | null;
  readonly loadbalancers: readonly CloudObject[];
  readonly timeout_client_data?: number | null;
  readonly timeout_member_data?: number | null;
}

interface Pool extends Provisioned {
  readonly lb_algorithm: string;
  readonly healthmonitor_id: string | null;
  readonly session_persistence: unknown;
}

interface LiveMember extends Provisioned {
  readonly address: string;
  readonly protocol_port: number;
  readonly monitor_port: number | null;
}

/** Octavia's 50 s would cut a quiet watch. The API server itself ends one within an hour, and an idle exec after four. */
const DATA_TIMEOUT_MS = 4 * HOUR_MS;
const TIMEOUTS = { timeout_client_data: DATA_TIMEOUT_MS, timeout_member_data: DATA_TIMEOUT_MS };

/** One balancer that is being converged. */
interface Work {
  readonly octavia: Service;
  readonly spec: BalancerSpec;
  readonly subnetId: string;
  readonly apply: <T>(write: () => Promise<T>) => Promise<T>;
}

/** For a new balancer, so that it is made whole in one request. */
export function wholeListeners(spec: BalancerSpec, subnetId: string, sources: Sources): Mapping[] {
  return spec.frontends.map((frontend) => {
    const name = spec.name + frontend.suffix;
    const pool = {
      name,
      protocol: frontend.protocol,
      ...poolPolicy(spec),
      healthmonitor: { name, ...frontend.monitor },
      members: memberFields(frontend, subnetId),
    };
    return { ...listenerFields(spec, frontend, sources), ...timeoutsFor(spec.provider), default_pool: pool };
  });
}

export async function listenersOf({ octavia }: Cloud, balancer: Balancer): Promise<Listener[]> {
  const found = await octavia.list<Listener>("listeners", { load_balancer_id: balancer.id });
  // A cloud can turn Octavia's filters off.
  return found.filter(({ loadbalancers }) => loadbalancers.some(({ id }) => id === balancer.id));
}

/** What our listeners that are limited admit between them. Undefined if there is none. */
export function sourcesOfListeners(listeners: readonly Listener[], spec: BalancerSpec): Sources | undefined {
  const ours = listeners.filter((it) => isOurs(it, spec) || spec.frontends.some((wanted) => serves(it, wanted)));
  return ours.length > 0 ? ours.flatMap((it) => it.allowed_cidrs ?? []) : undefined;
}

/** Adds before it removes, so that the balancer serves throughout. Returns the frontends with all their members. */
export async function convergeFrontends(
  cloud: Cloud,
  balancer: Balancer,
  spec: BalancerSpec,
  listeners: readonly Listener[],
  sources: Sources,
): Promise<Frontend[]> {
  const { octavia } = cloud;
  const work: Work = { octavia, spec, subnetId: balancer.vip_subnet_id, apply: (it) => change(cloud, balancer, it) };
  const stale = listeners.filter((it) => isOurs(it, spec) && !spec.frontends.some((wanted) => serves(it, wanted)));
  const inTheWay = stale.filter((it) => spec.frontends.some((wanted) => clashes(it, wanted)));
  for (const listener of inTheWay) await remove(work, listener);
  const timeouts = timeoutsFor(balancer.provider);
  const served = new Map<string, Frontend>();
  for (const frontend of spec.frontends) {
    const fields = { ...listenerFields(spec, frontend, sources), ...timeouts, loadbalancer_id: balancer.id };
    const listener =
      listeners.find((it) => serves(it, frontend)) ??
      (await work.apply(() => octavia.create<Listener>("listeners", fields)));
    if (!isDeepStrictEqual((listener.allowed_cidrs ?? []).toSorted(), sources))
      await work.apply(() => octavia.update("listeners", listener.id, { allowed_cidrs: sources }));
    if (timeouts && Math.min(listener.timeout_client_data ?? 0, listener.timeout_member_data ?? 0) < DATA_TIMEOUT_MS)
      await work.apply(() => octavia.update("listeners", listener.id, timeouts));
    const pool = await convergePool(work, frontend, listener);
    served.set(listener.id, await convergeMembers(work, frontend, pool));
    await convergeMonitor(work, frontend, pool);
  }
  await requireSoundParts(cloud, balancer, [...served.keys()]);
  // Without members the new ports would lead nowhere.
  if ([...served.values()].every(({ members }) => members.length > 0))
    for (const listener of stale.filter((it) => !inTheWay.includes(it))) await remove(work, listener);
  return [...served.values()];
}

function listenerFields({ name }: BalancerSpec, { suffix, protocol, port }: Frontend, sources: Sources): Mapping {
  return { name: name + suffix, protocol, protocol_port: port, ...(sources.length > 0 && { allowed_cidrs: sources }) };
}

/** Only a proxy has time-outs. A balancer is made whole without a provider only where that is amphora. */
function timeoutsFor(provider: string | undefined): Mapping | undefined {
  return !provider || isAmphora(provider) ? TIMEOUTS : undefined;
}

function poolPolicy({ algorithm, sticky }: BalancerSpec): Mapping {
  return { lb_algorithm: algorithm, session_persistence: sticky ? { type: "SOURCE_IP" } : null };
}

function memberFields({ members, monitorPort }: Frontend, subnetId: string): Mapping[] {
  return members.map(({ address, port }) => ({
    name: address,
    address,
    protocol_port: port,
    monitor_port: monitorPort ?? null,
    subnet_id: subnetId,
  }));
}

function isOurs({ name = "" }: Listener, spec: BalancerSpec): boolean {
  return name === spec.name || name.replace(/-\d+$/, "") === spec.name;
}

function clashes(listener: Listener, { port, protocol }: Frontend): boolean {
  return listener.protocol_port === port && (listener.protocol === "UDP") === (protocol === "UDP");
}

function serves(listener: Listener, frontend: Frontend): boolean {
  // TCP and HTTPS both pass the stream through, and earlier charms made every listener HTTPS.
  const family = (protocol: string): string => (protocol === "HTTPS" ? "TCP" : protocol);
  return clashes(listener, frontend) && family(listener.protocol) === family(frontend.protocol);
}

/** The pool first: without its listener, the next hook would not find it. */
async function remove({ octavia, apply }: Work, { id, default_pool_id: poolId }: Listener): Promise<void> {
  if (poolId) await apply(() => octavia.delete("pools", poolId));
  await apply(() => octavia.delete("listeners", id));
}

async function convergePool({ octavia, spec, apply }: Work, { suffix }: Frontend, listener: Listener): Promise<Pool> {
  const policy = poolPolicy(spec);
  if (!listener.default_pool_id) {
    const fields = { name: spec.name + suffix, protocol: listener.protocol, listener_id: listener.id, ...policy };
    return apply(() => octavia.create<Pool>("pools", fields));
  }
  const pool = await octavia.get<Pool>("pools", listener.default_pool_id);
  const differs = pool.lb_algorithm !== spec.algorithm || Boolean(pool.session_persistence) !== spec.sticky;
  // What is in ERROR stays so until a change to it succeeds.
  if (differs || hasFailed(pool) || hasFailed(listener)) await apply(() => octavia.update("pools", pool.id, policy));
  return pool;
}

async function convergeMembers(work: Work, frontend: Frontend, pool: Pool): Promise<Frontend> {
  const { octavia, spec, apply } = work;
  const path = `pools/${pool.id}/members`;
  const found = await octavia.list<LiveMember>(path);
  const live = found.map(({ address, protocol_port: port }) => ({ address, port }));
  const notIn = (some: readonly Member[]) => (member: Member) =>
    !some.some(({ address, port }) => address === member.address && port === member.port);
  const members = [...frontend.members, ...(spec.addOnly ? live.filter(notIn(frontend.members)) : [])];
  const isFaulty = (it: LiveMember): boolean => hasFailed(it) || it.monitor_port !== (frontend.monitorPort ?? null);
  const served = { ...frontend, members };
  if (members.some(notIn(live)) || live.some(notIn(members)) || found.some(isFaulty))
    await apply(() => octavia.replaceAll(path, memberFields(served, work.subnetId)));
  return served;
}

async function convergeMonitor(work: Work, { suffix, monitor }: Frontend, pool: Pool): Promise<void> {
  const { octavia, spec, apply } = work;
  const live = pool.healthmonitor_id
    ? await octavia.get<Monitor & Provisioned>("healthmonitors", pool.healthmonitor_id)
    : undefined;
  const { type, ...tuning } = monitor;
  if (live?.type === type && !hasFailed(live)) {
    const differs = Object.entries(tuning).some(([key, value]) => live[key as keyof Monitor] !== value);
    if (differs) await apply(() => octavia.update("healthmonitors", live.id, tuning));
    return;
  }
  if (live) await apply(() => octavia.delete("healthmonitors", live.id));
  await apply(() => octavia.create("healthmonitors", { name: spec.name + suffix, pool_id: pool.id, ...monitor }));
}
