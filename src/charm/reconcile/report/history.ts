import type { Model } from "../../../framework/index.ts";
import type { Labels } from "../../../kube/types.ts";
import type { LastReported } from "../../../watcher/protocol.ts";
import type { Journal } from "../../monitoring/journal.ts";
import { metricsText } from "../../monitoring/metrics.ts";
import { transitions } from "../../monitoring/transitions.ts";
import type { State, StateChange } from "../../state/state.ts";
import { currentCheck } from "../decide/cloud.ts";
import type { Reconciled } from "../reconcile.ts";

/** Logs each finding and notice that has been raised or cleared. The leader's lines also go into the history. */
export function noteTransitions(
  journal: Journal,
  { outcomes, notes }: State,
  result: Reconciled,
  { isLeader, environment: { unit } }: Pick<Model, "isLeader" | "environment">,
): StateChange {
  const known = (isLeader ? outcomes : notes).open ?? {};
  // A follower waits for the leader after every change, which is no news.
  const current = [...result.findings.filter(({ reason }) => reason !== "AwaitingLeader"), ...result.notices];
  const { open, entries } = transitions(known, current, result.assessment !== undefined || !result.client, Date.now());
  for (const { isFault, ...entry } of entries) journal.note(entry, isFault ? "WARNING" : "INFO");
  const seen = isLeader ? noteMilestones(journal, outcomes.seen, result, unit) : undefined;
  const kept = Object.keys(open).length > 0 ? open : undefined;
  const rollbacks = (outcomes.rollbacks ?? 0) + entries.filter(({ kind }) => kind === "rollback").length;
  return isLeader
    ? { outcomes: { open: kept, seen, rollbacks: rollbacks || undefined }, notes: { open: undefined } }
    : { notes: { open: kept } };
}

/** Notes a new leader, a new version of Kubernetes and a new release of the programs. */
function noteMilestones(
  journal: Journal,
  before: Labels = {},
  { observation, assessment }: Reconciled,
  unit: string,
): Labels {
  const now = { leader: unit, kubernetes: observation && `1.${observation.minor}`, release: assessment?.version };
  const known = Object.entries(now).flatMap(([kind, value]) => (value ? [[kind, value] as const] : []));
  for (const [kind, value] of known)
    if (before[kind] && before[kind] !== value) journal.note({ kind, text: `${before[kind]} -> ${value}` });
  return { ...before, ...Object.fromEntries(known) };
}

/** The figures for the watcher to serve. */
export function metricsOf({ outcomes }: State, result: Reconciled, isLeader: boolean): LastReported["metrics"] {
  const { status, findings, notices, login, assessment } = result;
  const text = metricsText({
    status: status.name,
    isLeader,
    findings,
    notices,
    workloads: assessment?.pods ?? [],
    rollbacks: outcomes.rollbacks ?? 0,
    isPaused: result.facts.inputs.controls.isPaused,
    services: outcomes.services ?? {},
    quotas: currentCheck(result.facts)?.outlook?.quotas ?? [],
    expiries: result.expiries,
    expiresAt: login?.outcome?.account?.expiresAt,
  });
  return { text, readAt: assessment && Date.now() };
}
