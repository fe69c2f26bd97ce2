import { attempt, type Finding } from "../../base/finding.ts";
import type { Action } from "../../framework/action.ts";
import { cloudOf } from "../../openstack/balancer/api.ts";
import { deleteBalancer } from "../../openstack/balancer/converge.ts";
import { markedBalancers } from "../../openstack/balancer/octavia.ts";
import { markOf, readDemands } from "../balancer-demands.ts";
import type { Context } from "../context.ts";
import type { Login } from "../login.ts";
import type { Report } from "../pass.ts";
import { failure } from "./common.ts";

/** Octavia takes its time, and each pass has a deadline of its own. */
const MOST_PASSES = 10;

/** Ours by record or by mark, and asked for by no relation. Only the leader logs in to look for marks, and it throws if it cannot look. */
export async function unwantedBalancers(
  { model, memory, leads, deadline }: Context,
  { proven, login }: Report,
): Promise<string[]> {
  if (!proven) return [];
  const records = memory.outcomes.balancers ?? {};
  const demands = readDemands(model, proven.options, records);
  const canLook = leads && login?.outcome?.account?.services.includes("load-balancer");
  const marked =
    login && canLook ? await markedBalancers(cloudOf(await login.session(), deadline), markOf(model.environment)) : [];
  const isWanted = (name: string): boolean =>
    demands.some((demand) => demand.name === name) ||
    (name in records && records[name]?.fate !== "kept" && records[name]?.fate !== "deleting");
  return [...new Set([...Object.keys(records), ...marked])].filter((name) => !isWanted(name)).sort();
}

export async function scrubBalancers(context: Context, report: Report, action: Action): Promise<void> {
  if (!report.login) return;
  for (const name of await unwantedBalancers(context, report)) {
    await scrub(context, report.login, name, MOST_PASSES);
    delete context.memory.outcomes.balancers?.[name];
    action.log(`deleted load balancer ${name}`);
  }
}

async function scrub(context: Context, login: Login, name: string, passes: number): Promise<void> {
  context.renew();
  const faults: Finding[] = [];
  await attempt(faults, async () =>
    deleteBalancer(cloudOf(await login.session(), context.deadline), { name, mark: markOf(context.model.environment) }),
  );
  const [fault] = faults;
  if (fault?.reason === "BalancerPending" && passes > 1) return scrub(context, login, name, passes - 1);
  if (fault) throw failure(fault, {}, `load balancer ${name} is not deleted yet: `);
}
