import { blocked, FindingError } from "../base/finding.ts";
import { type Observed, observedOf, onlyOurs, readAll, unreadKinds } from "../health/read.ts";
import type { KubeClient, Query } from "../kube/client.ts";
import { type Owner, selectorOf } from "../kube/owner.ts";
import type { Place } from "./places.ts";

/** By kind of workload, the kind that holds its former templates. */
const HISTORY: Readonly<Record<string, string>> = {
  Deployment: "ReplicaSet",
  DaemonSet: "ControllerRevision",
  StatefulSet: "ControllerRevision",
};

/** Our objects, and what their health rests on. Only a DaemonSet needs the nodes, and it can do without them. */
export function queriesOf(places: readonly Place[], { labels }: Owner): Query[] {
  const query = (kind: string, namespace: string | undefined): Query => ({
    kind,
    namespace,
    labelSelector: selectorOf(labels),
  });
  const queries = [
    ...namespacesOf(places).map((namespace) => query("Pod", namespace)),
    ...places.flatMap(({ name, namespace }) => (HISTORY[name] ? query(HISTORY[name], namespace) : [])),
    ...(places.some(({ name }) => name === "DaemonSet") ? [{ kind: "Node", isOptional: true }] : []),
    // Last, so that a rendered Pod, which is listed twice, is kept whole.
    ...places.map(({ name, namespace }) => query(name, namespace)),
  ];
  return [...new Map(queries.map((it) => [`${it.kind} ${it.namespace}`, it])).values()];
}

export function namespacesOf(places: readonly Place[]): string[] {
  return [...new Set(places.flatMap(({ namespace }) => namespace ?? []))];
}

/** One reading of the cluster. A kind of ours that we may not list is a fault, since it could hide objects. */
export async function observe(client: KubeClient, places: readonly Place[], owner: Owner): Promise<Observed> {
  const queries = queriesOf(places, owner);
  const { found, unavailable } = await readAll(client, queries);
  const hidden = places.find(({ name }) => unavailable[name] === "forbidden");
  if (hidden) {
    const cure = `give the user of ${client.connection.access.source} that right`;
    throw new FindingError(blocked("ApiRefused", `RBAC does not let us list ${hidden.plural} (403)`, { cure }));
  }
  return observedOf(onlyOurs(found, owner), client.now, unreadKinds(queries, Object.keys(unavailable)));
}
