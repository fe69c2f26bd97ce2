import { complaint, isMapping, type Mapping } from "../base/json.ts";
import { registerSecret } from "../base/redact.ts";
import { fromBase64, toBase64 } from "../base/text.ts";
import { withRenderedHash } from "../kube/match.ts";
import { idOf, isWorkload, withMetadata } from "../kube/objects.ts";
import { annotationKey, type Owner } from "../kube/owner.ts";
import type { KubeObject, Metadata } from "../kube/types.ts";
import { configDigest } from "./config-digest.ts";
import { isManifest } from "./generated/schemas.ts";

export type Manifest = KubeObject & { readonly apiVersion: string };

/** What a charm's `render` gave, as a flat list of objects. Anything else in it is a bug in the charm. */
export function manifestsOf(rendered: unknown): Manifest[] {
  // A forgotten `return` must not read as a wish to delete everything.
  if (!rendered) throw new Error("render gave nothing; to run no objects, return an empty list");
  return [rendered]
    .flat(Infinity)
    .filter(Boolean)
    .map((item, index) => {
      if (!isManifest(item)) throw new Error(`render's item ${index + 1} is no object: ${complaint(isManifest)}`);
      const { status: _status, ...object } = item as Manifest;
      return object.apiVersion === "v1" && object.kind === "Secret" ? withSecretData(object) : object;
    });
}

/** The server keeps no `stringData`, so a Secret that had it would never look as it was rendered. */
function withSecretData({ stringData, ...secret }: Manifest): Manifest {
  const entries = (map: unknown): [string, string][] =>
    Object.entries(isMapping(map) ? map : {}).map(([key, value]) => [key, String(value ?? "")]);
  const data = [...entries(secret.data), ...entries(stringData).map(([key, text]) => [key, toBase64(text)] as const)];
  for (const [, encoded] of data) registerSecret(fromBase64(encoded));
  return data.length > 0 ? { ...secret, data: Object.fromEntries(data) } : secret;
}

/** The objects with our marks. Pods get our labels, and a digest that rolls them when what they read changes. */
export function asOwned(objects: readonly KubeObject[], owner: Owner, digestKey: string): KubeObject[] {
  const ids = objects.map(idOf);
  const repeated = ids.find((id, index) => ids.indexOf(id) < index);
  if (repeated) throw new Error(`render gives ${repeated} twice`);
  const { labels, manager } = owner;
  return objects.map((object) => {
    const digest = isWorkload(object) && configDigest(object, objects, digestKey);
    const annotations = digest ? { [annotationKey("config-digest", manager)]: digest } : undefined;
    const marked =
      isWorkload(object) || object.kind === "Job.batch" ? withPodMarks(object, { labels, annotations }) : object;
    return withRenderedHash(withMetadata(marked, { labels }), manager);
  });
}

function withPodMarks(
  object: KubeObject,
  { labels, annotations }: Pick<Metadata, "labels" | "annotations">,
): KubeObject {
  const spec = object.spec as { readonly template?: Mapping & { readonly metadata?: Partial<Metadata> } } | undefined;
  const own = spec?.template?.metadata;
  const metadata = {
    ...own,
    labels: { ...own?.labels, ...labels },
    ...(annotations && { annotations: { ...own?.annotations, ...annotations } }),
  };
  return { ...object, spec: { ...spec, template: { ...spec?.template, metadata } } };
}
