import { sanitize } from "../../../base/redact.ts";
import type { ChangeSet, ChangeSetEntry } from "../../../kube/diff.ts";
import { kindNamed } from "../../../kube/kinds.ts";
import { lastEditor } from "../../../kube/managed-fields.ts";
import { isLastApplied } from "../../../kube/match.ts";
import { findObject, isWorkload } from "../../../kube/objects.ts";
import type { KubeObject } from "../../../kube/types.ts";
import type { Announcement } from "../../monitoring/events.ts";
import { WHY } from "../../monitoring/journal.ts";
import { COMPONENT_LABEL } from "../../names.ts";
import { isOfRemovalAccount } from "../../render/removal-account.ts";
import { isRolledBack } from "../../revisions/moves.ts";
import { isRevisionRecord } from "../../revisions/record.ts";
import type { Plan } from "../decide/plan.ts";

interface Why {
  readonly text: string;
  /** Set for a write that a Kubernetes Event tells of. */
  readonly event?: Pick<Announcement, "reason" | "message">;
}

/** Why an entry is written. `moving` names the components that are going to another revision. */
export function whyWritten({ sync, object, live }: ChangeSetEntry, plan: Plan, moving: readonly string[]): Why {
  if (sync === "extra")
    return {
      text: object.immutable
        ? WHY.unused
        : isOfRemovalAccount(object, plan.owner)
          ? WHY.bookkeeping
          : "no longer wanted",
    };
  if (sync === "max-unavailable") return { text: "maxUnavailable follows the dead nodes" };
  if (live && isLastApplied(object, live)) return repairOf(`an edit by ${sanitize(lastEditor(live) ?? "someone", 60)}`);
  if (isRevisionRecord(object) || isOfRemovalAccount(object, plan.owner)) return { text: WHY.bookkeeping };
  const name = object.metadata.labels?.[COMPONENT_LABEL];
  // Such an object first appears when the cluster starts to serve its kind.
  const isFollowingCluster = kindNamed(object.kind).isCustom;
  if (!live && !isFollowingCluster && (name ? !moving.includes(name) : moving.length === 0))
    return repairOf("a deletion");
  const record = [...plan.records].find(([component]) => component.name === name)?.[1];
  const isRollback = record && isRolledBack(record) && moving.includes(name ?? "");
  const reason = isRollback ? "Rollback" : "Rollout";
  const text = isRollback ? WHY.proven : WHY.current;
  return { text, event: isWorkload(object) ? { reason, message: `Applied ${text}` } : undefined };
}

function repairOf(what: string): Why {
  return { text: `repair of ${what}`, event: { reason: "Repair", message: `Undid ${what}` } };
}

/** `live` are the objects after the writes. */
export function announcementsOf(
  written: ChangeSet,
  why: (entry: ChangeSetEntry) => Why,
  live: readonly KubeObject[],
): Announcement[] {
  return written.flatMap((entry) => {
    const { event } = why(entry);
    return event ? { object: findObject(live, entry.object) ?? entry.object, ...event } : [];
  });
}
