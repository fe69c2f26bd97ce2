import type { Json } from "../cluster/api.ts";
import { type Charm, openCharm } from "./charm-file.ts";
import { checkAssumptions, checkOptions, type Options } from "./checks.ts";
import type { Juju, Settle } from "./juju.ts";
import { Relation } from "./relation.ts";
import { Remote, type RemoteSpec } from "./remote.ts";
import { type RunOptions, type Status, Unit } from "./unit.ts";

const SEVERITY = ["error", "blocked", "maintenance", "waiting", "active", "terminated", "unknown"];

/** A deployed charm. Each command then runs hooks until all is quiet, unless it is given `settle: false`. */
export class Application {
  readonly juju: Juju;
  readonly name: string;
  charm: Charm;
  /** Those that are not dead. */
  units: Unit[] = [];
  leader!: Unit;
  trusted = false;
  dying = false;
  /** Juju 3.6 marks an application dying before its units. */
  unitsLookAlive = false;
  readonly relations: Relation[] = [];
  /** Every application status that was set, repeats included. */
  readonly history: Status[] = [];
  #given: Options = {};

  constructor(juju: Juju, name: string, charm: Charm) {
    this.juju = juju;
    this.name = name;
    this.charm = charm;
    this.#addPeerRelations();
  }

  get status(): Status {
    const rank = ({ name }: Status) => SEVERITY.indexOf(name);
    return this.history.at(-1) ?? this.units.map(({ status }) => status).sort((a, b) => rank(a) - rank(b))[0];
  }

  get version() {
    return this.leader.version;
  }

  get peers() {
    return this.relations.findLast((relation) => relation.isPeer) as Relation;
  }

  /** Every option's value, `null` for none. */
  get options(): Options {
    const names = Object.keys(this.charm.options).sort();
    return Object.fromEntries(
      names.map((name) => [name, this.#given[name] ?? this.charm.options[name].default ?? null]),
    );
  }

  async config(options: Options, settle?: Settle) {
    checkOptions(this.charm, options);
    Object.assign(this.#given, options);
    await this.juju.changed(settle);
  }

  async trust(trusted = true, settle?: Settle) {
    this.trusted = trusted;
    await this.juju.changed(settle);
  }

  /** On the leader. For another unit, use its own `run`. */
  run(action: string, params?: Json, options?: RunOptions) {
    return this.leader.run(action, params, options);
  }

  /** On the leader. */
  fire(hook: string, options?: RunOptions) {
    return this.leader.fire(hook, options);
  }

  /** update-status on every unit, then all that follows from it. Returns the application's status. */
  async updateStatus() {
    for (const unit of new Set([this.leader, ...this.units])) this.juju.check(unit, await unit.fire("update-status"));
    await this.juju.deliver();
    return this.status;
  }

  /** `to` is the machine of another unit. */
  async addUnit({ to, ...settle }: Settle & { to?: string } = {}) {
    const unit = new Unit(this, this.juju.nextId(`unit ${this.name}`), to ?? String(this.juju.nextId("machine")));
    this.juju.everyUnit.push(unit);
    this.units.push(unit);
    if (this.units.length === 1) this.leader = unit;
    await this.juju.changed(settle);
    return unit;
  }

  async removeUnit(unit: Unit, settle?: Settle) {
    unit.life = "dying";
    await this.juju.changed(settle);
  }

  /** With `staggered`, goal-state shows the units as alive until the first `stop`. */
  async remove({ staggered = false, ...settle }: Settle & { staggered?: boolean } = {}) {
    this.dying = true;
    this.unitsLookAlive = staggered;
    for (const relation of this.relations) if (!relation.isPeer) relation.destroy();
    for (const unit of this.units) unit.life = "dying";
    await this.juju.changed(settle);
  }

  async elect(unit: Unit, settle?: Settle) {
    this.leader = unit;
    await this.juju.changed(settle);
  }

  /** Juju 4 neither adds nor drops a peer relation here. Juju 3.6 adds one, and goes on listing one that was dropped. */
  async refresh(file?: string, settle?: Settle) {
    const charm = await openCharm(file);
    checkAssumptions(charm, this.juju.version);
    const dropped = this.relations.filter(
      (it) => it.isPeer && it.life === "alive" && !charm.endpoints.includes(it.endpoint),
    );
    if (this.juju.isJuju4 && dropped.length > 0)
      throw new Error(`charm has no corresponding relation "${dropped[0].endpoint}"`);
    for (const relation of dropped) Object.assign(relation, { life: "dead", stale: true });
    this.charm = charm;
    if (!this.juju.isJuju4) this.#addPeerRelations();
    for (const unit of this.units) unit.progress.upgraded = false;
    await this.juju.changed(settle);
  }

  async relate(endpoint: string, spec: RemoteSpec, settle?: Settle) {
    const { requires, provides } = this.charm.metadata;
    const declared = { ...requires, ...provides }[endpoint];
    if (!declared) throw new Error(`application "${this.name}" has no "${endpoint}" relation`);
    const present = this.relations.filter((relation) => relation.endpoint === endpoint && relation.life !== "dead");
    if (present.length >= declared.limit) throw new Error(`${endpoint} would exceed its maximum relation limit`);
    const remote = new Remote(this.juju, this.#addRelation(endpoint, spec.name), spec);
    await this.juju.changed(settle);
    return remote;
  }

  async letRemotesReact() {
    for (const relation of this.relations) await relation.react();
  }

  /** The lease passes on only when its holder is dead. */
  bury(unit: Unit) {
    this.units = this.units.filter((other) => other !== unit);
    if (unit.isLeader) this.leader = this.units.find(({ life }) => life === "alive") ?? this.units[0] ?? unit;
    const applicationGone = this.dying && this.units.length === 0;
    for (const secret of this.juju.secrets.values()) {
      if (applicationGone) secret.grants.delete(this.name);
      if (secret.owner === unit.name || (applicationGone && secret.owner === this.name))
        this.juju.secrets.delete(secret.id);
    }
    if (applicationGone) this.juju.applications.delete(this.name);
  }

  #addRelation(endpoint: string, remoteApp: string) {
    const relation = new Relation(this.juju.nextId("relation"), endpoint, this.name, remoteApp);
    this.relations.push(relation);
    return relation;
  }

  #addPeerRelations() {
    for (const endpoint in this.charm.metadata.peers) {
      if (!this.relations.some((it) => it.endpoint === endpoint && it.life === "alive"))
        this.#addRelation(endpoint, this.name);
    }
  }
}
