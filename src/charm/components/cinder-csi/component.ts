import { posix } from "node:path";
import { invalidOption } from "../../../base/finding.ts";
import type { Mapping } from "../../../base/json.ts";
import { shaped } from "../../../base/option-values.ts";
import { idOf, reference } from "../../../kube/objects.ts";
import type { KubeObject, Requirement, VolumeSpec } from "../../../kube/types.ts";
import { NOVA } from "../../../openstack/catalog.ts";
import { settingsOfSection } from "../../../openstack/cloud-conf.ts";
import { keysOfType, SHARED_SECTIONS } from "../../../openstack/known-settings.ts";
import type { Config } from "../../generated/config.ts";
import type { Component, FurtherRight, RenderContext, Storage, WorkloadDefinition } from "../component.ts";
import { classValues } from "../class-traits.ts";
import { flagValue, isFlagOn } from "../flags.ts";
import { storageHazards } from "../hazards.ts";
import { chosenRelease, isAtLeast } from "../releases.ts";
import { storageRemarks } from "../storage-remarks.ts";
import { fromTemplate } from "../templates.ts";
import { CINDER_CAUSES, CINDER_LOG_LINES } from "./causes.ts";
import { CINDER, cloudNeeds, ignoresZones, zonesFit } from "./cloud.ts";
import { DRIVER, NODE_WORKLOAD, PLUGIN, ZONE_LABEL } from "./names.ts";
import { inlineVolumeUsers, loginFlags, runsWithoutLogin } from "./node-login.ts";
import { CINDER_STOCKS, cinderQuotas } from "./stocks.ts";
import { renderSnapshotClass, type SnapshotClass, snapshotClassesOf } from "./snapshot-classes.ts";
import { MAIN_CLASS, type StorageClass, storageClassesOf } from "./storage-classes.ts";

const MOST_REPLICAS = 9;
/** A Lease must expire (15 s) and be taken (5 s), and its new holder settle, before the next replica goes. */
const TAKEOVER_SECONDS = 30;
const METADATA_SERVICE = "169.254.169.254";

const LEASES = {
  "csi-provisioner": "cinder-csi-openstack-org",
  "csi-attacher": "external-attacher-leader-cinder-csi-openstack-org",
  "csi-resizer": "external-resizer-cinder-csi-openstack-org",
  "csi-snapshotter": "external-snapshotter-leader-cinder-csi-openstack-org",
};

const RESIZER = { role: "csi-resizer-role", container: "csi-resizer" };
const READ = ["get", "list", "watch"];
/** Without these the resizer would lead, and wait for good for a list that is refused. */
const FURTHER_RIGHTS: readonly FurtherRight[] = [
  {
    ...RESIZER,
    rule: { apiGroups: [""], resources: ["pods"], verbs: READ },
    isNeeded: (it) => isFlagOn(it, "handle-volume-inuse-error") ?? true,
  },
  {
    ...RESIZER,
    rule: { apiGroups: ["storage.k8s.io"], resources: ["volumeattributesclasses"], verbs: READ },
    // The feature is on by default from the resizer's v2, which `images` can name.
    isNeeded: (it) =>
      !/:v1\./.test(it.image ?? "") || /VolumeAttributesClass|AllBeta/.test(flagValue(it, "feature-gates") ?? ""),
  },
];

export const CSI_CONTROLLER: WorkloadDefinition = {
  podLabel: "app",
  container: PLUGIN,
  kind: "Deployment",
  name: "csi-cinder-controllerplugin",
  shortName: "csi-controller",
  title: "CSI controller",
  leases: LEASES,
  replicasOption: "csi-controller-replicas",
};

export const CSI_NODES: WorkloadDefinition = {
  podLabel: "app",
  container: PLUGIN,
  kind: "DaemonSet",
  name: NODE_WORKLOAD,
  shortName: "csi-node",
  title: "CSI nodes",
  withoutLogin: {
    reads: ["Metadata", "node-volume-attach-limit", "rescan-on-resize"],
    applies: runsWithoutLogin,
  },
};

const STORAGE: Storage = {
  driver: DRIVER,
  inTreeSource: "cinder",
  zoneLabel: ZONE_LABEL,
  mainClass: MAIN_CLASS,
  controller: CSI_CONTROLLER,
  nodePlugin: CSI_NODES,
  // Cinder takes no snapshot of an attached volume without this.
  snapshotParameters: { "force-create": "true" },
};

interface CinderOptions {
  readonly kubeletDir: string;
  readonly topology: boolean;
  readonly replicas: number;
  readonly storageClasses: readonly StorageClass[];
  readonly snapshotClasses: readonly SnapshotClass[];
}

/** The Cinder CSI driver, which makes, attaches and mounts volumes, and its storage classes. */
export const cinderCsi: Component = {
  name: "cinder-csi",
  title: "Cinder CSI",
  enabledBy: "enable-cinder-csi",
  listedAs: "cinder-csi-driver",
  releaseOption: "storage-release",
  options: [
    "kubelet-dir",
    "topology",
    "ignore-volume-az",
    "availability-zone",
    "reclaim-policy",
    "storage-class-default",
    "storage-classes",
    "snapshot-classes",
    "csi-controller-replicas",
  ],
  classOptions: ["availability-zone", "reclaim-policy", "storage-class-default", "storage-classes", "snapshot-classes"],
  formerSecret: "csi-cinder-cloud-config",
  formerObjects: [
    reference("ClusterRole", "csi-nodeplugin-role"),
    reference("ClusterRoleBinding", "csi-nodeplugin-binding"),
  ],
  kinds: [
    "ServiceAccount",
    "ClusterRole",
    "ClusterRoleBinding",
    "CSIDriver",
    "StorageClass",
    "VolumeSnapshotClass",
    "PodDisruptionBudget",
    "DaemonSet",
    "Deployment",
  ],
  workloads: [CSI_CONTROLLER, CSI_NODES],
  furtherRights: FURTHER_RIGHTS,
  confSections: {
    ...SHARED_SECTIONS,
    BlockStorage: {
      keys: {
        "node-volume-attach-limit": "number",
        ...keysOfType("boolean", "rescan-on-resize ignore-volume-az ignore-volume-microversion"),
      },
    },
  },
  directHosts: [METADATA_SERVICE],
  storage: STORAGE,
  stocks: CINDER_STOCKS,
  causes: CINDER_CAUSES,
  logLines: CINDER_LOG_LINES,

  configure(config) {
    const options = readOptions(config);
    const release = chosenRelease("storage-release", config["storage-release"]);
    const settings = settingsOfSection("BlockStorage", { "ignore-volume-az": config["ignore-volume-az"] && "true" });
    return { release, settings, render: (context) => render(options, context) };
  },
  services: () => [NOVA, CINDER],
  cloudNeeds,
  quotas: cinderQuotas,
  remarks: (client, setup) => storageRemarks(client, STORAGE, setup, "storage-class-default"),
  fitWith: zonesFit,
  hazards: (change) =>
    storageHazards(change, STORAGE, {
      enabledBy: "enable-cinder-csi",
      classOption: "storage-classes",
      isAttached: true,
      serves: (volume) => servedVolume(volume) !== undefined,
      servingFlags: (container, workload) => [
        isFlagOn(container, workload === CSI_NODES ? "provide-node-service" : "provide-controller-service") ?? true,
        flagValue(container, "cloud-name") ?? "",
      ],
    }),
  dependents: () => ({ query: { kind: "PersistentVolume" }, nameOf: servedVolume }),
  loginUsers: inlineVolumeUsers,
  cureFor: ({ cause }) => (cause === "HostPathMissing" ? "set kubelet-dir" : undefined),
};

function readOptions(config: Config): CinderOptions {
  const kubeletDir = shaped(
    "kubelet-dir",
    config["kubelet-dir"],
    /^(?!.*\/\.\.?(\/|$))\/+[\w.@+-][\w./@+-]*$/,
    "give an absolute path such as /var/lib/kubelet",
  );
  const replicas = config["csi-controller-replicas"];
  if (replicas < 1 || replicas > MOST_REPLICAS)
    throw invalidOption("csi-controller-replicas", `${replicas} is out of range`, `use 1 to ${MOST_REPLICAS}`);
  return {
    replicas,
    kubeletDir: posix.resolve(kubeletDir || "/var/lib/kubelet"),
    topology: config.topology,
    storageClasses: storageClassesOf(config),
    snapshotClasses: snapshotClassesOf(config["snapshot-classes"]),
  };
}

function render(
  { kubeletDir, topology, replicas, storageClasses, snapshotClasses }: CinderOptions,
  { release, controllerNodes, nodes, serverZones, settings, hasLoginUsers, podValues }: RenderContext,
): KubeObject[] {
  // A flag that a release does not know stops its program.
  const since = (tag: string, text: string): string | undefined => (isAtLeast(release, tag) ? text : undefined);
  const values = {
    ...podValues,
    ...release.sidecars,
    kubeletDir,
    topology,
    replicas,
    readySeconds: replicas > 1 ? TAKEOVER_SECONDS : podValues.settleSeconds,
    requiredNodes: nodeTerms([...controllerNodes, ...nodes]),
    nodeAffinity:
      nodes.length > 0
        ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: nodeTerms(nodes) } }
        : undefined,
    pvcAnnotationsFlag: since("v1.32.0", "--pvc-annotations"),
    loginFlags: loginFlags(release, hasLoginUsers),
    // The older provisioner sets no finalizer, but must drop those that the newer one has set.
    finalizerVerb: since("v1.32.0", "patch") ?? "update",
    snapshotterUpdate: isAtLeast(release, "v1.32.0") ? undefined : "update",
    attacherLease: LEASES["csi-attacher"],
    provisionerLease: LEASES["csi-provisioner"],
    resizerLease: LEASES["csi-resizer"],
    snapshotterLease: LEASES["csi-snapshotter"],
  };
  // With ignore-volume-az, a pod anywhere may use a volume of any zone.
  const podZones = topology && !ignoresZones(settings) ? serverZones : [];
  const files = ["rbac", "driver", "controller", "node", ...(replicas > 1 ? ["budget"] : [])];
  return [
    ...files.flatMap((file) => fromTemplate(`cinder-csi/${file}`, values)),
    ...snapshotClasses.flatMap(renderSnapshotClass),
    ...storageClasses.flatMap((it) => renderClass(it, podZones)),
  ];
}

/** A class whose zone is among `podZones` schedules its pods there. */
function renderClass(storageClass: StorageClass, podZones: readonly string[]): KubeObject[] {
  const { zone, allowedZones } = storageClass;
  const values = allowedZones.length > 0 ? allowedZones : podZones.filter((it) => it === zone);
  return fromTemplate("cinder-csi/storage-class", {
    ...classValues(storageClass),
    allowedTopologies: values.length > 0 ? [{ matchLabelExpressions: [{ key: ZONE_LABEL, values }] }] : undefined,
  });
}

function nodeTerms(matchExpressions: readonly Requirement[]): Mapping | undefined {
  return matchExpressions.length > 0 ? { nodeSelectorTerms: [{ matchExpressions }] } : undefined;
}

/** A volume with `cinder` set is of the former built-in plugin, which the CSI driver serves too. */
function servedVolume(volume: KubeObject): string | undefined {
  const { csi, cinder, claimRef } = (volume.spec ?? {}) as VolumeSpec;
  const claim = claimRef ? ` (PersistentVolumeClaim/${claimRef.namespace}/${claimRef.name})` : "";
  return csi?.driver === DRIVER || cinder ? idOf(volume) + claim : undefined;
}
