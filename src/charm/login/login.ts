import type { Deadline } from "../../base/deadline.ts";
import { attemptAsync, type Result } from "../../base/result.ts";
import { logIn, type Session } from "../../openstack/keystone.ts";
import type { CloudAccess } from "../spec/read.ts";
import { hmac, type State, type Step } from "../state/state.ts";
import { findOutcome, type LoginOutcome, nextOutcome, standingRefusal, withOutcome } from "./policy.ts";

/** One set of credentials, and what Keystone has said to it. */
export interface Login extends CloudAccess {
  readonly digest: string;
  /** Whether the options give these credentials. If not, they were found in the cluster. */
  readonly isConfigured: boolean;
  /** Unset if the leader has not tried them. */
  readonly outcome?: LoginOutcome;
  /** Set once they have been tried in this reconcile. It can be a failure while an earlier outcome stands. */
  readonly attempt?: Result<Session>;
}

export function loginOf({ credentials, proxy }: CloudAccess, state: State, isConfigured: boolean): Login {
  const digest = hmac(state, [Object.entries(credentials.login).sort(), proxy]);
  // Credentials that are configured anew are tried anew, even if the cluster has run on them all along.
  const records = isConfigured ? { login: state.outcomes.login } : state.outcomes;
  return { credentials, proxy, digest, isConfigured, outcome: findOutcome(records, digest) };
}

export interface LoginStep extends Step {
  readonly login: Login;
}

/** Asks Keystone once, and records its answer. */
export async function tryLogin(
  login: Login,
  { outcomes }: State,
  deadline: Deadline,
): Promise<LoginStep & { readonly session: Result<Session> }> {
  const session = await attemptAsync(() => logIn(login.credentials, login.proxy, deadline));
  const previous = findOutcome(outcomes, login.digest);
  const outcome = nextOutcome(previous, login.digest, session.finding ?? session.value, Date.now());
  return {
    session,
    login: { ...login, outcome, attempt: session },
    change: { outcomes: withOutcome(outcomes, outcome, login.isConfigured) },
  };
}

/** A session for work in the cloud. It reuses this reconcile's attempt, and does not repeat a refused login early. */
export async function openSession(
  login: Login,
  state: State,
  deadline: Deadline,
): Promise<LoginStep & { readonly session: Result<Session> }> {
  const refusal = standingRefusal(login.outcome, Date.now());
  const session = login.attempt ?? (refusal && { finding: refusal });
  return session ? { session, login, change: {} } : tryLogin(login, state, deadline);
}

/**
 * Asks Keystone whether a login works just now, unless this reconcile has asked or a refusal stands. Only news is
 * recorded: a record of each try would give every unit a hook, and the leader's hook would try again.
 */
export async function confirmLogin(
  login: Login,
  state: State,
  deadline: Deadline,
): Promise<LoginStep & { readonly session: Result<Session> }> {
  const opened = await openSession(login, state, deadline);
  const { finding } = opened.session;
  if (finding ? finding.reason === "LoginRefused" || finding.retryAt : login.outcome?.outage) return opened;
  return { session: opened.session, login: { ...login, attempt: opened.session }, change: {} };
}
