import type { Finding } from "../../base/finding.ts";
import { isProgress } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { holdsSecret } from "../../base/redact.ts";
import { cut } from "../../base/text.ts";
import { OPTIONS } from "../generated/config.ts";
import type { OptionValues } from "../spec/read.ts";
import type { Outcomes } from "../state/generated/schemas.ts";
import type { Entry } from "./journal.ts";

// What has changed since the last hook. Nothing here logs or stores.

/** The findings and notices that have been raised and not yet cleared. */
export type Open = NonNullable<Outcomes["open"]>;
export type Transition = Omit<Entry, "at"> & { readonly isFault?: boolean };

const MOST_OPEN = 50;
const LONGEST_VALUE = 60;
/** Options that hold a secret, or may. */
const HIDDEN = /password|secret$|credential|kubeconfig|^(extra-cloud-conf|extra-args|patches|endpoint-tls-ca)$/;

/** A finding stays the same one while its counts and words change. */
export function keyOf(it: Finding | Notice): string {
  if (!("severity" in it)) return `${it.reason} ${it.failing?.code ?? ""}`;
  return isProgress(it) && it.workload ? `rollout ${it.workload}` : `${it.reason} ${it.workload ?? it.component ?? ""}`;
}

/** Without `hasAssessed` the cluster could not be read, so nothing that was found in it has been seen to end. */
export function transitions(
  open: Open,
  current: readonly (Finding | Notice)[],
  hasAssessed: boolean,
  now: number,
): { readonly open: Open; readonly entries: Transition[] } {
  const byKey = new Map(
    current
      .slice(0, MOST_OPEN)
      .toReversed()
      .map((it) => [keyOf(it), it]),
  );
  const next: Open = {};
  const entries: Transition[] = [];
  for (const [key, known] of Object.entries(open)) {
    if (byKey.has(key)) continue;
    if (known.isOfCluster && !hasAssessed) next[key] = known;
    // A rollout that has turned into a fault has not ended well.
    else if (!key.startsWith("rollout ")) entries.push({ kind: "cleared", text: known.text, ms: now - known.since });
    else if (!current.some(({ workload }) => key === `rollout ${workload}`))
      entries.push({ kind: "settled", text: known.text, ms: now - known.since });
  }
  for (const [key, it] of [...byKey].reverse()) {
    const level = "severity" in it ? it.severity : "notice";
    const known = open[key];
    const isRollout = key.startsWith("rollout ");
    const isNews = !known || (level === "blocked" && known.level !== level);
    const text = isRollout ? `${it.workload}` : cut(`${it.reason}: ${it.message}`, 200);
    const isOfCluster = it.isFromAssessment || level === "notice" || it.reason === "RolledBack" || undefined;
    next[key] = isNews ? { since: known?.since ?? now, level, text, isOfCluster } : known;
    const kind = it.reason === "RolledBack" ? "rollback" : isRollout ? "rollout" : level;
    if (isNews) entries.push({ kind, text: isRollout ? it.message : text, isFault: level === "blocked" });
  }
  return { open: next, entries };
}

/**
 * How each option is remembered: by its value if that may be shown, else by `digestOf`. While the inputs are at fault, a
 * new value may be a secret in the wrong place, so it too is remembered by its digest, for as long as it stands.
 */
export function remembered(
  options: OptionValues,
  digestOf: (value: string) => string,
  before: Readonly<Record<string, string>> = {},
  isSound = true,
): Record<string, string> {
  const entries = Object.entries(options).flatMap(([name, value]) => {
    const text = `${value ?? ""}`;
    if (text === "") return [];
    const [shown, hidden] = [JSON.stringify(value), `#${digestOf(text).slice(0, 12)}`];
    const isNew = typeof value === "string" && before[name] !== shown && value !== OPTIONS[name]?.default;
    const isSuspect = isNew && (!isSound || before[name] === hidden);
    const isShown = !HIDDEN.test(name) && text.length <= LONGEST_VALUE && !text.includes("@") && !holdsSecret(text);
    return [[name, isShown && !isSuspect ? shown : hidden]];
  });
  return Object.fromEntries(entries);
}

export function optionChanges(
  before: Readonly<Record<string, string>>,
  after: Readonly<Record<string, string>>,
): string[] {
  const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  return changed.sort().map((name) => {
    const [from = "unset", to = "unset"] = [before[name], after[name]];
    if (!from.startsWith("#") && !to.startsWith("#")) return `${name}: ${from} -> ${to}`;
    return `${name} ${to === "unset" ? "unset" : from === "unset" ? "set" : "changed"}`;
  });
}
