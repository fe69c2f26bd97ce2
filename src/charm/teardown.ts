import { isTerminating, shortName } from "../health/objects.ts";
import { ignoring, type KubeClient } from "../kube/client.ts";
import { findObject, idOf, isWorkload, type KubeObject, reference } from "../kube/objects.ts";
import { isOurs, selectorOf } from "../kube/owner.ts";
import { readAll } from "../kube/world.ts";
import { isRemover, namedBy, removerName } from "./remover.ts";
import { APPLICATION_LABEL, COMPONENTS, NAMESPACE, OWNED_KINDS, type Scope } from "./scope.ts";

export interface Leftovers {
  /** Its deletion takes the removal account with it, so it goes last. */
  readonly role: KubeObject | undefined;
  readonly objects: readonly KubeObject[];
  readonly pods: readonly KubeObject[];
}

/** What is left of ours. The removal account cannot list, so its role's own rules supply the names. */
export async function findLeftovers(
  client: KubeClient,
  { owner, objectQueries, podQueries }: Scope,
): Promise<Leftovers> {
  const listed = (await readAll(client, objectQueries).catch(ignoring(403))) ?? [];
  const role = await client.get(reference("ClusterRole", removerName(owner)));
  const named = await Promise.all(namedBy(role).map((wanted) => findObject(listed, wanted) ?? client.get(wanted)));
  const found = [
    ...new Map([...listed, ...named].flatMap((object) => (object ? [[idOf(object), object] as const] : []))).values(),
  ];
  const objects = found.filter((object) => isOurs(object, owner) && !isRemover(object, owner));
  // The pods of a workload that another has taken over are no longer ours to wait for.
  const othersWorkloads = found
    .filter((object) => isWorkload(object) && !isOurs(object, owner))
    .map(({ metadata }) => metadata.name);
  const isOurPod = (pod: KubeObject): boolean => {
    const labels = pod.metadata.labels ?? {};
    const isOthers = COMPONENTS.some(
      ({ podLabel, workload }) => labels[podLabel] === workload && othersWorkloads.includes(workload),
    );
    return (
      !isOthers &&
      (labels[APPLICATION_LABEL] === owner.labels[APPLICATION_LABEL] || (role !== undefined && isTerminating(pod)))
    );
  };
  const pods = role || objects.length > 0 ? (await readAll(client, podQueries)).filter(isOurPod) : [];
  return { role: role && isOurs(role, owner) ? role : undefined, objects, pods };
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

/** One command line that clears whatever is left. */
export function clearingCommand({ owner }: Scope, left: Leftovers | undefined): string {
  const kubectl = `kubectl -n ${NAMESPACE}`;
  const held = [...(left?.objects ?? []), ...(left?.pods ?? [])].filter(({ metadata }) => metadata.finalizers?.length);
  const steps = [
    held.length > 0 &&
      `${kubectl} patch ${held.map(shortName).join(" ")} --type=merge -p '{"metadata":{"finalizers":null}}'`,
    `${kubectl} delete ${OWNED_KINDS.join(",").toLowerCase()} -l ${selectorOf(owner.labels)} --wait=false`,
    left?.pods.length &&
      `${kubectl} delete ${left.pods.map(shortName).join(" ")} --force --grace-period=0 --ignore-not-found`,
  ];
  return steps.filter(Boolean).join("; ");
}
