import { explainBy, type MessageRule } from "../base/explanation.ts";
import { sanitize } from "../base/redact.ts";
import type { ContainerStatus, Pod } from "../kube/types.ts";
import { type PodContext, type PodFault, podGrace } from "./pod-fault.ts";

const PULL_CAUSES: readonly MessageRule[] = [
  [/x509|certificate signed/i, "untrusted certificate", true],
  [/server gave HTTP response to HTTPS client/, "registry without TLS", true],
  [/\b429 |toomanyrequests|too many requests/i, "rate limited", false],
  [/\b5\d\d [A-Z]|status:? 5\d\d\b/, "registry error", false],
  [/not found|NotFound|manifest unknown|name unknown|no match for platform/i, "not found", true],
  [
    /unauthorized|access denied|denied:|403 Forbidden|authorization failed|no basic auth/i,
    "unauthorized",
    true,
    undefined,
    "Unauthorized",
  ],
  [/no such host/, "no such host", false],
  [/timeout|timed out|deadline exceeded|connection re|no route|unreachable/i, "registry unreachable", false],
  // Of a chain of wrapped errors, the last is the cause.
  [/^(?:.*: )?(?!Back-off pulling)([^:"]+)$/s, "$1", false],
];

export function imageFault(pod: Pod, container: ContainerStatus, context: PodContext): PodFault | undefined {
  const { image = "", state } = container;
  const { reason = "", message = "" } = state?.waiting ?? {};
  if (reason === "InvalidImageName" || reason === "ErrImageNeverPull") {
    return { severity: "blocked", reason: "ImagePull", what: reason, cause: sanitize(image) };
  }
  if (!["ErrImagePull", "ImagePullBackOff", "RegistryUnavailable"].includes(reason)) return undefined;
  // While it backs off, only the event may still hold the registry's answer.
  const event = context.eventsOf(pod).find((it) => it.reason === "Failed" && it.message?.includes(`"${image}"`));
  const known = [message, event?.message ?? ""]
    .map((text) => explainBy(PULL_CAUSES, text.replaceAll(image, "")))
    .find(Boolean);
  return {
    severity: known?.lasting ? "blocked" : podGrace(pod, context),
    reason: "ImagePull",
    // The two reasons alternate, and one word for both keeps the status still.
    what: "ImagePullBackOff",
    code: known?.code,
    // An image's name can fill the status, so it comes last.
    cause: known ? `${known.cause}: ${sanitize(image)}` : sanitize(image),
  };
}
