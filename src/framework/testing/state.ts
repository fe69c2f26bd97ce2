import { applicationOf } from "../environment.ts";
import type { CloudSpec } from "../generated/schemas.ts";
import type { Status } from "../status.ts";
import type { Databag } from "../tools.ts";

export interface RelationState {
  /** The endpoint and a number, such as `db:7`. */
  readonly id: string;
  /** For a peer relation, our own application. */
  readonly remoteApplication: string;
  /** Every data bag of both sides, by unit (`db/0`) or application (`db`). A remote unit has joined if it has one. */
  readonly data: Readonly<Record<string, Databag>>;
}

export interface SecretState {
  readonly uri: string;
  /** Set on the secrets that our application owns. */
  readonly label?: string;
  readonly content: Databag;
  /** The numbers of an owned secret's revisions that Juju still holds, newest last. Unset, they are not tracked. */
  readonly revisions?: readonly number[];
  /** The ids of the relations over which an owned secret is shared. */
  readonly grants?: readonly string[];
}

/** All that Juju holds for one unit. */
export interface State {
  readonly unit: string;
  readonly leader: boolean;
  /** Over the defaults in config.yaml. */
  readonly config: Readonly<Record<string, string | number | boolean>>;
  readonly relations: readonly RelationState[];
  /** Those that the unit may read. */
  readonly secrets: readonly SecretState[];
  readonly stored: Databag;
  /** Units that are being removed, ours or remote. */
  readonly dying: readonly string[];
  /** Set for a charm that has `juju trust`. */
  readonly cloud?: CloudSpec;
  /** Those that are open, such as `80/tcp`. */
  readonly ports?: readonly string[];
  /** The unit's address on every endpoint. By default 192.0.2.1. */
  readonly address?: string;
  readonly unitStatus?: Status;
  readonly applicationStatus?: Status;
  readonly workloadVersion?: string;
}

/** What a charm's YAML files declare. */
export interface Declared {
  readonly name: string;
  readonly options: Readonly<Record<string, { readonly type: string; readonly default?: unknown }>>;
  readonly actions: Readonly<Record<string, DeclaredAction | null>>;
  readonly peers: readonly string[];
  readonly endpoints: readonly string[];
  /** The names that have a network and no relation. */
  readonly extraBindings: readonly string[];
  readonly storage: readonly string[];
  readonly containers: readonly string[];
}

interface DeclaredAction {
  readonly params?: Record<string, { readonly default?: unknown }>;
  readonly required?: readonly string[];
  readonly additionalProperties?: boolean;
}

export function endpointOf({ id }: RelationState): string {
  return id.replace(/:\d+$/, "");
}

/** `secret:ID`, `secret://MODEL/ID` and the bare id name the same secret. */
export function secretIdOf(uri: string): string {
  return uri.replace(/^.*[:/]/, "");
}

const JS_TYPES: Readonly<Record<string, string>> = { int: "number", float: "number", boolean: "boolean" };

/** Everything about a state that Juju could not produce. */
export function impossibilities(state: State, declared: Declared): string[] {
  const ours = applicationOf(state.unit);
  const options = Object.entries(state.config).flatMap(([name, value]) => {
    const type = declared.options[name]?.type;
    if (type === undefined) return [`config.yaml has no option ${name}`];
    const fits = typeof value === (JS_TYPES[type] ?? "string") && (type !== "int" || Number.isInteger(value));
    return fits ? [] : [`option ${name} must be of type ${type}`];
  });
  const relations = state.relations.flatMap((relation, index) => {
    const { id, remoteApplication, data } = relation;
    const endpoint = endpointOf(relation);
    const namesake = state.relations
      .slice(0, index)
      .find((other) => other.id !== id && other.id.split(":")[1] === id.split(":")[1]);
    const strangers = Object.keys(data).filter((owner) => ![ours, remoteApplication].includes(applicationOf(owner)));
    return [
      !declared.endpoints.includes(endpoint) && `metadata.yaml has no endpoint ${endpoint}`,
      endpoint === id && `relation id ${id} lacks its number`,
      state.relations.findIndex((other) => other.id === id) < index && `relation ${id} appears twice`,
      namesake !== undefined && `relations ${namesake.id} and ${id} have the same number`,
      declared.peers.includes(endpoint) !== (remoteApplication === ours) &&
        `${id}: a peer relation, and no other, is with ${ours} itself`,
      ...strangers.map((owner) => `${id}: ${owner} is on neither side`),
    ].filter((fault) => fault !== false);
  });
  const secrets = state.secrets
    .filter(({ uri }) => !/^[\da-z]{20}$/.test(secretIdOf(uri)))
    .map(({ uri }) => `${uri} does not end in a secret's id, which is 20 lower-case letters and digits`);
  return [...options, ...relations, ...secrets];
}
