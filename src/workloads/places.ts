import { allInOrder } from "../base/concurrency.ts";
import { compareText } from "../base/finding.ts";
import { isReduced } from "../health/reduce.ts";
import type { KubeClient } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { apiPath, builtInKind, defineKind, groupOf, kindNamed, servedName } from "../kube/kinds.ts";
import type { Resource } from "../kube/types.ts";
import type { Places } from "./generated/schemas.ts";
import type { Manifest } from "./manifests.ts";

/** A kind and a namespace in which we have objects. */
export type Place = Places[number];

/** Deleting one of these takes users' data with it. */
export type PreciousKind = (typeof PRECIOUS)[number];
const PRECIOUS = ["PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"] as const;

interface Discovery {
  readonly resources?: readonly { readonly name: string; readonly kind: string; readonly namespaced: boolean }[];
}

export interface Placed {
  /** With their namespaces, and with the names that the table of kinds has for their kinds. */
  readonly objects: readonly Manifest[];
  readonly places: readonly Place[];
  /** Those whose kind the server lacks. */
  readonly unserved: readonly Manifest[];
}

/** Finds where each object belongs. It asks the server only about a kind that is neither built in nor among `known`. */
export async function place(
  client: KubeClient,
  manifests: readonly Manifest[],
  known: readonly Place[],
  home: string,
): Promise<Placed> {
  const discoveries = new Map<string, Promise<Discovery | undefined>>();
  const kindOf = async (manifest: Manifest): Promise<Place | undefined> => {
    const { apiVersion, kind } = manifest;
    const name = tableName(manifest);
    const found = [builtInKind(name), ...known].find((it) => it?.name === name && it.apiVersion === apiVersion);
    if (found) return found;
    if (!discoveries.has(apiVersion))
      discoveries.set(apiVersion, client.request<Discovery>(apiPath(apiVersion)).catch(ignoring(404)));
    const resource = (await discoveries.get(apiVersion))?.resources?.find(
      (it) => it.kind === kind && !it.name.includes("/"),
    );
    return resource && { name, apiVersion, plural: resource.name, namespaced: resource.namespaced };
  };
  const kinds = await allInOrder(manifests.map(kindOf));
  const placed = manifests.flatMap((manifest, index) => {
    const kind = kinds[index];
    if (!kind) return [];
    const at = placeOf(kind, manifest.metadata.namespace || home);
    return {
      at,
      object: { ...manifest, kind: kind.name, metadata: { ...manifest.metadata, namespace: at.namespace } },
    };
  });
  return {
    objects: placed.map(({ object }) => object),
    places: placed.map(({ at }) => at),
    unserved: manifests.filter((_, index) => !kinds[index]),
  };
}

/**
 * Two groups may have a kind of one name, so a kind that is not built in is known by its group too. So is one such as
 * Pod, whose plain name stands for the few fields that the health rules read.
 */
function tableName(manifest: Manifest): string {
  const builtIn = builtInKind(manifest.kind);
  const isPlain = builtIn && groupOf(builtIn) === groupOf(manifest) && !isReduced(manifest);
  return isPlain ? manifest.kind : `${manifest.kind}.${groupOf(manifest) || "core"}`;
}

export function placeOf({ name, apiVersion, plural, namespaced }: Place, namespace: string | undefined): Place {
  return { name, apiVersion, plural, namespaced, namespace: namespaced ? namespace : undefined };
}

export function isAt({ name, namespace }: Place, { kind, metadata }: Resource): boolean {
  return kind === name && metadata.namespace === namespace;
}

/** Enters the places' kinds in the table, and returns each place once. Of two versions of a kind, the later wins. */
export function definePlaces(places: readonly Place[], alsoDelete: readonly PreciousKind[]): Place[] {
  for (const { namespace: _namespace, ...kind } of places) {
    const isKept = PRECIOUS.some((name) => name === servedName(kind.name) && !alsoDelete.includes(name));
    // A StatefulSet that is made again may take its claims along, and would not resize them.
    const neverReplace = isKept || kind.name === "StatefulSet";
    const optional = builtInKind(kind.name)?.optional ?? kind.name.includes(".");
    defineKind({ ...kind, optional, neverPrune: isKept, neverReplace });
  }
  const byKey = new Map(
    places.map(({ name, namespace }) => [`${name} ${namespace}`, placeOf(kindNamed(name), namespace)]),
  );
  return [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, it]) => it);
}
