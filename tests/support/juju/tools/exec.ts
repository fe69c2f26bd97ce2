import type { Juju } from "../juju.ts";
import type { Call, Output } from "../socket.ts";
import { failure, parseFlags, UsageError } from "./command.ts";

const quote = (word: string) => `'${word.replaceAll("'", `'"'"'`)}'`;

export async function jujuExec(juju: Juju, call: Call): Promise<Output> {
  try {
    if (call.contextId)
      throw new UsageError(`juju-exec cannot be called from within a hook, have context "${call.contextId}"`);
    const { flags, args } = parseFlags("u=", call.args, false);
    const name = flags.u ?? args.shift();
    if (!name) throw new UsageError("missing unit-name");
    if (args.length === 0) throw new UsageError("missing commands");
    const unit = juju.everyUnit.find((unit) => unit.name === name || `unit-${unit.name.replace("/", "-")}` === name);
    if (!unit || unit.life === "dead") throw new Error(`unit "${name}" not found on this machine`);
    return await unit.exec(args.length === 1 ? args[0] : args.map(quote).join(" "));
  } catch (error) {
    return failure(error as Error);
  }
}
