import { attempt, blocked, type Finding, waiting } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import { type Cloud, cloudOf } from "../openstack/balancer/api.ts";
import { convergeBalancer, deleteBalancer } from "../openstack/balancer/converge.ts";
import { answeredAddress, respond } from "../relations/loadbalancer.ts";
import { publishAddress, publishedAddress } from "../relations/public-address.ts";
import {
  type BalancerRecord,
  type BalancerRecords,
  type Demand,
  endpointOf,
  markOf,
  readDemands,
} from "./balancer-demands.ts";
import type { Context } from "./context.ts";
import type { Wishes } from "./inputs.ts";
import { DAY_MS, HOUR_MS, type Login } from "./login.ts";
import { keepsOnRemove } from "./options.ts";

export interface BalancerReport {
  readonly findings: readonly Finding[];
  /** How many are asked for. */
  readonly count: number;
}

/** The leader converges what has changed or is due; every unit then reports from the leader's records. */
export async function serveBalancers(
  context: Context,
  wishes: Wishes,
  login: Login,
  write: boolean,
): Promise<BalancerReport> {
  const { model, memory, config, leads } = context;
  const records = memory.outcomes.balancers ?? {};
  const { demands, heard } = readDemands(model, wishes.options, records);
  const { "auth-url": url, region } = wishes.credentials.login;
  const digestOf = ({ served, relation }: Demand): string =>
    memory.tag([served, relation.id, url, region, login.digest]);
  const undemanded = (): [string, BalancerRecord][] =>
    Object.entries(records).filter(([name]) => !demands.some((demand) => demand.name === name));
  if (write && leads && !config.paused) {
    const cloud = async (): Promise<Cloud> => cloudOf(await login.session(), context.deadline);
    const settled = await Promise.all(
      demands.map((demand) => settle(context, demand, digestOf(demand), records[demand.name], login, cloud)),
    );
    for (const [index, { name }] of demands.entries()) records[name] = settled[index] as BalancerRecord;
    for (const [name, record] of undemanded()) await retire(context, records, name, heard.has(record.relation), cloud);
    memory.outcomes.balancers = Object.keys(records).length > 0 ? records : undefined;
  }
  const findings = demands.flatMap((demand) => {
    const record = records[demand.name];
    if (write && !demand.received && record?.address && record.port && record.relation === demand.relation.id)
      publishAddress(demand.relation, record.address, record.port);
    if (record?.digest === digestOf(demand)) return record.finding ?? [];
    const what = `load balancer ${cite(demand.received?.name ?? demand.consumer, 40)}`;
    if (config.paused) return blocked("Drifted", `${what} is not as requested; set paused=false to converge`);
    return leads
      ? waiting("BalancerPending", `${what} is not yet as requested`)
      : waiting("AwaitingLeader", `waiting for the leader to converge ${what}`);
  });
  const deleting = undemanded().flatMap(([, { fate, finding }]) => (fate === "deleting" && finding) || []);
  return { findings: [...findings, ...deleting], count: demands.length };
}

async function settle(
  { model }: Context,
  demand: Demand,
  digest: string,
  known: BalancerRecord | undefined,
  login: Login,
  cloud: () => Promise<Cloud>,
): Promise<BalancerRecord> {
  const { relation, consumer, received, served } = demand;
  const { application, unit } = model.environment;
  const request = received?.name ?? consumer;
  const previous = known?.relation === relation.id && known.fate !== "deleting" ? known : undefined;
  const isSettled = previous?.digest === digest && !previous.finding;
  if (isSettled && Date.now() < (previous.dueAt ?? 0) && !login.wasAsked) {
    if (received && previous.address) respond(relation, received, { address: previous.address });
    return previous;
  }
  // A request that comes back while its balancer is being deleted gets whatever address there is.
  const sent = (): string | undefined =>
    received ? answeredAddress(relation, application, request) : publishedAddress(relation, unit);
  const published = previous?.address ?? (known?.fate === "deleting" ? undefined : sent());
  const record = {
    relation: relation.id,
    consumer,
    request,
    digest,
    address: published,
    port: previous?.port,
    fate: previous?.fate === "kept" ? undefined : previous?.fate,
  };
  if ("objection" in served) {
    if (received) respond(relation, received, served);
    return { ...record, finding: named(request, blocked("BalancerUnsupported", served.objection.fault)) };
  }
  const failures: Finding[] = [];
  const address = await attempt(failures, async () => convergeBalancer(await cloud(), served.spec, published));
  const [failure] = failures;
  if (address !== undefined || !failure) {
    if (received && address) respond(relation, received, { address });
    return { ...record, address, port: served.spec.frontends[0]?.port, dueAt: Date.now() + DAY_MS };
  }
  // An outage during the daily check says nothing about a balancer that was sound.
  if (isSettled && failure.reason === "CloudUnreachable") return { ...previous, dueAt: Date.now() + HOUR_MS };
  // An address that was sent is the cluster's address, and no error takes its place.
  if (received && !published && failure.severity === "blocked")
    respond(relation, received, { failure: failure.message });
  return { ...record, finding: steady(previous?.finding, named(request, failure)) };
}

/** Deletes a balancer that its consumer withdrew or left with. Any other that is no longer asked for stays. */
async function retire(
  { model, config }: Context,
  records: BalancerRecords,
  name: string,
  withdrawn: boolean,
  cloud: () => Promise<Cloud>,
): Promise<void> {
  const record = records[name];
  if (!record || record.fate === "kept") return;
  const relation = model.relations(endpointOf(record.relation)).find(({ id }) => id === record.relation);
  if (relation && !withdrawn && record.fate !== "deleting") return;
  if (relation) respond(relation, { name: record.request, hash: null }, undefined);
  if (keepsOnRemove(config) || !(withdrawn || record.fate)) {
    records[name] = { ...record, fate: "kept", address: undefined, digest: undefined, finding: undefined };
    model.log(
      "WARNING",
      `load balancer ${name} stays though nothing asks for it; the scrub-resources action deletes it`,
    );
    return;
  }
  const failures: Finding[] = [];
  await attempt(failures, async () => deleteBalancer(await cloud(), { name, mark: markOf(model.environment) }));
  const [failure] = failures;
  if (failure)
    records[name] = {
      ...record,
      fate: "deleting",
      finding: steady(record.finding, named(`${record.request} (being deleted)`, failure)),
    };
  else {
    delete records[name];
    model.log("INFO", `deleted load balancer ${name}`);
  }
}

function named(request: string, finding: Finding): Finding {
  return { ...finding, message: `load balancer ${cite(request, 60)}: ${finding.message}` };
}

/** Each change to a record causes a peer hook, which tries again at once. Ids and numbers alone must not keep that going. */
function steady(previous: Finding | undefined, finding: Finding): Finding {
  const gist = (it: Finding | undefined): string | undefined => it?.message.replace(/[\da-f-]*\d[\da-f-]*/g, "");
  return previous && previous.reason === finding.reason && gist(previous) === gist(finding) ? previous : finding;
}
