import { posix } from "node:path";
import type { Mapping } from "../../base/json.ts";
import { shaped } from "../../base/option-values.ts";
import { idOf, podSpecOf } from "../../kube/objects.ts";
import type { KubeObject, Labels, Requirement, VolumeSpec } from "../../kube/types.ts";
import { NOVA, type ServiceNeed } from "../../openstack/catalog.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Need } from "../../openstack/needs.ts";
import type { Config } from "../generated/config.ts";
import type { Component, RenderContext, WorkloadDefinition } from "./component.ts";
import { chosenRelease, isAtLeast } from "./releases.ts";
import { MAIN_CLASS, type StorageClass, storageClassesOf } from "./storage-classes.ts";
import { fromTemplate } from "./templates.ts";

export const DRIVER = "cinder.csi.openstack.org";
const METADATA_SERVICE = "169.254.169.254";
const PLUGIN = { podLabel: "app", container: "cinder-csi-plugin" };
const CINDER: ServiceNeed = {
  types: ["volumev3", "block-storage"],
  title: "Cinder v3 (volumev3)",
  option: "enable-cinder-csi",
  cure: "set enable-cinder-csi=false",
};

export const CSI_CONTROLLER: WorkloadDefinition = {
  ...PLUGIN,
  kind: "Deployment",
  name: "csi-cinder-controllerplugin",
  shortName: "csi-controller",
  title: "CSI controller",
  leases: {
    "csi-provisioner": "cinder-csi-openstack-org",
    "csi-attacher": "external-attacher-leader-cinder-csi-openstack-org",
    "csi-resizer": "external-resizer-cinder-csi-openstack-org",
    "csi-snapshotter": "external-snapshotter-leader-cinder-csi-openstack-org",
  },
};

export const CSI_NODES: WorkloadDefinition = {
  ...PLUGIN,
  kind: "DaemonSet",
  name: "csi-cinder-nodeplugin",
  shortName: "csi-node",
  title: "CSI nodes",
  withoutLogin: { since: "v1.32.0", reads: ["Metadata", "node-volume-attach-limit", "rescan-on-resize"] },
};

interface CinderOptions {
  readonly kubeletDir: string;
  readonly topology: boolean;
  readonly storageClasses: readonly StorageClass[];
}

/** The Cinder CSI driver, which makes, attaches and mounts volumes, and its storage classes. */
export const cinderCsi: Component = {
  name: "cinder-csi",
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
  ],
  formerSecret: "csi-cinder-cloud-config",
  kinds: [
    "ServiceAccount",
    "ClusterRole",
    "ClusterRoleBinding",
    "CSIDriver",
    "StorageClass",
    "DaemonSet",
    "Deployment",
  ],
  workloads: [CSI_CONTROLLER, CSI_NODES],
  confSections: ["Global", "Metadata", "BlockStorage"],
  directHosts: [METADATA_SERVICE],
  assessOptions: { driver: { workload: CSI_NODES.name, name: DRIVER, option: "kubelet-dir" } },

  isEnabled: (config) => config["enable-cinder-csi"],
  configure(config) {
    const options = readOptions(config);
    const release = chosenRelease("storage-release", config["storage-release"]);
    return { release, render: (context) => render(options, context) };
  },
  services: () => [NOVA, CINDER],
  cloudNeeds,
  serves: () => ({ driver: DRIVER }),
  dependents: () => ({ query: { kind: "PersistentVolume" }, nameOf: servedVolume }),
  cureFor: ({ cause }) => (cause === "HostPathMissing" ? "set kubelet-dir" : undefined),
};

function readOptions(config: Config): CinderOptions {
  const kubeletDir = shaped(
    "kubelet-dir",
    config["kubelet-dir"],
    /^(?!.*\/\.\.?(\/|$))\/+[\w.@+-][\w./@+-]*$/,
    "give an absolute path such as /var/lib/kubelet",
  );
  return {
    kubeletDir: posix.resolve(kubeletDir || "/var/lib/kubelet"),
    topology: config.topology,
    storageClasses: storageClassesOf(config),
  };
}

function render(
  { kubeletDir, topology, storageClasses }: CinderOptions,
  { release, controllerNodes, nodes, podValues }: RenderContext,
): KubeObject[] {
  // A flag that a release does not know stops its program.
  const since = (tag: string, text: string): string | undefined => (isAtLeast(release, tag) ? text : undefined);
  const values = {
    ...podValues,
    ...release.sidecars,
    kubeletDir,
    topology,
    requiredNodes: nodeTerms([...controllerNodes, ...nodes]),
    nodeAffinity:
      nodes.length > 0
        ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: nodeTerms(nodes) } }
        : undefined,
    noTopologyFlag: topology ? undefined : since("v1.31.3", "--with-topology=false"),
    pvcAnnotationsFlag: since("v1.32.0", "--pvc-annotations"),
    nodeOnlyFlag: since("v1.32.0", "--provide-controller-service=false"),
    provisionerPatch: since("v1.32.0", "patch"),
  };
  const classes = storageClasses.flatMap((it) => {
    const given = Object.entries({ availability: it.zone, type: it.volumeType }).filter(([, value]) => value);
    // The server stores no empty map, and would take one in a later apply for a change of an immutable field.
    const parameters = given.length > 0 ? Object.fromEntries(given) : undefined;
    return fromTemplate("cinder-csi/storage-class", { ...it, isDefault: `${it.isDefault}`, parameters });
  });
  const files = ["rbac", "driver", "controller", "node"];
  return [...files.flatMap((file) => fromTemplate(`cinder-csi/${file}`, values)), ...classes];
}

function cloudNeeds(settings: readonly Setting[], objects: readonly KubeObject[]): Need[] {
  const args = objects.flatMap((object) => podSpecOf(object).containers ?? []).flatMap((it) => it.args ?? []);
  const hasTopology = args.includes("--feature-gates=Topology=true");
  const ignoresZones = settings.some(({ key, value }) => key === "ignore-volume-az" && value === "true");
  return objects
    .filter(({ kind }) => kind === "StorageClass")
    .flatMap(({ metadata, parameters }) => {
      const { availability = "", type } = (parameters ?? {}) as Labels;
      const option = metadata.name === MAIN_CLASS ? "availability-zone" : "storage-classes";
      const needs: (Need | false)[] = [
        type !== undefined && { kind: "volume type", value: type, option: "storage-classes" },
        availability !== "" && { kind: "volume zone", value: availability, option },
        // ignore-volume-az frees a pod from its volume's zone. A class without a zone still asks Cinder for the node's.
        hasTopology && !(availability && ignoresZones) && { kind: "zones", value: availability, option },
      ];
      return needs.filter((need) => need !== false);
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
