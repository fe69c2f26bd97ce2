import type { Results } from "../../framework/index.ts";

/** A list as action results, which have no arrays. Juju sorts keys as text, so the numbers are of one length. */
export function numbered(items: readonly Results[]): Results {
  const width = `${items.length}`.length;
  return Object.fromEntries(items.map((item, index) => [`${index + 1}`.padStart(width, "0"), item]));
}

/** One text a line, with a count of those that are left out. Undefined if there are none. */
export function someLines(texts: readonly string[] = [], most = 50): string | undefined {
  const rest = texts.length - most;
  return [...texts.slice(0, most), ...(rest > 0 ? [`(+${rest} more)`] : [])].join("\n") || undefined;
}
