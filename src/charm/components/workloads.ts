import { findObject, podSpecOf, reference } from "../../kube/objects.ts";
import type { Container, KubeObject, Resource } from "../../kube/types.ts";
import { NAMESPACE } from "../names.ts";
import type { WorkloadDefinition } from "./component.ts";

export function referenceTo({ kind, name }: WorkloadDefinition): Resource {
  return reference(kind, name, NAMESPACE);
}

export function findWorkload(objects: readonly KubeObject[], workload: WorkloadDefinition): KubeObject | undefined {
  return findObject(objects, referenceTo(workload));
}

export function mainContainer(objects: readonly KubeObject[], workload: WorkloadDefinition): Container | undefined {
  return podSpecOf(findWorkload(objects, workload)).containers?.find(({ name }) => name === workload.container);
}
