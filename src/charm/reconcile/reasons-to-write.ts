import { sanitize } from "../../base/redact.ts";
import type { ChangeSet, ChangeSetEntry } from "../../kube/diff.ts";
import { lastEditor } from "../../kube/managed-fields.ts";
import { isLastApplied } from "../../kube/match.ts";
import { findObject, isWorkload } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Announcement } from "../monitoring/events.ts";
import { COMPONENT_LABEL } from "../names.ts";
import { isOfRemovalAccount } from "../render/removal-account.ts";
import { isRolledBack } from "../revisions/decide.ts";
import { isRecord } from "../revisions/record.ts";
import type { Plan } from "./plan.ts";

interface Why {
  readonly text: string;
  readonly reason?: Announcement["reason"];
}

/** Why an entry is written. `moving` names the components that are going to another revision. */
export function whyWritten({ sync, object, live }: ChangeSetEntry, plan: Plan, moving: readonly string[]): Why {
  if (sync === "extra") return { text: "no longer wanted" };
  if (sync === "max-unavailable") return { text: "maxUnavailable follows the dead nodes" };
  if (live && isLastApplied(object, live))
    return { text: `repair of an edit by ${sanitize(lastEditor(live) ?? "someone", 60)}`, reason: "Repair" };
  if (isRecord(object) || isOfRemovalAccount(object, plan.owner)) return { text: "bookkeeping" };
  const name = object.metadata.labels?.[COMPONENT_LABEL];
  const isFollowingCluster = object.kind === "VolumeSnapshotClass";
  if (!live && !isFollowingCluster && (name ? !moving.includes(name) : moving.length === 0))
    return { text: "repair of a deletion", reason: "Repair" };
  const record = [...plan.records].find(([component]) => component.name === name)?.[1];
  const isRollback = record && isRolledBack(record) && moving.includes(name ?? "");
  const reason = isRollback ? "Rollback" : "Rollout";
  return {
    text: isRollback ? "the last proven settings" : "the current settings",
    reason: isWorkload(object) ? reason : undefined,
  };
}

/** `live` are the objects after the writes. */
export function announcementsOf(
  written: ChangeSet,
  why: (entry: ChangeSetEntry) => Why,
  live: readonly KubeObject[],
): Announcement[] {
  return written.flatMap((entry) => {
    const { text, reason } = why(entry);
    const message = reason === "Repair" ? text.replace(/^repair of/, "Undid") : `Applied ${text}`;
    return reason ? { object: findObject(live, entry.object) ?? entry.object, reason, message } : [];
  });
}
