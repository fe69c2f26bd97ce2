import { complaint, parseJson, type Validator } from "../base/json.ts";
import type { Databag } from "./tools.ts";

export type Decoded<T> =
  | { readonly kind: "valid"; readonly value: T }
  | { readonly kind: "absent" }
  | { readonly kind: "invalid"; readonly complaint: string };

/** The parts of ajv's errors that say a value is of the wrong type, or is none of the allowed ones. */
const WANTS_OTHER_VALUE = ["type", "allowedValue", "allowedValues"];

/**
 * Relation data is text. A value is read as JSON only where the check refuses it as text, so `"5432"` can be a number
 * while a password of digits stays as it was written.
 */
export function decode<T>(bag: Databag, isValid: Validator<T>): Decoded<T> {
  const value: Record<string, unknown> = { ...bag };
  const undecoded = new Set(Object.keys(bag).filter((key) => parseJson(bag[key]) !== undefined));
  for (;;) {
    const candidate: unknown = value;
    if (isValid(candidate)) return { kind: "valid", value: candidate };
    const errors = isValid.errors ?? [];
    const key = errors
      .filter(({ params = {} }) => WANTS_OTHER_VALUE.some((name) => name in params))
      .map(({ instancePath }) => instancePath.slice(1).replaceAll("~1", "/").replaceAll("~0", "~"))
      .find((it) => undecoded.has(it));
    if (key === undefined) {
      const isIncomplete = errors.some(({ instancePath, params }) => instancePath === "" && params?.missingProperty);
      return isIncomplete ? { kind: "absent" } : { kind: "invalid", complaint: complaint(isValid) };
    }
    undecoded.delete(key);
    value[key] = parseJson(bag[key]);
  }
}
