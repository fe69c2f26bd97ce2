import type { Deadline } from "../../base/deadline.ts";
import type { Result } from "../../base/result.ts";
import { attemptAsync } from "../../base/result.ts";
import type { ServiceNeed } from "../../openstack/catalog.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Session } from "../../openstack/keystone.ts";
import { logIn } from "../../openstack/keystone.ts";
import type { Inputs } from "../spec/read.ts";
import type { State } from "../state/state.ts";
import type { KnownLogins, Login } from "./login.ts";
import { configuredLogin, freshAnswer, gapOf, loginOf, runningLogin } from "./login.ts";
import type { LoginOutcome, LoginPolicy } from "./policy.ts";
import { findOutcome, isCatalogDue, isDue, nextOutcome, retaining, standingRefusal, withOutcome } from "./policy.ts";

/**
 * The only caller of Keystone's login. Keystone locks an account after a few refusals, so each login is tried at most
 * once in a reconcile, however many steps need it.
 */
export class Logins {
  #known: KnownLogins;
  readonly #requests = new Map<string, Promise<Result<Session>>>();

  constructor({ identity, outcomes }: State, { proxy, spec }: Pick<Inputs, "proxy" | "spec">) {
    const { login, runningLogin: running, otherLogins } = outcomes;
    this.#known = {
      identity,
      proxy,
      configured: spec?.credentials,
      outcomes: { login, runningLogin: running, otherLogins },
      attempts: new Map(),
    };
  }

  get known(): KnownLogins {
    return this.#known;
  }

  /** An action that waits reconciles many times, and each time the earlier tries are no longer fresh. */
  forgetAttempts(): void {
    this.#requests.clear();
    this.#known = { ...this.#known, attempts: new Map() };
  }

  /** Tries the configured login if that is due, or if its catalog lacked one of `needs` and may have it by now. */
  async verifyConfigured(policy: LoginPolicy, needs: readonly ServiceNeed[], deadline: Deadline): Promise<void> {
    const before = configuredLogin(this.#known);
    if (!before) return;
    const { outcome } = before;
    const rereadsCatalog =
      outcome && gapOf(before, needs) && isCatalogDue(outcome, policy) && !standingRefusal(outcome, Date.now());
    if (!rereadsCatalog && !isDue(outcome, policy, Date.now())) return;
    await this.#tryAndStore(before, deadline);
    const after = loginOf(this.#known, before.credentials);
    if (after.outcome && gapOf(after, needs)) this.#store({ ...after.outcome, hasGap: true }, true);
  }

  /** Forgets the former logins that the cluster does not run on. With a `policy`, it tries those that it does, if due. */
  async verifyRunning(
    running: readonly Credentials[],
    policy: LoginPolicy | undefined,
    deadline: Deadline,
  ): Promise<void> {
    const digests = running.map((credentials) => loginOf(this.#known, credentials).digest);
    this.#known = { ...this.#known, outcomes: retaining(this.#known.outcomes, digests, Date.now()) };
    for (const credentials of policy ? running : []) {
      const login = loginOf(this.#known, credentials);
      if (!policy || login.isConfigured) continue;
      if (isDue(login.outcome, policy, Date.now())) await this.#tryAndStore(login, deadline);
      // If Keystone refuses the configured password, someone may be about to set it there. That ends the running one.
      else if (configuredLogin(this.#known)?.outcome?.state === "refused") await this.confirm(credentials, deadline);
    }
  }

  /** Tries the running login. A configured one that was refused waits its hour, unless the running one is refused too. */
  async verifyBoth(running: readonly Credentials[], deadline: Deadline): Promise<void> {
    const login = runningLogin(this.#known, running);
    if (login) await this.#tryAndStore(login, deadline);
    if (login?.isConfigured) return;
    const isDown = runningLogin(this.#known, running)?.outcome?.state === "refused";
    await this.verifyConfigured(login ? (isDown ? "unless-accepted" : "when-due") : "always", [], deadline);
  }

  /** A session for work in the cloud. A refusal that stands is returned, and not repeated. */
  async session(credentials: Credentials, deadline: Deadline): Promise<Result<Session>> {
    const login = loginOf(this.#known, credentials);
    return freshAnswer(login, Date.now()) ?? this.#tryAndStore(login, deadline);
  }

  /** Like `session`, but it stores only news. Storing each try would give every unit a hook, and the leader's would try again. */
  async confirm(credentials: Credentials, deadline: Deadline): Promise<Result<Session>> {
    const login = loginOf(this.#known, credentials);
    const known = freshAnswer(login, Date.now());
    if (known) return known;
    const attempt = await this.#try(login, deadline);
    const { finding } = attempt;
    const isNews = finding ? finding.reason === "LoginRefused" || finding.retryAt : login.outcome?.outage;
    return isNews ? this.#tryAndStore(login, deadline) : attempt;
  }

  /** Brings the configured login forward, if only an outage has put it off. */
  endOutage(dueAt: number): void {
    const outcome = configuredLogin(this.#known)?.outcome;
    if (outcome?.outage && !outcome.outage.retryAt) this.#store({ ...outcome, dueAt }, true);
  }

  /** Makes a refusal that stands against these credentials count for them as the configured ones, too. */
  recallRefusal(credentials: Credentials): void {
    const outcome = findOutcome(this.#known.outcomes, loginOf(this.#known, credentials).digest);
    if (outcome && standingRefusal(outcome, Date.now())) this.#store(outcome, true);
  }

  /** Keeps a refusal that a rehearsal has met, so that further rehearsals cannot lock the account. */
  keepRefusal({ outcome }: Login): void {
    if (outcome && outcome.state !== "accepted" && standingRefusal(outcome, Date.now())) this.#store(outcome, false);
  }

  async #try({ credentials, digest }: Login, deadline: Deadline): Promise<Result<Session>> {
    const request = this.#requests.get(digest) ?? attemptAsync(() => logIn(credentials, this.#known.proxy, deadline));
    this.#requests.set(digest, request);
    const attempt = await request;
    this.#known = { ...this.#known, attempts: new Map([...this.#known.attempts, [digest, attempt]]) };
    return attempt;
  }

  async #tryAndStore(login: Login, deadline: Deadline): Promise<Result<Session>> {
    const attempt = await this.#try(login, deadline);
    const previous = findOutcome(this.#known.outcomes, login.digest);
    this.#store(nextOutcome(previous, login.digest, attempt.finding ?? attempt.value, Date.now()), login.isConfigured);
    return attempt;
  }

  #store(outcome: LoginOutcome, isConfigured: boolean): void {
    this.#known = { ...this.#known, outcomes: withOutcome(this.#known.outcomes, outcome, isConfigured) };
  }
}
