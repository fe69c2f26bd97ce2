import type { KubeObject, Resource } from "./types.ts";
import type { KubeWriter } from "./writer.ts";

/** Rolls a workload's pods by kubectl's own annotation. That has a manager of its own, so that no later apply removes it and rolls again. */
export function restartPods(writer: KubeWriter, workload: Resource): Promise<KubeObject> {
  const annotations = { "kubectl.kubernetes.io/restartedAt": new Date().toISOString() };
  const patch = { spec: { template: { metadata: { annotations } } } };
  return writer.mergePatch(workload, patch, `${writer.client.manager}-rollout`);
}
