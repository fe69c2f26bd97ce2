import type { Json } from "../../cluster/api.ts";
import type { Context } from "../context.ts";
import type { Status } from "../unit.ts";
import { settings, type Tool, UsageError } from "./command.ts";

const STATUSES = ["maintenance", "blocked", "waiting", "active"];
const LEVELS = ["TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"];

function goalState({ app }: Context) {
  const entry = (status: string, at: Date) => ({
    status,
    since: `${at.toISOString().slice(0, 19).replace("T", " ")}Z`,
  });
  const units: Json = {};
  for (const { name, life, status } of app.units) {
    units[name] = entry(life === "dying" && !app.unitsLookAlive ? "dying" : status.name, status.at);
  }
  const relations: Json = {};
  for (const relation of app.relations.filter(({ isPeer, life }) => !isPeer && life !== "dead")) {
    const { endpoint, remoteApp, since } = relation;
    relations[endpoint] ??= {};
    // The application's entry is the relation's status, which stays `joined` while it is dying.
    relations[endpoint][remoteApp] = entry("joined", since);
    for (const name of relation.unitsOf(remoteApp)) {
      relations[endpoint][name] = entry(relation.remoteDying ? "dying" : "active", since);
    }
  }
  return { units, relations };
}

function saveState(context: Context) {
  context.changedState = true;
  context.onCommit(() => {
    context.unit.state = { ...context.state };
  });
}

const portTool = (change: "add" | "delete"): Tool => ({
  flags: "endpoints= format=",
  maxArgs: 1,
  run({ context, args: [port = ""] }) {
    if (!/^(icmp|\d+(-\d+)?(\/(tcp|udp))?)$/i.test(port)) throw new UsageError(`invalid port range "${port}"`);
    context.onCommit(() => context.unit.ports[change](/\d$/.test(port) ? `${port}/tcp` : port));
  },
});

export const UNIT_TOOLS: Record<string, Tool> = {
  "config-get": {
    flags: "all|a",
    format: "smart",
    maxArgs: 1,
    run({ context, flags, args: [key] }) {
      if (key && flags.all) throw new UsageError(`cannot use argument --all together with key "${key}"`);
      const options = context.once("config", () => context.app.options);
      if (key) return options[key] ?? null;
      return Object.fromEntries(Object.entries(options).filter(([, value]) => flags.all || value !== null));
    },
  },
  "is-leader": { format: "smart", maxArgs: 0, run: ({ context }) => context.isLeader },
  "goal-state": { format: "yaml", maxArgs: 0, run: ({ context }) => goalState(context) },
  "credential-get": {
    format: "smart",
    maxArgs: 0,
    run({ context }) {
      if (!context.app.trusted) throw new Error("cannot access cloud credentials: permission denied");
      return context.juju.cloud;
    },
  },
  "state-get": {
    flags: "strict",
    format: "smart",
    maxArgs: 1,
    run({ context: { state }, flags, args: [key = "-"] }) {
      if (key === "-") return Object.keys(state).length > 0 ? state : null;
      if (flags.strict && !(key in state)) throw new Error(`"${key}" not found`);
      return state[key] ?? "";
    },
  },
  "state-set": {
    flags: "file=",
    async run(invocation) {
      for (const [key, value] of Object.entries(await settings(invocation))) {
        if (Buffer.byteLength(key) > 256) throw new Error("max allowed key length (256) exceeded");
        if (Buffer.byteLength(value) > 65_536) throw new Error("max allowed value length (65536) exceeded");
        invocation.context.state[key] = value;
      }
      saveState(invocation.context);
    },
  },
  "state-delete": {
    maxArgs: 1,
    run({ context, args: [key] }) {
      delete context.state[key];
      saveState(context);
    },
  },
  "status-set": {
    flags: "application",
    maxArgs: 2,
    run({ context, flags, args: [name, message = ""] }) {
      if (!name) throw new UsageError("invalid args, require <status> [message]");
      if (!STATUSES.includes(name))
        throw new UsageError(`invalid status "${name}", expected one of [${STATUSES.join(" ")}]`);
      if (!flags.application) return context.unit.setStatus(name, message, "charm", context.name);
      if (!context.isLeader) throw new Error("this unit is not the leader");
      context.app.history.push({ name, message, at: new Date(), by: "charm", during: context.name });
    },
  },
  "status-get": {
    flags: "include-data application",
    format: "smart",
    maxArgs: 0,
    run({ context, flags }) {
      const { app, unit } = context;
      const detailed = flags["include-data"];
      const details = ({ name, message }: Status) => ({
        status: name,
        ...(detailed && { message, "status-data": {} }),
      });
      if (flags.application && !context.isLeader) throw new Error("this unit is not the leader");
      const status = flags.application ? app.status : context.once("status", () => unit.history.at(-1) as Status);
      if (!detailed && (flags.format ?? "smart") === "smart") return status.name;
      if (!flags.application) return details(status);
      const units = Object.fromEntries(app.units.map(({ name, status }) => [name, details(status)]));
      return { "application-status": { ...details(status), units } };
    },
  },
  "application-version-set": {
    maxArgs: 1,
    run({ context, args: [version] }) {
      if (version === undefined) throw new UsageError("no version specified");
      context.unit.version = version;
    },
  },
  "juju-log": {
    flags: "l|log-level= debug format=",
    run({ context, flags, args }) {
      if (args.length === 0) throw new UsageError("no message specified");
      const level = flags.debug ? "DEBUG" : flags.l?.toUpperCase().replace(/^WARN$/, "WARNING");
      context.juju.log(context, LEVELS.includes(level) ? level : "INFO", args.join(" "));
    },
  },
  "open-port": portTool("add"),
  "close-port": portTool("delete"),
};
