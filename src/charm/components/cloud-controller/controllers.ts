import { podSpecOf, withPodSpec } from "../../../kube/objects.ts";
import type { Container } from "../../../kube/types.ts";
import type { NodeDeletion } from "../component.ts";
import { flagOf } from "../flags.ts";
import { isAtLeast } from "../releases.ts";
import { PROGRAM, PROVIDER_PREFIX } from "./names.ts";

// The cloud controller's --controllers flag, which says which of its loops run.

const FLAG = "controllers";
const LIFECYCLE = "cloud-node-lifecycle";

/** Each use of the flag adds to its list. A loop's name may end in `-controller`, and `service` has a long name too. */
function entriesOf(container: Container | undefined): string[] {
  const uses = (container?.args ?? []).filter((it) => it.startsWith("-") && flagOf(it) === FLAG);
  return uses.length > 0 ? uses.flatMap((it) => it.replace(/^[^=]*=?/, "").split(",")) : ["*"];
}

function loopOf(entry: string): string {
  return entry
    .replace(/^-|-controller$/g, "")
    .replace("service-lb", "service")
    .replace("node-route", "route");
}

/** The first entry that names the loop decides. */
export function runsLoop(container: Container | undefined, loop: string): boolean {
  const entries = entriesOf(container);
  const own = entries.find((it) => loopOf(it) === loop);
  return own === undefined ? entries.includes("*") : !own.startsWith("-");
}

export const NODE_DELETION: NodeDeletion = {
  // From v1.32 it reports an error for a node that it cannot find by name.
  applies: ({ spec }, release) =>
    spec?.providerID ? spec.providerID.startsWith(PROVIDER_PREFIX) : !isAtLeast(release, "v1.32.0"),
  turnedOff(workload) {
    const pod = podSpecOf(workload);
    const containers = pod.containers?.map((container) => {
      if (container.name !== PROGRAM || !runsLoop(container, LIFECYCLE)) return container;
      const entries = [...entriesOf(container).filter((it) => loopOf(it) !== LIFECYCLE), `-${LIFECYCLE}`];
      const others = (container.args ?? []).filter((it) => flagOf(it) !== FLAG);
      return { ...container, args: [...others, `--${FLAG}=${entries.join(",")}`] };
    });
    return withPodSpec(workload, { ...pod, containers });
  },
};
