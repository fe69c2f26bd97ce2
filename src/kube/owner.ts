import type { Labels } from "../health/snapshot.ts";
import { FIELD_MANAGER } from "./client.ts";
import type { KubeObject } from "./objects.ts";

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
