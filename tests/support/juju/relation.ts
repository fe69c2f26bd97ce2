import { isDeepStrictEqual } from "node:util";

export type Bag = Record<string, string>;

export const appOf = (unit: string) => unit.split("/")[0];

/** The controller's record of a relation. Bags are keyed by unit or application name. */
export class Relation {
  readonly id: number;
  readonly endpoint: string;
  readonly app: string;
  readonly remoteApp: string;
  readonly since = new Date();
  life: "alive" | "dying" | "dead" = "alive";
  remoteDying = false;
  /** Removed with --force: no hook ran, and the units' agents still list it. */
  forced = false;
  /** A peer relation that a refresh dropped. It is still listed, and its data can still be read. */
  stale = false;
  /** Units of both sides that are in the relation. */
  readonly scope = new Set<string>();
  readonly bags = new Map<string, Bag>();
  /** The remote charm's hooks. They run when one of our units writes or leaves. */
  react: () => unknown = () => {};
  #versions = new Map<string, number>();

  constructor(id: number, endpoint: string, app: string, remoteApp: string) {
    this.id = id;
    this.endpoint = endpoint;
    this.app = app;
    this.remoteApp = remoteApp;
  }

  get key() {
    return `${this.endpoint}:${this.id}`;
  }

  get isPeer() {
    return this.app === this.remoteApp;
  }

  bag(owner: string): Bag {
    return { ...this.bags.get(owner) };
  }

  version(owner: string) {
    return this.#versions.get(owner) ?? 0;
  }

  /** Merges `changes` in; an empty value deletes its key. */
  write(owner: string, changes: Bag) {
    const bag = merged(this.bag(owner), changes);
    if (isDeepStrictEqual(bag, this.bag(owner))) return;
    this.bags.set(owner, bag);
    this.#versions.set(owner, this.version(owner) + 1);
  }

  enter(unit: string, address: string, isJuju4: boolean) {
    this.scope.add(unit);
    this.write(unit, {
      "ingress-address": address,
      "private-address": isJuju4 ? "" : address,
      "egress-subnets": `${address}/32`,
    });
  }

  unitsOf(app: string) {
    return [...this.scope].filter((unit) => appOf(unit) === app);
  }

  leave(unit: string) {
    this.scope.delete(unit);
    this.#reap();
  }

  destroy() {
    if (this.life === "alive") this.life = "dying";
    this.#reap();
  }

  #reap() {
    if (this.life === "dying" && this.unitsOf(this.app).length === 0) this.life = "dead";
  }
}

export const merged = (bag: Bag, changes: Bag): Bag =>
  Object.fromEntries(Object.entries({ ...bag, ...changes }).filter(([, value]) => value !== ""));
