import type { KubeObject, Labels } from "./types.ts";

/** Stored in every object's managedFields, so it never changes. */
export const FIELD_MANAGER = "openstack-integrator";
export const RENDERED_HASH = "openstack-integrator.juju.io/rendered-hash";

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

export function isOurs({ metadata: { labels = {}, managedFields = [] } }: KubeObject, owner: Owner): boolean {
  if (owner.rivalLabels.some((key) => key in labels)) return false;
  // An object that we applied stays ours when someone strips a label, but not when they put their own name in it.
  const weApplied = managedFields.some(({ manager }) => manager === FIELD_MANAGER);
  return Object.entries(owner.labels).every(([key, value]) => labels[key] === value || (weApplied && !(key in labels)));
}

/** Whether someone saved an object of ours and created it under another name, labels and all. Such a copy is theirs. */
export function isCopy({ metadata: { annotations = {}, managedFields = [] } }: KubeObject): boolean {
  return RENDERED_HASH in annotations && !managedFields.some(({ manager }) => manager === FIELD_MANAGER);
}
