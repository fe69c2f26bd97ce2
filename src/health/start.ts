import { explainBy, type Rule } from "../base/explanation.ts";
import { afterGrace } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import { UNINITIALISED } from "./nodes.ts";
import { conditionOf, latest, timeOf } from "./objects.ts";
import { barriers, selectorText, selects } from "./placement.ts";
import { notReadySince, type PodContext, type PodFault } from "./pod-fault.ts";
import type { ContainerStatus, Pod } from "./snapshot.ts";

const PASSING_TAINTS = [UNINITIALISED, "node.kubernetes.io/not-ready"];
const PULL_CAUSES: readonly Rule[] = [
  [/x509|certificate signed/i, "the registry's certificate is not trusted", true],
  [/\b429 |toomanyrequests|too many requests/i, "the registry limits the rate", false],
  [/\b5\d\d [A-Z]|status:? 5\d\d\b/, "the registry has an error", false],
  [/not found|NotFound|manifest unknown|name unknown|no match for platform/i, "not found", true],
  [/unauthorized|access denied|denied:|403 Forbidden|authorization failed|no basic auth/i, "unauthorized", true],
  [/no such host/, "the registry's name does not resolve", false],
  [/timeout|timed out|deadline exceeded|connection re|no route|unreachable/i, "the registry is unreachable", false],
];

export function schedulingFault(pod: Pod, { nodes, placement, now }: PodContext): PodFault | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status !== "False") return undefined;
  const what = "cannot be scheduled";
  const selected = nodes.filter((node) => selects(placement, node));
  const taints = selected.map((node) => barriers(placement, node));
  const soonOpen = taints.some((some) => some.length > 0 && some.every(({ key }) => PASSING_TAINTS.includes(key)));
  if (soonOpen)
    return { severity: "waiting", reason: "AwaitingNodes", what, cause: "nodes are not yet initialised or ready" };
  const cause =
    selected.length === 0 && nodes.length > 0
      ? `no node matches ${selectorText(placement)}`
      : cite((scheduled.message ?? scheduled.reason ?? "").replace(/\.? (no new claims|preemption:).*/s, ""));
  return { severity: afterGrace(timeOf(scheduled.lastTransitionTime), now), reason: "Unschedulable", what, cause };
}

/** A container that the kubelet cannot pull or create. */
export function waitingFault(pod: Pod, context: PodContext): PodFault | undefined {
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const faults = containers.flatMap((container) => containerFault(pod, container, context) ?? []);
  return faults.find(({ severity }) => severity === "blocked") ?? faults[0];
}

function containerFault(
  pod: Pod,
  { name, image = "", state }: ContainerStatus,
  context: PodContext,
): PodFault | undefined {
  const { reason = "", message = "" } = state?.waiting ?? {};
  const graced = afterGrace(notReadySince(pod), context.now);
  if (reason === "ErrImagePull" || reason === "ImagePullBackOff" || reason === "RegistryUnavailable") {
    // While it backs off, only the event still holds the registry's answer.
    const event = context.eventsOf(pod).find((it) => it.reason === "Failed" && it.message?.includes(`"${image}"`));
    const known = [message, event?.message ?? ""]
      .map((text) => explainBy(PULL_CAUSES, text.replaceAll(image, "")))
      .find(Boolean);
    const cause = known ? `${image}: ${known.cause}` : image;
    // The two reasons alternate, and one word for both keeps the status still.
    return { severity: known?.lasting ? "blocked" : graced, reason: "ImagePull", what: "ImagePullBackOff", cause };
  }
  if (reason === "InvalidImageName" || reason === "ErrImageNeverPull") {
    return { severity: "blocked", reason: "ImagePull", what: reason, cause: cite(image) };
  }
  const fault = { what: `${name} in ${reason}`, cause: cite(message) };
  if (reason === "CreateContainerConfigError") {
    return { ...fault, reason: "ContainerConfig", severity: missingSecretSeverity(pod, message, context) ?? "blocked" };
  }
  return /Error$/.test(reason) ? { ...fault, reason: "ContainerError", severity: graced } : undefined;
}

/** A pod whose volumes or network are not set up. Only its events say why. */
export function setupFault(pod: Pod, context: PodContext): PodFault | undefined {
  const begun = pod.status?.containerStatuses?.some(({ state }) => state?.running);
  if (begun || conditionOf(pod, "PodReadyToStartContainers")?.status === "True") return undefined;
  const events = context
    .eventsOf(pod)
    .filter(({ reason }) =>
      /^(FailedMount|FailedAttachVolume|FailedCreatePodSandBox|NetworkNotReady)$/.test(reason ?? ""),
    );
  // The kubelet follows each mount error with a summary that names no cause.
  const event = events.find(({ message }) => !message?.startsWith("Unable to attach or mount")) ?? events[0];
  if (!event) return undefined;
  const message = event.message ?? "";
  const graced = afterGrace(notReadySince(pod), context.now);
  if (!/Mount|Volume/.test(event.reason ?? "")) {
    const cause = cite(message.replace(/^.*(desc = |for sandbox "\w+": )/s, ""));
    return { severity: graced, reason: "PodNetwork", what: "the network plugin fails", cause };
  }
  const volume = /volume "([^"]+)"/.exec(message)?.[1] ?? "its volumes";
  const cause = cite(
    message.replace(/^MountVolume\.\w+ failed for volume "[^"]+" : (hostPath type check failed: )?/, ""),
  );
  const fault = { reason: "MountFailed", what: `cannot mount ${volume}`, cause } as const;
  if (message.includes("hostPath type check failed")) return { ...fault, severity: "blocked" };
  if (/failed to sync \w+ cache/.test(message)) return { ...fault, severity: "waiting" };
  return { ...fault, severity: missingSecretSeverity(pod, message, context) ?? graced };
}

function missingSecretSeverity(pod: Pod, message: string, context: PodContext): PodFault["severity"] | undefined {
  const match = /secrets? "([^"]+)" not found|in Secret [^/\s]+\/(\S+)/.exec(message);
  if (!match) return undefined;
  const name = match[1] ?? match[2] ?? "";
  if (!context.restoredSecrets?.includes(name)) return "blocked";
  const secret = context.others.find(({ kind, metadata }) => kind === "Secret" && metadata.name === name);
  // The kubelet needs time to notice that the Secret is back.
  return afterGrace(secret && latest([notReadySince(pod), timeOf(secret.metadata.creationTimestamp)]), context.now);
}
