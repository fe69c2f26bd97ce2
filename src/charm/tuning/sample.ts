import { SETTLE_MS } from "../../health/crash.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { ComponentSpec } from "../components/component.ts";
import type { Release } from "../components/releases.ts";
import { CLOUD_CONFIG } from "../names.ts";

/** A component's objects as they would be in any cluster, for checking the tuning and for listing images. */
export function sampleObjects(configured: ComponentSpec, release: Release, registry: string): KubeObject[] {
  const podValues = {
    application: "",
    registry,
    release: release.tag,
    clusterName: "",
    settleSeconds: SETTLE_MS / 1000,
    configSecret: CLOUD_CONFIG,
    tolerations: [],
  };
  return configured.render({ release, controllerNodes: [], nodes: [], serverZones: [], settings: [], podValues });
}
