import type { Context } from "../context.ts";
import { keyValues, type Tool, UsageError } from "./command.ts";

const RESERVED = ["stdout", "stderr", "stdout-encoding", "stderr-encoding"];

function running({ action }: Context) {
  if (!action) throw new Error("not running an action");
  return action;
}

function checkKey(key: string) {
  if (!/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(key)) {
    const rule =
      "must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods";
    throw new UsageError(`key "${key}" ${rule}`);
  }
  if (RESERVED.includes(key)) throw new UsageError(`cannot set reserved action key "${key}"`);
}

export const ACTION_TOOLS: Record<string, Tool> = {
  "action-get": {
    format: "smart",
    maxArgs: 1,
    run: ({ context, args: [path] }) =>
      (path?.split(".") ?? []).reduce((value, key) => value?.[key], running(context).params) ?? null,
  },
  "action-set": {
    run({ context, args }) {
      const pairs = Object.entries(keyValues(args));
      for (const [path] of pairs) path.split(".").forEach(checkKey);
      for (const [path, value] of pairs) {
        const keys = path.split(".");
        let map = running(context).results;
        for (const key of keys.slice(0, -1)) {
          if (typeof map[key] !== "object") map[key] = {};
          map = map[key];
        }
        map[String(keys.at(-1))] = value;
      }
    },
  },
  "action-fail": {
    maxArgs: 1,
    run({ context, args: [message = "action failed without reason given, check action for errors"] }) {
      running(context).failure = message;
    },
  },
  "action-log": {
    run({ context, args }) {
      if (args.length === 0) throw new UsageError("no message specified");
      const action = running(context);
      action.logs.push(args.join(" "));
      action.onLog?.(args.join(" "));
    },
  },
};
