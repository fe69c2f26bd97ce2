import { isMapping, type Mapping } from "../base/json.ts";
import { shownName } from "../base/redact.ts";

/** Lists that Kubernetes merges by a key, so that others may add to them. Any other list is one value. */
export const LIST_KEYS: Readonly<Record<string, string>> = {
  containers: "name",
  initContainers: "name",
  env: "name",
  volumes: "name",
  volumeMounts: "mountPath",
  ports: "containerPort",
  imagePullSecrets: "name",
  hostAliases: "ip",
  topologySpreadConstraints: "topologyKey",
  ownerReferences: "uid",
};

/** Fields that hold only text, by their shape. YAML makes a number of an unquoted value, which the server would refuse. */
const TEXT_FIELDS = new Map([
  ...["args", "command", "values"].map((field) => [field, "a list"] as const),
  ...["labels", "annotations", "parameters"].map((field) => [field, "a map"] as const),
]);

/** Called with what is wrong in a patch. It throws. */
type Refuse = (fault: string) => never;

/** Merges as `kubectl patch` does: null removes a field, and `$patch: delete` an item of a list with keys. */
export function strategicMerge(object: Mapping, patch: Mapping, refuse: Refuse, path = ""): Mapping {
  const merged = Object.entries(patch).map(([field, value]) => {
    if (field.startsWith("$")) refuse(`${path}$${shownName(field.slice(1))} is not supported`);
    const old = Object.hasOwn(object, field) ? object[field] : undefined;
    return [field, value === null ? undefined : mergeValue(old, value, field, refuse, path + field)];
  });
  return Object.fromEntries(
    Object.entries({ ...object, ...Object.fromEntries(merged) }).filter(([, value]) => value !== undefined),
  );
}

function mergeValue(old: unknown, value: unknown, field: string, refuse: Refuse, path: string): unknown {
  const key = Object.hasOwn(LIST_KEYS, field) ? LIST_KEYS[field] : undefined;
  const wanted = key ? "a list" : (TEXT_FIELDS.get(field) ?? shapeOf(old ?? value));
  if (shapeOf(value) !== wanted) refuse(`${path} must be ${wanted}`);
  const texts = isMapping(value) ? Object.values(value).filter((it) => it !== null) : [value].flat();
  if (TEXT_FIELDS.has(field) && texts.some((it) => typeof it !== "string")) refuse(`${path} takes only text in quotes`);
  if (isMapping(value)) return strategicMerge((old ?? {}) as Mapping, value, refuse, `${path}.`);
  if (!key) return value;
  let items = (old ?? []) as Mapping[];
  for (const item of value as unknown[]) {
    if (!isMapping(item) || !["string", "number"].includes(typeof item[key]))
      return refuse(`each item of ${path} needs its ${key}`);
    const twin = items.find((it) => it[key] === item[key]);
    const next = item.$patch === "delete" ? [] : [strategicMerge(twin ?? {}, item, refuse, `${path}.`)];
    items = twin ? items.flatMap((it) => (it === twin ? next : [it])) : [...items, ...next];
  }
  return items;
}

function shapeOf(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  return isMapping(value) ? "a map" : "a single value";
}
