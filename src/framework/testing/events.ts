import { Ajv } from "ajv";
import type { Mapping } from "../../base/json.ts";
import { nearest } from "../../base/text.ts";
import type { JujuEvent } from "../environment.ts";
import { isBefore } from "../versions.ts";
import { type Declared, endpointOf, type State, secretIdOf } from "./state.ts";

const SECRET_HOOKS = ["secret-changed", "secret-expired", "secret-remove", "secret-rotate"];
const PLAIN_HOOKS = [
  ...["install", "start", "stop", "remove", "config-changed", "update-status", "upgrade-charm", "leader-elected"],
  ...["leader-settings-changed", "pre-series-upgrade", "post-series-upgrade", ...SECRET_HOOKS],
  // Not Juju's own: the watcher of `Workloads` runs it through juju-exec.
  "watcher-wake",
];
const RELATION_HOOK = /^(.+)-relation-(?:created|joined|changed|departed|broken)$/;
const STORAGE_HOOK = /^(.+)-storage-(?:attached|detaching)$/;
const CONTAINER_HOOK = /^(.+)-pebble-(?:ready|custom-notice|check-failed|check-recovered)$/;

/** A relation hook that names no relation is about the endpoint's only one. */
export function withRelation(event: JujuEvent, { relations }: State): JujuEvent {
  const endpoint = RELATION_HOOK.exec(event.name)?.[1];
  const [only, ...others] = relations.filter((relation) => endpointOf(relation) === endpoint);
  return only && others.length === 0 ? { ...event, relationId: event.relationId ?? only.id } : event;
}

/** Why Juju would never run this hook in this state. */
export function impossibleHook(event: JujuEvent, state: State, declared: Declared): string[] {
  const { name, relationId } = event;
  const [endpoint, storage, container] = [RELATION_HOOK, STORAGE_HOOK, CONTAINER_HOOK].map((it) => it.exec(name)?.[1]);
  if (storage) return declared.storage.includes(storage) ? [] : [`metadata.yaml has no storage ${storage}`];
  if (container) return declared.containers.includes(container) ? [] : [`metadata.yaml has no container ${container}`];
  if (endpoint) {
    if (!declared.endpoints.includes(endpoint)) return [`metadata.yaml has no endpoint ${endpoint}`];
    const isThere = state.relations.some((relation) => relation.id === relationId && endpointOf(relation) === endpoint);
    return isThere ? [] : [`${name} needs a relation on ${endpoint} in the state, and its id as relationId`];
  }
  if (SECRET_HOOKS.includes(name)) return impossibleSecretHook(event, state);
  if (PLAIN_HOOKS.includes(name)) return [];
  const known = [...PLAIN_HOOKS, ...declared.endpoints.map((it) => `${it}-relation-changed`)];
  return [`there is no hook ${name} (the nearest is ${nearest(name, known)})`];
}

function impossibleSecretHook({ name, secretUri = "", secretRevision }: JujuEvent, { secrets }: State): string[] {
  const secret = secrets.find(({ uri }) => secretIdOf(uri) === secretIdOf(secretUri));
  if (!secret) return [`${name} needs a secret in the state, and its URI as secretUri`];
  if (name !== "secret-changed" && secret.label === undefined) return [`${name} comes only for a secret that we own`];
  const needsRevision = name === "secret-remove" || name === "secret-expired";
  return needsRevision && secretRevision === undefined ? [`${name} needs a secretRevision`] : [];
}

/** Why `juju run` would refuse these parameters. Juju 4 refuses unknown ones unless the action allows them. */
export function impossibleParams(action: Declared["actions"][string], params: Mapping, jujuVersion: string): string[] {
  const { params: properties = {}, required = [], additionalProperties = isBefore(jujuVersion, "4") } = action ?? {};
  const ajv = new Ajv({ strict: false, allErrors: true });
  if (ajv.validate({ type: "object", properties, required, additionalProperties }, params)) return [];
  return (ajv.errors ?? []).map(({ instancePath, message, params: { additionalProperty } }) =>
    additionalProperty
      ? `the action has no parameter ${additionalProperty}`
      : `${instancePath ? `parameter ${instancePath.slice(1)}` : "the action"} ${message}`,
  );
}
