import { tagOf } from "../../../kube/objects.ts";
import type { KubeObject, VolumeSpec } from "../../../kube/types.ts";
import type { Storage } from "../component.ts";
import { flagValue, isFlagOn } from "../flags.ts";
import { type Change, type Hazard, type Setup, storageHazards } from "../hazards.ts";
import { minorOf } from "../releases.ts";
import { mainContainer } from "../workloads.ts";
import { CLASSES_OPTION, DRIVER, SEVERAL_CLIENTS } from "./names.ts";

export function isShare({ spec }: KubeObject): boolean {
  return (spec as VolumeSpec | undefined)?.csi?.driver === DRIVER;
}

export function manilaHazards(change: Change, storage: Storage): Hazard[] {
  const general = storageHazards(change, storage, {
    enabledBy: "enable-manila-csi",
    classOption: CLASSES_OPTION,
    isAttached: false,
    serves: isShare,
    servingFlags: (container, workload) => [
      isFlagOn(container, `provide-${workload === storage.nodePlugin ? "node" : "controller"}-service`) ?? true,
      ...["drivername", "share-protocol-selector"].map((flag) => flagValue(container, flag)),
    ],
  });
  return [...general, ...stepBack(change, storage)];
}

/** From 1.35 a volume lists its access rules under a new key, without which an older node plugin does not mount it. */
function stepBack({ before, after }: Change, { nodePlugin }: Storage): Hazard[] {
  const knowsKey = ({ objects, release }: Setup): boolean => {
    const plugin = mainContainer(objects, nodePlugin);
    return (minorOf(plugin && tagOf(plugin)) ?? minorOf(release) ?? 0) >= (minorOf(SEVERAL_CLIENTS) ?? 0);
  };
  if (!after || !knowsKey(before) || knowsKey(after)) return [];
  return [
    {
      change: ["before", SEVERAL_CLIENTS],
      options: ["storage-release", "images", "patches"],
      loss: "driver",
      isReversible: true,
      isLasting: true,
      kind: "PersistentVolume",
      isAtStake: (it) => isShare(it) && "shareAccessIDs" in ((it.spec as VolumeSpec).csi?.volumeAttributes ?? {}),
    },
  ];
}
