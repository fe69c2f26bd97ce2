import { complaint, type Validator } from "../base/json.ts";
import type { Databag, HookTools } from "./tools.ts";
import { asTyped } from "./versions.ts";

/** Keys are lower-case words joined by hyphens. Juju stores every value as a string, and undefined is left out. */
export interface Results {
  readonly [key: string]: string | number | boolean | undefined | Results;
}

/** Throw it to fail an action. Unlike a crash, it keeps the action's message, results and writes. */
export class ActionFailure extends Error {
  readonly results: Results;

  constructor(message: string, results: Results = {}) {
    super(message);
    this.results = results;
  }
}

/** The action that is running. */
export class Action {
  readonly #tools: HookTools;
  readonly #jujuVersion: string;

  /** @internal */
  constructor(tools: HookTools, jujuVersion: string) {
    this.#tools = tools;
    this.#jujuVersion = jujuVersion;
  }

  /** `isValid` is generated from actions.yaml. */
  params<T>(isValid: Validator<T>): T {
    const given = Object.entries(this.#tools.actionGet());
    const params = Object.fromEntries(given.map(([name, value]) => [name, asTyped(this.#jujuVersion, value)]));
    if (isValid(params)) return params;
    throw new ActionFailure(complaint(isValid));
  }

  /** Progress, which `juju run` shows as it comes. */
  log(text: string): void {
    this.#tools.actionLog(text);
  }
}

/** Juju nests results by dots in their keys. */
export function flatten(results: Results, prefix = ""): Databag {
  const entries = Object.entries(results).flatMap(([key, value]): [string, string][] => {
    if (value === undefined) return [];
    return typeof value === "object"
      ? Object.entries(flatten(value, `${prefix}${key}.`))
      : [[prefix + key, `${value}`]];
  });
  return Object.fromEntries(entries);
}
