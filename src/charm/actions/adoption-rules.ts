import { isMapping } from "../../base/json.ts";
import { shellWord } from "../../base/text.ts";
import { shortName } from "../../health/objects.ts";
import { findObject, type KubeObject, reference } from "../../kube/objects.ts";
import { mainContainer, runningName } from "../identity.ts";
import { type Blueprint, registryFor } from "../render.ts";
import { CLOUD_CONTROLLER } from "../scope.ts";
import { MAIN_CLASS } from "../storage-classes.ts";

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

/** Everything that would make taking over `theirs` unsafe or short-lived. */
export function adoptionRefusals(
  theirs: readonly KubeObject[],
  blueprint: Blueprint,
  { application, controlPlane, hasExternalProvider }: Relations,
): Refusal[] {
  const refusals: Refusal[] = [];
  const addon = theirs.find(({ metadata }) => metadata.labels?.["cdk-addons"] === "true");
  if (addon) {
    refusals.push({
      why: `${shortName(addon)} still says cdk-addons=true, so the control plane applies it again in every hook; upgrade until it says cdk-addons-retired`,
      command: `juju config ${controlPlane ?? "kubernetes-control-plane"} allow-privileged=true channel=1.29/stable`,
    });
  }
  if (controlPlane && !hasExternalProvider && blueprint.scope.components.includes(CLOUD_CONTROLLER)) {
    refusals.push({
      why: "external-cloud-provider is not related, so the cluster would leave the external provider when the old charm goes",
      command: `juju integrate ${application}:external-cloud-provider ${controlPlane}`,
    });
  }
  const settings = Object.entries({ ...classSettings(theirs, blueprint), ...workloadSettings(theirs, blueprint) });
  if (settings.length > 0) {
    refusals.push({
      why: `the cluster runs with another ${settings.map(([option]) => option).join(" and ")} than ours`,
      command: `juju config ${application} ${settings.map(([option, value]) => shellWord(`${option}=${value}`)).join(" ")}`,
    });
  }
  return refusals;
}

function classSettings(theirs: readonly KubeObject[], { wishes }: Blueprint): Record<string, string> {
  const live = findObject(theirs, reference("StorageClass", MAIN_CLASS));
  const ours = wishes.options.storageClasses.find(({ name }) => name === MAIN_CLASS);
  if (!live || !ours) return {};
  const zone = String((isMapping(live.parameters) && live.parameters.availability) || "");
  const isDefault = live.metadata.annotations?.["storageclass.kubernetes.io/is-default-class"] === "true";
  return {
    ...(live.reclaimPolicy !== ours.reclaimPolicy && { "reclaim-policy": String(live.reclaimPolicy) }),
    ...(zone !== ours.zone && { "availability-zone": zone }),
    ...(isDefault !== ours.isDefault && { "storage-class-default": `${isDefault}` }),
  };
}

function workloadSettings(theirs: readonly KubeObject[], blueprint: Blueprint): Record<string, string> {
  const images = blueprint.scope.components.flatMap((component) => mainContainer(theirs, component)?.image ?? []);
  const registries = images.map((image) => image.replace(/(\/(provider-os|k8scloudprovider))?\/[^/]+$/, ""));
  const name = runningName(theirs, [CLOUD_CONTROLLER]);
  // Where the two old charms used different registries, one option can only match one of them.
  const [registry] = registries.includes(registryFor(blueprint)) ? [] : registries;
  return {
    ...(registry && { "image-registry": registry }),
    ...(name && name !== blueprint.identity["cluster-name"] && { "cluster-name": name }),
  };
}
