import { digest } from "../base/digest.ts";
import type { KubeObject, Labels } from "./types.ts";

/** Stored in every object's managedFields, so it never changes. */
export const FIELD_MANAGER = "openstack-integrator";
/** It holds the labels of an adopted object, which may be all the fields that a ServiceAccount has. */
export const ADOPTING_MANAGER = `${FIELD_MANAGER}-adopt`;
export const RENDERED_HASH = "openstack-integrator.juju.io/rendered-hash";
const STAMP_PREFIX = "openstack-integrator.juju.io/stamp-";

export interface Owner {
  /** On every object of ours. */
  readonly labels: Labels;
  /** Labels by which another owner claims an object, even one that also has ours. */
  readonly rivalLabels: readonly string[];
}

export function selectorOf(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(",");
}

/**
 * Whether the object has our labels and we made or adopted it. Labels alone can be copied. An object that was restored
 * from a backup has lost its managers, and is known by its stamp.
 */
export function isOurs(object: KubeObject, owner: Owner): boolean {
  const { name, labels = {}, annotations = {} } = object.metadata;
  if (owner.rivalLabels.some((key) => key in labels)) return false;
  const isManaged = hasOurManager(object);
  const stamps = stampKeys(object).map((key) => annotations[key]);
  if (stamps.length > 0 ? !stamps.includes(digest(name)) : !isManaged) return false;
  // An object that we applied stays ours when someone strips a label, but not when they put their own name in it.
  return Object.entries(owner.labels).every(([key, value]) => labels[key] === value || (isManaged && !(key in labels)));
}

export function hasOurManager({ metadata }: KubeObject): boolean {
  return (
    metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER || manager === ADOPTING_MANAGER) ?? false
  );
}

/**
 * An annotation with the rendered hash in its key, which managedFields keeps even if a policy strips the annotation.
 * Its value follows from the object's name, and so gives away a copy under another name.
 */
export function stampOf(name: string, hash: string): Labels {
  return { [STAMP_PREFIX + hash]: digest(name) };
}

export function stampKeys({ metadata }: KubeObject): string[] {
  return Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith(STAMP_PREFIX));
}
