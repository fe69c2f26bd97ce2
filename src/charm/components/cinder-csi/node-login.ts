import { podSpecOf } from "../../../kube/objects.ts";
import type { Container } from "../../../kube/types.ts";
import type { LoginUsers, Running } from "../component.ts";
import { isFlagOn } from "../flags.ts";
import type { Release } from "../releases.ts";
import { isAtLeast } from "../releases.ts";
import { DRIVER, NODE_WORKLOAD, PLUGIN } from "./names.ts";

// Whether the node plugin gets the login, which older releases need for inline volumes.

const NODE_ONLY = "provide-controller-service";

const NO_CLIENT = "node-service-no-os-client";

/** Whether the node plugin logs in unless it is told not to. v1.30.0 and v1.31.0 cannot be told. */
function hasOptionalLogin(release: Release): boolean {
  return !isAtLeast(release, "v1.32.0") && isAtLeast(release, `v1.${release.minor}.1`);
}

export function loginFlags(release: Release, hasInlineVolumes = false): string[] {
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
export function inlineVolumeUsers(release: Release, running: readonly Running[]): LoginUsers | undefined {
  if (!hasOptionalLogin(release)) return undefined;
  const logsIn = (it: Running | undefined): boolean => {
    const plugin = podSpecOf(it).containers?.find(({ name }) => name === PLUGIN);
    return !isNodeOnly(plugin) || isFlagOn(plugin, NO_CLIENT) === false;
  };
  const hasLogin = logsIn(running.find(({ metadata }) => metadata.name === NODE_WORKLOAD));
  const pods = running.filter(({ metadata }) => metadata.labels?.app === NODE_WORKLOAD);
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

export function runsWithoutLogin(release: Release, plugin: Container | undefined): boolean {
  return isAtLeast(release, "v1.32.0") || (isNodeOnly(plugin) && isFlagOn(plugin, NO_CLIENT) === true);
}
