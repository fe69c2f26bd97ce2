import type { Container } from "../../kube/types.ts";

/** Go's programs take one dash or two, and an underscore for a dash. */
export function flagOf(argument: string): string {
  return argument.replace(/^--?|=.*/gs, "").replaceAll("_", "-");
}

/** What follows `=` in the last use of a flag. One that stands alone is true. */
export function flagValue(container: Container | undefined, flag: string): string | undefined {
  const argument = container?.args?.findLast((it) => it.startsWith("-") && flagOf(it) === flag);
  return argument && (/=(.*)/s.exec(argument)?.[1] ?? "true");
}

/** Undefined if the flag is not given. */
export function isFlagOn(container: Container | undefined, flag: string): boolean | undefined {
  const value = flagValue(container, flag);
  return value === undefined ? undefined : /^(1|t|true)$/i.test(value);
}
