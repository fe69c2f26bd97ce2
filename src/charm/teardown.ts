import { isTerminating, shortName } from "../health/objects.ts";
import type { Resource } from "../health/snapshot.ts";
import { ignoring, type KubeClient } from "../kube/client.ts";
import { isCopy } from "../kube/compare.ts";
import { findObject, idOf, isWorkload, type KubeObject, reference } from "../kube/objects.ts";
import { isOurs, selectorOf } from "../kube/owner.ts";
import { readAll } from "../kube/world.ts";
import { isRemover, namedBy, removerName } from "./remover.ts";
import { APPLICATION_LABEL, COMPONENTS, type Component, NAMESPACE, OWNED_KINDS, type Scope } from "./scope.ts";

export interface Leftovers {
  /** Its deletion takes the removal account with it, so it goes last. */
  readonly role: KubeObject | undefined;
  /** Workloads first. */
  readonly objects: readonly KubeObject[];
  readonly pods: readonly KubeObject[];
}

function workloadOf({ kind, workload }: Component): Resource {
  return reference(kind, workload, NAMESPACE);
}

function runs({ podLabel, workload }: Component, pod: KubeObject): boolean {
  return pod.metadata.labels?.[podLabel] === workload;
}

/** What is left of ours. The removal account cannot list, so its role's own rules supply the names. */
export async function findLeftovers(client: KubeClient, scope: Scope): Promise<Leftovers> {
  const { owner, objectQueries, podQueries } = scope;
  const role = await client.get(reference("ClusterRole", removerName(owner)));
  const named = namedBy(role);
  const listed = (await readAll(client, objectQueries).catch(ignoring(403))) ?? [];
  const unnamed = COMPONENTS.map(workloadOf).filter((workload) => !findObject(named, workload));
  const fetched = await Promise.all([
    ...named.map((wanted) => findObject(listed, wanted) ?? client.get(wanted)),
    ...unnamed.map((wanted) => client.get(wanted).catch(ignoring(403))),
  ]);
  const found = [...listed.filter((object) => !isCopy(object)), ...fetched].filter((object) => object !== undefined);
  const ours = found.filter((object) => isOurs(object, owner) && !isRemover(object, owner));
  const objects = [...new Map(ours.map((object) => [idOf(object), object])).values()];

  // An adopted workload's first pods lack our label, and the pods of one that another has taken over still have it.
  const isOurPod = (pod: KubeObject): boolean =>
    COMPONENTS.filter((component) => runs(component, pod)).some((component) => {
      const live = findObject(found, workloadOf(component));
      if (live) return isOurs(live, owner);
      const isLabelled = pod.metadata.labels?.[APPLICATION_LABEL] === owner.labels[APPLICATION_LABEL];
      return isLabelled || findObject(named, workloadOf(component)) !== undefined;
    });
  return {
    role: role && isOurs(role, owner) ? role : undefined,
    objects: objects.toSorted((a, b) => Number(isWorkload(b)) - Number(isWorkload(a))),
    pods: (await readAll(client, podQueries)).filter(isOurPod),
  };
}

/** Workloads first. One failure does not spare the others, and is thrown at the end. */
export async function deleteAll(client: KubeClient, objects: readonly KubeObject[]): Promise<void> {
  const standing = objects.filter((object) => !isTerminating(object));
  const results = [];
  for (const stage of [standing.filter(isWorkload), standing.filter((object) => !isWorkload(object))]) {
    results.push(...(await Promise.allSettled(stage.map((object) => client.delete(object)))));
  }
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

/** One command line that clears whatever is left. Pods go by selector, as there may be thousands. */
export function clearingCommand({ owner }: Pick<Scope, "owner">, left?: Leftovers): string {
  const { objects = [], pods = [] } = left ?? {};
  const names = (some: readonly KubeObject[]): string => some.map(shortName).join(" ");
  const held = [...objects, ...pods].filter(({ metadata }) => metadata.finalizers?.length);
  const unlabelled = objects.filter(({ metadata }) => Object.keys(owner.labels).some((key) => !metadata.labels?.[key]));
  const running = COMPONENTS.filter((component) => pods.some((pod) => runs(component, pod)));
  const steps = [
    held.length > 0 && `patch ${names(held)} --type=merge -p '{"metadata":{"finalizers":null}}'`,
    `delete ${OWNED_KINDS.join(",").toLowerCase()} -l ${selectorOf(owner.labels)} --wait=false`,
    unlabelled.length > 0 && `delete ${names(unlabelled)} --ignore-not-found --wait=false`,
    ...running.map(({ podLabel, workload }) => `delete pod -l ${podLabel}=${workload} --force --grace-period=0`),
  ];
  return steps.flatMap((step) => (step ? `kubectl -n ${NAMESPACE} ${step}` : [])).join("; ");
}
