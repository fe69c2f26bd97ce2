import { compareText } from "../base/finding.ts";
import { fromBase64 } from "../base/text.ts";
import { collectionPath, kindNamed, servedName } from "./kinds.ts";
import type { Condition, Container, KubeObject, Metadata, PodSpec, Resource } from "./types.ts";

export interface Named {
  readonly metadata: Metadata;
}

type WithSpec = KubeObject | { readonly spec: unknown };

export function objectPath({ kind, metadata }: Resource): string {
  return `${collectionPath(kind, metadata.namespace)}/${encodeURIComponent(metadata.name)}`;
}

export function reference(kind: string, name: string, namespace?: string): Resource {
  return { kind, metadata: { name, namespace: kindNamed(kind).namespaced ? namespace : undefined } };
}

/** `Kind/[namespace/]name` */
export function idOf({ kind, metadata }: Resource): string {
  return [kind, metadata.namespace, metadata.name].filter(Boolean).join("/");
}

export function findObject<T extends Resource>(objects: readonly T[], wanted: Resource): T | undefined {
  const { name, namespace } = wanted.metadata;
  return objects.find(
    ({ kind, metadata }) => metadata.name === name && kind === wanted.kind && metadata.namespace === namespace,
  );
}

export function isWorkload({ kind }: Pick<Resource, "kind">): boolean {
  return kind === "DaemonSet" || kind === "Deployment" || kind === "StatefulSet";
}

/** The spec of a pod, or of a workload's pod template. */
export function podSpecOf(object: WithSpec | undefined): PodSpec {
  const spec = object?.spec as (PodSpec & { template?: { spec: PodSpec } }) | undefined;
  return spec?.template?.spec ?? spec ?? {};
}

export function withPodSpec(workload: KubeObject, pod: PodSpec): KubeObject {
  const spec = workload.spec as { readonly template: object };
  return { ...workload, spec: { ...spec, template: { ...spec.template, spec: pod } } };
}

/** Undefined for an image that is named by its digest alone. */
export function tagOf({ image = "" }: Pick<Container, "image">): string | undefined {
  return /:([\w.-]+)$/.exec(image.replace(/@.*/, ""))?.[1];
}

export function mountedSecrets(object: WithSpec): string[] {
  return (podSpecOf(object).volumes ?? []).flatMap(({ secret }) => secret?.secretName ?? []);
}

export function secretValue(secret: KubeObject | undefined, key: string): string | undefined {
  const encoded = (secret?.data as Readonly<Record<string, string>> | undefined)?.[key];
  return encoded ? fromBase64(encoded) : undefined;
}

export function withMetadata(object: KubeObject, more: Pick<Metadata, "labels" | "annotations">): KubeObject {
  const { labels, annotations } = object.metadata;
  const merged = { labels: { ...labels, ...more.labels }, annotations: { ...annotations, ...more.annotations } };
  return { ...object, metadata: { ...object.metadata, ...merged } };
}

export function conditionOf(
  { status }: { readonly status?: { readonly conditions?: readonly Condition[] } },
  type: string,
): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

export function isOwnedBy({ metadata }: Named, owner: Named): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function isTerminating({ metadata }: Named): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function byName<T extends Named>(objects: readonly T[]): T[] {
  return objects.toSorted((a, b) => compareText(a.metadata.name, b.metadata.name));
}

export function namesOf(objects: readonly Named[]): string[] {
  return objects.map(({ metadata }) => metadata.name);
}

/** The object as kubectl names it, such as `daemonset/web`. */
export function shortName({ kind, metadata }: Resource): string {
  return `${servedName(kind).toLowerCase()}/${metadata.name}`;
}

export function kubectl({ metadata }: Named, words: string): string {
  return `kubectl ${metadata.namespace ? `-n ${metadata.namespace} ` : ""}${words}`;
}
