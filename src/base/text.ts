import { stripVTControlCharacters } from "node:util";
import { closest } from "fastest-levenshtein";

export function oneLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\p{Cc}\p{Cf}\s]+/gu, " ")
    .trim();
}

export function cut(text: string, limit: number): string {
  if (text.length <= limit) return text;
  // The replace keeps half of a surrogate pair from ending the text.
  return `${text.slice(0, Math.max(0, limit - 3)).replace(/[\ud800-\udbff]$/, "")}...`;
}

/** Shortens a text and keeps its end. */
export function cutStart(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `...${text.slice(text.length - Math.max(0, limit - 3)).replace(/^[\udc00-\udfff]/, "")}`;
}

/** Shortens a text in its middle, since a message says at its start what failed, and at its end why. */
export function cutMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const start = Math.floor(limit / 2);
  return cut(text, start + 3).slice(0, -3) + cutStart(text, limit - start);
}

/** Lists the first names and counts the rest: `a, b, c (+4 more)`. */
export function nameSome(names: readonly string[], shown = 3): string {
  const rest = names.length - shown;
  return names.slice(0, shown).join(", ") + (rest > 0 ? ` (+${rest} more)` : "");
}

/** The known word that is most like a mistyped one. */
export function nearest(given: string, known: readonly string[]): string {
  const word = given.slice(0, 100).toLowerCase();
  return known.find((it) => word.length > 3 && it.toLowerCase().includes(word)) ?? closest(word, known);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** One word for a shell, whatever the text holds. */
export function shellWord(text: string): string {
  return /^[\w./:=@,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString("base64");
}

export function fromBase64(text: string): string {
  return Buffer.from(text, "base64").toString();
}

/** `a, b and c` */
export function inWords(items: readonly string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}
