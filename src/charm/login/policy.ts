import type { Finding } from "../../base/finding.ts";
import { HOUR_MS } from "../../base/time.ts";
import type { Account } from "../../openstack/keystone.ts";
import type { Outcomes } from "../state/generated/schemas.ts";

// When to log in, and what to remember of it. Keystone locks an account after a few refusals, so a refused login is
// repeated only when it is due or an operator asks.

export type LoginOutcome = NonNullable<Outcomes["login"]>;
/** `login` is of the configured credentials. The others are of credentials that the cluster may still run on. */
export type LoginOutcomes = Pick<Outcomes, "login" | "runningLogin" | "otherLogins">;
export type LoginPolicy = "when-due" | "unless-accepted" | "always";

const MOST_FORMER_LOGINS = 4;

/** For a fault that cost Keystone nothing, while an earlier answer stands. */
const SOON_MS = 300_000;

export function isDue(outcome: LoginOutcome | undefined, policy: LoginPolicy, now: number): boolean {
  if (!outcome || policy === "always" || now >= outcome.dueAt) return true;
  // The first release let an accepted login stand for a day.
  if (outcome.state === "accepted" && !outcome.outage && outcome.dueAt > now + HOUR_MS) return true;
  return policy === "unless-accepted" && (outcome.state !== "accepted" || outcome.outage !== undefined);
}

/** A catalog that lacks a service is read again when that first matters, then hourly, and when an action asks. */
export function isCatalogDue({ hasGap }: LoginOutcome, policy: LoginPolicy): boolean {
  return policy !== "when-due" || !hasGap;
}

/** What forbids logging in now: a refusal, a try that Keystone may have counted, or its wish for a pause. */
export function standingRefusal(outcome: LoginOutcome | undefined, now: number): Finding | undefined {
  if (!outcome || now >= outcome.dueAt) return undefined;
  if (outcome.state === "refused") return outcome.finding;
  return [outcome.outage, outcome.finding].find((finding) => finding?.retryAt);
}

export function nextOutcome(
  previous: LoginOutcome | undefined,
  digest: string,
  answer: Finding | { readonly account: Account },
  now: number,
): LoginOutcome {
  if ("account" in answer) return { digest, state: "accepted", at: now, dueAt: now + HOUR_MS, account: answer.account };
  if (answer.reason === "LoginRefused") {
    return { digest, state: "refused", at: now, dueAt: now + HOUR_MS, finding: answer, account: previous?.account };
  }
  // An outage, in which a front end may answer 404, says nothing about credentials that Keystone has already judged.
  // A certificate that we no longer trust is different: it stops the pods too.
  if (previous?.state === "refused") return { ...previous, dueAt: Math.max(now + HOUR_MS, answer.retryAt ?? 0) };
  if (previous?.state === "accepted" && answer.reason !== "CloudCertificate")
    return { ...previous, dueAt: answer.retryAt ?? now + SOON_MS, outage: answer };
  // Where no password was checked, every hook may try again. Times stay as they are, or each try would cause a peer hook.
  return {
    digest,
    state: "failed",
    at: previous?.at ?? now,
    dueAt: answer.retryAt ?? 0,
    finding: answer,
    account: previous?.account,
  };
}

function formerLogins({ runningLogin, otherLogins = [] }: LoginOutcomes): LoginOutcome[] {
  return runningLogin ? [runningLogin, ...otherLogins] : otherLogins;
}

function outcomesOf(login: LoginOutcome | undefined, former: readonly LoginOutcome[]): LoginOutcomes {
  const [runningLogin, ...others] = former.slice(0, MOST_FORMER_LOGINS);
  return { login, runningLogin, otherLogins: others.length > 0 ? others : undefined };
}

export function findOutcome(outcomes: LoginOutcomes, digest: string): LoginOutcome | undefined {
  return [outcomes.login, ...formerLogins(outcomes)].find((outcome) => outcome?.digest === digest);
}

/** Files an outcome. New configured credentials push the old ones aside, since the cluster may still run on those. */
export function withOutcome(outcomes: LoginOutcomes, outcome: LoginOutcome, isConfigured: boolean): LoginOutcomes {
  const { login } = outcomes;
  const others = formerLogins(outcomes).filter(({ digest }) => digest !== outcome.digest);
  if (login?.digest === outcome.digest) return outcomesOf(outcome, others);
  return isConfigured
    ? outcomesOf(outcome, login ? [...others, login] : others)
    : outcomesOf(login, [outcome, ...others]);
}

/** Forgets the former logins that the cluster does not run on. A refusal is kept for its hour, or it could be repeated. */
export function retaining(outcomes: LoginOutcomes, runningDigests: readonly string[], now: number): LoginOutcomes {
  return outcomesOf(
    outcomes.login,
    formerLogins(outcomes).filter((it) => runningDigests.includes(it.digest) || standingRefusal(it, now)),
  );
}
