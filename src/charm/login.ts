import { type Finding, Problem, waiting } from "../base/finding.ts";
import type { ProxySettings } from "../base/proxy.ts";
import { catalogGap } from "../openstack/catalog.ts";
import { servesBalancers } from "../openstack/cloud-conf.ts";
import type { Credentials } from "../openstack/credentials.ts";
import { logIn, type Session } from "../openstack/keystone.ts";
import type { Context } from "./context.ts";
import type { Outcomes } from "./generated/schemas.ts";
import type { Wishes } from "./inputs.ts";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

type LoginOutcome = NonNullable<Outcomes["login"]>;
type Slot = "login" | "runningLogin";
/** `refused`: also try one that Keystone has not accepted. `always`: try whatever is known. */
export type Urgency = "when-due" | "refused" | "always";

/** One set of credentials, and what Keystone last said to it. It never asks twice in one pass. */
export class Login {
  readonly digest: string;
  /** The option that gave the password or secret. */
  readonly secretOption: string;
  /** What was known of the credentials that these replaced in this pass. */
  replaced: LoginOutcome | undefined;
  /** Why this pass's own try failed, even where an earlier outcome stands. */
  failure: Finding | undefined;
  readonly #context: Pick<Context, "memory" | "deadline">;
  readonly #role: Slot;
  readonly #credentials: Credentials;
  readonly #proxy: ProxySettings | undefined;
  #answer: Promise<Session | Problem> | undefined;

  constructor(
    context: Pick<Context, "memory" | "deadline">,
    role: Slot,
    { credentials, proxy }: Pick<Wishes, "credentials" | "proxy">,
  ) {
    this.#context = context;
    this.#role = role;
    this.#credentials = credentials;
    this.#proxy = proxy;
    this.secretOption = credentials.secretOption;
    this.digest = context.memory.tag([Object.entries(credentials.login).sort(), proxy]);
  }

  /** Undefined if the leader has not tried these credentials. */
  get outcome(): LoginOutcome | undefined {
    const outcome = this.#context.memory.outcomes[this.#slot];
    return outcome?.digest === this.digest ? outcome : undefined;
  }

  /** The running login stays filed as the configured one until another is tried, as while an option is invalid. */
  get #slot(): Slot {
    return this.#context.memory.outcomes.login?.digest === this.digest ? "login" : this.#role;
  }

  get wasAsked(): boolean {
    return this.#answer !== undefined;
  }

  /** Logs in if that is due. Leader only. */
  async check(urgency: Urgency): Promise<void> {
    const { outcome } = this;
    const urgent = urgency === "always" || (urgency === "refused" && outcome?.state !== "accepted");
    if (urgent || !outcome || Date.now() >= outcome.dueAt) await this.#ask();
  }

  /** For work in the cloud. A login that was refused is not tried again before it is due. */
  async session(): Promise<Session> {
    const { outcome } = this;
    if (!this.#answer && outcome?.state === "refused" && outcome.finding && Date.now() < outcome.dueAt)
      throw new Problem(outcome.finding);
    const answer = await this.#ask();
    if (answer instanceof Problem) throw answer;
    return answer;
  }

  #ask(): Promise<Session | Problem> {
    this.#answer ??= logIn(this.#credentials, this.#proxy, this.#context.deadline)
      .catch((error: unknown) => (error instanceof Problem ? error : Promise.reject(error)))
      .then((answer) => this.#record(answer));
    return this.#answer;
  }

  #record(answer: Session | Problem): Session | Problem {
    const { outcomes } = this.#context.memory;
    const { login, runningLogin } = outcomes;
    const previous = [login, runningLogin].find((outcome) => outcome?.digest === this.digest);
    if (this.#role === "login" && login?.digest !== this.digest) {
      this.replaced = login;
      // The cluster may still run on the credentials that these replace, so what we know of those is kept.
      if (runningLogin?.digest === this.digest) outcomes.runningLogin = undefined;
      else if (login?.account) outcomes.runningLogin ??= login;
    }
    this.failure = answer instanceof Problem ? answer.finding : undefined;
    const said = answer instanceof Problem ? answer.finding : answer;
    outcomes[this.#slot] = nextOutcome(previous, this.digest, said, Date.now());
    return answer;
  }
}

function nextOutcome(
  previous: LoginOutcome | undefined,
  digest: string,
  answer: Finding | Pick<Session, "account">,
  now: number,
): LoginOutcome {
  if ("account" in answer) return { digest, state: "accepted", at: now, dueAt: now + DAY_MS, account: answer.account };
  if (answer.reason === "LoginRefused") {
    return { digest, state: "refused", at: now, dueAt: now + HOUR_MS, finding: answer, account: previous?.account };
  }
  // An outage, in which a front end may answer 404, says nothing about credentials that Keystone has already judged.
  // A certificate that we no longer trust is different: it stops the pods too.
  if (previous?.state === "refused" || (previous?.state === "accepted" && answer.reason !== "CloudCertificate"))
    return { ...previous, dueAt: now + HOUR_MS };
  // No password was checked, so every hook may try again. Times stay as they are, or each try would cause a peer hook.
  return { digest, state: "failed", at: previous?.at ?? now, dueAt: 0, finding: answer, account: previous?.account };
}

/** What stands against passing these credentials on. */
export async function preflight(
  context: Context,
  login: Login,
  wishes: Wishes,
  urgency: Urgency | undefined,
): Promise<Finding | undefined> {
  const { config, inputs, leads } = context;
  if (!config["verify-credentials"]) {
    // A load balancer logs in all the same, and the actions must be able to lift its refusal.
    const isAsked = leads && urgency && urgency !== "when-due" && login.outcome?.state === "refused";
    if (isAsked && context.memory.outcomes.balancers) await login.check("always");
    return undefined;
  }
  const needs = {
    cloudController: inputs.hasCluster && config["enable-cloud-controller"],
    balancers: servesBalancers(wishes.settings),
    volumes: inputs.hasCluster && config["enable-cinder-csi"],
  };
  const gap = (): Finding | undefined => {
    const account = login.outcome?.state === "accepted" ? login.outcome.account : undefined;
    return account && catalogGap(account, wishes.credentials.login.region, needs);
  };
  if (leads && urgency) {
    // A catalog with a gap is read again when the gap first matters, then hourly.
    const isNewGap = (login.outcome?.dueAt ?? 0) > Date.now() + HOUR_MS;
    await login.check(gap() && (isNewGap || urgency === "refused") ? "always" : urgency);
    const { outcome } = login;
    if (outcome && gap()) outcome.dueAt = Math.min(outcome.dueAt, Date.now() + HOUR_MS);
  }
  if (!login.outcome) return waiting("AwaitingLeader", "waiting for the leader to try the credentials");
  return login.outcome.finding ?? gap();
}
