import { invalidOption } from "../../../base/finding.ts";
import type { KubeObject, Labels } from "../../../kube/types.ts";
import { NOVA } from "../../../openstack/catalog.ts";
import { type ClassTraits, classValues } from "../class-traits.ts";
import type { Component, RenderContext, Storage, WorkloadDefinition } from "../component.ts";
import { CSI_KINDS, type CsiOptions, csiValues, readCsiOptions, resizerRights, volumeWithClaim } from "../csi.ts";
import { chosenRelease, isAtLeast } from "../releases.ts";
import { fromTemplate } from "../templates.ts";
import { MANILA_CAUSES, MANILA_LOG_LINES } from "./causes.ts";
import { cloudNeeds, MANILA, withAnswers } from "./cloud.ts";
import { isShare, manilaHazards } from "./hazards.ts";
import { LOGIN_SECRET, MANILA_LOGIN, secretParameters } from "./login.ts";
import { CLASSES_OPTION, DRIVER, MAIN_CLASS, PLUGIN, SEVERAL_CLIENTS, SNAPSHOT_CLASS } from "./names.ts";
import { CLIENTS, shareClassesOf } from "./share-classes.ts";
import { MANILA_STOCKS, manilaQuotas } from "./stocks.ts";

const LEASES = {
  "csi-provisioner": "nfs-manila-csi-openstack-org",
  "csi-resizer": "external-resizer-nfs-manila-csi-openstack-org",
  "csi-snapshotter": "external-snapshotter-leader-nfs-manila-csi-openstack-org",
};

const CONTROLLER: WorkloadDefinition = {
  podLabel: "app",
  isOursAlone: true,
  container: PLUGIN,
  kind: "Deployment",
  name: "csi-manila-controllerplugin",
  shortName: "manila-controller",
  title: "Manila controller",
  leases: LEASES,
  replicasOption: "csi-controller-replicas",
};

const NODES: WorkloadDefinition = {
  podLabel: "app",
  isOursAlone: true,
  container: PLUGIN,
  kind: "DaemonSet",
  name: "csi-manila-nodeplugin",
  shortName: "manila-node",
  title: "Manila nodes",
};

const STORAGE: Storage = {
  driver: DRIVER,
  mainClass: MAIN_CLASS,
  controller: CONTROLLER,
  nodePlugin: NODES,
  snapshotParameters: secretParameters("snapshotter"),
  accessMode: "ReadWriteMany",
  probe: (word) => ({
    write: ["/bin/sh", "-c", `echo ${word} >/data/probe`],
    read: ["/bin/grep", "-q", word, "/data/probe"],
    hold: ["/bin/sleep", "86400"],
  }),
};

/** The Manila CSI driver, which makes NFS shares that many pods can write to, and its storage classes. */
export const manilaCsi: Component = {
  name: "manila-csi",
  title: "Manila CSI",
  enabledBy: "enable-manila-csi",
  listedAs: "manila-csi-driver",
  releaseOption: "storage-release",
  options: ["kubelet-dir", "csi-controller-replicas", CLASSES_OPTION],
  classOptions: [CLASSES_OPTION],
  kinds: CSI_KINDS,
  workloads: [CONTROLLER, NODES],
  furtherRights: resizerRights("csi-manila-controller-role"),
  ownLogin: MANILA_LOGIN,
  storage: STORAGE,
  causes: MANILA_CAUSES,
  logLines: MANILA_LOG_LINES,

  configure(config) {
    const [options, shareClasses] = [readCsiOptions(config), shareClassesOf(config[CLASSES_OPTION])];
    return {
      release: chosenRelease("storage-release", config["storage-release"]),
      classes: { StorageClass: shareClasses, VolumeSnapshotClass: [{ name: SNAPSHOT_CLASS, isDefault: false }] },
      render: (context) => render(options, shareClasses, context),
    };
  },
  services: () => [NOVA, MANILA],
  cloudNeeds,
  stocks: MANILA_STOCKS,
  quotas: manilaQuotas,
  hazards: (change) => manilaHazards(change, STORAGE),
  validate(_settings, objects, release) {
    const wide = objects.find(({ parameters }) => (parameters as Labels | undefined)?.[CLIENTS]?.includes(","));
    if (wide && !isAtLeast(release, SEVERAL_CLIENTS)) {
      const fault = `${wide.metadata.name} has several clients, and ${release.tag} admits one`;
      throw invalidOption(CLASSES_OPTION, fault, "give one CIDR that holds them all, or set storage-release=1.35");
    }
  },
  dependents: () => ({
    query: { kind: "PersistentVolume" },
    nameOf: (volume) => (isShare(volume) ? volumeWithClaim(volume) : undefined),
  }),
  cureFor: ({ cause }) => (cause === "HostPathMissing" ? "set kubelet-dir" : undefined),
};

function render(options: CsiOptions, classes: readonly ClassTraits[], context: RenderContext): KubeObject[] {
  const isOlder = !isAtLeast(context.release, "v1.32.0");
  const values = {
    ...csiValues(options, context),
    nodeIdFlag: isOlder ? "--nodeid=$(NODE_NAME)" : undefined,
    // The older sidecars update where the newer ones patch.
    olderUpdate: isOlder ? "update" : undefined,
    leases: Object.values(LEASES),
    loginSecret: LOGIN_SECRET,
    snapshotClass: SNAPSHOT_CLASS,
    snapshotParameters: STORAGE.snapshotParameters,
  };
  const files = ["rbac", "driver", "controller", "node", "snapshot-class", ...(options.replicas > 1 ? ["budget"] : [])];
  const secrets = secretParameters("provisioner", "controller-expand", "node-publish");
  return [
    ...files.flatMap((file) => fromTemplate(`manila-csi/${file}`, values)),
    ...classes.flatMap((it) => {
      const parameters = { ...withAnswers(it.parameters, context), ...secrets };
      return fromTemplate("manila-csi/storage-class", classValues({ ...it, parameters }));
    }),
  ];
}
