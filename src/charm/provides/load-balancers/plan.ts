import { blocked, type Finding, waiting } from "../../../base/finding.ts";
import type { Result } from "../../../base/result.ts";
import { DAY_MS, HOUR_MS } from "../../../base/time.ts";
import type { ConvergedBalancer } from "../../../openstack/balancer/converge.ts";
import type { Layout } from "../../../openstack/balancer/spec.ts";
import type { Answer } from "../../../relations/loadbalancer.ts";
import { type BalancerState, type RequestedBalancer, titleOf } from "./requests.ts";

// Each load balancer's next step. Nothing here touches the cloud or a relation.

/** The digests that a state can have: of a converge that could remove members, and of one that could only add. */
export interface Digests {
  readonly whole: string;
  readonly partial: string;
}

export interface Timing {
  readonly now: number;
  /** Whether this reconcile has logged in anyway, so that checking a sound balancer costs no login. */
  readonly hasSession: boolean;
  /** False in the peer hook that the leader's own state causes, which would otherwise retry for ever. */
  readonly mayRetry: boolean;
}

/** A balancer's new state, and what its consumer is told. `withdraw` takes an earlier answer back. */
export interface Answered {
  readonly balancer: BalancerState;
  readonly answer?: Answer | "withdraw";
}

export interface Ensure {
  /** The new state, but for the result. */
  readonly balancer: BalancerState;
  readonly layout: Layout & { readonly addOnly: boolean };
  /** The stored state, if nothing has changed and this is only a check or a retry. */
  readonly unchanged: BalancerState | undefined;
}

export type RequestStep = ({ readonly action: "answer" } & Answered) | ({ readonly action: "ensure" } & Ensure);

export interface RequestFacts extends Pick<RequestedBalancer, "consumer" | "request" | "served" | "isWhole"> {
  readonly relationId: string;
  readonly digests: Digests;
  readonly stored: BalancerState | undefined;
  /** The address in the relation's data, sent by us or by the charm that we replaced. */
  readonly sentAddress: string | undefined;
}

/** The next step for a balancer that a relation asks for. */
export function requestStep(facts: RequestFacts, timing: Timing): RequestStep {
  const { relationId, consumer, request, served, digests, stored } = facts;
  const previous = stored?.relation === relationId && stored.fate !== "deleting" ? stored : undefined;
  const isWhole = facts.isWhole || previous?.digest === digests.whole;
  const digest = isWhole ? digests.whole : digests.partial;
  const unchanged = previous?.digest === digest ? previous : undefined;
  if (unchanged && !isDue(unchanged, timing)) {
    // A consumer may resend an unchanged request with a new hash. It is answered without calling Octavia.
    const { address } = unchanged;
    const answer = "objection" in served ? { ...served, address } : address ? { address } : undefined;
    return { action: "answer", balancer: unchanged, answer };
  }
  // A request that comes back while its balancer is being deleted gets whatever address there then is.
  const address = previous?.address ?? (stored?.fate === "deleting" ? undefined : facts.sentAddress);
  const fate = previous?.fate === "consumer-leaving" ? previous.fate : undefined;
  const balancer = { relation: relationId, consumer, request, digest, address, port: previous?.port, fate };
  if ("objection" in served) {
    const finding = blocked("BalancerUnsupported", served.objection.fault, {
      cure: `change what ${consumer} asks for`,
    });
    return { action: "answer", balancer: withFinding(balancer, finding), answer: { ...served, address } };
  }
  if (!address && !served.layout.frontends[0]?.members.length)
    return {
      action: "answer",
      balancer: withFinding(balancer, waiting("AwaitingRelation", `${consumer} has no units yet`)),
    };
  return { action: "ensure", balancer, layout: { ...served.layout, addOnly: !isWhole }, unchanged };
}

function isDue({ finding, dueAt = 0 }: BalancerState, { now, hasSession, mayRetry }: Timing): boolean {
  return finding ? mayRetry : (hasSession && mayRetry) || now >= dueAt;
}

/** What follows from the cloud's answer, which is the balancer's address or a fault. */
export function afterEnsure(
  { balancer, layout, unchanged }: Ensure,
  { value, finding }: Result<ConvergedBalancer>,
  now: number,
): Answered {
  if (!finding)
    return {
      balancer: { ...balancer, ...value, port: layout.frontends[0]?.port, dueAt: now + DAY_MS },
      answer: { address: value.address },
    };
  // An outage during the daily check says nothing about a balancer that was sound.
  if (unchanged && !unchanged.finding && finding.reason === "CloudUnreachable")
    return { balancer: { ...unchanged, dueAt: now + HOUR_MS } };
  // An address that was sent is the cluster's address, so no fault of the cloud takes its place.
  if (balancer.address) return { balancer: withFinding(balancer, finding), answer: { address: balancer.address } };
  const answer = finding.severity === "blocked" ? { failure: finding.message } : "withdraw";
  return { balancer: withFinding(balancer, finding), answer };
}

/** What the relation says of a stored balancer that is not requested. `unknown`: its data cannot be read just now. */
export type RequestStatus = "withdrawn" | "relation-gone" | "unknown";
/** `keep`: leave it in the cloud, and stop managing it. `look`: the same, if it turns out to exist. */
export type ReleaseAction = "none" | "delete" | "keep" | "look";

/** A balancer that is no longer requested is deleted if its consumer withdrew the request or left. Any other may be a cluster's address. */
export function releaseAction(
  { fate, address }: BalancerState,
  status: RequestStatus,
  keepsAll: boolean,
  { mayRetry }: Pick<Timing, "mayRetry">,
): ReleaseAction {
  if (fate === "kept") return "none";
  if (fate === "deleting" && !keepsAll) return mayRetry ? "delete" : "none";
  if (status === "unknown") return "none";
  if (!keepsAll && (status === "withdrawn" || fate === "consumer-leaving")) return "delete";
  return address ? "keep" : "look";
}

/** The state after an attempt to delete. Undefined once nothing is left of the balancer. */
export function afterDelete(balancer: BalancerState, fault: Finding | undefined): BalancerState | undefined {
  if (!fault || wasNeverPossible(balancer, fault)) return undefined;
  return withFinding({ ...balancer, fate: "deleting" }, fault, "deleting ");
}

/** Without Octavia in the catalog, a balancer that never had an address cannot exist. */
export function wasNeverPossible({ address }: BalancerState, { reason }: Finding): boolean {
  return !address && reason === "CatalogIncomplete";
}

function withFinding(balancer: BalancerState, finding: Finding, prefix = ""): BalancerState {
  return { ...balancer, finding: { ...finding, message: `${prefix}${titleOf(balancer.request)}: ${finding.message}` } };
}
