import type { Deadline } from "../../../base/deadline.ts";
import { blocked, type Finding, hasReason, waiting } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { type Result, unwrap } from "../../../base/result.ts";
import { nameSome } from "../../../base/text.ts";
import type { Model } from "../../../framework/index.ts";
import { cloudOf } from "../../../openstack/balancer/api.ts";
import type { Session } from "../../../openstack/keystone.ts";
import type { WriteOptions } from "../../../openstack/service.ts";
import { answeredAddress, readRequests } from "../../../relations/loadbalancer.ts";
import { publishAddress, publishedAddress } from "../../../relations/public-address.ts";
import type { Login } from "../../login/login.ts";
import type { Controls, Spec } from "../../spec/read.ts";
import { hmac, type State, type Step } from "../../state/state.ts";
import { applyBalancers, type BalancerPlan } from "./apply.ts";
import { type Digests, type RequestStatus, releaseAction, requestStep } from "./plan.ts";
import {
  type BalancerState,
  type RequestedBalancer,
  readRequestedBalancers,
  relationOf,
  titleOf,
  unrequested,
} from "./requests.ts";

/** What the load balancers depend on, besides their relations. */
export interface BalancersInput {
  readonly spec: Spec;
  readonly controls: Controls;
  readonly login: Login;
  readonly state: State;
}

export interface BalancerReport {
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
  /** Whether one of them waits for Octavia, and so for another try. */
  readonly isPending: boolean;
  /** How many load balancers are requested. */
  readonly count: number;
}

/** Reads the relations, and decides each balancer's next step. Leader only, as it reads the application's data. */
export function planBalancers(model: Model, input: BalancersInput): BalancerPlan {
  const balancers = input.state.outcomes.balancers ?? {};
  const all = readRequestedBalancers(model, input.spec.options, balancers);
  const timing = {
    now: Date.now(),
    hasSession: input.login.attempt !== undefined,
    mayRetry: model.environment.event.name !== "peers-relation-changed",
  };
  const requests = all.map((requested) => {
    const facts = {
      ...requested,
      relationId: requested.relation.id,
      digests: digestsOf(requested, input),
      stored: balancers[requested.name],
      sentAddress: sentAddress(model, requested),
    };
    return { requested, step: requestStep(facts, timing) };
  });
  const releases = unrequested(balancers, all).map(([name, balancer]) => {
    const status = requestStatus(model, balancer);
    return {
      name,
      balancer,
      status,
      action: releaseAction(balancer, status, input.controls.onRemove.value === "keep", timing),
    };
  });
  return { requests, releases };
}

export function loggingWrites(model: Model, balancer: string): WriteOptions {
  return { onWrite: (request) => model.log("INFO", `${request}, for load balancer ${balancer}`) };
}

/** `session` may be unset only for a plan that does not need the cloud. */
export async function convergeBalancers(
  model: Model,
  plan: BalancerPlan,
  session: Result<Session> | undefined,
  deadline: Deadline,
): Promise<Step> {
  const balancers = await applyBalancers(model, plan, (name) => {
    if (!session) throw new Error("a load balancer's step needs a session");
    return cloudOf(unwrap(session), deadline, loggingWrites(model, name));
  });
  return { change: { outcomes: { balancers: Object.keys(balancers).length > 0 ? balancers : undefined } } };
}

/** Every unit answers on the `loadbalancer` endpoint, from what the leader has stored. */
export function publishBalancerAddresses(model: Model, { options }: Spec, { outcomes }: State): void {
  const balancers = outcomes.balancers ?? {};
  for (const requested of readRequestedBalancers(model, options, balancers))
    publishOnUnit(requested, balancers[requested.name]);
}

/** Every unit reports from what the leader has stored. */
export function reportBalancers(model: Model, input: BalancersInput, isLeader: boolean): BalancerReport {
  const balancers = input.state.outcomes.balancers ?? {};
  const all = readRequestedBalancers(model, input.spec.options, balancers);
  const findings = [
    ...all.map((requested) => findingOf(requested, balancers[requested.name], input, isLeader)),
    ...unrequested(balancers, all).map(([, { fate, finding }]) => (fate === "deleting" ? finding : undefined)),
  ].filter((finding) => finding !== undefined);
  return {
    findings,
    isPending: hasReason(
      findings.filter(({ retryAt }) => !retryAt),
      "BalancerPending",
      "CloudUnreachable",
    ),
    notices: all.flatMap(({ name }) => sourcesNotice(balancers[name])),
    count: all.length,
  };
}

function sourcesNotice(balancer: BalancerState | undefined): Notice[] {
  if (!balancer?.keptSources) return [];
  const message = `${titleOf(balancer.request)} admits ${nameSome(balancer.keptSources, 2) || "any address"}; set lb-allowed-sources`;
  return [{ reason: "BalancerSources", message }];
}

function digestsOf({ served, relation }: RequestedBalancer, { state, login }: BalancersInput): Digests {
  const inputs = [served, relation.id, login.digest];
  return { whole: hmac(state, inputs), partial: hmac(state, [...inputs, "partial"]) };
}

function sentAddress({ environment }: Model, { relation, received }: RequestedBalancer): string | undefined {
  const { application, unit } = environment;
  return received ? answeredAddress(relation, application, received.name) : publishedAddress(relation, unit);
}

function requestStatus(model: Model, balancer: BalancerState): RequestStatus {
  const relation = relationOf(model, balancer);
  if (!relation) return "relation-gone";
  const requests = readRequests(relation, balancer.consumer);
  return !requests || requests.some(({ name }) => name === balancer.request) ? "unknown" : "withdrawn";
}

function publishOnUnit({ relation, received }: RequestedBalancer, balancer: BalancerState | undefined): void {
  if (!received && balancer?.address && balancer.port && balancer.relation === relation.id)
    publishAddress(relation, balancer.address, balancer.port);
}

function findingOf(
  requested: RequestedBalancer,
  balancer: BalancerState | undefined,
  input: BalancersInput,
  isLeader: boolean,
): Finding | undefined {
  const { whole, partial } = digestsOf(requested, input);
  if (balancer?.digest === whole || balancer?.digest === partial) return balancer.finding;
  const title = titleOf(requested.request);
  if (input.controls.isPaused)
    return blocked("Drifted", `${title} is not as requested; it stays so until paused=false`);
  return isLeader
    ? waiting("BalancerPending", `${title} is not yet as requested`)
    : waiting("AwaitingLeader", `waiting for the leader to converge ${title}`);
}
