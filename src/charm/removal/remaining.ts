import { readAll } from "../../health/read.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { kindNamed } from "../../kube/kinds.ts";
import { findObject, idOf, isWorkload, reference } from "../../kube/objects.ts";
import { APPLICATION_LABEL, hasOurManager, isOurs } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Footprint } from "../components/footprint.ts";
import { isPodOf, WORKLOADS } from "../components/footprint.ts";
import { referenceTo } from "../components/workloads.ts";
import { isOfRemovalAccount, namedBy, removalAccountName } from "../render/removal-account.ts";

export interface RemainingObjects {
  /** The removal role. Deleting it deletes the removal account too, so it goes last. */
  readonly role: KubeObject | undefined;
  /** Workloads first. */
  readonly objects: readonly KubeObject[];
  readonly pods: readonly KubeObject[];
}

/** What is left of ours. The removal account cannot list, so its role's own rules supply the names. */
export async function findRemaining(client: KubeClient, footprint: Footprint): Promise<RemainingObjects> {
  const { owner, objectQueries, podQueries } = footprint;
  const role = await client.get(reference("ClusterRole", removalAccountName(owner)));
  const named = namedBy(role);
  const listed = (await readAll(client, objectQueries).catch(ignoring(403)))?.found ?? [];
  const unnamed = WORKLOADS.map(referenceTo).filter((workload) => !findObject(named, workload));
  const fetched = await Promise.all([
    ...named.map((wanted) => findObject(listed, wanted) ?? client.get(wanted)),
    ...unnamed.map((wanted) => client.get(wanted).catch(ignoring(403))),
  ]);
  const found = [...listed.filter((object) => hasOurManager(object)), ...fetched].filter(
    (object) => object !== undefined,
  );
  const ours = found.filter(
    (object) => isOurs(object, owner) && !isOfRemovalAccount(object, owner) && !kindNamed(object.kind).neverPrune,
  );
  const objects = [...new Map(ours.map((object) => [idOf(object), object])).values()];

  // An adopted workload's first pods lack our label, and the pods of one that another has taken over still have it.
  const isOurPod = (pod: KubeObject): boolean =>
    WORKLOADS.filter((workload) => isPodOf(workload, pod)).some((workload) => {
      const live = findObject(found, referenceTo(workload));
      if (live) return isOurs(live, owner);
      const isLabelled = pod.metadata.labels?.[APPLICATION_LABEL] === owner.labels[APPLICATION_LABEL];
      return isLabelled || findObject(named, referenceTo(workload)) !== undefined;
    });
  return {
    role: role && isOurs(role, owner) ? role : undefined,
    objects: objects.toSorted((a, b) => Number(isWorkload(b)) - Number(isWorkload(a))),
    pods: (await readAll(client, podQueries)).found.filter(isOurPod),
  };
}
