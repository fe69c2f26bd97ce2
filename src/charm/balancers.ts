import { blocked, type Finding, waiting } from "../base/finding.ts";
import { publishAddress } from "../relations/public-address.ts";
import { type BalancerRecord, type BalancerRecords, type Demand, readDemands } from "./balancer-demands.ts";
import { retire } from "./balancer-retire.ts";
import { type Digests, settle } from "./balancer-settle.ts";
import { titleOf, workOf } from "./balancer-work.ts";
import type { Context } from "./context.ts";
import type { Wishes } from "./inputs.ts";
import type { Login } from "./login.ts";
import { keepsOnRemove } from "./options.ts";

export interface BalancerReport {
  readonly findings: readonly Finding[];
  /** How many are asked for. */
  readonly count: number;
}

/** The leader converges what has changed or is due; every unit then reports from the leader's records. */
export async function serveBalancers(
  context: Context,
  { options }: Wishes,
  login: Login,
  write: boolean,
): Promise<BalancerReport> {
  const { model, memory, config, leads } = context;
  const read = (): Demand[] => readDemands(model, options, memory.outcomes.balancers ?? {});
  if (write && leads && !config.paused) await converge(context, login, read());
  const records = memory.outcomes.balancers ?? {};
  const demands = read();
  if (write) for (const demand of demands) publishOnUnit(demand, records[demand.name]);
  const findings = [
    ...demands.map((demand) => findingOf(context, login, demand, records[demand.name])),
    ...undemanded(records, demands).map(([, { fate, finding }]) => (fate === "deleting" ? finding : undefined)),
  ];
  return { findings: findings.filter((finding) => finding !== undefined), count: demands.length };
}

async function converge(context: Context, login: Login, demands: readonly Demand[]): Promise<void> {
  const { outcomes } = context.memory;
  const work = workOf(context, login);
  const before = outcomes.balancers ?? {};
  const [settled, retired] = await Promise.all([
    Promise.all(demands.map((it) => settle(work, it, digestsOf(context, login, it), before[it.name]))),
    Promise.all(
      undemanded(before, demands).map(async ([name, record]) => {
        const left = await retire(work, name, record, keepsOnRemove(context.config));
        return left ? [[name, left] as const] : [];
      }),
    ),
  ]);
  const records = [...retired.flat(), ...settled];
  outcomes.balancers = records.length > 0 ? Object.fromEntries(records) : undefined;
}

function undemanded(records: BalancerRecords, demands: readonly Demand[]): [string, BalancerRecord][] {
  return Object.entries(records).filter(([name]) => demands.every((demand) => demand.name !== name));
}

function digestsOf({ memory }: Context, login: Login, { served, relation }: Demand): Digests {
  const inputs = [served, relation.id, login.digest];
  return { whole: memory.tag(inputs), partial: memory.tag([...inputs, "partial"]) };
}

/** On the `loadbalancer` endpoint each unit answers. */
function publishOnUnit({ relation, received }: Demand, record: BalancerRecord | undefined): void {
  if (!received && record?.address && record.port && record.relation === relation.id)
    publishAddress(relation, record.address, record.port);
}

function findingOf(
  context: Context,
  login: Login,
  demand: Demand,
  record: BalancerRecord | undefined,
): Finding | undefined {
  const { whole, partial } = digestsOf(context, login, demand);
  if (record?.digest === whole || record?.digest === partial) return record.finding;
  const title = titleOf(demand.request);
  if (context.config.paused) return blocked("Drifted", `${title} is not as requested; set paused=false to converge`);
  return context.leads
    ? waiting("BalancerPending", `${title} is not yet as requested`)
    : waiting("AwaitingLeader", `waiting for the leader to converge ${title}`);
}
