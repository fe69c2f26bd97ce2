import { blocked, type Finding } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { counted, nameSome } from "../../../base/text.ts";
import { about } from "../../../health/evidence.ts";
import { isLive } from "../../../health/nodes.ts";
import { fitsDaemon } from "../../../health/placement.ts";
import { rolloutOf } from "../../../health/rollout.ts";
import type { Snapshot } from "../../../health/snapshot.ts";
import { type ChangeSet, having } from "../../../kube/diff.ts";
import { hasOurConfiguration, maxUnavailableOf } from "../../../kube/match.ts";
import { findObject, namesOf, podSpecOf, shortName, tagOf } from "../../../kube/objects.ts";
import type { KubeObject } from "../../../kube/types.ts";
import { podsOnDeadNodes } from "../../render/desired.ts";
import { isRevisionRecord } from "../../revisions/record.ts";

// What policies and people have done to our objects that we leave standing, and what it costs.

interface Kept {
  readonly object: KubeObject;
  readonly live: KubeObject;
  readonly isPinned?: boolean;
}

function kept(changes: ChangeSet): Kept[] {
  return having(changes, "correct", "max-unavailable").flatMap(({ live, ...entry }) =>
    live ? { ...entry, live } : [],
  );
}

/** The rewrites that keep pods from the current configuration. */
export function rewriteFindings(changes: ChangeSet, snapshot: Snapshot): Finding[] {
  return kept(changes).flatMap((entry) => {
    const { object, live } = entry;
    if (hasOurConfiguration(object, live) || isRevisionRecord(object))
      return (entry.isPinned && stoppedRollout(entry, snapshot)) || [];
    const what = object.kind === "Secret" ? "its data" : "the Secret that it mounts";
    return blocked("Rewritten", `${shortName(object)}: a policy changes ${what}`, {
      ...about(object),
      cure: "exempt it from that policy",
    });
  });
}

function stoppedRollout({ object, live }: Kept, snapshot: Snapshot): Finding | undefined {
  const workload = findObject(snapshot.workloads, object);
  const rollout = workload && rolloutOf(workload, snapshot);
  if (!rollout?.observed || rollout.old.every(({ metadata }) => metadata.deletionTimestamp)) return undefined;
  const limit = maxUnavailableOf(live) ?? 1;
  const scheduled = workload?.status?.desiredNumberScheduled ?? 0;
  const allowed = typeof limit === "number" ? limit : Math.ceil((Number.parseInt(limit, 10) * scheduled) / 100);
  if (podsOnDeadNodes(rollout) < allowed) return undefined;
  const message = `${object.metadata.name} does not roll out: a policy keeps maxUnavailable at ${limit}, and dead nodes use that up`;
  return blocked("RolloutPaused", message, { ...about(object), cure: "delete the dead nodes" });
}

export function rewriteNotices(changes: ChangeSet, snapshot: Snapshot): Notice[] {
  return kept(changes).flatMap((entry) => [...nodesLeftOut(entry, snapshot), ...rewrittenContainers(entry)]);
}

function nodesLeftOut({ object, live }: Kept, { nodes }: Snapshot): Notice[] {
  const [ours, actual] = [podSpecOf(object), podSpecOf(live)];
  const isSame =
    JSON.stringify([ours.nodeSelector, ours.affinity]) === JSON.stringify([actual.nodeSelector, actual.affinity]);
  if (object.kind !== "DaemonSet" || isSame) return [];
  const left = namesOf(nodes.filter((node) => isLive(node) && fitsDaemon(ours, node) && !fitsDaemon(actual, node)));
  const message = `added placement keeps ${object.metadata.name} off ${counted(left.length, "node")}; use node-selector`;
  return left.length > 0 ? [{ reason: "NodesLeftOut", message, nodes: left, ...about(object) }] : [];
}

/** A policy may move an image to a mirror and add arguments. One that changes a release or drops an argument undoes an option. */
function rewrittenContainers({ object, live }: Kept): Notice[] {
  const rewritten = (podSpecOf(object).containers ?? []).filter((ours) => {
    const actual = podSpecOf(live).containers?.find(({ name }) => name === ours.name);
    return (
      !actual || (tagOf(actual) ?? tagOf(ours)) !== tagOf(ours) || ours.args?.some((arg) => !actual.args?.includes(arg))
    );
  });
  const message = `a policy changes the release or arguments of ${nameSome(
    rewritten.map(({ name }) => name),
    1,
  )}`;
  return rewritten.length > 0 ? [{ reason: "PolicyRewrite", message, ...about(object) }] : [];
}
