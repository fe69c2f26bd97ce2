import { createHash, createHmac } from "node:crypto";

const LENGTH = 32;

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, LENGTH);
}

/** A digest for values that hold a password: without the key, nobody can test guesses against the result. */
export function keyedDigest(key: string, value: unknown): string {
  return createHmac("sha256", key).update(JSON.stringify(value)).digest("hex").slice(0, LENGTH);
}
