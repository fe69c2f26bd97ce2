import { afterGrace, compareText } from "../base/finding.ts";
import { cite, redact } from "../base/redact.ts";
import { type LastWords, lastWords, spokenLines } from "./log-line.ts";
import { timeOf } from "./objects.ts";
import { notReadySince, type PodContext, type PodFault } from "./pod-fault.ts";
import type { ContainerStatus, Pod, Termination } from "./snapshot.ts";

/** How long a pod must have been ready to count. */
export const SETTLE_MS = 10_000;
const LOOP_RESTARTS = 3;
/** After a run this long, the kubelet too forgets earlier crashes. */
const STEADY_MS = 600_000;
/** A single crash makes a container suspect only if it came this soon after the start. */
const EARLY_MS = 60_000;
/** The node restarted or lost track of the container, which is no fault of the program. */
const NOT_A_CRASH = ["Unknown", "ContainerStatusUnknown"];

/** A container that has died and has not yet shown that it will stay up. */
export interface Crash {
  readonly container: ContainerStatus;
  readonly end: Termination;
  /** It died soon after starting, so this is no single death after long service. */
  readonly early: boolean;
}

export function crashesOf({ status }: Pod, now: number): Crash[] {
  const unfinished = (status?.initContainerStatuses ?? []).filter(({ state }) => state?.terminated?.exitCode !== 0);
  return [...unfinished, ...(status?.containerStatuses ?? [])].flatMap((container) => {
    const { state, lastState, restartCount } = container;
    const backingOff = state?.waiting?.reason === "CrashLoopBackOff";
    const end = state?.terminated ?? lastState?.terminated ?? (backingOff ? { exitCode: -1 } : undefined);
    if (!end || (NOT_A_CRASH.includes(end.reason ?? "") && !backingOff)) return [];
    // A container that never started reports the epoch as its start.
    const started = timeOf(end.startedAt) || undefined;
    const ranMs = started === undefined ? 0 : (timeOf(end.finishedAt) ?? started) - started;
    const crash = { container, end, early: ranMs < STEADY_MS };
    if (!state?.running) return [crash];
    // Between two crashes a flapping pod is ready. It is believed once it has clearly outlived its last run.
    const suspect = ranMs < (restartCount > 1 ? STEADY_MS : EARLY_MS);
    const upMs = now - (timeOf(state.running.startedAt) ?? now);
    return suspect && upMs < Math.min(2 * ranMs + SETTLE_MS, STEADY_MS + SETTLE_MS) ? [crash] : [];
  });
}

export function crashFault(pod: Pod, context: PodContext): PodFault | undefined {
  const judged = crashesOf(pod, context.now)
    .filter((crash) => !crash.container.state?.running || isLoop(crash))
    .map((crash) => {
      const log = context.logOf(pod, crash.container.name) || crash.end.message || "";
      const words = lastWords(log, context.explain);
      const fromMessage = words?.explanation ? undefined : lastWords(crash.end.message ?? "", context.explain);
      return { ...crash, log, words: fromMessage?.explanation || !words ? fromMessage : words };
    });
  const [first] = judged.toSorted(causeFirst);
  if (!first) return undefined;
  const { container, end, early, words, log } = first;
  const repeated = early && container.restartCount > 0;
  const byKernel = end.reason === "OOMKilled";
  const explanation = byKernel ? undefined : words?.explanation;
  const lasting =
    judged.some(isLoop) || explanation?.lasting || (repeated && (byKernel || end.reason === "StartError"));
  const backingOff = container.state?.waiting?.reason === "CrashLoopBackOff";
  return {
    severity: lasting ? "blocked" : afterGrace(notReadySince(pod), context.now),
    reason: byKernel ? "OutOfMemory" : "CrashLoop",
    what: `${container.name} ${repeated || backingOff ? "in CrashLoopBackOff" : "exited"}`,
    cause: byKernel ? "out of memory (OOMKilled)" : (explanation?.cause ?? quoted(words, end)),
    cure: explanation?.cure,
    log: spokenLines(redact(log))
      .slice(-8)
      .map((line) => cite(line, 500)),
    logArguments: `-c ${container.name}${container.state?.terminated ? "" : " --previous"}`,
  };
}

function isLoop({ container, early }: Crash): boolean {
  return early && container.restartCount >= LOOP_RESTARTS;
}

function quoted(words: LastWords | undefined, { exitCode }: Termination): string {
  if (words) return `"${cite(words.line, 200)}"`;
  return exitCode < 0 ? "no cause is on record" : `exit code ${exitCode}`;
}

type Judged = Crash & { readonly words?: LastWords };

/** Sidecars die after the container that they serve, so they say so, restart less and end later. */
function causeFirst(a: Judged, b: Judged): number {
  const telling = ({ end, words }: Judged): number => {
    if (end.reason === "OOMKilled" || words?.explanation) return 2;
    return words?.isEffect ? 0 : 1;
  };
  return (
    telling(b) - telling(a) ||
    b.container.restartCount - a.container.restartCount ||
    (timeOf(a.end.finishedAt) ?? 0) - (timeOf(b.end.finishedAt) ?? 0) ||
    compareText(a.container.name, b.container.name)
  );
}
