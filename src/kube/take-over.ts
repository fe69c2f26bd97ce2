import { isMapping, type Mapping } from "../base/json.ts";
import type { KubeClient } from "./client.ts";
import { hasCode, ignoring } from "./errors.ts";
import { changedFields, describeChange } from "./field-changes.ts";
import { adoptingManager } from "./owner.ts";
import type { KubeObject, Labels, ManagedFields } from "./types.ts";
import type { KubeWriter } from "./writer.ts";

const TRIES = 4;
const LAST_APPLIED = "annotations.kubectl.kubernetes.io/last-applied-configuration";
/** What anyone may add to an object without owning it. */
const ADDITIONS = /^(labels\.|annotations\.|imagePullSecrets$|secrets$)/;

interface Claim {
  readonly labels: Labels;
  /** `null` removes one. */
  readonly annotations?: Readonly<Record<string, string | null>>;
}

/**
 * One patch swaps `oldLabels` for the claim and makes the former managers' fields ours, so that the next apply drops
 * those that we do not render. Without a claim the object only loses the labels.
 */
export async function relabel(
  writer: KubeWriter,
  object: KubeObject,
  oldLabels: readonly string[],
  claim?: Claim,
): Promise<void> {
  const labels = { ...Object.fromEntries(oldLabels.map((key) => [key, null])), ...claim?.labels };
  let live: KubeObject | undefined = object;
  for (let tries = 1; live; tries++) {
    const metadata = {
      resourceVersion: live.metadata.resourceVersion,
      labels,
      annotations: claim?.annotations,
      managedFields: claim && folded(live, oldLabels, writer.client.manager),
    };
    try {
      await writer.mergePatch(live, { metadata }, adoptingManager(writer.client.manager));
      return;
    } catch (error) {
      // A controller may have written the status since the object was read.
      if (!hasCode(error, 409) || tries === TRIES) throw error;
      live = await writer.client.get(object);
    }
  }
}

function folded({ apiVersion, metadata }: KubeObject, oldLabels: readonly string[], manager: string): ManagedFields[] {
  const entries = metadata.managedFields ?? [];
  const kept = entries.filter((entry) => isBystander(entry, oldLabels, manager));
  const fieldsV1 = entries
    .filter((entry) => !kept.includes(entry))
    .reduce<Mapping>((all, entry) => union(all, entry.fieldsV1 ?? {}), {});
  return [{ manager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1 }, ...kept];
}

/** Kubernetes itself, or someone who only added to the object, such as a pull secret to an account. */
function isBystander(entry: ManagedFields, oldLabels: readonly string[], ours: string): boolean {
  if (entry.subresource === "status" || entry.manager === "kube-controller-manager") return true;
  const ownersMarks = [LAST_APPLIED, ...oldLabels.map((key) => `labels.${key}`)];
  const isAddition = (path: string): boolean => ADDITIONS.test(path) && !ownersMarks.includes(path);
  return entry.manager !== ours && pathsOf(entry).every(isAddition);
}

/** A manager's top-level fields, and its labels and annotations one by one. */
function pathsOf({ fieldsV1 = {} }: ManagedFields): string[] {
  const fields = (set: unknown): [name: string, inner: unknown][] =>
    Object.entries(isMapping(set) ? set : {}).flatMap(([key, inner]) => (key === "." ? [] : [[key.slice(2), inner]]));
  return fields(fieldsV1).flatMap(([name, inner]) =>
    name === "metadata" ? fields(inner).flatMap(([map, keys]) => fields(keys).map(([key]) => `${map}.${key}`)) : name,
  );
}

function union(a: Mapping, b: Mapping): Mapping {
  const merged = Object.entries(b).map(([key, value]) => {
    const other = a[key];
    return [key, isMapping(other) && isMapping(value) ? union(other, value) : value];
  });
  return { ...a, ...Object.fromEntries(merged) };
}

/** What taking the object over would change, one line per field. A Secret's values are never shown. */
export async function fieldChanges(
  client: KubeClient,
  wanted: KubeObject,
  live: KubeObject,
  oldLabels: readonly string[],
): Promise<string[]> {
  // Replacing it whole is what our apply comes to once the old fields are ours, with the server's defaults filled in.
  const after = (await client.dryRun("replace", wanted).catch(ignoring(422))) ?? wanted;
  const kept = (live.metadata.managedFields ?? [])
    .filter((entry) => isBystander(entry, oldLabels, client.manager))
    .flatMap(pathsOf);
  return changedFields(live, after)
    .filter(([path, , to]) => !(to === undefined && kept.includes(path)))
    .map((change) => describeChange(change, live.kind === "Secret" && !change[0].startsWith("labels.")));
}
