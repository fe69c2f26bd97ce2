import type { HookTools } from "./tools.ts";

/** Juju 4.0.0 to 4.0.11 fail a hook whose commit empties the state, so this key takes the place of the last one. */
export const PLACEHOLDER = "framework-placeholder";
/** Juju's limit for one value. A longer one is stored in parts. */
const LONGEST_VALUE = 65_536;
const LONGEST_KEY = 256;
const LARGEST_STATE = 2 * 1024 * 1024;

/** Strings that Juju keeps for this unit, on the controller. A hook that fails or is killed stores nothing. */
export class UnitState {
  readonly #tools: HookTools;
  #loaded: Map<string, string> | undefined;

  /** @internal */
  constructor(tools: HookTools) {
    this.#tools = tools;
  }

  get(key: string): string | undefined {
    const parts = this.#storedKeys(key).map((part) => this.#values.get(part));
    return parts.length > 0 ? parts.join("") : undefined;
  }

  set(key: string, value: string): void {
    if (this.get(key) === value) return;
    const parts = split(value).map((text, index) => [partKey(key, index), text] as const);
    const surplus = this.#storedKeys(key).slice(parts.length);
    requireStorable([...new Map([...this.#values, ...parts])].filter(([part]) => !surplus.includes(part)));
    this.#tools.stateSet(Object.fromEntries(parts));
    for (const [part, text] of parts) this.#values.set(part, text);
    this.#deleteKeys(surplus);
  }

  delete(key: string): void {
    const keys = this.#storedKeys(key);
    if (keys.length > 0 && keys.length === this.#values.size) this.set(PLACEHOLDER, "true");
    this.#deleteKeys(keys);
  }

  #deleteKeys(keys: readonly string[]): void {
    for (const key of keys) {
      this.#tools.stateDelete(key);
      this.#values.delete(key);
    }
  }

  #storedKeys(key: string): string[] {
    const keys: string[] = [];
    while (this.#values.has(partKey(key, keys.length))) keys.push(partKey(key, keys.length));
    return keys;
  }

  get #values(): Map<string, string> {
    this.#loaded ??= new Map(Object.entries(this.#tools.stateGet()));
    return this.#loaded;
  }
}

/** Left to Juju, a state beyond its limits would fail the hook on every retry. */
function requireStorable(entries: readonly (readonly [string, string])[]): void {
  if (entries.some(([key]) => key === "" || Buffer.byteLength(key) > LONGEST_KEY))
    throw new Error(`a key of the unit's state must have 1 to ${LONGEST_KEY} bytes`);
  if (Buffer.byteLength(JSON.stringify(Object.fromEntries(entries))) > LARGEST_STATE)
    throw new Error("the unit's state would be over Juju's limit of 2 MiB");
}

function partKey(key: string, index: number): string {
  return index === 0 ? key : `framework-part-${index}-${key}`;
}

function split(value: string): string[] {
  if (Buffer.byteLength(value) <= LONGEST_VALUE) return [value];
  const { read } = new TextEncoder().encodeInto(value, new Uint8Array(LONGEST_VALUE));
  return [value.slice(0, read), ...split(value.slice(read))];
}
