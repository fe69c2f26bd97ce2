import type { Juju, Settle } from "./juju.ts";
import type { Bag, Relation } from "./relation.ts";

export interface RemoteSpec {
  name: string;
  /** One bag for each unit. By default there is one unit. */
  units?: Bag[];
  app?: Bag;
  /** The remote charm's code. It runs when our side of the relation has changed. */
  react?: (remote: Remote) => unknown;
}

/** A simulated application at the other end of one relation. In a bag, an empty value deletes its key. */
export class Remote {
  readonly name: string;
  readonly relation: Relation;
  #juju: Juju;
  #count = 0;
  #reacting = false;

  constructor(juju: Juju, relation: Relation, { name, units = [{}], app = {}, react }: RemoteSpec) {
    this.name = name;
    this.relation = relation;
    this.#juju = juju;
    relation.write(name, app);
    for (const bag of units) this.#enter(bag);
    let handled = "";
    relation.react = async () => {
      const ours = JSON.stringify([
        relation.bag(relation.app),
        this.ourUnits.map((unit) => [unit, relation.bag(unit)]),
      ]);
      if (!react || ours === handled || this.#reacting) return;
      this.#reacting = true;
      try {
        await react(this);
        handled = ours;
      } catch (error) {
        // As a failed hook would be, it is tried again later.
        juju.debugLog.push({ unit: `${name}/0`, during: "react", level: "ERROR", message: String(error) });
      } finally {
        this.#reacting = false;
      }
    };
  }

  get units() {
    return this.relation.unitsOf(this.name);
  }

  /** The charm's units that are in the relation. */
  get ourUnits() {
    return this.relation.unitsOf(this.relation.app);
  }

  /** The bag of any unit or application, on either side. */
  bag(owner: string) {
    return this.relation.bag(owner);
  }

  setUnit(number: number, bag: Bag, settle?: Settle) {
    this.relation.write(`${this.name}/${number}`, bag);
    return this.#changed(settle);
  }

  setApp(bag: Bag, settle?: Settle) {
    this.relation.write(this.name, bag);
    return this.#changed(settle);
  }

  addUnit(bag: Bag = {}, settle?: Settle) {
    this.#enter(bag);
    return this.#changed(settle);
  }

  removeUnit(number: number, settle?: Settle) {
    this.relation.leave(`${this.name}/${number}`);
    return this.#changed(settle);
  }

  /** Grants it over this relation to one unit, or to the whole application. Returns its URI. */
  addSecret(content: Bag, to = this.relation.app) {
    const secret = this.#juju.store(this.name, content);
    secret.grants.set(to, this.relation);
    return this.#juju.uriOf(secret);
  }

  unrelate(settle?: Settle) {
    this.relation.destroy();
    return this.#changed(settle);
  }

  /** As remove-relation --force. */
  unrelateByForce(settle?: Settle) {
    Object.assign(this.relation, { forced: true, life: "dead" });
    return this.#changed(settle);
  }

  /** As remove-application: goal-state shows its units dying while the relation ends. */
  remove(settle?: Settle) {
    this.relation.remoteDying = true;
    return this.unrelate(settle);
  }

  #enter(bag: Bag) {
    const unit = `${this.name}/${this.#count++}`;
    this.relation.enter(unit, `127.0.${2 + (this.relation.id % 250)}.${this.#count}`, this.#juju.isJuju4);
    this.relation.write(unit, bag);
  }

  /** A reaction runs inside an operation, so it must not wait for further hooks. */
  async #changed(settle?: Settle) {
    if (!this.#reacting) await this.#juju.changed(settle);
  }
}
