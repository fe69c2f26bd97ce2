import type { Context } from "../context.ts";
import { appOf, type Bag, merged, type Relation } from "../relation.ts";
import { type Invocation, settings, type Tool, UsageError } from "./command.ts";

const MAX_BAG = 16 * 2 ** 20;

export function relationOf({ context, flags }: Invocation) {
  if (flags.r === undefined) {
    if (!context.hook?.relation) throw new UsageError("no relation id specified");
    return context.hook.relation;
  }
  const id = flags.r.slice(flags.r.lastIndexOf(":") + 1);
  const refusal = (why: string) => new UsageError(`invalid value "${flags.r}" for option -r: ${why}`);
  if (!/^\d+$/.test(id)) throw refusal("invalid relation id");
  const relation = [...context.unit.progress.relations.keys()].find((relation) => relation.id === Number(id));
  if (!relation) throw refusal("relation not found");
  return relation;
}

/** A bag is read once per context: an action that polls one never sees it change. */
const view = (context: Context, relation: Relation, owner: string) =>
  context.once(`bag ${relation.id} ${owner}`, () => ({ bag: relation.bag(owner) }));

function ownerToRead({ context: { hook }, flags, args: [, name] }: Invocation) {
  if (name && flags.app) return appOf(name);
  if (name && !name.includes("/")) throw new UsageError(`expected unit name, got application name "${name}"`);
  const owner = name ?? ((!flags.app && hook?.remoteUnit) || (!hook?.broken && hook?.relation?.remoteApp));
  if (!owner) throw new UsageError("no unit or application specified");
  return owner;
}

function checkReadable(context: Context, relation: Relation, owner: string) {
  if (relation.forced) throw new Error("permission denied");
  if (owner === context.unit.name) return;
  const ours = appOf(owner) === relation.app && !relation.isPeer;
  const allowed = ours ? owner === relation.app && context.isLeader : appOf(owner) === relation.remoteApp;
  // A dying application may be gone by relation-broken.
  if (!allowed || (!ours && relation.remoteDying && context.hook?.broken)) throw new Error("permission denied");
  if (owner.includes("/") && !relation.bags.has(owner)) {
    throw new Error(`cannot read settings for unit "${owner}" in relation "${relation.key}": settings not found`);
  }
}

export const RELATION_TOOLS: Record<string, Tool> = {
  "relation-ids": {
    format: "smart",
    maxArgs: 1,
    run({ context: { unit, hook }, args: [endpoint = hook?.relation?.endpoint] }) {
      if (!endpoint) throw new UsageError("no endpoint name specified");
      const isBroken = (relation: Relation) => hook?.broken && hook.relation === relation && relation.life !== "alive";
      const relations = [...unit.progress.relations.keys()];
      return relations
        .filter((relation) => relation.endpoint === endpoint && !isBroken(relation))
        .map(({ key }) => key)
        .sort();
    },
  },
  "relation-list": {
    flags: "r|relation= app",
    format: "smart",
    maxArgs: 0,
    run(invocation) {
      const relation = relationOf(invocation);
      if (invocation.flags.app) return relation.remoteApp;
      const seen = invocation.context.unit.progress.relations.get(relation)?.keys() ?? [];
      return [...seen].filter((name) => name.includes("/")).sort();
    },
  },
  "relation-get": {
    flags: "r|relation= app",
    format: "smart",
    maxArgs: 2,
    run(invocation) {
      const { context, args } = invocation;
      const relation = relationOf(invocation);
      const owner = ownerToRead(invocation);
      checkReadable(context, relation, owner);
      const { bag } = view(context, relation, owner);
      return (args[0] ?? "-") === "-" ? bag : (bag[args[0]] ?? null);
    },
  },
  "relation-set": {
    flags: "r|relation= app file= format=",
    async run(invocation) {
      const { context, flags } = invocation;
      const relation = relationOf(invocation);
      const changes: Bag = await settings(invocation);
      if (relation.forced) throw new Error("cannot read relation settings: permission denied");
      if (flags.app && !context.isLeader) throw new Error("cannot write relation settings");
      const owner = flags.app ? relation.app : context.unit.name;
      const own = view(context, relation, owner);
      const bag = merged(own.bag, changes);
      if (Buffer.byteLength(JSON.stringify(bag)) > MAX_BAG) throw new Error(`max allowed size (${MAX_BAG}) exceeded`);
      own.bag = bag;
      context.onCommit(() => relation.write(owner, changes), Boolean(flags.app));
    },
  },
};
