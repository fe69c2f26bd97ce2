import { isBefore } from "../checks.ts";
import type { Context } from "../context.ts";
import type { Bag } from "../relation.ts";
import { checkContent, Secret, secretIdOf } from "../secret.ts";
import { type Invocation, settings, type Tool, UsageError } from "./command.ts";
import { relationOf } from "./relations.ts";

const UPSERT = "label= description= expire= rotate= owner= file=";

const allSecrets = ({ juju, secretDrafts }: Context) => [
  ...new Set([...juju.secrets.values(), ...secretDrafts.keys()]),
];

function find(context: Context, uri?: string, label?: string) {
  const { name } = context.unit;
  const id = uri && secretIdOf(uri);
  if (uri && !id) throw new UsageError(`secret URI "${uri}" not valid`);
  const labelled = (secret: Secret) => (secret.isOwnedBy(name) ? secret : secret.readers.get(name))?.label === label;
  const secret = allSecrets(context).find((secret) => (id ? secret.id === id : labelled(secret)));
  if (!secret) throw new Error(id ? `secret "${id}" not found` : `consumer label "${label}" not found`);
  return secret;
}

const manages = (context: Context, secret: Secret) =>
  secret.owner === context.unit.name || (secret.owner === context.app.name && context.isLeader);

function managed({ context, args: [uri] }: Invocation) {
  if (!uri) throw new UsageError("missing secret URI");
  const secret = find(context, uri);
  if (!manages(context, secret)) throw new Error("permission denied");
  return secret;
}

/** `-` is a file's name here, not stdin. */
async function contentOf(invocation: Invocation, args: string[]) {
  const read = (path: string) => invocation.read(path === "-" ? "./-" : path);
  const content: Bag = {};
  try {
    for (const [name, value] of Object.entries(await settings({ ...invocation, args, read }))) {
      const [, key, form] = /^(.*?)(#file|#base64)?$/s.exec(name) ?? [];
      content[key] = form === "#file" ? await read(value) : form ? Buffer.from(value, "base64").toString() : value;
    }
    checkContent(content);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  return content;
}

export const SECRET_TOOLS: Record<string, Tool> = {
  "secret-get": {
    flags: "label= peek refresh",
    format: "yaml",
    maxArgs: 2,
    run({ context, flags: { label, peek, refresh }, args: [uri, key] }) {
      if (!uri && !label) throw new UsageError("require either a secret URI or label");
      if (peek && refresh) throw new UsageError("specify one of --peek or --refresh but not both");
      const { name } = context.unit;
      const secret = find(context, uri, label);
      if (!secret.isReadableBy(name)) throw new Error("permission denied");
      const newest = secret.revision;
      const reader = secret.readers.get(name) ?? { revision: newest, told: newest, label: "" };
      if (!peek || label) secret.readers.set(name, reader);
      if (refresh) Object.assign(reader, { revision: newest, told: newest });
      if (label && !secret.isOwnedBy(name)) reader.label = label;
      const latest = context.secretDrafts.get(secret) ?? secret.content;
      const content = peek || refresh ? latest : secret.revisions.get(reader.revision);
      if (!content) throw new Error(`secret revision ${reader.revision} not found`);
      if (key && !(key in content)) throw new Error(`secret key value "${key}" not found`);
      return key ? content[key] : content;
    },
  },
  "secret-add": {
    flags: UPSERT,
    async run(invocation) {
      const { context, flags, args } = invocation;
      const { owner = "application", label = "", description = "" } = flags;
      if (!["application", "unit"].includes(owner)) throw new UsageError(`secret owner "${owner}" not valid`);
      const content = await contentOf(invocation, args);
      if (Object.keys(content).length === 0) throw new UsageError("missing secret value or filename");
      if (owner === "application" && !context.isLeader) throw new Error("this unit is not the leader");
      if (label && allSecrets(context).some((other) => other.isOwnedBy(context.unit.name) && other.label === label)) {
        throw new Error(`secret with label "${label}" already exists`);
      }
      const secret = new Secret(owner === "unit" ? context.unit.name : context.app.name, content);
      context.secretDrafts.set(Object.assign(secret, { label, description }), content);
      context.onCommit(() => context.juju.secrets.set(secret.id, secret), owner === "application");
      return context.juju.uriOf(secret);
    },
  },
  "secret-set": {
    flags: UPSERT,
    async run(invocation) {
      const { context, flags, args } = invocation;
      const content = await contentOf(invocation, args.slice(1));
      const secret = managed(invocation);
      if (Object.keys(content).length > 0) context.secretDrafts.set(secret, content);
      context.onCommit(() => {
        secret.set(content);
        secret.label = flags.label ?? secret.label;
        secret.description = flags.description ?? secret.description;
      }, secret.owner === context.app.name);
    },
  },
  "secret-grant": {
    flags: "r|relation= unit=",
    maxArgs: 1,
    run(invocation) {
      const relation = relationOf(invocation);
      const secret = managed(invocation);
      invocation.context.onCommit(() => secret.grants.set(invocation.flags.unit ?? relation.remoteApp, relation));
    },
  },
  "secret-revoke": {
    flags: "r|relation= app|application= unit=",
    maxArgs: 1,
    run(invocation) {
      const grantee = invocation.flags.unit ?? invocation.flags.app ?? relationOf(invocation).remoteApp;
      const secret = managed(invocation);
      invocation.context.onCommit(() => secret.grants.delete(grantee));
    },
  },
  "secret-remove": {
    flags: "revision=",
    maxArgs: 1,
    run(invocation) {
      const { context, flags, args } = invocation;
      // Before 3.6.11, a secret that is gone fails the commit, and a revision takes along all that begin with its digits.
      const isOld = isBefore(context.juju.version, "3.6.11");
      if (isOld && !allSecrets(context).some(({ id }) => id === secretIdOf(args[0] ?? "")))
        return context.onCommit(() => context.juju.secret(args[0]));
      const secret = managed(invocation);
      const isMeant = (revision: string) => (isOld ? revision.startsWith(flags.revision) : revision === flags.revision);
      context.onCommit(() => {
        if (!flags.revision) context.juju.secrets.delete(secret.id);
        else
          for (const revision of secret.revisions.keys()) if (isMeant(`${revision}`)) secret.revisions.delete(revision);
      });
    },
  },
  "secret-ids": {
    format: "smart",
    maxArgs: 0,
    run: ({ context }) => allSecrets(context).flatMap((secret) => (manages(context, secret) ? [secret.id] : [])),
  },
  "secret-info-get": {
    flags: "label=",
    format: "yaml",
    maxArgs: 1,
    run({ context, flags, args: [uri] }) {
      if (!uri && !flags.label) throw new UsageError("require either a secret URI or label");
      if (uri && flags.label) throw new UsageError("specify either a secret URI or label but not both");
      const secret = find(context, uri, flags.label);
      const { id, revision, label, description, owner } = secret;
      if (!manages(context, secret)) throw new Error(`secret "${id}" not found`);
      const kind = owner.includes("/") ? "unit" : "application";
      return { [id]: { revision, label, owner: kind, description: description || undefined } };
    },
  },
};
