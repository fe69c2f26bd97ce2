import { allInOrder } from "../../base/concurrency.ts";
import type { Served } from "../../dependents/warnings.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Component } from "./component.ts";

/** The names of the users' Services and volumes that these components serve. We never delete them. */
export async function listDependents(
  client: KubeClient,
  components: readonly Component[],
  settings: readonly Setting[] = [],
): Promise<string[]> {
  const served = components.flatMap((component) => component.dependents?.(settings) ?? []);
  const lists = await allInOrder(served.map(({ query, nameOf }) => client.list(query, nameOf)));
  return lists.flatMap(({ items }) => items);
}

export function servedBy(components: readonly Component[], settings: readonly Setting[] = []): Served {
  return Object.assign({}, ...components.map((component) => component.serves?.(settings)));
}
