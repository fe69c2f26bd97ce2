import { isDeepStrictEqual } from "node:util";
import { asDaemon, selects, untoleratedTaints } from "../../health/placement.ts";
import { namesOf, podSpecOf } from "../../kube/objects.ts";
import type { AttachmentSpec, Container, KubeObject, Node, VolumeSpec } from "../../kube/types.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Storage, WorkloadDefinition } from "./component.ts";
import { findWorkload, mainContainer } from "./workloads.ts";

// What a change could take from users, judged from the component alone. Their objects then say whether it does.

/** What a component runs, or would run. */
export interface Setup {
  /** Its part of cloud.conf, without the login. */
  readonly settings: readonly Setting[];
  readonly objects: readonly KubeObject[];
  readonly clusterName?: string;
  readonly release?: string;
}

export interface Change {
  readonly before: Setup;
  /** Unset if the component is turned off. */
  readonly after?: Setup;
  readonly nodes: readonly Node[];
}

export type UserKind = "Service" | "PersistentVolume" | "VolumeAttachment" | "Node";

export interface Hazard {
  /** What changes, from what to what. A consent covers only this. */
  readonly change: readonly unknown[];
  /** The options that can bring it, the likeliest first. */
  readonly options: readonly string[];
  /** What each object loses, such as `public address`. */
  readonly loss: string;
  /** Whether setting the option back restores that. */
  readonly isReversible: boolean;
  /** Set where the objects stay broken, so that a notice follows the consent. */
  readonly isLasting?: boolean;
  readonly kind: UserKind;
  isAtStake(object: KubeObject): boolean;
}

/** The options that reach a program's flags. */
export const FLAG_OPTIONS = ["extra-args", "patches"];

/** Why the programs of a CSI driver would no longer serve volumes. `flags` are those of its own that do so when changed. */
export function storageHazards(
  { before, after, nodes }: Change,
  { driver, controller, nodePlugin }: Storage,
  own: {
    readonly enabledBy: string;
    readonly classOption: string;
    /** Whether Kubernetes records on which node a volume is in use. */
    readonly isAttached: boolean;
    serves(volume: KubeObject): boolean;
    /** The values of the flags that decide whether this container serves at all. */
    servingFlags(container: Container | undefined, workload: WorkloadDefinition): unknown;
  },
): Hazard[] {
  const ofDriver = {
    loss: "driver",
    isReversible: true,
    isLasting: true,
    kind: "PersistentVolume",
    isAtStake: own.serves,
  } as const;
  if (!after) return [{ ...ofDriver, change: ["off"], options: [own.enabledBy] }];

  const flagsIn = ({ objects }: Setup): unknown[] =>
    [controller, nodePlugin].map((it) => own.servingFlags(mainContainer(objects, it), it));
  const dropped = namesOf(nodes.filter((it) => runsOn(before, nodePlugin, it) && !runsOn(after, nodePlugin, it)));
  const droppedNames = new Set<unknown>(dropped);
  const classesIn = ({ objects }: Setup): string[] => namesOf(objects.filter(({ kind }) => kind === "StorageClass"));
  const lostClasses = classesIn(before).filter((name) => !classesIn(after).includes(name));
  const hazards: (Hazard | false)[] = [
    !isDeepStrictEqual(flagsIn(before), flagsIn(after)) && {
      ...ofDriver,
      change: flagsIn(after),
      options: FLAG_OPTIONS,
    },
    dropped.length > 0 && {
      ...ofDriver,
      change: ["nodes", dropped],
      options: ["node-selector", "patches"],
      ...(own.isAttached && {
        kind: "VolumeAttachment",
        isAtStake: ({ spec }) => {
          const { attacher, nodeName } = spec as AttachmentSpec;
          return attacher === driver && droppedNames.has(nodeName);
        },
      }),
    },
    lostClasses.length > 0 && {
      ...ofDriver,
      change: ["classes", lostClasses],
      options: [own.classOption],
      loss: "class",
      isAtStake: ({ spec }) => lostClasses.includes((spec as VolumeSpec).storageClassName ?? ""),
    },
  ];
  return hazards.filter((it) => it !== false);
}

/** A pod stays on a node whose taint only keeps new ones away. */
function runsOn({ objects }: Setup, workload: WorkloadDefinition, node: Node): boolean {
  const placement = asDaemon(podSpecOf(findWorkload(objects, workload)));
  return selects(placement, node) && untoleratedTaints(placement, node).every(({ effect }) => effect !== "NoExecute");
}
