import { isLive } from "../../health/nodes.ts";
import type { Observed } from "../../health/read.ts";
import { rolloutOf } from "../../health/rollout.ts";
import type { Snapshot } from "../../health/snapshot.ts";
import { withMaxUnavailable } from "../../kube/match.ts";
import { findObject } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { withEditMarks } from "./edited-config.ts";
import { removalAccountObjects } from "./removal-account.ts";

/** Everything that should be in the cluster: the rendered objects, and what follows from the cluster as it is now. */
export function desiredObjects(rendered: readonly KubeObject[], observed: Observed, owner: Owner): KubeObject[] {
  const marked = withEditMarks(rendered, observed);
  return [
    ...marked.map((object) => allowingForDeadNodes(object, observed.snapshot)),
    ...removalAccountObjects(marked, observed.objects, owner),
  ];
}

/** A pod on a dead node counts as unavailable for ever, so each such pod raises its DaemonSet's maxUnavailable. */
function allowingForDeadNodes(object: KubeObject, snapshot: Snapshot): KubeObject {
  const live = object.kind === "DaemonSet" && !snapshot.nodes.every(isLive) && findObject(snapshot.workloads, object);
  if (!live) return object;
  const { wanted, deadNodes } = rolloutOf(live, snapshot);
  return deadNodes.length === 0
    ? object
    : withMaxUnavailable(object, Math.max(1, Math.ceil(wanted / 10)) + deadNodes.length);
}
