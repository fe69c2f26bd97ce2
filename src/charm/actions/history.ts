import { invalidOption } from "../../base/finding.ts";
import { sanitize } from "../../base/redact.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../base/time.ts";
import type { Action, Results } from "../../framework/index.ts";
import { isHistoryParams } from "../generated/actions.ts";
import { describeEntry, duration } from "../monitoring/journal.ts";
import type { Hook } from "../reconcile/hook.ts";

const UNITS: Readonly<Record<string, number>> = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

const CHANGES = ["options", "consent", "refresh", "kubernetes"];

/** The leader's history, oldest first. Any unit can show it. */
export async function history({ state, model }: Hook, action: Action): Promise<Results> {
  const now = Date.now();
  const from = startOf(action.params(isHistoryParams).since.trim(), now);
  const { history: all = [], open = {} } = state.outcomes;
  const entries = all.filter(({ at }) => at >= from);
  const time = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, "");
  const faults = Object.values(open).filter(({ level }) => level !== "notice");
  const worst = faults.find(({ level }) => level === "blocked") ?? faults[0];
  const change = all.findLast(({ kind }) => CHANGES.includes(kind));
  return {
    summary: [
      worst ? `The charm has been ${worst.level} for ${duration(now - worst.since)}.` : "No fault is open.",
      change && `The last change was ${duration(now - change.at)} ago (${describeEntry(change)}).`,
    ]
      .filter(Boolean)
      .join(" "),
    next: worst && `juju run ${model.environment.application}/leader diagnose`,
    count: entries.length,
    entries: entries.map((entry) => `${time(entry.at)} ${describeEntry(entry)}`).join("\n") || undefined,
    open:
      Object.values(open)
        .map(({ level, since, text }) => `${level} for ${duration(now - since)}: ${text}`)
        .join("\n") || undefined,
  };
}

/** A time without a zone is in UTC, as the entries are. */
function startOf(since: string, now: number): number {
  if (/^(\d{1,9}\s*[smhd]\s*)*$/i.test(since) && since.length < 100) {
    const spans = [...since.toLowerCase().matchAll(/(\d+)\s*([smhd])/g)].map(
      ([, count, unit = ""]) => Number(count) * (UNITS[unit] ?? 0),
    );
    return spans.length > 0 ? now - spans.reduce((a, b) => a + b) : 0;
  }
  const [, day, clock = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+) ?(Z|[+-][\d:]+)?)?$/.exec(since.toUpperCase()) ?? [];
  const time = Date.parse(`${day}T${clock}${zone}`);
  if (day && !Number.isNaN(time)) return time;
  throw invalidOption("since", `"${sanitize(since, 30)}" is not a time`, "write it like 2h, 1d12h or 2030-01-31T09:00");
}
