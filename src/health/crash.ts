import { compareText } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { latest, timeOf } from "../base/time.ts";
import type { ContainerStatus, Event, Pod, Termination } from "../kube/types.ts";
import { lastSeen } from "./evidence.ts";
import type { TerminationCause } from "./log-line.ts";
import { type PodContext, type PodFault, podGrace } from "./pod-fault.ts";

/** How long a pod must have been ready to count. */
export const SETTLE_MS = 10_000;
/** How long a container that has restarted more than once must stay up, at least. */
const RECOVERY_MS = 30_000;
const LOOP_RESTARTS = 3;
/** After a run this long, the kubelet too forgets earlier crashes. */
const STEADY_MS = 600_000;
/** A single crash makes a container suspect only if it came this soon after the start. */
const EARLY_MS = 60_000;
/** The node restarted or lost track of the container, which is no fault of the program. */
const NOT_A_CRASH = ["Unknown", "ContainerStatusUnknown"];
const UNRECORDED: Termination = { exitCode: -1 };
/** A container is killed within its grace period after its last failed probe. */
const PROBE_TO_KILL_MS = 60_000;

/** A container that has died and has not yet shown that it will stay up. */
export interface Crash {
  readonly container: ContainerStatus;
  readonly end: Termination;
  /** It died soon after starting, so this is no single death after long service. */
  readonly early: boolean;
}

export function crashesOf(pod: Pod, now: number): Crash[] {
  const { status } = pod;
  // A healthy pod is asked this several times in each hook, and a cluster has thousands.
  if (!status?.initContainerStatuses && status?.containerStatuses?.every(isInFirstRun)) return [];
  const unfinished = (status?.initContainerStatuses ?? []).filter(({ state }) => state?.terminated?.exitCode !== 0);
  return [...unfinished, ...(status?.containerStatuses ?? [])].flatMap((container) => {
    const { state, lastState, restartCount } = container;
    const backingOff = state?.waiting?.reason === "CrashLoopBackOff";
    // The kubelet may drop a dead container, and with it `lastState`. The count of restarts still tells.
    const hasEnded = backingOff || (restartCount > 0 && state?.running);
    const end = state?.terminated ?? lastState?.terminated ?? (hasEnded ? UNRECORDED : undefined);
    if (!end || (NOT_A_CRASH.includes(end.reason ?? "") && !backingOff)) return [];
    const ranMs = end === UNRECORDED && state?.running ? likelyRunMs(pod, container) : runMs(end);
    const crash = { container, end, early: (end === UNRECORDED ? meanRunMs(pod, container) : ranMs) < STEADY_MS };
    const upMs = now - (timeOf(state?.running?.startedAt) ?? now);
    return !state?.running || upMs < probationMs(ranMs, restartCount) ? [crash] : [];
  });
}

function isInFirstRun({ state, lastState, restartCount }: ContainerStatus): boolean {
  return restartCount === 0 && state?.running !== undefined && !lastState?.terminated;
}

function runMs({ startedAt, finishedAt }: Termination): number {
  // A container that never started reports the epoch as its start.
  const started = timeOf(startedAt) || undefined;
  return started === undefined ? 0 : (timeOf(finishedAt) ?? started) - started;
}

/** An upper bound on the container's mean run, since it includes the back-offs. 0 unless the container runs. */
function meanRunMs({ metadata }: Pod, { state, restartCount }: ContainerStatus): number {
  const restartedAt = timeOf(state?.running?.startedAt);
  const createdAt = timeOf(metadata.creationTimestamp);
  return restartedAt && createdAt ? Math.max(0, restartedAt - createdAt) / restartCount : 0;
}

/** Guesses the length of a run that is not on record. Several restarts of an old pod may all have been just now, so they count as short. */
function likelyRunMs(pod: Pod, container: ContainerStatus): number {
  const mean = meanRunMs(pod, container);
  return container.restartCount > 1 && mean >= STEADY_MS ? EARLY_MS : mean;
}

/** How long a restarted container must stay up to count. A flapping pod is ready between crashes, so it must clearly outlive its last run. */
function probationMs(ranMs: number, restarts: number): number {
  if (ranMs >= (restarts > 1 ? STEADY_MS : EARLY_MS)) return Number.NEGATIVE_INFINITY;
  return Math.max(Math.min(2 * ranMs, STEADY_MS) + SETTLE_MS, restarts > 1 ? RECOVERY_MS : 0);
}

type Judged = Crash & { readonly logged?: TerminationCause; readonly failedProbe?: string };

export function crashFault(pod: Pod, context: PodContext): PodFault | undefined {
  const crashes = crashesOf(pod, context.now)
    .map((crash) => ({
      ...crash,
      logged: context.terminationCauseOf(pod, crash.container.name),
      failedProbe: failedProbe(crash, context.eventsOf(pod)),
    }))
    .sort(causeFirst);
  const [first] = crashes;
  // A container that runs again after a crash that may pass is merely settling.
  const isFault = (crash: Judged): boolean =>
    !crash.container.state?.running || isLoop(crash) || isLasting(crash) || crash.end === UNRECORDED;
  if (!first || !crashes.some(isFault)) return undefined;
  const { container, end, early, logged } = first;
  const isLooping = (early && container.restartCount > 0) || container.state?.waiting?.reason === "CrashLoopBackOff";
  const severity = crashes.some(isLoop) || isLasting(first) ? "blocked" : podGrace(pod, context);
  return {
    severity: isAftermath(pod, crashes) ? "waiting" : severity,
    reason: end.reason === "OOMKilled" ? "OutOfMemory" : "CrashLoop",
    container: container.name,
    what: isLooping ? "in CrashLoopBackOff" : "exited",
    ...causeOf(first),
    code: explanationOf(first)?.code,
    cure: explanationOf(first)?.cure,
    log: logged?.tail,
    logArguments: `-c ${container.name}${container.state?.terminated ? "" : " --previous"}`,
  };
}

/** What the liveness probe last met, if it failed just before this end. */
function failedProbe({ container, end }: Crash, events: readonly Event[]): string | undefined {
  const endedAt = timeOf(end.finishedAt) ?? 0;
  const event = events.find(
    (it) =>
      it.reason === "Unhealthy" &&
      it.message?.startsWith("Liveness probe") &&
      it.involvedObject.fieldPath?.endsWith(`{${container.name}}`) &&
      (timeOf(it.firstTimestamp) ?? lastSeen(it)) <= endedAt &&
      lastSeen(it) >= endedAt - PROBE_TO_KILL_MS,
  );
  return (
    event && sanitize(event.message?.replace(/^.*: (?=[^:]+$)/s, "").replace(/ \(Client\.Timeout.*/s, "") ?? "", 80)
  );
}

function isLoop({ container, early }: Crash): boolean {
  return early && container.restartCount >= LOOP_RESTARTS;
}

function isLasting(crash: Judged): boolean {
  const { container, end, early } = crash;
  const isRepeated = early && container.restartCount > 0;
  return explanationOf(crash)?.lasting ?? (isRepeated && (end.reason === "OOMKilled" || end.reason === "StartError"));
}

/** Only sidecars are down, and what they serve has come back since: they will follow when their back-off ends. */
function isAftermath({ status }: Pod, crashes: readonly Judged[]): boolean {
  const lastEnd = latest(crashes.map(({ end }) => timeOf(end.finishedAt)));
  const steady = status?.containerStatuses?.filter((it) => !crashes.some(({ container }) => container === it)) ?? [];
  const lastStart = latest(steady.map(({ state }) => timeOf(state?.running?.startedAt))) ?? 0;
  return crashes.every(({ logged }) => logged?.isEffect) && lastEnd !== undefined && lastStart > lastEnd;
}

/** The known cause of a crash. Errors in the log of a long run explain nothing, unless one was fatal. */
function explanationOf({ end, early, logged }: Judged): TerminationCause["explanation"] {
  return end.reason !== "OOMKilled" && (early || logged?.isFatal) ? logged?.explanation : undefined;
}

function causeOf(crash: Judged): Pick<PodFault, "cause" | "isQuoted" | "isUnexplained"> {
  const { end, logged, failedProbe } = crash;
  if (end.reason === "OOMKilled") return { cause: "out of memory (OOMKilled)" };
  const known = explanationOf(crash)?.cause;
  if (known) return { cause: known };
  if (failedProbe && !logged?.isFatal) return { cause: `killed after its liveness probe failed: ${failedProbe}` };
  if (logged) return { cause: `"${logged.line}"`, isQuoted: true };
  return { cause: end.exitCode < 0 ? "no cause is on record" : `exit code ${end.exitCode}`, isUnexplained: true };
}

/** Sorts the container that failed first to the front. Its sidecars blame it in their logs, restart less often and end later. */
function causeFirst(a: Judged, b: Judged): number {
  const telling = (crash: Judged): number => {
    if (crash.end.reason === "OOMKilled" || explanationOf(crash)) return 2;
    return crash.logged?.isEffect ? 0 : 1;
  };
  return (
    telling(b) - telling(a) ||
    b.container.restartCount - a.container.restartCount ||
    (timeOf(a.end.finishedAt) ?? 0) - (timeOf(b.end.finishedAt) ?? 0) ||
    compareText(a.container.name, b.container.name)
  );
}
