import { invalidOption } from "./finding.ts";
import { looksLikeSecret } from "./redact.ts";

// No message here quotes the value, which may be a secret that was pasted into the wrong place.

export const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The choice as it is properly spelt, whatever its letter case. */
export function oneOf<T extends string>(option: string, value: string, choices: readonly T[]): T {
  const choice = choices.find((candidate) => candidate.toLowerCase() === value.trim().toLowerCase());
  if (choice) return choice;
  throw invalidOption(option, "is not valid", `use ${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`);
}

/** The value without outer blanks. An empty one always passes. */
export function shaped(option: string, value: string, shape: RegExp, cure: string): string {
  const text = value.trim();
  if (text === "" || (text.length <= 255 && shape.test(text))) return text;
  throw invalidOption(option, "is not valid", cure);
}

/** A name or an id in the cloud, which may hold almost anything. */
export function cloudName(option: string, value: string): string {
  const name = shaped(option, value, /^[^\p{Cc}\p{Cs}]+$/u, "give one line of at most 255 characters");
  return withoutSecret(option, name);
}

/** For a value that will be shown in messages and sent to the cloud as a name. */
export function withoutSecret(option: string, value: string): string {
  if (looksLikeSecret(value)) throw invalidOption(option, "seems to hold a password", "give only the name or the id");
  return value;
}

export function isPort(port: number): boolean {
  return Number.isInteger(port) && port >= 1 && port <= 65535;
}

export function isLabelValue(text: string): boolean {
  return /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/.test(text);
}

export function isLabelKey(key: string): boolean {
  const [name = "", prefix, ...more] = key.split("/").reverse();
  return name !== "" && isLabelValue(name) && (prefix === undefined || DNS_NAME.test(prefix)) && more.length === 0;
}
