import { posix } from "node:path";
import { invalidOption } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import { shaped } from "../../base/option-values.ts";
import { idOf } from "../../kube/objects.ts";
import type { KubeObject, Requirement, VolumeSpec } from "../../kube/types.ts";
import type { Config } from "../generated/config.ts";
import type { FurtherRight, RenderContext } from "./component.ts";
import { flagValue, isFlagOn } from "./flags.ts";
import { isAtLeast } from "./releases.ts";

// What the CSI drivers have in common: their sidecars, their placement and two options.

const MOST_REPLICAS = 9;
/** A Lease must expire (15 s) and be taken (5 s), and its new holder settle, before the next replica goes. */
const TAKEOVER_SECONDS = 30;
const READ = ["get", "list", "watch"];

export const CSI_KINDS = [
  "ServiceAccount",
  "ClusterRole",
  "ClusterRoleBinding",
  "CSIDriver",
  "StorageClass",
  "VolumeSnapshotClass",
  "PodDisruptionBudget",
  "DaemonSet",
  "Deployment",
];

export interface CsiOptions {
  readonly kubeletDir: string;
  readonly replicas: number;
}

export function readCsiOptions(config: Config): CsiOptions {
  const kubeletDir = shaped(
    "kubelet-dir",
    config["kubelet-dir"],
    /^(?!.*\/\.\.?(\/|$))\/+[\w.@+-][\w./@+-]*$/,
    "give an absolute path such as /var/lib/kubelet",
  );
  const replicas = config["csi-controller-replicas"];
  if (replicas < 1 || replicas > MOST_REPLICAS)
    throw invalidOption("csi-controller-replicas", `${replicas} is out of range`, `use 1 to ${MOST_REPLICAS}`);
  return { replicas, kubeletDir: posix.resolve(kubeletDir || "/var/lib/kubelet") };
}

/** The values that the templates of every driver take. */
export function csiValues(
  { kubeletDir, replicas }: CsiOptions,
  { release, controllerNodes, nodes, podValues }: RenderContext,
): Mapping {
  return {
    ...podValues,
    ...release.sidecars,
    kubeletDir,
    replicas,
    readySeconds: replicas > 1 ? TAKEOVER_SECONDS : podValues.settleSeconds,
    requiredNodes: nodeTerms([...controllerNodes, ...nodes]),
    nodeAffinity:
      nodes.length > 0
        ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: nodeTerms(nodes) } }
        : undefined,
    // A flag that a release does not know stops its program.
    pvcAnnotationsFlag: isAtLeast(release, "v1.32.0") ? "--pvc-annotations" : undefined,
  };
}

function nodeTerms(matchExpressions: readonly Requirement[]): Mapping | undefined {
  return matchExpressions.length > 0 ? { nodeSelectorTerms: [{ matchExpressions }] } : undefined;
}

/** Without these the resizer would lead, and wait for good for a list that is refused. */
export function resizerRights(role: string): FurtherRight[] {
  const resizer = { role, container: "csi-resizer" };
  return [
    {
      ...resizer,
      rule: { apiGroups: [""], resources: ["pods"], verbs: READ },
      isNeeded: (it) => isFlagOn(it, "handle-volume-inuse-error") ?? true,
    },
    {
      ...resizer,
      rule: { apiGroups: ["storage.k8s.io"], resources: ["volumeattributesclasses"], verbs: READ },
      // The feature is on by default from the resizer's v2, which `images` can name.
      isNeeded: (it) =>
        !/:v1\./.test(it.image ?? "") || /VolumeAttributesClass|AllBeta/.test(flagValue(it, "feature-gates") ?? ""),
    },
  ];
}

/** How to name a volume to the operator. */
export function volumeWithClaim(volume: KubeObject): string {
  const { claimRef } = (volume.spec ?? {}) as VolumeSpec;
  return idOf(volume) + (claimRef ? ` (PersistentVolumeClaim/${claimRef.namespace}/${claimRef.name})` : "");
}
