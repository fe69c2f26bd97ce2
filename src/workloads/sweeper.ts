import type { KubeClient } from "../kube/client.ts";
import { kindNamed } from "../kube/kinds.ts";
import { idOf, isWorkload, shortName } from "../kube/objects.ts";
import { hasOurManager } from "../kube/owner.ts";
import type { KubeObject, Resource } from "../kube/types.ts";
import { KubeWriter } from "../kube/writer.ts";
import { observe } from "./observe.ts";
import type { Site } from "./pass.ts";
import { definePlaces } from "./places.ts";
import { readRecord, recordReference } from "./record.ts";
import { deleteAll, type Sweeper } from "./removal.ts";

export interface Left {
  /** Workloads first. */
  readonly objects: readonly KubeObject[];
  readonly pods: readonly Resource[];
  /** The record and its namespace. They go last, since a removal that is cut short needs the record to go on. */
  readonly last: readonly KubeObject[];
  /** Claims and the like, which stay. */
  readonly kept: readonly KubeObject[];
}

/** Removes all that the record leads to. It needs no rendering, whose inputs may be gone by now. */
export function sweeperOf({ owner, home, formerHome, alsoDelete }: Omit<Site, "client">): Sweeper<Left> {
  const lastIds = [idOf(recordReference(owner, home)), `Namespace/${home}`];
  return {
    async find(client: KubeClient): Promise<Left> {
      const { places } = await readRecord(client, owner, home, formerHome);
      const { objects: found, snapshot } = await observe(client, definePlaces(places, alsoDelete), owner);
      const ours = found.filter((object) => hasOurManager(object, owner.manager));
      const {
        objects = [],
        last = [],
        kept = [],
      } = Object.groupBy(ours, (object) => {
        if (kindNamed(object.kind).neverPrune) return "kept";
        return lastIds.includes(idOf(object)) ? "last" : "objects";
      });
      const pods = snapshot.pods.map(({ metadata }) => ({ kind: "Pod", metadata }));
      return { objects: objects.sort((a, b) => Number(isWorkload(b)) - Number(isWorkload(a))), pods, last, kept };
    },
    async sweep(client: KubeClient, { objects, pods, last }: Left): Promise<boolean> {
      const isClear = objects.length + pods.length === 0;
      await deleteAll(new KubeWriter(client), isClear ? last : objects);
      return isClear;
    },
    awaited: ({ objects, pods }: Left): string[] => [...objects, ...pods].map(shortName),
  };
}
