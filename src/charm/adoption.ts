import type { KubeObject } from "../kube/objects.ts";
import type { Memory } from "./memory.ts";

// Juju drops all that a killed action wrote, so `adopt` leaves what must outlive it on the objects themselves.

/** The ids of the `clients` relations to the former owners. Juju never uses an id twice. */
export const FROZEN_CLIENTS = "openstack-integrator.juju.io/frozen-clients";
/** The cluster name that the cloud controller ran with. */
export const ADOPTED_NAME = "openstack-integrator.juju.io/adopted-cluster-name";

/** Adds the relations that `objects` name to the frozen ones, so that they stay frozen while the cluster is away. */
export function noteFrozenClients({ outcomes }: Pick<Memory, "outcomes">, objects: readonly KubeObject[]): void {
  const named = objects.flatMap(({ metadata }) => metadata.annotations?.[FROZEN_CLIENTS]?.split(",") ?? []);
  if (named.length > 0) outcomes.frozenClients = [...new Set([...(outcomes.frozenClients ?? []), ...named])].sort();
}
