// Faults of single releases of Juju, which the framework makes up for.

const GO_ESCAPE = /\\(?:[abfnrtv"\\]|x[0-7][\da-f]|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4})/g;
const CONTROLS: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

export function isBefore(version: string, other: string): boolean {
  const numbers = (text: string): number[] => (text.match(/\d+/g) ?? []).map(Number);
  const ours = numbers(version);
  const differences = numbers(other).map((number, index) => (ours[index] ?? 0) - number);
  return (differences.find(Boolean) ?? 0) < 0;
}

/** Before 3.6.11, removing a secret's revision 1 also removes 10 to 19, which may be in use. */
export function removesOneRevision(version: string): boolean {
  return !isBefore(version, "3.6.11");
}

/** An action's parameter as it was typed. Juju 4.0 stores text with Go's escapes, and hands it on with them. */
export function asTyped(version: string, value: unknown): unknown {
  if (typeof value !== "string" || isBefore(version, "4")) return value;
  // Go leaves none of these bare, so text that has one comes from a release that does not escape it.
  if (/["\\\n]/.test(value.replace(GO_ESCAPE, ""))) return value;
  return value.replace(GO_ESCAPE, ([, letter = "", ...digits]) =>
    digits.length > 0 ? String.fromCodePoint(Number.parseInt(digits.join(""), 16)) : (CONTROLS[letter] ?? letter),
  );
}
