import { keyedDigest } from "../base/digest.ts";
import { compareText } from "../base/finding.ts";
import type { Mapping } from "../base/json.ts";
import { findObject, podSpecOf, reference } from "../kube/objects.ts";
import type { KubeObject, Resource } from "../kube/types.ts";

/** A Secret or ConfigMap that a workload's pods read. */
export interface ConfigSource extends Resource {
  /** Unset if they read all of it. */
  readonly keys?: readonly string[];
}

interface Selection {
  readonly name?: string;
  readonly key?: string;
  readonly items?: readonly { readonly key: string }[];
}

export function isConfig({ kind }: Resource): boolean {
  return kind === "Secret" || kind === "ConfigMap";
}

/** All that the pods read through volumes, projected volumes and variables. */
export function configSources(workload: KubeObject): ConfigSource[] {
  const { volumes, containers, initContainers } = podSpecOf(workload);
  const sources = (secret: Selection | undefined, configMap: Selection | undefined): ConfigSource[] =>
    Object.entries({ Secret: secret, ConfigMap: configMap }).flatMap(([kind, selection]) => {
      if (!selection?.name) return [];
      const keys = selection.key ? [selection.key] : selection.items?.map(({ key }) => key);
      return { ...reference(kind, selection.name, workload.metadata.namespace), keys: keys?.length ? keys : undefined };
    });
  return [
    ...(volumes ?? []).flatMap(({ secret, configMap, projected }) => [
      ...sources(secret && { ...secret, name: secret.secretName }, configMap),
      ...(projected?.sources ?? []).flatMap((source) => sources(source.secret, source.configMap)),
    ]),
    ...[...(initContainers ?? []), ...(containers ?? [])].flatMap(({ env, envFrom }) => [
      ...(env ?? []).flatMap(({ valueFrom }) => sources(valueFrom?.secretKeyRef, valueFrom?.configMapKeyRef)),
      ...(envFrom ?? []).flatMap(({ secretRef, configMapRef }) => sources(secretRef, configMapRef)),
    ]),
  ];
}

/**
 * A digest of the rendered values that the workload's pods read, or undefined if they read none. It is keyed, or anyone
 * who can list pods could test guesses at a password.
 */
export function configDigest(workload: KubeObject, rendered: readonly KubeObject[], key: string): string | undefined {
  const values = configSources(workload).flatMap((source) => {
    const object = findObject(rendered, source);
    if (!object) return [];
    const entries = Object.entries({ ...(object.data as Mapping), ...(object.binaryData as Mapping) });
    return [entries.filter(([name]) => source.keys?.includes(name) ?? true).sort(([a], [b]) => compareText(a, b))];
  });
  return values.length > 0 ? keyedDigest(key, values) : undefined;
}
