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
  type BalancerRecord,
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
  const records = input.state.outcomes.balancers ?? {};
  const all = readRequestedBalancers(model, input.spec.options, records);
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
      stored: records[requested.name],
      sentAddress: sentAddress(model, requested),
    };
    return { requested, step: requestStep(facts, timing) };
  });
  const releases = unrequested(records, all).map(([name, record]) => {
    const status = requestStatus(model, record);
    return {
      name,
      record,
      status,
      action: releaseAction(record, status, input.controls.onRemove.value === "keep", timing),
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
  const records = await applyBalancers(model, plan, (name) => {
    if (!session) throw new Error("a load balancer's step needs a session");
    return cloudOf(unwrap(session), deadline, loggingWrites(model, name));
  });
  return { change: { outcomes: { balancers: Object.keys(records).length > 0 ? records : undefined } } };
}

/** Every unit answers on the `loadbalancer` endpoint, from what the leader has stored. */
export function publishBalancerAddresses(model: Model, { options }: Spec, { outcomes }: State): void {
  const records = outcomes.balancers ?? {};
  for (const requested of readRequestedBalancers(model, options, records))
    publishOnUnit(requested, records[requested.name]);
}

/** Every unit reports from what the leader has stored. */
export function reportBalancers(model: Model, input: BalancersInput, isLeader: boolean): BalancerReport {
  const records = input.state.outcomes.balancers ?? {};
  const all = readRequestedBalancers(model, input.spec.options, records);
  const findings = [
    ...all.map((requested) => findingOf(requested, records[requested.name], input, isLeader)),
    ...unrequested(records, all).map(([, { fate, finding }]) => (fate === "deleting" ? finding : undefined)),
  ].filter((finding) => finding !== undefined);
  return {
    findings,
    isPending: hasReason(
      findings.filter(({ retryAt }) => !retryAt),
      "BalancerPending",
      "CloudUnreachable",
    ),
    notices: all.flatMap(({ name }) => sourcesNotice(records[name])),
    count: all.length,
  };
}

function sourcesNotice(record: BalancerRecord | undefined): Notice[] {
  if (!record?.keptSources) return [];
  const message = `${titleOf(record.request)} admits ${nameSome(record.keptSources, 2) || "any address"}; set lb-allowed-sources`;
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

function requestStatus(model: Model, record: BalancerRecord): RequestStatus {
  const relation = relationOf(model, record);
  if (!relation) return "relation-gone";
  const requests = readRequests(relation, record.consumer);
  return !requests || requests.some(({ name }) => name === record.request) ? "unknown" : "withdrawn";
}

function publishOnUnit({ relation, received }: RequestedBalancer, record: BalancerRecord | undefined): void {
  if (!received && record?.address && record.port && record.relation === relation.id)
    publishAddress(relation, record.address, record.port);
}

function findingOf(
  requested: RequestedBalancer,
  record: BalancerRecord | undefined,
  input: BalancersInput,
  isLeader: boolean,
): Finding | undefined {
  const { whole, partial } = digestsOf(requested, input);
  if (record?.digest === whole || record?.digest === partial) return record.finding;
  const title = titleOf(requested.request);
  if (input.controls.isPaused) return blocked("Drifted", `${title} is not as requested; set paused=false to converge`);
  return isLeader
    ? waiting("BalancerPending", `${title} is not yet as requested`)
    : waiting("AwaitingLeader", `waiting for the leader to converge ${title}`);
}
