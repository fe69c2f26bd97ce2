import { applicationOf, type Environment } from "./environment.ts";
import type { LeaderWrites } from "./leader-writes.ts";
import { unlessRefused } from "./runner.ts";
import type { Databag, HookTools } from "./tools.ts";

/** A relation that is going away can refuse any read. */
const VANISHED = /permission denied|not found/;

/** One relation on one endpoint. Writes reach the other side when the hook ends. */
export class Relation {
  /** Such as `db:7`. */
  readonly id: string;
  readonly #tools: HookTools;
  readonly #self: Environment;
  readonly #leaderWrites: LeaderWrites;
  /** Juju too reads each databag once per hook. Undefined is a read that it refused. */
  readonly #databags = new Map<string, Databag | undefined>();
  #units: readonly string[] | undefined;

  /** @internal */
  constructor(id: string, tools: HookTools, self: Environment, leaderWrites: LeaderWrites) {
    this.id = id;
    this.#tools = tools;
    this.#self = self;
    this.#leaderWrites = leaderWrites;
  }

  /** Juju lists a relation that was removed with --force until its agent restarts, but hides even our own data. @internal */
  get hasVanished(): boolean {
    return this.#databag(this.#self.unit) === undefined;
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
  read(owner: string): Databag {
    return this.#databag(owner) ?? {};
  }

  /** Sets these keys of our data and leaves the others. An empty value deletes its key. Only the leader may write the application's. */
  write(scope: "unit" | "application", values: Databag): void {
    const current = this.read(this.#self[scope]);
    const changes = Object.entries(values).filter(
      ([key, value]) => (Object.hasOwn(current, key) ? current[key] : "") !== value,
    );
    if (changes.length === 0) return;
    const kept = Object.entries({ ...current, ...values }).filter(([, value]) => value !== "");
    const write = (): void =>
      unlessRefused(VANISHED, () => this.#tools.relationSet(this.id, scope, Object.fromEntries(changes)));
    if (scope === "application") this.#leaderWrites.make(write);
    else write();
    this.#databags.set(this.#self[scope], Object.fromEntries(kept));
  }

  #databag(owner: string): Databag | undefined {
    if (!this.#databags.has(owner))
      this.#databags.set(
        owner,
        unlessRefused(VANISHED, () => this.#tools.relationGet(this.id, owner)),
      );
    return this.#databags.get(owner);
  }
}
