import { type Finding, waiting, worstFirst } from "../base/finding.ts";
import { cut, cutMiddle, cutStart, oneLine } from "../base/text.ts";
import type { Model, Status } from "../framework/index.ts";
import type { KubeObject } from "../kube/types.ts";

const LONGEST_STATUS = 160;
const SHORTEST_QUOTE = 30;

/** One line: the worst finding, its cure if that fits, and a count of the rest. With no finding, the summary. */
export function statusOf(findings: readonly Finding[], summary: readonly string[] = [], paused = false): Status {
  const [worst, ...rest] = worstFirst(findings);
  const pausedMark = paused ? " (paused)" : "";
  const fitted = (text: string, ending: string): string => cut(oneLine(text), LONGEST_STATUS - ending.length) + ending;
  if (!worst) return { name: "active", message: fitted(`Ready: ${summary.join("; ")}`, pausedMark) };
  // A second fault of another kind is named, so that a wrong option never hides a crash loop.
  const others = rest.filter(({ severity, reason }) => severity === "blocked" && reason !== worst.reason);
  const other = others.find(({ pods }) => pods) ?? others[0];
  const ending = (rest.length > 0 ? ` (+${rest.length} more${other ? `: ${other.reason}` : ""})` : "") + pausedMark;
  const withCure = `${worst.message}; ${worst.cure}`;
  const fits =
    worst.cure !== undefined && worst.severity === "blocked" && withCure.length + ending.length <= LONGEST_STATUS;
  return {
    name: worst.severity,
    message: fitted(fits ? withCure : withQuoteCut(worst, LONGEST_STATUS - ending.length), ending),
  };
}

/** The status must leave `active` before a template is written, since the hook may be killed right after. */
export function announceRollout(model: Model, workloads: readonly KubeObject[], others: readonly Finding[] = []): void {
  const findings = workloads.map(({ metadata }) =>
    waiting("RollingOut", `${metadata.name} is rolling out: applying its template`),
  );
  if (findings.length > 0) model.setStatus(statusOf([...others, ...findings]));
}

function withQuoteCut({ message, quoted }: Finding, limit: number): string {
  if (message.length <= limit) return message;
  if (!quoted) return withLastWordCut(message, limit);
  const start = message.slice(0, -quoted.length);
  return `${start}"${cutStart(quoted.slice(1), Math.max(SHORTEST_QUOTE, limit - start.length - 1))}`;
}

/** A long last word is an image or a path, whose end tells the most. */
function withLastWordCut(message: string, limit: number): string {
  const start = message.slice(0, message.lastIndexOf(" ") + 1);
  const room = Math.max(SHORTEST_QUOTE, limit - start.length);
  if (!message.slice(start.length).includes("/")) return message;
  return (
    cutMiddle(start, limit - Math.min(room, message.length - start.length)) +
    cutStart(message.slice(start.length), room)
  );
}
