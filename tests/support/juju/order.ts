import { hash } from "node:crypto";

/** Chooses among the orders of hooks that Juju can produce. */
const HOOK_SEED = process.env.HOOK_SEED ?? "1";

let story = "";
let sequence: string[] = [];

/** Each test gets its own orders, and the same ones whenever it runs with this seed. */
export function beginOrder(name: string) {
  story = name;
  sequence = [];
}

export function noteHook(unit: string, hook: string) {
  // A test polls with update-status for as long as the cluster takes, so that must not sway later choices.
  if (hook !== "update-status") sequence.push(`${unit} ${hook}`);
}

/** The same choice until another hook has run, so that a test can look at what is next. */
export function pick<T>(choices: T[], nameOf: (choice: T) => string): T | undefined {
  const lot = (choice: T) => hash("sha1", [HOOK_SEED, story, sequence.length, nameOf(choice)].join());
  return choices.toSorted((a, b) => lot(a).localeCompare(lot(b)))[0];
}

export const describeOrder = () =>
  [`HOOK_SEED=${HOOK_SEED} ran these hooks last:`, ...sequence.slice(-25)].join("\n  ");
