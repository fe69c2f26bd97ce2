import type { Deadline } from "../../base/deadline.ts";
import { type Finding, waiting } from "../../base/finding.ts";
import { catalogGap } from "../../openstack/catalog.ts";
import type { Inputs, Spec } from "../spec/read.ts";
import type { State, Step } from "../state/state.ts";
import { type Login, loginOf, tryLogin } from "./login.ts";
import { isCatalogDue, isDue, type LoginPolicy, standingRefusal, withOutcome } from "./policy.ts";

export interface Verification extends Step {
  /** The configured login. Unset while the spec is invalid, or the leader has not run. */
  readonly login?: Login;
  /** What stands against passing these credentials on. */
  readonly objection?: Finding;
}

/** Tries the configured credentials if that is due. Without a `policy`, as on a follower, it goes by the records alone. */
export async function verify(
  { spec, controls, hasCluster }: Inputs,
  state: State,
  policy: LoginPolicy | undefined,
  deadline: Deadline,
): Promise<Verification> {
  if (!spec || !state.identity) return { change: {} };
  const known = loginOf(spec, state, true);
  if (!controls.verifiesCredentials) {
    // A load balancer logs in even with the check off, and an action must be able to lift that refusal.
    const isAsked = policy && policy !== "when-due" && known.outcome?.state === "refused" && state.outcomes.balancers;
    return isAsked ? tryLogin(known, state, deadline) : { login: known, change: {} };
  }

  const now = Date.now();
  const rereadsCatalog =
    policy &&
    known.outcome &&
    gapOf(known, spec, hasCluster) &&
    isCatalogDue(known.outcome, policy) &&
    !standingRefusal(known.outcome, now);
  const isTried = policy && (rereadsCatalog || isDue(known.outcome, policy, now));
  const { login, change } = isTried ? await tryLogin(known, state, deadline) : { login: known, change: {} };
  if (!login.outcome)
    return { login, change, objection: waiting("AwaitingLeader", "waiting for the leader to try the credentials") };
  const gap = gapOf(login, spec, hasCluster);
  if (!gap || !isTried) return { login, change, objection: login.outcome.finding ?? gap };
  const outcome = { ...login.outcome, hasGap: true };
  return {
    login: { ...login, outcome },
    change: { outcomes: withOutcome(state.outcomes, outcome, true) },
    objection: gap,
  };
}

function gapOf(
  { outcome, credentials }: Login,
  { components, settings }: Spec,
  hasCluster: boolean,
): Finding | undefined {
  const needs = hasCluster ? [...components.keys()].flatMap((component) => component.services(settings)) : [];
  const account = outcome?.state === "accepted" ? outcome.account : undefined;
  return account && catalogGap(account, credentials.login.region, needs);
}
