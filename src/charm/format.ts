import { blocked, Problem } from "../base/finding.ts";
import { isMapping, type Validator } from "../base/json.ts";

/** The version of all that we store: the secret, peer data, unit state and objects in the cluster. */
export const FORMAT = 1;

export function requireKnownFormat(what: string, format: unknown): void {
  if (Number(format) > FORMAT) {
    const message = `${what} was written by a newer charm (format ${Number(format)}); refresh to that revision or a later one`;
    throw new Problem(blocked("NewerFormat", message));
  }
}

/** Undefined for something absent or damaged, as all that we store can be found out or made again. */
export function opened<T>(what: string, stored: unknown, isValid: Validator<T>): T | undefined {
  if (isMapping(stored)) requireKnownFormat(what, stored.format);
  return isValid(stored) ? stored : undefined;
}
