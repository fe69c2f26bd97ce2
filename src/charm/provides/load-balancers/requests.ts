import { sanitize } from "../../../base/redact.ts";
import type { Environment, Model, Relation } from "../../../framework/index.ts";
import { MARK_PREFIX } from "../../../openstack/balancer/spec.ts";
import { type Received, readRequests } from "../../../relations/loadbalancer.ts";
import { readBackends } from "../../../relations/public-address.ts";
import type { Options } from "../../spec/options.ts";
import type { Outcomes } from "../../state/generated/schemas.ts";
import type { Served } from "./layout.ts";
import { layoutOfBackends, layoutOfRequest } from "./layout.ts";

export type BalancerStates = NonNullable<Outcomes["balancers"]>;
export type BalancerState = BalancerStates[string];

/** One balancer that a relation asks for. */
export interface RequestedBalancer {
  /** Its name in the cloud, and its state's key. */
  readonly name: string;
  /** The names that it may have if the cloud shows `name` to be taken. */
  readonly otherNames: readonly string[];
  readonly relation: Relation;
  readonly consumer: string;
  /** The request's name, or on the `loadbalancer` endpoint the consumer's. */
  readonly request: string;
  /** Unset on the `loadbalancer` endpoint, which has no requests. */
  readonly received?: Received;
  readonly served: Served;
  /** Whether the members are known to be all of them. */
  readonly isWhole: boolean;
}

type Unnamed = Omit<RequestedBalancer, "name" | "otherNames">;

export function markOf({ application, modelUuid }: Environment): string {
  return `${MARK_PREFIX}${application} in model ${modelUuid}`;
}

export function relationOf(model: Model, { relation }: BalancerState): Relation | undefined {
  return model.relations(endpointOf(relation)).find(({ id }) => id === relation);
}

export function readRequestedBalancers(model: Model, options: Options, balancers: BalancerStates): RequestedBalancer[] {
  const relations = [...model.relations("lb-consumers"), ...model.relations("loadbalancer")];
  const unnamed = relations.flatMap((relation) => requestedOn(model, relation, options));
  const prefix = `openstack-integrator-${model.environment.modelUuid.split("-").at(-1)}`;
  const storedName = (matches: (balancer: BalancerState, name: string) => boolean): string | undefined =>
    Object.entries(balancers).find(([name, balancer]) => matches(balancer, name))?.[0];
  const requested: RequestedBalancer[] = [];
  for (const wanted of unnamed) {
    const { relation, consumer, request } = wanted;
    const isUnclaimed = (name: string): boolean => requested.every((other) => other.name !== name);
    const isLeftOver = (balancer: BalancerState, name: string): boolean =>
      balancer.consumer === consumer &&
      balancer.request === request &&
      !relationOf(model, balancer) &&
      isUnclaimed(name);
    // Earlier charms named a balancer by its request alone. Only a second request of one name needs a longer one.
    const names = [`${prefix}-${request}`, `${prefix}-${request}-${consumer}`];
    const name =
      storedName((balancer) => balancer.relation === relation.id && balancer.request === request) ??
      storedName(isLeftOver) ??
      names.find((it) => !(it in balancers) && isUnclaimed(it)) ??
      `${names[1]}-${relation.id.replace(/.*:/, "")}`;
    const hasTwin = unnamed.some((it) => it !== wanted && it.consumer === consumer && it.request === request);
    const otherNames = hasTwin ? [] : names.filter((it) => it !== name && !balancers[it]?.address);
    requested.push({ ...wanted, name, otherNames });
  }
  return requested;
}

/**
 * Marks the states whose consumer is being removed. Juju never says that an application is being removed. Its units are all `dying` while its relations end, and
 * that must be noted at once. Removing its last unit looks the same, but then the relation lives on.
 */
export function withLeavingConsumers(model: Model, balancers: BalancerStates): BalancerStates {
  const fateOf = (balancer: BalancerState): BalancerState["fate"] => {
    if (balancer.fate === "deleting" || balancer.fate === "kept") return balancer.fate;
    if (areRelationsAtRest(model) && relationOf(model, balancer)) return undefined;
    const units = model.plannedRemoteUnits(endpointOf(balancer.relation), balancer.consumer) ?? [];
    if (units.length === 0) return balancer.fate;
    return units.every(({ leaving }) => leaving) ? "consumer-leaving" : undefined;
  };
  return Object.fromEntries(
    Object.entries(balancers).map(([name, balancer]) => [name, { ...balancer, fate: fateOf(balancer) }]),
  );
}

/** The states of the balancers that no relation asks for. */
export function unrequested(
  balancers: BalancerStates,
  requested: readonly RequestedBalancer[],
): [string, BalancerState][] {
  return Object.entries(balancers).filter(([name]) => requested.every((wanted) => wanted.name !== name));
}

export function titleOf(request: string): string {
  return `load balancer ${sanitize(request, 60)}`;
}

function endpointOf(relationId: string): string {
  return relationId.replace(/:\d+$/, "");
}

/** Juju runs update-status only when no relation hook is due. */
function areRelationsAtRest(model: Model): boolean {
  return model.environment.event.name === "update-status";
}

function requestedOn(model: Model, relation: Relation, options: Options): Unnamed[] {
  const consumer = relation.remoteApplication;
  if (!consumer) return [];
  const backends = readBackends(relation);
  const isWhole = backends.length === relation.remoteUnits.length && haveAllJoined(model, relation, consumer);
  if (endpointOf(relation.id) === "loadbalancer")
    return [{ relation, consumer, request: consumer, isWhole, served: layoutOfBackends(backends, options) }];
  const addresses = backends.map(({ address }) => address);
  return (readRequests(relation, consumer) ?? []).map((received) => {
    const common = { relation, consumer, request: received.name, received };
    if ("objection" in received) return { ...common, isWhole: true, served: { objection: received.objection } };
    const served = layoutOfRequest(received.name, received.request, addresses, options);
    return { ...common, served, isWhole: isWhole || Boolean(received.request.backends?.length) };
  });
}

/** Units join and depart one by one while a relation is made or removed, and the pool must not follow that. */
function haveAllJoined(model: Model, relation: Relation, consumer: string): boolean {
  const planned = model.plannedRemoteUnits(endpointOf(relation.id), consumer) ?? [];
  const staying = planned.filter(({ leaving }) => !leaving);
  // Juju shows no units of an application in another model.
  if (staying.length === 0) return areRelationsAtRest(model);
  return staying.every(({ name }) => relation.remoteUnits.includes(name));
}
