import { applicationOf, type Environment } from "./environment.ts";
import { unlessRefused } from "./runner.ts";
import type { Bag, HookTools } from "./tools.ts";

/** A relation that is going away can refuse any read. */
const VANISHED = /permission denied|not found/;

/** One relation on one endpoint. Writes reach the other side when the hook ends. */
export class Relation {
  /** Such as `db:7`. */
  readonly id: string;
  readonly #tools: HookTools;
  readonly #self: Environment;
  #units: readonly string[] | undefined;

  /** @internal */
  constructor(id: string, tools: HookTools, self: Environment) {
    this.id = id;
    this.#tools = tools;
    this.#self = self;
  }

  get remoteUnits(): readonly string[] {
    this.#units ??= unlessRefused(VANISHED, () => this.#tools.relationList(this.id)) ?? [];
    return this.#units;
  }

  get remoteApplication(): string | undefined {
    const [unit] = this.remoteUnits;
    return unit ? applicationOf(unit) : unlessRefused(VANISHED, () => this.#tools.relationApplication(this.id));
  }

  /** The data of a unit (`db/0`) or an application (`db`), on either side. */
  read(owner: string): Bag {
    return unlessRefused(VANISHED, () => this.#tools.relationGet(this.id, owner)) ?? {};
  }

  /** Sets these keys of our data and leaves the others. An empty value deletes its key. Only the leader may write the application's. */
  write(scope: "unit" | "application", values: Bag): void {
    const current = this.read(this.#self[scope]);
    const changes = Object.entries(values).filter(
      ([key, value]) => (Object.hasOwn(current, key) ? current[key] : "") !== value,
    );
    if (changes.length === 0) return;
    unlessRefused(/relation not found/, () => this.#tools.relationSet(this.id, scope, Object.fromEntries(changes)));
  }
}
