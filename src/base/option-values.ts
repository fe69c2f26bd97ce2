import { invalidOption } from "./finding.ts";
import { sanitize } from "./redact.ts";

export const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The choice as it is properly spelt, whatever its letter case. */
export function oneOf<T extends string>(option: string, value: string, choices: readonly T[]): T {
  const choice = choices.find((candidate) => candidate.toLowerCase() === value.trim().toLowerCase());
  if (choice) return choice;
  throw invalidOption(
    option,
    `"${sanitize(value, 30)}" is not valid`,
    `use ${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`,
  );
}

/** The value without outer blanks. An empty one always passes. */
export function shaped(option: string, value: string, shape: RegExp, cure: string): string {
  const text = value.trim();
  if (text === "" || (text.length <= 255 && shape.test(text))) return text;
  throw invalidOption(option, `"${sanitize(text, 30)}" is not valid`, cure);
}

/** A name or an id in the cloud, which may hold almost anything. */
export function cloudName(option: string, value: string): string {
  return shaped(option, value, /^[^\p{Cc}\p{Cs}]+$/u, "give one line of at most 255 characters");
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
