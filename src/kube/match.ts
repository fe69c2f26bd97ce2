import { isDeepStrictEqual } from "node:util";
import { digest } from "../base/digest.ts";
import { isMapping, type Mapping } from "../base/json.ts";
import { managesAll } from "./managed-fields.ts";
import { mountedSecrets, withMetadata } from "./objects.ts";
import { annotationKey, stampOf } from "./owner.ts";
import { LIST_KEYS } from "./strategic-merge.ts";
import type { KubeObject } from "./types.ts";

/** The hash tells when a field is no longer rendered, which a comparison of our fields with the live ones cannot. */
export function withRenderedHash(object: KubeObject, manager?: string): KubeObject {
  const hash = digest(object);
  const stamp = stampOf(object.metadata.name, hash, manager);
  return withMetadata(object, { annotations: { [annotationKey("rendered-hash", manager)]: hash, ...stamp } });
}

/** Whether this very rendering is the one that we last applied. */
export function isLastApplied(wanted: KubeObject, live: KubeObject, manager?: string): boolean {
  const key = annotationKey("rendered-hash", manager);
  const hash = wanted.metadata.annotations?.[key];
  if (hash === live.metadata.annotations?.[key]) return true;
  return managesAll(live, { metadata: { annotations: stampOf(wanted.metadata.name, hash ?? "", manager) } }, manager);
}

/** Whether nobody has touched a field of ours since we applied it. A policy may have rewritten it in that apply. */
export function isUntouched(wanted: KubeObject, live: KubeObject, manager?: string): boolean {
  const { apiVersion: _version, kind: _kind, metadata, ...content } = withMaxUnavailable(wanted, undefined);
  return managesAll(live, { ...content, metadata: { ...metadata, name: undefined, namespace: undefined } }, manager);
}

/** Whether pods would read what we mean them to: a Secret has our data, and a workload mounts our Secrets. */
export function hasOurConfiguration(wanted: KubeObject, live: KubeObject): boolean {
  if (wanted.kind === "Secret") return agree(wanted.data ?? {}, wanted.data ?? {}, live.data ?? {});
  const mounted = mountedSecrets(live);
  return mountedSecrets(wanted).every((name) => mounted.includes(name));
}

/** Every field that we render has our value. What others added does not count. */
export function hasOurFields(wanted: KubeObject, live: KubeObject): boolean {
  return agreeOnOurFields(wanted, wanted, live);
}

/** Two versions of an object are equal in every field that we render, whatever its value. */
export function agreeOnOurFields(wanted: KubeObject, one: KubeObject, other: KubeObject): boolean {
  return agree(wanted, withMaxUnavailable(one, undefined), withMaxUnavailable(other, undefined));
}

function agree(shape: unknown, a: unknown, b: unknown, field = ""): boolean {
  const key = LIST_KEYS[field];
  if (Array.isArray(shape) && key)
    return shape.every((item: Mapping) => agree(item, twinIn(a, item, key), twinIn(b, item, key)));
  // Any other list, and a selector, is one value to the server.
  if (!isMapping(shape) || field === "selector") return (isEmpty(a) && isEmpty(b)) || isDeepStrictEqual(a, b);
  return Object.entries(shape).every(([name, value]) => agree(value, fieldOf(a, name), fieldOf(b, name), name));
}

/** The server leaves out an empty string or list. */
function isEmpty(value: unknown): boolean {
  return (value ?? "") === "" || (Array.isArray(value) && value.length === 0);
}

function fieldOf(value: unknown, name: string): unknown {
  return isMapping(value) ? value[name] : undefined;
}

function twinIn(list: unknown, item: Mapping, key: string): unknown {
  return Array.isArray(list) ? list.find((other) => fieldOf(other, key) === item[key]) : undefined;
}

/** An object without what the server keeps for itself, and without its maxUnavailable. */
export function contentOf(object: KubeObject): Mapping {
  const { metadata, status: _status, ...content } = withMaxUnavailable(object, undefined);
  return { ...content, labels: metadata.labels, annotations: metadata.annotations, owners: metadata.ownerReferences };
}

interface WithUpdateStrategy {
  readonly updateStrategy?: { readonly rollingUpdate?: { readonly maxUnavailable?: number | string } };
}

/** How many of a DaemonSet's pods a rollout may take down. It follows the nodes and rolls nothing, so it is never drift. */
export function maxUnavailableOf(object: KubeObject): number | string | undefined {
  return (object.spec as WithUpdateStrategy | undefined)?.updateStrategy?.rollingUpdate?.maxUnavailable;
}

export function withMaxUnavailable(object: KubeObject, maxUnavailable: number | string | undefined): KubeObject {
  if (maxUnavailableOf(object) === undefined) return object;
  const spec = object.spec as WithUpdateStrategy;
  const rollingUpdate = { ...spec.updateStrategy?.rollingUpdate, maxUnavailable };
  return { ...object, spec: { ...spec, updateStrategy: { ...spec.updateStrategy, rollingUpdate } } };
}

/** A merge patch that sets only the DaemonSet's maxUnavailable. */
export function maxUnavailablePatch(wanted: KubeObject): Mapping {
  return { spec: { updateStrategy: { rollingUpdate: { maxUnavailable: maxUnavailableOf(wanted) } } } };
}
