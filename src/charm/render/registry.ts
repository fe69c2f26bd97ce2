import { parseJson } from "../../base/json.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { mainContainer } from "../components/workloads.ts";
import type { KubeControlOffer } from "../spec/read.ts";
import type { KubeControlDefaults } from "../state/generated/schemas.ts";
import { isKubeControlDefaults } from "../state/generated/schemas.ts";

/** The Kubernetes charms name these unasked. They are filled for the charms that we replace, and lack most of our tags. */
const DISTRIBUTION_MIRRORS = ["ghcr.io/canonical/cdk", "rocks.canonical.com:443/cdk"];

export function isDistributionMirror(registry: string): boolean {
  return DISTRIBUTION_MIRRORS.includes(registry);
}

/** The registry of each of these workloads that exists. */
export function runningRegistries(objects: readonly KubeObject[], workloads: readonly WorkloadDefinition[]): string[] {
  return (
    workloads
      .flatMap((workload) => mainContainer(objects, workload)?.image ?? [])
      // Early releases were published there, and no later one is.
      .filter((image) => !image.startsWith("docker.io/k8scloudprovider/"))
      .map((image) => image.replace(/(\/(provider-os|k8scloudprovider))?\/[^/]+$/, ""))
  );
}

/**
 * What kube-control offers, or else what it last offered, so that losing the relation changes no pod.
 * A distribution's mirror counts only where the workloads already run from it.
 */
export function kubeControlDefaults(
  offered: KubeControlOffer,
  stored: string | undefined,
  running: readonly string[],
): KubeControlDefaults {
  const parsed = parseJson(stored);
  const last = isKubeControlDefaults(parsed) ? parsed : undefined;
  const registry = offered.registry || last?.registry || "";
  const isInUse = running.length > 0 ? running.includes(registry) : last?.registry === registry;
  return {
    registry: (isDistributionMirror(registry) && !isInUse ? "" : registry) || undefined,
    taints: [...(offered.taints ?? last?.taints ?? [])],
  };
}
