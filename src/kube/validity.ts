import { sanitize } from "../base/redact.ts";
import { onlyImmutableFields } from "./apply.ts";
import type { KubeClient } from "./client.ts";
import { hasCode, KubeError } from "./errors.ts";
import { FIELD_MANAGER } from "./owner.ts";
import type { KubeObject } from "./types.ts";

/** An object that the API server would never take, and why. */
export interface Invalidity {
  readonly object: KubeObject;
  readonly fault: string;
}

const QUANTITY = /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;

/**
 * The first of these objects that a dry run finds invalid in itself. A right that we lack, a policy, a webhook and an
 * outage are no such fault: the real write meets them, for its own object.
 */
export async function firstInvalid(
  client: KubeClient,
  objects: readonly KubeObject[],
): Promise<Invalidity | undefined> {
  const errorOf = (verb: "apply" | "replace", object: KubeObject): Promise<KubeError | undefined> =>
    client.dryRun(verb, object).then(
      () => undefined,
      (error: unknown) => (error instanceof KubeError ? error : Promise.reject(error)),
    );
  const errors = await Promise.all(objects.map((object) => errorOf("apply", object)));
  for (const [index, object] of objects.entries()) {
    const error = errors[index];
    if (!error || !hasCode(error, 400, 422, 500) || onlyImmutableFields(error)) continue;
    // Another's field in the live object can be what makes ours invalid, and the apply then drops that field.
    if (hasCode(error, 422) && !(await errorOf("replace", object))) continue;
    // The server answers 500 to much that it cannot decode. If it takes an empty Secret, it is not down.
    if (hasCode(error, 500) && ((await errorOf("apply", emptySecret(objects))) || !(await errorOf("apply", object))))
      continue;
    return { object, fault: badQuantity(object) ?? wordsOf(error) };
  }
  return undefined;
}

function emptySecret(objects: readonly KubeObject[]): KubeObject {
  const namespace = objects.map(({ metadata }) => metadata.namespace).find(Boolean) ?? "kube-system";
  return { apiVersion: "v1", kind: "Secret", metadata: { name: `${FIELD_MANAGER}-dry-run`, namespace } };
}

/** The server's message on a quantity names no field. */
function badQuantity(tree: unknown, path: readonly string[] = []): string | undefined {
  if (typeof tree === "string") {
    const isQuantity = path.at(-1) === "sizeLimit" || ["limits", "requests"].includes(path.at(-2) ?? "");
    const fault = `${path.slice(-3).join(".")} is no quantity such as 512Mi or 100m`;
    return isQuantity && !QUANTITY.test(tree.trim()) ? sanitize(fault) : undefined;
  }
  const entries = typeof tree === "object" && tree !== null ? Object.entries(tree) : [];
  return entries.map(([key, value]) => badQuantity(value, [...path, key])).find(Boolean);
}

/** The field and its fault, without the path into the pod template that all fields share. */
function wordsOf({ status: { message = "", details } }: KubeError): string {
  const [cause] = details?.causes ?? [];
  const words = cause?.field
    ? `${cause.field}: ${cause.message}`
    : message.replace(/^failed to create typed patch object \(.*?\): /, "");
  return sanitize(words.replace(/\.?spec\.template\.spec\.(containers\[.*?\]\.)?/g, ""));
}
