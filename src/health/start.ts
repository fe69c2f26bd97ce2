import { afterGrace, GRACE_MS } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { latest, timeOf } from "../base/time.ts";
import { conditionOf } from "../kube/objects.ts";
import type { ContainerStatus, Event, Pod } from "../kube/types.ts";
import { lastSeen } from "./evidence.ts";
import { imageFault } from "./image.ts";
import { isStuck, notReadySince, type PodContext, type PodFault, podGrace } from "./pod-fault.ts";

const SETUP_EVENTS = ["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "NetworkNotReady"];

function containersOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** A container that the kubelet cannot pull or create. */
export function waitingFault(pod: Pod, context: PodContext): PodFault | undefined {
  const faults = containersOf(pod).flatMap(
    (container) => imageFault(pod, container, context) ?? creationFault(pod, container, context) ?? [],
  );
  return faults.find(({ severity }) => severity === "blocked") ?? faults[0];
}

function creationFault(pod: Pod, { name, state }: ContainerStatus, context: PodContext): PodFault | undefined {
  const { reason = "", message = "" } = state?.waiting ?? {};
  if (!reason.endsWith("Error")) return undefined;
  const fault = { container: name, what: `in ${reason}`, cause: sanitize(message) || "no cause is on record" };
  return reason === "CreateContainerConfigError"
    ? { ...fault, reason: "ContainerConfig", severity: missingSecretSeverity(pod, message, context) ?? "blocked" }
    : { ...fault, reason: "ContainerError", severity: podGrace(pod, context) };
}

function setupEvent(pod: Pod, { eventsOf, nodes }: PodContext): Event | undefined {
  const begun = containersOf(pod).some(({ state }) => state?.running);
  if (begun || conditionOf(pod, "PodReadyToStartContainers")?.status === "True") return undefined;
  // Older events are of an earlier start, which went well in the end.
  const validFrom = (notReadySince(pod, nodes) ?? 0) - GRACE_MS;
  const events = eventsOf(pod).filter((it) => SETUP_EVENTS.includes(it.reason ?? "") && lastSeen(it) >= validFrom);
  // The kubelet follows each mount error with a summary that names no cause.
  return events.find(({ message }) => !message?.startsWith("Unable to attach or mount")) ?? events[0];
}

/** A pod whose volumes or network are not set up. Only its events say why. */
export function setupFault(pod: Pod, context: PodContext): PodFault | undefined {
  const event = setupEvent(pod, context);
  if (!event) return undefined;
  const message = event.message ?? "";
  const graced = podGrace(pod, context);
  if (!/Mount|Volume/.test(event.reason ?? "")) {
    const cause = sanitize(message.replace(/^.*(desc = |for sandbox "\w+": )/s, ""));
    return { severity: graced, reason: "PodNetwork", what: "the network plugin fails", cause };
  }
  const volume = /volume "([^"]+)"/.exec(message)?.[1] ?? "its volumes";
  const cause = sanitize(
    message.replace(/^MountVolume\.\w+ failed for volume "[^"]+" : (hostPath type check failed: )?/, ""),
  );
  const fault = { reason: "MountFailed", what: `cannot mount ${volume}`, cause } as const;
  if (message.includes("hostPath type check failed"))
    return {
      ...fault,
      severity: "blocked",
      code: message.includes("is not a directory") ? "HostPathMissing" : undefined,
    };
  if (/failed to sync \w+ cache/.test(message)) {
    return { ...fault, severity: isStuck(pod, context) ? "blocked" : "waiting" };
  }
  return { ...fault, severity: missingSecretSeverity(pod, message, context) ?? graced };
}

function missingSecretSeverity(pod: Pod, message: string, context: PodContext): PodFault["severity"] | undefined {
  const match = /secrets? "([^"]+)" not found|in Secret [^/\s]+\/(\S+)/.exec(message);
  if (!match) return undefined;
  const name = match[1] ?? match[2] ?? "";
  const isNamed = (pattern: string): boolean =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  if (!context.restoredSecrets?.some(isNamed)) return "blocked";
  const secret = context.others.find(({ kind, metadata }) => kind === "Secret" && metadata.name === name);
  // The kubelet needs time to notice that the Secret is back.
  return afterGrace(
    secret && latest([notReadySince(pod, context.nodes), timeOf(secret.metadata.creationTimestamp)]),
    context.now,
  );
}
