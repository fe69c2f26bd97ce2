import { posix } from "node:path";
import { invalidOption } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import { shaped } from "../../base/option-values.ts";
import { idOf, podSpecOf, reference } from "../../kube/objects.ts";
import type { Container, KubeObject, Labels, Requirement, VolumeSpec } from "../../kube/types.ts";
import { NOVA, type ServiceNeed } from "../../openstack/catalog.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Need } from "../../openstack/needs.ts";
import type { Config } from "../generated/config.ts";
import type {
  Component,
  FurtherRight,
  LoginUsers,
  NeedsOrigin,
  RenderContext,
  Running,
  WorkloadDefinition,
} from "./component.ts";
import { flagValue, isFlagOn } from "./flags.ts";
import { chosenRelease, isAtLeast, minorOf, type Release } from "./releases.ts";
import { MAIN_CLASS, type StorageClass, storageClassesOf } from "./storage-classes.ts";
import { fromTemplate } from "./templates.ts";

export const DRIVER = "cinder.csi.openstack.org";
const ZONE_LABEL = `topology.${DRIVER}/zone`;
const MOST_REPLICAS = 9;
/** A Lease must expire (15 s) and be taken (5 s), and its new holder settle, before the next replica goes. */
const TAKEOVER_SECONDS = 30;
const METADATA_SERVICE = "169.254.169.254";
const PLUGIN = { podLabel: "app", container: "cinder-csi-plugin" };
const CINDER: ServiceNeed = {
  types: ["volumev3", "block-storage", "block-store", "volume"],
  title: "Cinder v3 (volumev3)",
  option: "enable-cinder-csi",
  cure: "set enable-cinder-csi=false",
};

const LEASES = {
  "csi-provisioner": "cinder-csi-openstack-org",
  "csi-attacher": "external-attacher-leader-cinder-csi-openstack-org",
  "csi-resizer": "external-resizer-cinder-csi-openstack-org",
  "csi-snapshotter": "external-snapshotter-leader-cinder-csi-openstack-org",
};
const NODE_ONLY = "provide-controller-service";
const NO_CLIENT = "node-service-no-os-client";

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
  ...PLUGIN,
  kind: "Deployment",
  name: "csi-cinder-controllerplugin",
  shortName: "csi-controller",
  title: "CSI controller",
  leases: LEASES,
};

export const CSI_NODES: WorkloadDefinition = {
  ...PLUGIN,
  kind: "DaemonSet",
  name: "csi-cinder-nodeplugin",
  shortName: "csi-node",
  title: "CSI nodes",
  withoutLogin: {
    reads: ["Metadata", "node-volume-attach-limit", "rescan-on-resize"],
    applies: (release, plugin) =>
      isAtLeast(release, "v1.32.0") || (isNodeOnly(plugin) && isFlagOn(plugin, NO_CLIENT) === true),
  },
};

interface CinderOptions {
  readonly kubeletDir: string;
  readonly topology: boolean;
  readonly replicas: number;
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
    "csi-controller-replicas",
  ],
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
  };
}

function render(
  { kubeletDir, topology, replicas, storageClasses }: CinderOptions,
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
  const files = ["rbac", "driver", "controller", "node", "snapshot-class", ...(replicas > 1 ? ["budget"] : [])];
  return [
    ...files.flatMap((file) => fromTemplate(`cinder-csi/${file}`, values)),
    ...storageClasses.flatMap((it) => renderClass(it, podZones)),
  ];
}

/** Whether the node plugin logs in unless it is told not to. v1.30.0 and v1.31.0 cannot be told. */
function hasOptionalLogin(release: Release): boolean {
  return !isAtLeast(release, "v1.32.0") && isAtLeast(release, `v1.${release.minor}.1`);
}

function loginFlags(release: Release, hasInlineVolumes = false): string[] {
  if (isAtLeast(release, "v1.32.0")) return [`--${NODE_ONLY}=false`];
  return hasOptionalLogin(release) ? [`--${NODE_ONLY}=false`, `--${NO_CLIENT}=${!hasInlineVolumes}`] : [];
}

function isNodeOnly(plugin: Container | undefined): boolean {
  return isFlagOn(plugin, NODE_ONLY) === false;
}

/**
 * The node plugin itself makes an inline volume in 1.30, and deletes one in 1.30 and 1.31. No selector finds such pods,
 * so all are read while a plugin has the login. Without it none can start, and only those that wait are read.
 */
function inlineVolumeUsers(release: Release, running: readonly Running[]): LoginUsers | undefined {
  if (!hasOptionalLogin(release)) return undefined;
  const logsIn = (it: Running | undefined): boolean => {
    const plugin = podSpecOf(it).containers?.find(({ name }) => name === PLUGIN.container);
    return !isNodeOnly(plugin) || isFlagOn(plugin, NO_CLIENT) === false;
  };
  const hasLogin = logsIn(running.find(({ metadata }) => metadata.name === CSI_NODES.name));
  const pods = running.filter(({ metadata }) => metadata.labels?.[PLUGIN.podLabel] === CSI_NODES.name);
  const mayBeMounted = hasLogin || pods.some(logsIn);
  const canMake = release.minor === 30;
  if (!mayBeMounted && !canMake) return undefined;
  const unfinished = canMake ? "status.phase!=Succeeded,status.phase!=Failed" : "status.phase=Running";
  return {
    query: { kind: "Pod", fieldSelector: mayBeMounted ? unfinished : "status.phase=Pending" },
    hasLogin,
    needsLogin: (pod) => podSpecOf(pod).volumes?.some(({ csi }) => csi?.driver === DRIVER) ?? false,
  };
}

/** A class whose zone is among `podZones` schedules its pods there. */
function renderClass(storageClass: StorageClass, podZones: readonly string[]): KubeObject[] {
  const { zone, allowedZones, parameters, mountOptions, isDefault } = storageClass;
  const values = allowedZones.length > 0 ? allowedZones : podZones.filter((it) => it === zone);
  return fromTemplate("cinder-csi/storage-class", {
    ...storageClass,
    isDefault: `${isDefault}`,
    // The server stores no empty map, and would take one in a later apply for a change of an immutable field.
    parameters: Object.keys(parameters).length > 0 ? parameters : undefined,
    mountOptions: mountOptions.length > 0 ? mountOptions : undefined,
    allowedTopologies: values.length > 0 ? [{ matchLabelExpressions: [{ key: ZONE_LABEL, values }] }] : undefined,
  });
}

function ignoresZones(settings: readonly Setting[]): boolean {
  return settings.some(({ key, value }) => key === "ignore-volume-az" && value === "true");
}

function cloudNeeds(settings: readonly Setting[], objects: readonly KubeObject[], { release }: NeedsOrigin): Need[] {
  const args = objects.flatMap((object) => podSpecOf(object).containers ?? []).flatMap((it) => it.args ?? []);
  const hasTopology = args.includes("--feature-gates=Topology=true");
  const classes = objects.filter(({ kind }) => kind === "StorageClass");
  return [
    ...((minorOf(release) ?? 34) < 34
      ? [{ kind: "service", value: "volumev3", option: "storage-release" } as const]
      : []),
    ...classes.flatMap((it) => classNeeds(it, hasTopology, ignoresZones(settings))),
  ];
}

function classNeeds(
  { metadata, parameters, allowedTopologies }: KubeObject,
  hasTopology: boolean,
  isZoneIgnored: boolean,
): Need[] {
  const { availability: zone = "", type } = (parameters ?? {}) as Labels;
  const option = metadata.name === MAIN_CLASS ? "availability-zone" : "storage-classes";
  type Term = {
    readonly matchLabelExpressions?: readonly { readonly key?: string; readonly values?: readonly string[] }[];
  };
  const terms = ([allowedTopologies ?? []].flat() as (Term | null)[]).flatMap(
    (term) => term?.matchLabelExpressions ?? [],
  );
  const allowed = terms.flatMap((it) => (it?.key === ZONE_LABEL ? (it.values ?? []) : []));
  const need = (kind: Need["kind"], value: string, of = option): Need => ({ kind, value, option: of });
  // Without a zone of its own, a class asks Cinder for the node's.
  const volumeZones = zone ? [zone] : hasTopology ? allowed : [];
  const needsFit = hasTopology && (zone ? !isZoneIgnored : allowed.length === 0);
  return [
    ...(type ? [need("volume type", type, "storage-classes")] : []),
    ...allowed.filter((it) => it !== zone).map((it) => need("server zone", it)),
    ...volumeZones.map((it) => need("volume zone", it)),
    ...(needsFit ? [need("zones", zone)] : []),
  ];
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
