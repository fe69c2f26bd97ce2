import { digest } from "../base/digest.ts";
import type { KubeObject, Labels } from "./types.ts";

/** The usual manager, which is this package's own charm. It is stored in every object's managedFields, so it never changes. */
export const FIELD_MANAGER = "openstack-integrator";
export const RENDERED_HASH = annotationKey("rendered-hash");
export const APPLICATION_LABEL = "juju.io/application";
export const MODEL_LABEL = "juju.io/model-uuid";

export interface Owner {
  /** On every object of ours. */
  readonly labels: Labels;
  /** Labels by which another owner claims an object, even one that also has ours. */
  readonly rivalLabels: readonly string[];
  /** Its name in managedFields and in its annotations. By default `FIELD_MANAGER`. */
  readonly manager?: string;
}

/** The labels that tell one Juju application's objects from any other's. */
export function applicationLabels(of: { readonly application: string; readonly modelUuid: string }): Labels {
  return { [APPLICATION_LABEL]: of.application, [MODEL_LABEL]: of.modelUuid };
}

export function annotationKey(name: string, manager = FIELD_MANAGER): string {
  return `${manager}.juju.io/${name}`;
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
  const isManaged = hasOurManager(object, owner.manager);
  const stamps = stampKeys(object, owner.manager).map((key) => annotations[key]);
  if (stamps.length > 0 ? !stamps.includes(digest(name)) : !isManaged) return false;
  // An object that we applied stays ours when someone strips a label, but not when they put their own name in it.
  return Object.entries(owner.labels).every(([key, value]) => labels[key] === value || (isManaged && !(key in labels)));
}

/** This manager holds the labels of an adopted object, which may be all the fields that a ServiceAccount has. */
export function adoptingManager(manager: string): string {
  return `${manager}-adopt`;
}

export function hasOurManager({ metadata }: KubeObject, ours = FIELD_MANAGER): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === ours || manager === adoptingManager(ours)) ?? false;
}

/**
 * An annotation with the rendered hash in its key, which managedFields keeps even if a policy strips the annotation.
 * Its value follows from the object's name, and so gives away a copy under another name.
 */
export function stampOf(name: string, hash: string, manager?: string): Labels {
  return { [annotationKey(`stamp-${hash}`, manager)]: digest(name) };
}

export function stampKeys({ metadata }: KubeObject, manager?: string): string[] {
  return Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith(annotationKey("stamp-", manager)));
}
