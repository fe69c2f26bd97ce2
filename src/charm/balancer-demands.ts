import type { Environment } from "../framework/environment.ts";
import type { Model } from "../framework/model.ts";
import type { Relation } from "../framework/relation.ts";
import { MARK_PREFIX } from "../openstack/balancer/spec.ts";
import { type Received, readRequests } from "../relations/loadbalancer.ts";
import { readBackends } from "../relations/public-address.ts";
import { type Served, specFromBackends, specFromRequest } from "./balancer-spec.ts";
import type { Outcomes } from "./generated/schemas.ts";
import type { Options } from "./options.ts";

export type BalancerRecords = NonNullable<Outcomes["balancers"]>;
export type BalancerRecord = BalancerRecords[string];

/** One balancer that a relation asks for. */
export interface Demand {
  readonly name: string;
  readonly relation: Relation;
  readonly consumer: string;
  /** Unset on the `loadbalancer` endpoint, which has no requests. */
  readonly received?: Received;
  readonly served: Served;
}

export interface Demands {
  readonly demands: readonly Demand[];
  /** The relations whose requests could be read. A balancer of theirs that is not demanded was withdrawn. */
  readonly heard: ReadonlySet<string>;
}

export function markOf({ application, modelUuid }: Environment): string {
  return `${MARK_PREFIX}${application} in model ${modelUuid}`;
}

export function endpointOf(relationId: string): string {
  return relationId.replace(/:\d+$/, "");
}

export function readDemands(model: Model, options: Options, records: BalancerRecords): Demands {
  const prefix = `openstack-integrator-${model.environment.modelUuid.split("-").at(-1)}`;
  const mark = markOf(model.environment);
  const demands: Demand[] = [];
  const heard = new Set<string>();
  // Earlier charms named a balancer by its request alone. Only a second consumer of one name needs a longer one.
  const nameFor = (consumer: string, request: string): string => {
    const known = Object.entries(records).find(
      ([, record]) => record.consumer === consumer && record.request === request,
    )?.[0];
    const plain = `${prefix}-${request}`;
    const isTaken = (name: string): boolean => demands.some((demand) => demand.name === name);
    if (known && !isTaken(known)) return known;
    return plain in records || isTaken(plain) ? `${plain}-${consumer}` : plain;
  };
  for (const relation of [...model.relations("lb-consumers"), ...model.relations("loadbalancer")]) {
    const consumer = relation.remoteApplication;
    if (!consumer) continue;
    const endpoint = endpointOf(relation.id);
    const backends = readBackends(relation);
    // Units join and depart one by one while a relation is made or removed, and the pool must not follow that.
    const planned = model.plannedRemoteUnits(endpoint, consumer);
    const isWhole =
      planned?.every(({ name, leaving }) => leaving || relation.remoteUnits.includes(name)) &&
      !isConsumerLeaving(model, endpoint, consumer);
    const frame = (request: string) => ({
      name: nameFor(consumer, request),
      mark,
      addOnly: !isWhole || backends.length < relation.remoteUnits.length,
    });
    if (endpoint === "loadbalancer") {
      const framed = frame(consumer);
      demands.push({ name: framed.name, relation, consumer, served: specFromBackends(framed, backends, options) });
      continue;
    }
    const requests = readRequests(relation, consumer);
    if (requests) heard.add(relation.id);
    for (const received of requests ?? []) {
      const framed = frame(received.name);
      const addresses = backends.map(({ address }) => address);
      const served =
        "request" in received ? specFromRequest(framed, received.name, received.request, addresses, options) : received;
      demands.push({ name: framed.name, relation, consumer, received, served });
    }
  }
  return { demands, heard };
}

/** Undefined if Juju no longer tells. */
export function isConsumerLeaving(model: Model, endpoint: string, consumer: string): boolean | undefined {
  const units = model.plannedRemoteUnits(endpoint, consumer) ?? [];
  return units.length === 0 ? undefined : units.every(({ leaving }) => leaving);
}

/** Juju shows a consumer's removal only while its units are dying, so that must be noted at once. */
export function noteLeavingConsumers(model: Model, records: BalancerRecords): void {
  for (const record of Object.values(records)) {
    if (record.fate === "deleting" || record.fate === "kept") continue;
    const leaving = isConsumerLeaving(model, endpointOf(record.relation), record.consumer);
    if (leaving !== undefined) record.fate = leaving ? "consumer-leaving" : undefined;
  }
}
