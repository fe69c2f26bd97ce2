import { allInOrder } from "../../base/concurrency.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Served, Server, Warning } from "../../dependents/warnings.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { secretValue } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Component, ComponentSpec, Running } from "./component.ts";
import { releaseFor } from "./releases.ts";

const LOGIN_USERS_MS = 4000;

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
  return components.flatMap(({ name: component, storage, servesBalancers, causes = [] }) => [
    ...(storage ? [{ component, driver: storage.driver, inTreeSource: storage.inTreeSource, causes }] : []),
    ...(servesBalancers?.(settings) ? [{ component, causes }] : []),
  ]);
}

/** The names of the components whose `loginUsers` need the login. Where they cannot be listed, what runs stays. */
export async function readLoginUsers(
  client: KubeClient,
  components: ReadonlyMap<Component, ComponentSpec>,
  minor: number,
  running: readonly Running[],
): Promise<string[]> {
  const reader = client.until(client.deadline.within(LOGIN_USERS_MS));
  const names = [...components].map(async ([component, { release = releaseFor(minor) }]) => {
    const users = component.loginUsers?.(release, running);
    if (!users) return [];
    const { value } = await attemptAsync(() => reader.list(users.query, (it) => users.needsLogin(it) || undefined));
    return (value ? value.items.length > 0 : users.hasLogin) ? [component.name] : [];
  });
  return (await allInOrder(names)).flat();
}

/** The names of the components that start afresh, with no object of users that their `freshDefault` would change. */
export async function readFreshStarts(
  client: KubeClient,
  components: readonly Component[],
  objects: readonly KubeObject[],
): Promise<string[]> {
  const names = components.map(async (component) => {
    const { freshDefault, name } = component;
    if (!freshDefault || objects.some((it) => secretValue(it, "cloud.conf"))) return [];
    const affected = await client
      .list(freshDefault.query, (it) => freshDefault.affects(it) || undefined)
      .catch(ignoring(403));
    return affected?.items.length === 0 ? [name] : [];
  });
  return (await allInOrder(names)).flat();
}

/** What the watcher needs to follow the users' objects. It takes the causes from its own copy of the components. */
export interface DependentsTarget {
  readonly servers: readonly Omit<Server, "causes">[];
  readonly expired: readonly Warning[];
  readonly isPartial?: boolean;
}
