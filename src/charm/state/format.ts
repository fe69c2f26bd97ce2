import { blocked, FindingError } from "../../base/finding.ts";
import { isMapping, type Mapping, type Validator } from "../../base/json.ts";

/** The version of all that we store: the secret, peer data, unit state and objects in the cluster. */
export const FORMAT = 1;

/** One thing that we store, and how to read it. */
export interface Shape<T> {
  /** Its name in messages. */
  readonly title: string;
  readonly isValid: Validator<T>;
  /** By format, the step that turns a value of that format into one of the next. A format without a step kept its shape. */
  readonly migrations?: Readonly<Record<number, (older: Mapping) => Mapping>>;
}

export interface Decoded<T> {
  /** Unset if nothing is stored, or what is stored is damaged. */
  readonly value?: T;
  readonly isDamaged: boolean;
}

export function requireKnownFormat(title: string, format: unknown, current = FORMAT): void {
  if (Number(format) > current) {
    const message = `${title} was written by a newer charm (format ${Number(format)}); refresh to that revision or a later one`;
    throw new FindingError(blocked("NewerFormat", message));
  }
}

/** Reads a stored value of this format or any older one. It throws for a newer one. */
export function decodeStored<T>(
  { title, isValid, migrations }: Shape<T>,
  stored: unknown,
  current = FORMAT,
): Decoded<T> {
  if (stored === undefined) return { isDamaged: false };
  if (!isMapping(stored) || !/^[1-9]\d*$/.test(`${stored.format}`)) return { isDamaged: true };
  requireKnownFormat(title, stored.format, current);
  let value = stored;
  for (let format = Number(stored.format); format < current; format++) value = migrations?.[format]?.(value) ?? value;
  // A Juju secret holds only text, so there the format is text too.
  value = { ...value, format: typeof stored.format === "string" ? `${current}` : current };
  return isValid(value) ? { value, isDamaged: false } : { isDamaged: true };
}
