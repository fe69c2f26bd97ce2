import { reference } from "../../../kube/objects.ts";
import type { KubeObject, VolumeSpec } from "../../../kube/types.ts";
import { NOVA } from "../../../openstack/catalog.ts";
import { settingsOfSection } from "../../../openstack/cloud-conf.ts";
import { keysOfType, SHARED_SECTIONS } from "../../../openstack/known-settings.ts";
import type { Config } from "../../generated/config.ts";
import { classValues } from "../class-traits.ts";
import type { Component, RenderContext, Storage, WorkloadDefinition } from "../component.ts";
import { CSI_KINDS, type CsiOptions, csiValues, readCsiOptions, resizerRights, volumeWithClaim } from "../csi.ts";
import { flagValue, isFlagOn } from "../flags.ts";
import { storageHazards } from "../hazards.ts";
import { chosenRelease, isAtLeast } from "../releases.ts";
import { storageRemarks } from "../storage-remarks.ts";
import { fromTemplate } from "../templates.ts";
import { CINDER_CAUSES, CINDER_LOG_LINES } from "./causes.ts";
import { CINDER, cloudNeeds, ignoresZones, zonesFit } from "./cloud.ts";
import { DRIVER, NODE_WORKLOAD, PLUGIN, ZONE_LABEL } from "./names.ts";
import { inlineVolumeUsers, loginFlags, runsWithoutLogin } from "./node-login.ts";
import { renderSnapshotClass, type SnapshotClass, snapshotClassesOf } from "./snapshot-classes.ts";
import { CINDER_STOCKS, cinderQuotas } from "./stocks.ts";
import { MAIN_CLASS, type StorageClass, storageClassesOf } from "./storage-classes.ts";

const METADATA_SERVICE = "169.254.169.254";

const LEASES = {
  "csi-provisioner": "cinder-csi-openstack-org",
  "csi-attacher": "external-attacher-leader-cinder-csi-openstack-org",
  "csi-resizer": "external-resizer-cinder-csi-openstack-org",
  "csi-snapshotter": "external-snapshotter-leader-cinder-csi-openstack-org",
};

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
  accessMode: "ReadWriteOnce",
  // The image has no shell in older releases, so its disk tools write and read.
  probe: (word) => ({
    write: ["/sbin/mke2fs", "-q", "-F", "-L", word, "/data/probe", "1024"],
    read: ["/sbin/blkid", "-c", "/dev/null", "-t", `LABEL=${word}`, "/data/probe"],
    hold: ["/bin/findmnt", "--poll"],
  }),
};

interface CinderOptions extends CsiOptions {
  readonly topology: boolean;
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
  kinds: CSI_KINDS,
  workloads: [CSI_CONTROLLER, CSI_NODES],
  furtherRights: resizerRights("csi-resizer-role"),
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
    const classes = { StorageClass: options.storageClasses, VolumeSnapshotClass: options.snapshotClasses };
    return { release, settings, classes, render: (context) => render(options, context) };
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
  return {
    ...readCsiOptions(config),
    topology: config.topology,
    storageClasses: storageClassesOf(config),
    snapshotClasses: snapshotClassesOf(config["snapshot-classes"]),
  };
}

function render(options: CinderOptions, context: RenderContext): KubeObject[] {
  const { topology, replicas, storageClasses, snapshotClasses } = options;
  const { release, serverZones, settings, hasLoginUsers } = context;
  const values = {
    ...csiValues(options, context),
    topology,
    loginFlags: loginFlags(release, hasLoginUsers),
    // The older provisioner sets no finalizer, but must drop those that the newer one has set.
    finalizerVerb: isAtLeast(release, "v1.32.0") ? "patch" : "update",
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

/** A volume with `cinder` set is of the former built-in plugin, which the CSI driver serves too. */
function servedVolume(volume: KubeObject): string | undefined {
  const { csi, cinder } = (volume.spec ?? {}) as VolumeSpec;
  return csi?.driver === DRIVER || cinder ? volumeWithClaim(volume) : undefined;
}
