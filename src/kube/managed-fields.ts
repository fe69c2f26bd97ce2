import { compareText } from "../base/finding.ts";
import { isMapping, type Mapping } from "../base/json.ts";
import { FIELD_MANAGER } from "./owner.ts";
import type { KubeObject } from "./types.ts";

// The API server records who set each field before any webhook runs. So a field that a policy rewrites or strips in
// our apply stays ours, and one that a person edits or removes afterwards does not.

/** The fields of our last apply that nobody has taken since, in the server's FieldsV1 form. */
function ourFields({ metadata }: KubeObject, ours = FIELD_MANAGER): Mapping | undefined {
  return metadata.managedFields?.find(({ manager, operation }) => manager === ours && operation === "Apply")?.fieldsV1;
}

/** Whether we manage every field of `part`, whatever value it has now. */
export function managesAll(live: KubeObject, part: Mapping, manager?: string): boolean {
  const fields = ourFields(live, manager);
  return fields !== undefined && covers(fields, part);
}

function covers(fields: unknown, value: unknown): boolean {
  if (!isMapping(fields)) return false;
  if (isLeaf(fields)) return true;
  if (Array.isArray(value)) return value.every((item) => covers(fieldsOfItem(fields, item), item));
  return Object.entries(isMapping(value) ? value : {}).every(
    ([name, inner]) => inner === undefined || covers(fields[`f:${name}`], inner),
  );
}

/** The object with only the fields that we manage. Undefined if we never applied it. */
export function extractOurs(live: KubeObject, manager?: string): KubeObject | undefined {
  const fields = ourFields(live, manager);
  if (!fields) return undefined;
  const { apiVersion, kind, metadata } = live;
  const content = extract(fields, live) as Partial<KubeObject>;
  return {
    ...content,
    apiVersion,
    kind,
    metadata: { ...content.metadata, name: metadata.name, namespace: metadata.namespace },
  };
}

function extract(fields: unknown, value: unknown): unknown {
  if (!isMapping(fields)) return undefined;
  if (isLeaf(fields)) return value;
  if (Array.isArray(value))
    return value.map((item) => extract(fieldsOfItem(fields, item), item)).filter((item) => item !== undefined);
  const entries = Object.entries(isMapping(value) ? value : {}).map(([name, inner]) => [
    name,
    extract(fields[`f:${name}`], inner),
  ]);
  return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
}

/** A scalar, or a list or map that the server treats as one value. */
function isLeaf(fields: Mapping): boolean {
  return Object.keys(fields).length === 0;
}

/** A list's item is named by its value (`v:`) or by its key fields (`k:`). */
function fieldsOfItem(fields: Mapping, item: unknown): unknown {
  if (!isMapping(item)) return fields[`v:${JSON.stringify(item)}`];
  const names = (path: string): boolean =>
    Object.entries(JSON.parse(path.slice(2))).every(([key, value]) => (item[key] ?? value) === value);
  return Object.entries(fields).find(([path]) => path.startsWith("k:") && names(path))?.[1];
}

/** Who last wrote the object, other than ourselves and its controller's status. Whoever only removes a field leaves no name. */
export function lastEditor({ metadata }: KubeObject): string | undefined {
  const byTime = (metadata.managedFields ?? []).toSorted((a, b) => compareText(b.time ?? "", a.time ?? ""));
  return byTime.find(({ manager = "", subresource }) => subresource !== "status" && !manager.startsWith(FIELD_MANAGER))
    ?.manager;
}
