import type { Validator } from "../base/json.ts";
import { Problem } from "../base/problem.ts";
import { sanitize } from "../base/redact.ts";
import { decode } from "./decode.ts";
import { applicationOf, type Environment } from "./environment.ts";
import type { LeaderWrites } from "./leader-writes.ts";
import { unlessRefused } from "./runner.ts";
import type { Secrets } from "./secrets.ts";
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
  readonly #secrets: Secrets;
  /** Juju too reads each databag once per hook. Undefined is a read that it refused. */
  readonly #databags = new Map<string, Databag | undefined>();
  #units: readonly string[] | undefined;

  /** @internal */
  constructor(id: string, tools: HookTools, self: Environment, leaderWrites: LeaderWrites, secrets: Secrets) {
    this.id = id;
    this.#tools = tools;
    this.#self = self;
    this.#leaderWrites = leaderWrites;
    this.#secrets = secrets;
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
  read(owner: string): Databag;
  /** The same, typed by a check from a schemas.yaml. Undefined while a required key is missing. Invalid data is a `Problem`. */
  read<T>(owner: string, isValid: Validator<T>): T | undefined;
  read<T>(owner: string, isValid?: Validator<T>): Databag | T | undefined {
    const bag = this.#databag(owner) ?? {};
    if (!isValid) return bag;
    const decoded = decode(bag, isValid);
    if (decoded.kind !== "invalid") return decoded.kind === "valid" ? decoded.value : undefined;
    throw new Problem(`${owner} sent invalid data on ${this.id}: ${sanitize(decoded.complaint, 100)}`, {
      cure: "correct that application, or remove the relation",
      reason: "InvalidRelationData",
    });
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
    if (scope === "application") this.#leaderWrites.make("write the application's relation data", write);
    else write();
    this.#databags.set(this.#self[scope], Object.fromEntries(kept));
  }

  /** Lets the other application read our secret with this label, and puts its URI under `key` in our application's data. Leader only. */
  shareSecret(key: string, label: string): void {
    const { application, modelUuid } = this.#self;
    this.#leaderWrites.make("share a secret", () => {
      const id = this.#secrets.idOf(label);
      if (id === undefined) throw new Error(`no secret has the label ${label}, so call secrets.saveOwn first`);
      // With the model's UUID, an application in another model can read it too.
      const uri = `secret://${modelUuid}/${id.replace(/^.*[:/]/, "")}`;
      // Juju commits the grant together with the data, so data that has the URI shows that the grant was made.
      if (this.read(application)[key] === uri) return;
      unlessRefused(VANISHED, () => {
        this.#tools.secretGrant(uri, this.id);
        this.#tools.relationSet(this.id, "application", { [key]: uri });
      });
      this.#databags.set(application, { ...this.read(application), [key]: uri });
    });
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
