import { isDeepStrictEqual } from "node:util";
import { isMapping, type Mapping } from "../base/json.ts";
import { sanitize } from "../base/redact.ts";
import { contentOf } from "./match.ts";
import type { KubeObject } from "./types.ts";

/** The records of kubectl, the API server and ourselves, which tell an operator nothing. */
const BOOKKEEPING = /^annotations\.(kubectl\.kubernetes\.io\/last-|deprecated\.daemonset\.|openstack-integrator\.)/;

const SECRET_NAME = /(passw(or)?d|secret|token)$/i;

export type FieldChange = readonly [path: string, before: unknown, after: unknown];

export function changedFields(before: KubeObject, after: KubeObject): FieldChange[] {
  const comparable = (object: KubeObject): Mapping => {
    const { labels = {}, annotations = {}, ...content } = contentOf(object);
    return { ...content, labels, annotations };
  };
  return differences(comparable(before), comparable(after), "").filter(([path]) => !BOOKKEEPING.test(path));
}

/** `path: before -> after`. Of a long list it shows only the items that differ. */
export function describeChange([path, before, after]: FieldChange, isHidden: boolean): string {
  const show = (value: unknown): string => {
    if (value === undefined) return "(none)";
    return isHidden || (SECRET_NAME.test(path) && typeof value === "string")
      ? "(hidden)"
      : sanitize(JSON.stringify(value, withoutSecretValues), 160);
  };
  if (!Array.isArray(before) || !Array.isArray(after) || JSON.stringify([before, after]).length < 160)
    return `${path}: ${show(before)} -> ${show(after)}`;
  const lacking = (some: unknown[], others: unknown[]): unknown[] =>
    some.filter((item) => !others.some((other) => isDeepStrictEqual(item, other)));
  return `${path}: ${show(lacking(before, after))} -> ${show(lacking(after, before))} (other items stay)`;
}

/** A selector or a toleration has its key and its value in separate fields, where `sanitize` cannot pair them. */
function withoutSecretValues(_: string, item: unknown): unknown {
  return isMapping(item) && SECRET_NAME.test(String(item.key)) && (item.value || item.values)
    ? { key: item.key, operator: item.operator, value: "(hidden)" }
    : item;
}

export function differences(before: unknown, after: unknown, path: string): FieldChange[] {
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
