import type { Finding } from "../../base/finding.ts";
import { waiting } from "../../base/finding.ts";
import type { ProxySettings } from "../../base/proxy.ts";
import type { Result } from "../../base/result.ts";
import type { ServiceNeed } from "../../openstack/catalog.ts";
import { catalogGap } from "../../openstack/catalog.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Session } from "../../openstack/keystone.ts";
import type { Inputs } from "../spec/read.ts";
import type { State } from "../state/state.ts";
import { hmac } from "../state/state.ts";
import type { LoginOutcome, LoginOutcomes } from "./policy.ts";
import { findOutcome, standingRefusal } from "./policy.ts";

/** One set of credentials, and what Keystone has said to it. */
export interface Login {
  readonly credentials: Credentials;
  readonly digest: string;
  /** Whether the options give these credentials. If not, they were found in the cluster. */
  readonly isConfigured: boolean;
  /** Unset if the leader has not tried them. */
  readonly outcome?: LoginOutcome;
  /** Set once they have been tried in this reconcile. It can be a failure while an earlier outcome stands. */
  readonly attempt?: Result<Session>;
}

/** All that is known of every login at one moment. `Logins` keeps it up to date. */
export interface KnownLogins extends Pick<State, "identity"> {
  readonly proxy: ProxySettings | undefined;
  /** Unset while the spec is invalid. */
  readonly configured: Credentials | undefined;
  readonly outcomes: LoginOutcomes;
  /** By digest. */
  readonly attempts: ReadonlyMap<string, Result<Session>>;
}

export function loginOf(known: KnownLogins, credentials: Credentials): Login {
  const digestOf = ({ login }: Credentials): string => hmac(known, [Object.entries(login).sort(), known.proxy]);
  const digest = digestOf(credentials);
  const configured = known.configured && digestOf(known.configured) === digest ? known.configured : undefined;
  // Credentials that are configured anew are tried anew, even if the cluster has run on them all along.
  const outcome = findOutcome(configured ? { login: known.outcomes.login } : known.outcomes, digest);
  const attempt = known.attempts.get(digest);
  return { credentials: configured ?? credentials, digest, isConfigured: configured !== undefined, outcome, attempt };
}

/** Undefined while the spec is invalid, or the leader has not run. */
export function configuredLogin(known: KnownLogins): Login | undefined {
  return known.configured && known.identity && loginOf(known, known.configured);
}

/** The login that the cluster runs on. Where a rollback has left the components on two, it is the one that is refused, or else not configured. */
export function runningLogin(known: KnownLogins, running: readonly Credentials[]): Login | undefined {
  const logins = running.map((credentials) => loginOf(known, credentials));
  return (
    logins.find(({ outcome }) => outcome?.state === "refused") ??
    logins.find(({ isConfigured }) => !isConfigured) ??
    logins[0]
  );
}

/** Whether the login works just now. Undefined unless this reconcile has asked Keystone, or a refusal stands. */
export function freshAnswer({ attempt, outcome }: Login, now: number): Result<Session> | undefined {
  const refusal = standingRefusal(outcome, now);
  return attempt ?? (refusal && { finding: refusal });
}

/** What stands against passing the configured login on. `needs` are the services that its catalog must have. */
export function objectionTo(login: Login, needs: readonly ServiceNeed[]): Finding | undefined {
  if (!login.outcome) return waiting("AwaitingLeader", "waiting for the leader to try the credentials");
  return login.outcome.finding ?? gapOf(login, needs);
}

export function gapOf({ outcome, credentials }: Login, needs: readonly ServiceNeed[]): Finding | undefined {
  const account = outcome?.state === "accepted" ? outcome.account : undefined;
  return account && catalogGap(account, credentials.login.region, needs);
}

/** The services that the enabled components need. Without a cluster, none of them runs. */
export function servicesNeeded({ spec, hasCluster }: Pick<Inputs, "spec" | "hasCluster">): ServiceNeed[] {
  return spec && hasCluster ? [...spec.components.keys()].flatMap((it) => it.services(spec.settings)) : [];
}
