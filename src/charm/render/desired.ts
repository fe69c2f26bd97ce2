import { isLive } from "../../health/nodes.ts";
import { nodeNameOf } from "../../health/placement.ts";
import type { Observed } from "../../health/read.ts";
import { type Rollout, rolloutOf } from "../../health/rollout.ts";
import type { Snapshot } from "../../health/snapshot.ts";
import { withMaxUnavailable } from "../../kube/match.ts";
import { findObject } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { removalAccountObjects } from "./removal-account.ts";

/** Everything that should be in the cluster: the rendered objects, and what follows from the cluster as it is now. */
export function desiredObjects(
  rendered: readonly KubeObject[],
  observed: Observed,
  owner: Owner,
  tokenGeneration?: number,
): KubeObject[] {
  return [
    ...rendered.map((object) => allowingForDeadNodes(object, observed.snapshot)),
    ...removalAccountObjects(rendered, observed.objects, owner, tokenGeneration),
  ];
}

/** A pod on a dead node counts as unavailable for ever, so each such pod raises its DaemonSet's maxUnavailable. */
function allowingForDeadNodes(object: KubeObject, snapshot: Snapshot): KubeObject {
  const live = object.kind === "DaemonSet" && !snapshot.nodes.every(isLive) && findObject(snapshot.workloads, object);
  if (!live) return object;
  const rollout = rolloutOf(live, snapshot);
  const unavailable = podsOnDeadNodes(rollout);
  return unavailable === 0
    ? object
    : withMaxUnavailable(object, Math.max(1, Math.ceil(rollout.wanted / 10)) + unavailable);
}

/** A dead node whose pod has gone is not counted by the DaemonSet's controller, and so not here either. */
export function podsOnDeadNodes({ all, deadNodes }: Rollout): number {
  const holding = new Set(all.map(nodeNameOf));
  return deadNodes.filter(({ metadata }) => holding.has(metadata.name)).length;
}
