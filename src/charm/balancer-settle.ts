import { attempt, blocked, type Finding, waiting } from "../base/finding.ts";
import { convergeBalancer } from "../openstack/balancer/converge.ts";
import { nameInCloud } from "../openstack/balancer/octavia.ts";
import type { Layout } from "../openstack/balancer/spec.ts";
import { type Answer, answeredAddress, respond } from "../relations/loadbalancer.ts";
import { publishedAddress } from "../relations/public-address.ts";
import { type BalancerRecord, type Demand, markOf } from "./balancer-demands.ts";
import { titled, titleOf, type Work } from "./balancer-work.ts";
import { DAY_MS, HOUR_MS } from "./login.ts";

/** A record's digest: of a converge that could remove members, or of one that could only add. */
export interface Digests {
  readonly whole: string;
  readonly partial: string;
}

type Settled = readonly [name: string, record: BalancerRecord];

/** Brings one balancer in line if it has changed or is due, and answers its consumer. */
export async function settle(
  work: Work,
  demand: Demand,
  digests: Digests,
  known: BalancerRecord | undefined,
): Promise<Settled> {
  const { name, relation, consumer, request, served } = demand;
  const previous = known?.relation === relation.id && known.fate !== "deleting" ? known : undefined;
  const isWhole = demand.isWhole || previous?.digest === digests.whole;
  const digest = isWhole ? digests.whole : digests.partial;
  const current = previous?.digest === digest ? previous : undefined;
  if (current && !isDue(work, current)) {
    // The same layout can come under a new hash.
    if ("objection" in served) answer(demand, { ...served, address: current.address });
    else if (current.address) answer(demand, { address: current.address });
    return [name, current];
  }
  // A request that comes back while its balancer is being deleted gets whatever address there is.
  const published = previous?.address ?? (known?.fate === "deleting" ? undefined : sentAddress(work, demand));
  const fate = previous?.fate === "consumer-leaving" ? previous.fate : undefined;
  const record = { relation: relation.id, consumer, request, digest, address: published, port: previous?.port, fate };
  const failed = (finding: Finding): BalancerRecord => ({ ...record, finding: titled(titleOf(request), finding) });
  if ("objection" in served) {
    answer(demand, { ...served, address: published });
    const cure = `change what ${consumer} asks for`;
    return [name, failed(blocked("BalancerUnsupported", served.objection.fault, { cure }))];
  }
  const [frontend] = served.layout.frontends;
  if (!published && !frontend?.members.length)
    return [name, failed(waiting("AwaitingRelation", `${consumer} has no units yet`))];

  const built = await build(work, demand, { ...served.layout, addOnly: !isWhole }, published);
  if ("address" in built) {
    answer(demand, { address: built.address });
    return [built.name, { ...record, address: built.address, port: frontend?.port, dueAt: Date.now() + DAY_MS }];
  }
  const { failure } = built;
  // An outage during the daily check says nothing about a balancer that was sound.
  if (current && !current.finding && failure.reason === "CloudUnreachable")
    return [name, { ...current, dueAt: Date.now() + HOUR_MS }];
  // An address that was sent is the cluster's address, and no fault of the cloud's takes its place.
  if (published) answer(demand, { address: published });
  else answer(demand, failure.severity === "blocked" ? { failure: failure.message } : undefined);
  return [built.name, failed(failure)];
}

function isDue({ mayRetry, isCheckDue }: Work, { finding, dueAt = 0 }: BalancerRecord): boolean {
  return finding ? mayRetry : isCheckDue || Date.now() >= dueAt;
}

async function build(
  { model, cloud: connect }: Work,
  demand: Demand,
  layout: Layout & { readonly addOnly: boolean },
  published: string | undefined,
): Promise<{ readonly name: string } & ({ readonly address: string } | { readonly failure: Finding })> {
  const owner = { mark: markOf(model.environment), consumer: demand.consumer };
  const failures: Finding[] = [];
  let { name } = demand;
  const address = await attempt(failures, async () => {
    const cloud = await connect();
    if (!published) name = (await nameInCloud(cloud, [name, ...demand.otherNames], owner)) ?? name;
    return convergeBalancer(cloud, { ...layout, ...owner, name }, published);
  });
  return address === undefined ? { name, failure: failures[0] as Finding } : { name, address };
}

function answer({ relation, received }: Demand, response: Answer | undefined): void {
  if (received) respond(relation, received, response);
}

/** By us, or by the charm that we replaced. */
function sentAddress({ model }: Work, { relation, received }: Demand): string | undefined {
  const { application, unit } = model.environment;
  return received ? answeredAddress(relation, application, received.name) : publishedAddress(relation, unit);
}
