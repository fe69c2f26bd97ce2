import { isLive } from "../health/nodes.ts";
import { rolloutOf } from "../health/rollout.ts";
import type { Snapshot } from "../health/snapshot.ts";
import { withPace } from "../kube/match.ts";
import { findObject, type KubeObject } from "../kube/objects.ts";
import type { World } from "../kube/world.ts";
import { withEditMarks } from "./edited-config.ts";
import { removerObjects } from "./remover.ts";
import { type Blueprint, render } from "./render.ts";

/** Everything that should be in the cluster, given what is there now. */
export function desiredObjects(blueprint: Blueprint, world: World): KubeObject[] {
  const { objects, snapshot } = world;
  const rendered = withEditMarks(render(blueprint), world);
  return [
    ...rendered.map((object) => paced(object, snapshot)),
    ...removerObjects(rendered, objects, blueprint.scope.owner),
  ];
}

/** A pod on a dead node counts as unavailable for ever, so each one needs a place of its own in the rollout's budget. */
function paced(object: KubeObject, snapshot: Snapshot): KubeObject {
  const live = object.kind === "DaemonSet" && !snapshot.nodes.every(isLive) && findObject(snapshot.workloads, object);
  if (!live) return object;
  const { wanted, deadNodes } = rolloutOf(live, snapshot);
  return deadNodes.length === 0 ? object : withPace(object, Math.max(1, Math.ceil(wanted / 10)) + deadNodes.length);
}
