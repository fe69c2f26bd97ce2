import { isDeepStrictEqual } from "node:util";
import { isMapping } from "../../base/json.ts";
import { nameSome, shellWord } from "../../base/text.ts";
import { findObject, podSpecOf, reference, shortName } from "../../kube/objects.ts";
import { MODEL_LABEL } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { MAIN_CLASS } from "../components/cinder-csi/storage-classes.ts";
import { CLOUD_CONTROLLER, cloudController } from "../components/cloud-controller/component.ts";
import { findWorkload } from "../components/workloads.ts";
import { runningName } from "../render/cluster-identity.ts";
import { isDistributionMirror, runningRegistries } from "../render/registry.ts";
import type { RenderInput } from "../render/render.ts";
import { DEFAULT_REGISTRY, registryFor } from "../render/render.ts";
import { droppedOptions } from "../revisions/dropped.ts";

/** The first Kubernetes minor whose cdk-addons lets go of the OpenStack objects. */
const CDK_RETIRES_AT = 29;
const DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class";
/** The options that set csi-cinder-default, by the trait that each one sets. */
const CLASS_OPTIONS: Readonly<Record<string, string>> = {
  reclaimPolicy: "reclaim-policy",
  "parameters.availability": "availability-zone",
  default: "storage-class-default",
};

export interface Refusal {
  readonly why: string;
  /** What to run first. */
  readonly command: string;
}

export interface Relations {
  readonly application: string;
  /** The application on kube-control, if any. */
  readonly controlPlane: string | undefined;
  readonly hasExternalProvider: boolean;
}

type Settings = Record<string, string>;

/** Everything that would make taking over `theirs` unsafe or short-lived, in the order in which to cure it. */
export function adoptionRefusals(
  theirs: readonly KubeObject[],
  desired: readonly KubeObject[],
  input: RenderInput,
  relations: Relations,
): Refusal[] {
  const settings = { ...classSettings(theirs, desired), ...workloadSettings(theirs, input) };
  return [
    providerRefusal(input, relations),
    addonRefusal(theirs, input, relations),
    driverRefusal(theirs, input),
    settingsRefusal(settings, relations),
    droppedRefusal(theirs, input),
    ...theirs.filter(({ kind }) => kind === "StorageClass").map((live) => classRefusal(live, desired)),
  ].filter((refusal) => refusal !== undefined);
}

function providerRefusal({ spec }: RenderInput, relations: Relations): Refusal | undefined {
  const { application, controlPlane, hasExternalProvider } = relations;
  if (!controlPlane || hasExternalProvider || !spec.components.has(cloudController)) return undefined;
  return {
    why: "external-cloud-provider is not related, so the cluster would leave the external provider when the old charm goes",
    command: `juju integrate ${application}:external-cloud-provider ${controlPlane}`,
  };
}

function addonRefusal(
  theirs: readonly KubeObject[],
  { identity }: RenderInput,
  { controlPlane = "kubernetes-control-plane" }: Relations,
): Refusal | undefined {
  const addon = theirs.find(({ metadata }) => metadata.labels?.["cdk-addons"] === "true");
  if (!addon) return undefined;
  // An upgrade may neither skip a minor nor go down.
  const minor = Number(identity.release);
  const next = minor < CDK_RETIRES_AT ? minor + 1 : minor;
  return {
    why: `${shortName(addon)} still says cdk-addons=true, so the control plane applies it again in every hook; upgrade until it says cdk-addons-retired`,
    command: `juju config ${controlPlane} allow-privileged=true channel=1.${next}/stable`,
  };
}

/** A driver whose pods have other names than ours would go on running beside them. */
function driverRefusal(theirs: readonly KubeObject[], { spec }: RenderInput): Refusal | undefined {
  const [driver] = [...spec.components.keys()].flatMap(({ storage, workloads, formerSecret }) =>
    storage && !formerSecret && !workloads.some((it) => findWorkload(theirs, it))
      ? (findObject(theirs, reference("CSIDriver", storage.driver)) ?? [])
      : [],
  );
  if (!driver) return undefined;
  const { name, annotations = {}, labels = {} } = driver.metadata;
  // An earlier deployment of this charm may have left the driver without its pods.
  if (MODEL_LABEL in labels) return undefined;
  const [release, namespace = "default"] = ["name", "namespace"].map((it) => annotations[`meta.helm.sh/release-${it}`]);
  return {
    why: `another owner's pods serve ${name}, and would run beside ours; uninstall them, which deletes no volume`,
    command: release
      ? `helm uninstall --namespace ${shellWord(namespace)} ${shellWord(release)}`
      : `kubectl delete ${shortName(driver)}`,
  };
}

function settingsRefusal(settings: Settings, { application }: Relations): Refusal | undefined {
  const options = Object.keys(settings);
  if (options.length === 0) return undefined;
  return {
    why: `the cluster runs with another ${options.join(" and ")} than ours`,
    command: `juju config ${application} ${options.map((option) => shellWord(`${option}=${settings[option]}`)).join(" ")}`,
  };
}

function droppedRefusal(theirs: readonly KubeObject[], { spec, owner }: RenderInput): Refusal | undefined {
  const dropped = droppedOptions(theirs, spec, owner);
  return (
    dropped && {
      why: `the pods run with ${nameSome(dropped.names, 10)}, which our options lack`,
      command: dropped.command,
    }
  );
}

/** For a difference that no single option cures. */
function classRefusal(live: KubeObject, desired: readonly KubeObject[]): Refusal | undefined {
  const isMain = live.metadata.name === MAIN_CLASS;
  const traits = differingTraits(live, desired).filter((trait) => !(isMain && trait in CLASS_OPTIONS));
  if (traits.length === 0) return undefined;
  const cure = isMain ? "delete it" : "match it in storage-classes or delete it";
  return {
    why: `${shortName(live)} differs from ours in ${traits.join(", ")}; ${cure}, which changes no existing volume`,
    command: `kubectl delete ${shortName(live)}`,
  };
}

function classSettings(theirs: readonly KubeObject[], desired: readonly KubeObject[]): Settings {
  const live = findObject(theirs, reference("StorageClass", MAIN_CLASS));
  if (!live) return {};
  const curable = differingTraits(live, desired).filter((trait) => trait in CLASS_OPTIONS);
  return Object.fromEntries(curable.map((trait) => [CLASS_OPTIONS[trait], `${traitsOf(live)[trait] ?? ""}`]));
}

function differingTraits(live: KubeObject, desired: readonly KubeObject[]): string[] {
  const wanted = findObject(desired, live);
  if (!wanted) return [];
  const [theirs, ours] = [traitsOf(live), traitsOf(wanted)];
  // We keep the pods of a class with a zone in that zone, which changes none of its volumes.
  if (!theirs.allowedTopologies && ours["parameters.availability"]) theirs.allowedTopologies = ours.allowedTopologies;
  return Object.keys({ ...theirs, ...ours }).filter((trait) => !isDeepStrictEqual(theirs[trait], ours[trait]));
}

/** All that decides what kind of volume a claim gets. */
function traitsOf(storageClass: KubeObject): Record<string, unknown> {
  const { provisioner, reclaimPolicy, volumeBindingMode, mountOptions, allowedTopologies, parameters } = storageClass;
  const named = Object.entries(isMapping(parameters) ? parameters : {}).filter(([, value]) => value);
  return {
    provisioner,
    reclaimPolicy,
    volumeBindingMode,
    mountOptions,
    allowedTopologies,
    ...Object.fromEntries(named.map(([key, value]) => [`parameters.${key}`, value])),
    default: storageClass.metadata.annotations?.[DEFAULT_CLASS] === "true",
  };
}

function workloadSettings(theirs: readonly KubeObject[], input: RenderInput): Settings {
  const registry = otherRegistry(theirs, input);
  const name = runningName(theirs, [CLOUD_CONTROLLER]);
  return {
    ...(registry && { "image-registry": registry }),
    ...(name && name !== input.identity["cluster-name"] && { "cluster-name": name }),
  };
}

function otherRegistry(theirs: readonly KubeObject[], input: RenderInput): string | undefined {
  const ours = registryFor(input);
  const registries = runningRegistries(
    theirs,
    [...input.spec.components.keys()].flatMap(({ workloads }) => workloads),
  );
  // The operator must choose where the two old charms used different registries, and may always leave a distribution's mirror.
  const isChosen = input.spec.options.registry && (registries.includes(ours) || registries.every(isDistributionMirror));
  return isChosen ? undefined : registries.find((registry) => registry !== ours);
}

/** Adoption keeps the registry, though it may lack the images that the pods will then ask for. */
export function mirrorWarning(
  theirs: readonly KubeObject[],
  desired: readonly KubeObject[],
  input: RenderInput,
): string | undefined {
  const mirror = otherRegistry(theirs, input) ?? registryFor(input);
  if (!isDistributionMirror(mirror)) return undefined;
  const images = (objects: readonly KubeObject[]): string[] =>
    objects.flatMap((object) => podSpecOf(object).containers ?? []).map(({ image = "" }) => image.replace(/.*\//, ""));
  const wanted = [...new Set(images(desired))].filter((image) => !images(theirs).includes(image)).sort();
  if (wanted.length === 0) return undefined;
  return `${mirror} may lack ${wanted.join(", ")}; if the nodes can reach the Kubernetes project's registry, set image-registry=${DEFAULT_REGISTRY}`;
}
