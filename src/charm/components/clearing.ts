import { kindNamed } from "../../kube/kinds.ts";
import { shortName } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import { selectorOf } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { NAMESPACE } from "../names.ts";
import { isPodOf, OWNED_KINDS, WORKLOADS } from "./footprint.ts";

/** One command line that clears whatever is left. Pods go by selector, as there may be thousands. */
export function clearingCommand(
  owner: Owner,
  left?: { readonly objects: readonly KubeObject[]; readonly pods: readonly KubeObject[] },
): string {
  const { objects = [], pods = [] } = left ?? {};
  const names = (some: readonly KubeObject[]): string => some.map(shortName).join(" ");
  const held = [...objects, ...pods].filter(({ metadata }) => metadata.finalizers?.length);
  const unlabelled = objects.filter(
    ({ kind, metadata }) =>
      kindNamed(kind).isCustom || Object.keys(owner.labels).some((key) => !metadata.labels?.[key]),
  );
  const running = WORKLOADS.filter((workload) => pods.some((pod) => isPodOf(workload, pod)));
  const steps = [
    held.length > 0 && `patch ${names(held)} --type=merge -p '{"metadata":{"finalizers":null}}'`,
    `delete ${OWNED_KINDS.filter((kind) => !kindNamed(kind).isCustom)
      .join(",")
      .toLowerCase()} -l ${selectorOf(owner.labels)} --wait=false`,
    unlabelled.length > 0 && `delete ${names(unlabelled)} --ignore-not-found --wait=false`,
    ...running.map(({ podLabel, name }) => `delete pod -l ${podLabel}=${name} --force --grace-period=0`),
  ];
  return steps.flatMap((step) => (step ? `kubectl -n ${NAMESPACE} ${step}` : [])).join("; ");
}
