import type { Notice } from "../../base/notice.ts";
import type { LastReported } from "../../watcher/protocol.ts";
import { metricsNotices, metricsPortOf, serveCos } from "../monitoring/cos.ts";
import { metricsText } from "../monitoring/metrics.ts";
import { transitions } from "../monitoring/transitions.ts";
import type { Hook } from "./hook.ts";
import type { ReconcileResult } from "./result.ts";

/** Answers cos-agent, whatever else is wrong, since that is when its alerts matter. */
export async function monitoringStep({ model, inputs }: Hook, write: boolean): Promise<Notice[]> {
  const port = metricsPortOf(model, inputs.controls);
  if (port === undefined) return [];
  if (write) serveCos(model, port);
  return metricsNotices(model, inputs.controls, port);
}

/** Logs each finding and notice that has been raised or cleared. The leader's lines also go into the history. */
export function recordFindings({ model, store, journal }: Hook, { findings, notices, cluster }: ReconcileResult): void {
  const { outcomes, notes } = store.state;
  const known = (model.isLeader ? outcomes : notes).open ?? {};
  // A follower waits for the leader after every change, which is no news.
  const current = [...findings.filter(({ reason }) => reason !== "AwaitingLeader"), ...notices];
  const { open, entries } = transitions(
    known,
    current,
    cluster.assessment !== undefined || !cluster.client,
    Date.now(),
  );
  for (const { isFault, ...entry } of entries) journal.note(entry, isFault ? "WARNING" : "INFO");
  const kept = Object.keys(open).length > 0 ? open : undefined;
  const rollbacks = (outcomes.rollbacks ?? 0) + entries.filter(({ kind }) => kind === "rollback").length;
  store.update(
    model.isLeader
      ? { outcomes: { open: kept, rollbacks: rollbacks || undefined }, notes: { open: undefined } }
      : { notes: { open: kept } },
  );
}

/** The figures for the watcher to serve. */
export function metricsOf(
  { model, store }: Hook,
  { status, findings, notices, login, cluster }: ReconcileResult,
): LastReported["metrics"] {
  const text = metricsText({
    status: status.name,
    isLeader: model.isLeader,
    findings,
    notices,
    workloads: cluster.assessment?.pods ?? [],
    rollbacks: store.state.outcomes.rollbacks ?? 0,
    expiresAt: login?.outcome?.account?.expiresAt,
  });
  return { text, readAt: cluster.assessment && Date.now() };
}
