import { isDeepStrictEqual } from "node:util";
import { isMapping, type Mapping } from "../base/json.ts";
import { cite } from "../base/redact.ts";
import { FIELD_MANAGER, ignoring, type KubeClient } from "./client.ts";
import { contentOf } from "./match.ts";
import type { KubeObject, ManagedFields } from "./objects.ts";
import type { Owner } from "./owner.ts";

/**
 * One patch relabels the object and makes its former managers' fields ours, so that the next apply drops those that
 * we do not render. Without `owner` it only loses the labels. It fails if the object changed since it was read.
 */
export async function relabel(
  client: KubeClient,
  live: KubeObject,
  dropLabels: readonly string[],
  owner?: Owner,
): Promise<void> {
  const labels = { ...Object.fromEntries(dropLabels.map((key) => [key, null])), ...owner?.labels };
  const metadata = { resourceVersion: live.metadata.resourceVersion, labels, managedFields: owner && folded(live) };
  await client.mergePatch(live, { metadata }, `${FIELD_MANAGER}-adopt`);
}

function folded({ apiVersion, metadata: { managedFields = [] } }: KubeObject): ManagedFields[] {
  const stays = ({ manager, subresource }: ManagedFields): boolean =>
    subresource === "status" || manager === "kube-controller-manager";
  const fieldsV1 = managedFields
    .filter((entry) => !stays(entry))
    .reduce<Mapping>((all, entry) => union(all, entry.fieldsV1 ?? {}), {});
  return [
    { manager: FIELD_MANAGER, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1 },
    ...managedFields.filter(stays),
  ];
}

function union(a: Mapping, b: Mapping): Mapping {
  const merged = Object.entries(b).map(([key, value]) => {
    const other = a[key];
    return [key, isMapping(other) && isMapping(value) ? union(other, value) : value];
  });
  return { ...a, ...Object.fromEntries(merged) };
}

/** What taking the object over would change, one line per field. A Secret's values are never shown. */
export async function fieldChanges(client: KubeClient, wanted: KubeObject, live: KubeObject): Promise<string[]> {
  // Replacing it whole is what our apply comes to once the old fields are ours, with the server's defaults filled in.
  const after = (await client.rehearse("PUT", wanted).catch(ignoring(422))) ?? wanted;
  const show = (value: unknown): string => {
    if (value === undefined) return "(none)";
    return live.kind === "Secret" ? "(hidden)" : cite(JSON.stringify(value), 160);
  };
  return differences(contentOf(live), contentOf(after), "").map(
    ([path, from, to]) => `${path}: ${show(from)} -> ${show(to)}`,
  );
}

function differences(before: unknown, after: unknown, path: string): [path: string, before: unknown, after: unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  const [a, b] = [fieldsOf(before), fieldsOf(after)];
  if (!a || !b) return [[path, before, after]];
  return Object.keys({ ...a, ...b }).flatMap((key) => differences(a[key], b[key], path ? `${path}.${key}` : key));
}

/** A list of named items is compared by name. */
function fieldsOf(value: unknown): Mapping | undefined {
  if (isMapping(value)) return value;
  const named = Array.isArray(value) && value.every((item) => isMapping(item) && "name" in item);
  return named ? Object.fromEntries(value.map((item: Mapping) => [item.name, item])) : undefined;
}
