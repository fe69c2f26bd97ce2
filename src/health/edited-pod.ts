import { isMapping } from "../base/json.ts";
import { sanitize } from "../base/redact.ts";
import { mountedSecrets } from "../kube/objects.ts";
import type { ManagedFields, Pod, Workload } from "../kube/types.ts";
import type { PodFault } from "./pod-fault.ts";

/**
 * The managers who changed a pod's containers after its controller made it. A webhook that rewrites a new pod's images
 * is not among them, since its changes count as the controller's.
 */
export function containerEdits({ metadata }: Pod): ManagedFields[] {
  const has = (fields: unknown, key: string): boolean => isMapping(fields) && key in fields;
  return (metadata.managedFields ?? []).filter(
    ({ fieldsV1 }) => has(fieldsV1?.["f:spec"], "f:containers") && !has(fieldsV1?.["f:metadata"], "f:generateName"),
  );
}

/** A pod that is on its workload's newest template by its labels, and yet runs something else. */
export function editFault(pod: Pod, workload: Workload): PodFault | undefined {
  const fault = { severity: "blocked", reason: "PodEdited", what: "a pod is not as its template says" } as const;
  const mounted = mountedSecrets(pod);
  const lost = pod.spec.volumes && mountedSecrets(workload).find((name) => !mounted.includes(name));
  if (lost)
    return { ...fault, cause: `it lacks secret/${lost}`, cure: "correct the policy that changes it, and delete it" };
  const edits = JSON.stringify(containerEdits(pod));
  const other = pod.spec.containers?.find(
    ({ name, image }) =>
      edits.includes(JSON.stringify(`k:{"name":"${name}"}`)) &&
      workload.spec.template.spec.containers?.some((wanted) => wanted.name === name && wanted.image !== image),
  );
  return other && { ...fault, cause: `its image was set to ${sanitize(other.image ?? "", 100)}`, cure: "delete it" };
}
