import { allInOrder } from "../../../base/concurrency.ts";
import type { Deadline } from "../../../base/deadline.ts";
import type { Notice } from "../../../base/notice.ts";
import { attemptAsync } from "../../../base/result.ts";
import { crashesOf } from "../../../health/crash.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { probe } from "../../../openstack/probe.ts";
import { Transport } from "../../../openstack/transport.ts";
import type { Services } from "../../cloud-check/services.ts";
import { KEYSTONE, nextServices, outageOf, serviceUrls } from "../../cloud-check/services.ts";
import { configuredLogin, servicesNeeded } from "../../login/login.ts";
import type { Logins } from "../../login/logins.ts";
import { setupOf } from "../../render/revision.ts";
import type { StateChange } from "../../state/state.ts";
import type { Facts } from "../decide/facts.ts";
import type { Gathered } from "./gather.ts";

// What the leader looks at every few minutes, without a login. No decision rests on it, so it runs beside the writes.

/** With a second try and the hook itself, an outage shows within five minutes. */
export const ROUND_MS = 240_000;
/** How soon it looks again while a service is down, or while something fails as if one were. */
export const OUTAGE_ROUND_MS = 30_000;
/** What an outage has put off is made up for this long after its end. */
const AFTER_OUTAGE_MS = 2000;
const REMARKS_MS = 6000;

export async function makeRound({ facts, client }: Gathered, logins: Logins, deadline: Deadline): Promise<StateChange> {
  const { role, task, inputs, footprint, state, now } = facts;
  if (!role.isLeader || !task.login || task.intent === "rehearse") return {};
  if (!inputs.hasCluster || footprint.components.length === 0)
    return { outcomes: { services: undefined, remarks: undefined } };
  const sinceMs = Math.abs(now - (state.notes.roundAt ?? 0));
  const isDue =
    task.login === "both" || task.login === "always" || sinceMs >= (suspectsOutage(facts) ? OUTAGE_ROUND_MS : ROUND_MS);
  const [services, remarks] = await allInOrder([
    askServices(facts, isDue, deadline),
    client && (isDue || (state.outcomes.remarks && task.intent !== "follow"))
      ? readRemarks(client.until(deadline.within(REMARKS_MS)), facts)
      : state.outcomes.remarks,
  ]);
  const { cloud, services: before } = state.outcomes;
  const isOver = outageOf(before) !== undefined && outageOf(services) === undefined;
  if (isOver) logins.endOutage(Date.now() + AFTER_OUTAGE_MS);
  return {
    notes: isDue && task.intent !== "look" ? { roundAt: now } : {},
    outcomes: {
      services,
      remarks,
      ...(isOver && cloud?.unchecked && { cloud: { ...cloud, dueAt: Date.now() + AFTER_OUTAGE_MS } }),
    },
  };
}

export function suspectsOutage({ cluster }: Facts): boolean {
  const { failing = [], snapshot } = cluster?.observation ?? {};
  return (
    failing.some((it) => it.failing?.code === "outage") ||
    (snapshot?.pods.some((pod) => crashesOf(pod, snapshot.now).length > 0) ?? false)
  );
}

async function askServices(
  { inputs, logins, state }: Facts,
  isDue: boolean,
  deadline: Deadline,
): Promise<Services | undefined> {
  const { services: last = {} } = state.outcomes;
  const login = configuredLogin(logins);
  if (!inputs.controls.verifiesCredentials) return undefined;
  if (!login) return state.outcomes.services;
  const urls = serviceUrls(login, servicesNeeded(inputs));
  const transport = new Transport(login.credentials.login, inputs.proxy);
  const probes = [...urls].map(async ([name, url]) => {
    const known = last[name]?.host === url.host ? last[name] : undefined;
    if (name === KEYSTONE && login.attempt?.value) return [name, {}] as const;
    const isWanted =
      isDue || login.attempt || !known || (known.fault && (known.hasAnswered || known.fault.severity === "blocked"));
    return [
      name,
      isWanted ? await probe(name, url, transport, deadline, known?.fault || !known?.hasAnswered ? 1 : 2) : undefined,
    ] as const;
  });
  return nextServices(last, urls, new Map(await Promise.all(probes)), login);
}

/** What cannot be read stays as it was last found. */
async function readRemarks(client: KubeClient, { cluster, state }: Facts): Promise<readonly Notice[] | undefined> {
  const revisions = cluster?.wanted?.value?.revisions;
  if (!revisions) return state.outcomes.remarks;
  const lists = [...revisions].map(async ([component, wanted]) => {
    const setup = setupOf(cluster.records.get(component)?.current ?? wanted);
    const { value } = await attemptAsync(async () => (await component.remarks?.(client, setup)) ?? []);
    return (
      value?.map((it) => ({ ...it, component: component.name })) ??
      state.outcomes.remarks?.filter((it) => it.component === component.name) ??
      []
    );
  });
  const remarks = (await Promise.all(lists)).flat();
  return remarks.length > 0 ? remarks : undefined;
}
