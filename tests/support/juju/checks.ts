import type { Charm } from "./charm-file.ts";
import { secretIdOf } from "./secret.ts";

/** `null` or `undefined` resets an option. */
export type Options = Record<string, string | number | boolean | null | undefined>;

const TYPES: Record<string, (value: unknown) => boolean> = {
  string: (value) => typeof value === "string",
  boolean: (value) => typeof value === "boolean",
  int: Number.isInteger,
  float: Number.isFinite,
  secret: (value) => value === "" || (String(value).startsWith("secret:") && Boolean(secretIdOf(String(value)))),
};

/** What Juju refuses before a charm ever sees it. */
export function checkOptions(charm: Charm, options: Options) {
  for (const [name, value] of Object.entries(options)) {
    if (value == null) continue;
    const type = charm.options[name]?.type;
    if (!type) throw new Error(`unknown option "${name}"`);
    if (!TYPES[type](value)) throw new Error(`option "${name}" expected ${type}, got ${JSON.stringify(value)}`);
  }
}

export const isBefore = (version: string, other: string) => version.localeCompare(other, "en", { numeric: true }) < 0;

export function checkAssumptions({ metadata }: Charm, version: string) {
  for (const assumption of metadata.assumes ?? []) {
    const [, oldest] = /^juju >= (\S+)$/.exec(assumption) ?? [];
    if (oldest && isBefore(version, oldest))
      throw new Error(`charm requires Juju version >= ${oldest} but model has version ${version}`);
  }
}
