import { sanitize } from "../base/redact.ts";
import { cutStart } from "../base/text.ts";
import { timeOf } from "../base/time.ts";
import type { Query } from "../kube/client.ts";
import type { KubeObject } from "../kube/types.ts";
import type { CauseRule, Operation } from "./causes.ts";
import { type Cause, causeOf } from "./causes.ts";

// A cluster may have thousands of healthy claims and Services. Only the few that have a warning event are ever read.

/** A component that serves users' objects: the volumes of its CSI driver or, without one, Services. */
export interface Server {
  readonly component: string;
  readonly driver?: string;
  /** The field of a PersistentVolume of a former built-in plugin, which the driver serves too. */
  readonly inTreeSource?: string;
  readonly causes: readonly CauseRule[];
}

export type Served = readonly Server[];

/** A warning event that may be about something of ours, with its message already judged. */
export interface Warning extends KubeObject {
  readonly kind: "Warning";
  readonly about: { readonly kind: string; readonly name: string; readonly namespace?: string; readonly uid?: string };
  readonly notice: Operation;
  readonly reason: string;
  /** By component, as the event does not say which one serves its object. */
  readonly causes: Readonly<Record<string, Cause>>;
  /** The PersistentVolume that a pod's warning names, or the pod's own name for an inline volume. */
  readonly volume?: string;
  readonly firstAt: number;
  readonly at: number;
  /** The end of the message. */
  readonly message: string;
}

const NOTICES: Readonly<Record<string, Readonly<Record<string, Operation>>>> = {
  PersistentVolumeClaim: { ProvisioningFailed: "ClaimFailing", VolumeResizeFailed: "ResizeFailing" },
  PersistentVolume: { VolumeFailedDelete: "DeletionFailing" },
  Pod: {
    FailedAttachVolume: "AttachmentFailing",
    FailedMount: "MountFailing",
    FailedMapVolume: "MountFailing",
    VolumeResizeFailed: "ResizeFailing",
    FileSystemResizeFailed: "ResizeFailing",
  },
  VolumeSnapshot: all(
    "SnapshotFailing",
    "GetSnapshotClassFailed SetDefaultSnapshotClassFailed SnapshotContentCreationFailed SnapshotPVCSourceMissing SnapshotValidationError",
  ),
  VolumeSnapshotContent: all(
    "SnapshotFailing",
    "SnapshotCreationFailed SnapshotContentCheckandUpdateFailed SnapshotDeleteError",
  ),
  Service: all(
    "ServiceFailing",
    "SyncLoadBalancerFailed UpdateLoadBalancerFailed DeleteLoadBalancerFailed UnAvailableLoadBalancer LoadBalancerExternalNetworkSearchFailed",
  ),
};
/** A field selector cannot ask for several reasons, but it can leave out the ones that most warnings have. */
const NOISE =
  "BackOff Failed FailedCreate FailedCreatePodSandBox FailedGetResourceMetric FailedScheduling DNSConfigForming PolicyViolation Unhealthy";
const NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;
const KEPT_END = 300;

/** A cluster in a storm of events must not cost a hook its time, or the watcher its memory. */
export const MOST_WARNINGS = 6000;

export const WARNINGS: Query = {
  kind: "Event",
  most: MOST_WARNINGS,
  fieldSelector: ["type=Warning", ...NOISE.split(" ").map((reason) => `reason!=${reason}`)].join(","),
};

function all(notice: Operation, reasons: string): Record<string, Operation> {
  return Object.fromEntries(reasons.split(" ").map((reason) => [reason, notice]));
}

export function lastSeenOf({ lastTimestamp, series, eventTime, metadata }: KubeObject): number {
  const time = (series as { lastObservedTime?: string } | undefined)?.lastObservedTime ?? lastTimestamp ?? eventTime;
  return timeOf((time as string | undefined) ?? metadata.creationTimestamp) ?? 0;
}

export function operationOf({ reason, involvedObject }: KubeObject): Operation | undefined {
  const { kind = "" } = involvedObject as Partial<Warning["about"]>;
  const reasons = Object.hasOwn(NOTICES, kind) ? NOTICES[kind] : undefined;
  return reasons && Object.hasOwn(reasons, `${reason}`) ? reasons[`${reason}`] : undefined;
}

/** Undefined for an event that cannot be about anything that we serve. Anyone may write an event, so none of it is trusted. */
export function warningOf(event: KubeObject, served: Served): Warning | undefined {
  const { reason = "", message = "", firstTimestamp } = event as Partial<Record<string, string>>;
  const { kind = "", name = "", namespace, uid } = event.involvedObject as Partial<Warning["about"]>;
  const notice = operationOf(event);
  const servers = served.filter(({ driver }) => (kind === "Service") === (driver === undefined));
  if (!notice || servers.length === 0) return undefined;
  if (![name, namespace ?? "default"].every((it) => NAME.test(it))) return undefined;
  const volume = kind === "Pod" ? persistentVolumeIn(message) : undefined;
  if (kind === "Pod" && !volume) return undefined;
  const at = lastSeenOf(event);
  return {
    kind: "Warning",
    metadata: { name: event.metadata.name, uid: event.metadata.uid },
    about: { kind, name, namespace, uid },
    notice,
    reason,
    causes: Object.fromEntries(servers.map(({ component, causes }) => [component, causeOf(message, causes, notice)])),
    volume,
    firstAt: timeOf(firstTimestamp) ?? at,
    at,
    message: cutStart(sanitize(message.slice(-2 * KEPT_END), 2 * KEPT_END), KEPT_END),
  };
}

/** Most mounts that fail are of Secrets and ConfigMaps, whose messages say nothing of CSI. */
function persistentVolumeIn(message: string): string | undefined {
  const name = /for volume "([^"]{1,253})"/.exec(message)?.[1] ?? "";
  return NAME.test(name) && /rpc error|csi|Attach|MountDevice/i.test(message) ? name : undefined;
}
