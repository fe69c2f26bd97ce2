import type { Hook } from "./context.ts";
import { pick } from "./order.ts";
import type { Relation } from "./relation.ts";
import type { Unit } from "./unit.ts";

/** What a unit's agent has told its charm so far. */
export class Progress {
  installed = false;
  started = false;
  stopped = false;
  upgraded = true;
  leader?: Unit;
  config?: string;
  /** Per relation, the version of each bag that it has seen. Unit names here are what relation-list gives. */
  relations = new Map<Relation, Map<string, number>>();
}

/** The hook that Juju would run next: the first difference between the model and what the unit has seen. */
export function nextHook(unit: Unit): Hook | undefined {
  if (unit.life === "dead") return undefined;
  if (unit.retry) return unit.retry;
  if (!unit.progress.installed) return install(unit);
  if (unit.life === "dying") return relationHook(unit) ?? leave(unit);
  return (
    upgrade(unit) ??
    created(unit) ??
    leadership(unit) ??
    configChanged(unit) ??
    start(unit) ??
    secretChanged(unit) ??
    relationHook(unit) ??
    secretRemove(unit)
  );
}

const note = (unit: Unit, change: Partial<Progress>) => () => void Object.assign(unit.progress, change);

function install(unit: Unit): Hook {
  const before = () => unit.setStatus("maintenance", "installing charm software", "juju");
  return { name: "install", before, after: note(unit, { installed: true }) };
}

function upgrade(unit: Unit): Hook | undefined {
  if (unit.progress.upgraded) return undefined;
  const after = note(unit, { upgraded: true, config: undefined });
  return { name: "upgrade-charm", before: () => unit.installCharm(), after };
}

function created(unit: Unit): Hook | undefined {
  const { relations } = unit.progress;
  const unknown = unit.app.relations.filter((relation) => relation.life === "alive" && !relations.has(relation));
  const relation = pick(unknown, ({ key }) => `${unit.name} ${key}`);
  const before = (relation: Relation) => {
    relations.set(relation, new Map());
    relation.enter(unit.name, unit.address, unit.app.juju.isJuju4);
  };
  return relation && { name: `${relation.endpoint}-relation-created`, relation, before: () => before(relation) };
}

function leadership(unit: Unit): Hook | undefined {
  const { leader } = unit.app;
  const known = unit.progress.leader;
  if (known && (known === unit) === unit.isLeader) return undefined;
  if (!unit.isLeader && unit.app.juju.isJuju4) {
    unit.progress.leader = leader;
    return undefined;
  }
  return { name: unit.isLeader ? "leader-elected" : "leader-settings-changed", after: note(unit, { leader }) };
}

function configChanged(unit: Unit): Hook | undefined {
  const config = JSON.stringify([unit.app.options, unit.app.trusted]);
  return config === unit.progress.config ? undefined : { name: "config-changed", after: note(unit, { config }) };
}

function start(unit: Unit): Hook | undefined {
  if (unit.progress.started) return undefined;
  const after = () => {
    unit.progress.started = true;
    if (unit.status.by === "juju") unit.setStatus("unknown", "", "juju");
  };
  return { name: "start", after };
}

function secretChanged(unit: Unit): Hook | undefined {
  for (const secret of unit.app.juju.secrets.values()) {
    const reader = secret.readers.get(unit.name);
    const told = secret.revision;
    if (reader && reader.told < told && secret.isReadableBy(unit.name)) {
      return { name: "secret-changed", secret, after: () => Object.assign(reader, { told }) };
    }
  }
}

/** The owner is told once of each old revision that no unit is pinned to. */
function secretRemove(unit: Unit): Hook | undefined {
  for (const secret of unit.app.juju.secrets.values()) {
    if (secret.owner !== unit.name && !(secret.owner === unit.app.name && unit.isLeader)) continue;
    const inUse = [secret.revision, ...[...secret.readers.values()].map(({ revision }) => revision)];
    const revision = [...secret.revisions.keys()].find((it) => !inUse.includes(it) && !secret.reported.has(it));
    if (revision) return { name: "secret-remove", secret, revision, after: () => secret.reported.add(revision) };
  }
}

/** Juju keeps no order among relations. */
function relationHook(unit: Unit): Hook | undefined {
  return pick([...relationHooks(unit)], ({ relation }) => `${unit.name} ${relation?.key}`);
}

/** The next hook of each relation. */
function* relationHooks(unit: Unit): Generator<Hook> {
  for (const [relation, seen] of unit.progress.relations) {
    if (relation.forced || relation.stale) continue;
    const hook = (kind: string, rest: Partial<Hook>) => ({
      name: `${relation.endpoint}-relation-${kind}`,
      relation,
      ...rest,
    });
    const ending = unit.life === "dying" || relation.life !== "alive";
    const gone = [...seen.keys()].find((name) => name.includes("/") && (ending || !relation.scope.has(name)));
    if (gone) {
      const departingUnit = unit.life === "dying" ? unit.name : gone;
      yield hook("departed", { remoteUnit: gone, departingUnit, before: () => seen.delete(gone) });
      continue;
    }
    // The peer relation breaks too, as it does whenever the agent has ever been restarted.
    if (ending) {
      const after = () => {
        unit.progress.relations.delete(relation);
        relation.leave(unit.name);
      };
      yield hook("broken", { broken: true, after });
      continue;
    }

    const changed = (owner: string, remoteUnit?: string) => {
      const version = relation.version(owner);
      return (seen.get(owner) ?? 0) < version && hook("changed", { remoteUnit, after: () => seen.set(owner, version) });
    };
    const others = relation.unitsOf(relation.remoteApp).filter((name) => name !== unit.name);
    const joiner = others.find((name) => !seen.has(name));
    const next =
      others.map((name) => seen.get(name) === 0 && changed(name, name)).find(Boolean) ||
      // On a peer relation the leader hears of its own write too.
      changed(relation.remoteApp) ||
      (joiner && hook("joined", { remoteUnit: joiner, before: () => seen.set(joiner, 0) })) ||
      others.map((name) => changed(name, name)).find(Boolean);
    if (next) yield next;
  }
}

function leave(unit: Unit): Hook {
  if (unit.progress.started && !unit.progress.stopped) {
    const before = () => {
      unit.app.unitsLookAlive = false;
      unit.setStatus("maintenance", "stopping charm software", "juju");
    };
    return { name: "stop", before, after: note(unit, { stopped: true }) };
  }
  const before = () => unit.setStatus("maintenance", "cleaning up prior to charm deletion", "juju");
  return { name: "remove", before, after: () => unit.die() };
}
