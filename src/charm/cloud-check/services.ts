import type { Finding } from "../../base/finding.ts";
import { waiting, worstFirst } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { inWords, nameSome } from "../../base/text.ts";
import type { ServiceNeed } from "../../openstack/catalog.ts";
import { rootOf } from "../../openstack/catalog.ts";
import { tokensUrl } from "../../openstack/keystone.ts";
import type { Probed } from "../../openstack/probe.ts";
import type { Login } from "../login/login.ts";
import type { Outcomes } from "../state/generated/schemas.ts";

// Whether the cloud's services answer. That is part of the status, and holds back and rolls back nothing.

export type Services = NonNullable<Outcomes["services"]>;

export const KEYSTONE = "Keystone";

/** Where each service that the components need is asked. Without an account, only Keystone's address is known. */
export function serviceUrls({ credentials, outcome }: Login, needs: readonly ServiceNeed[]): Map<string, URL> {
  const endpoints = Object.entries(outcome?.account?.endpoints ?? {});
  const urls = needs.flatMap((need) => {
    const root = rootOf(need, endpoints);
    return root ? [[need.name, new URL(`${root}/${need.sample}`)] as const] : [];
  });
  return new Map([[KEYSTONE, new URL("..", tokensUrl(credentials.login["auth-url"]))], ...urls]);
}

export function nextServices(
  last: Services,
  urls: ReadonlyMap<string, URL>,
  probed: ReadonlyMap<string, Probed | undefined>,
  { outcome }: Login,
): Services {
  const entries = [...urls].flatMap(([name, { host }]) => {
    const [known, answer] = [last[name]?.host === host ? last[name] : undefined, probed.get(name)];
    if (!answer) return known ? [[name, known] as const] : [];
    const hasAnswered =
      known?.hasAnswered || !answer.fault || (name === KEYSTONE && outcome?.account !== undefined) || undefined;
    // One outage is worded in many ways, and each change here gives every unit a hook.
    const fault = answer.fault && known?.fault?.reason === answer.fault.reason ? known.fault : answer.fault;
    return [[name, { host, hasAnswered, fault }] as const];
  });
  return Object.fromEntries(entries);
}

/** Set while services that have answered before do not. */
export function outageOf(services: Services = {}): Finding | undefined {
  const down = Object.entries(services).filter(([, it]) => it.hasAnswered && it.fault?.severity === "waiting");
  const causes = down.map(([, { fault }]) => fault?.message ?? "");
  const names = inWords(down.map(([name]) => name));
  const evidence = { cause: "Outage", events: causes, cure: "wait, since the status then returns by itself" } as const;
  return causes[0]
    ? waiting("CloudUnreachable", `${names} ${down.length > 1 ? "are" : "is"} down (${causes[0]})`, evidence)
    : undefined;
}

export function certificateFaults(services: Services = {}): Finding[] {
  return Object.values(services).flatMap(({ fault }) => (fault?.severity === "blocked" ? fault : []));
}

/** Only the cluster may have a route to such a service. */
export function unseenNotices(services: Services = {}): Notice[] {
  const unseen = Object.entries(services).filter(([, it]) => !it.hasAnswered && it.fault?.severity === "waiting");
  const message = `${nameSome(unseen.map(([name]) => name))} has never answered this machine`;
  const events = unseen.map(([, { fault }]) => fault?.message ?? "");
  return unseen.length > 0
    ? [{ reason: "ServiceUnseen", message, events, cure: "check the route and web-proxy-enable" }]
    : [];
}

/** During an outage, what it causes only waits, and comes after it. */
export function afterOutage(findings: readonly Finding[], outage: Finding | undefined): Finding[] {
  if (!outage) return worstFirst(findings);
  const eased = findings.map(
    (it): Finding =>
      it.cause === "Outage" || it.cause === "NoRoute" ? { ...it, severity: "waiting", cure: undefined } : it,
  );
  // Advice for a machine that cannot reach Keystone is wrong where it could before.
  const withoutAdvice = eased.map((it) =>
    it.reason === "CloudUnreachable" && !it.retryAt ? { ...it, message: it.brief ?? it.message } : it,
  );
  return worstFirst([outage, ...withoutAdvice]);
}
