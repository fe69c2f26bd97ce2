import type { HookTools } from "./tools.ts";

/** Strings that Juju keeps for this unit, on the controller. A hook that fails or is killed stores nothing. */
export class UnitState {
  readonly #tools: HookTools;
  #loaded: Map<string, string> | undefined;

  /** @internal */
  constructor(tools: HookTools) {
    this.#tools = tools;
  }

  get(key: string): string | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: string): void {
    if (this.get(key) === value) return;
    this.#tools.stateSet({ [key]: value });
    this.#values.set(key, value);
  }

  delete(key: string): void {
    if (this.#values.delete(key)) this.#tools.stateDelete(key);
  }

  get #values(): Map<string, string> {
    this.#loaded ??= new Map(Object.entries(this.#tools.stateGet()));
    return this.#loaded;
  }
}
