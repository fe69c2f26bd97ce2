import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Unit } from "./juju/unit.ts";
import { waitFor } from "./wait.ts";
import type { World } from "./world.ts";

/** Longer than the watcher's debounce and its first retry together. */
const QUIET_MS = 4000;

export function procFile(pid: number | string | undefined, name: string) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** Every watcher process of a unit, whatever its pid file says. */
export function watchersOf(unit: Unit) {
  const program = join(unit.charmDir, "watcher.cjs");
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => procFile(pid, "cmdline").split("\0").includes(program));
}

export function watcherLog(unit: Unit) {
  return readFileSync(join(unit.dir, "watcher.log"), "utf8");
}

/** Waits until nothing has happened for a while: no hook, no wake and, unless excused, no request through the proxy. */
export async function quiet(w: World, { requests = true } = {}) {
  const activity = () => w.juju.operations.length + (requests ? w.proxy.requests.length : 0);
  await waitFor(
    async () => {
      const before = activity();
      await sleep(QUIET_MS);
      return activity() === before && w.app.units.every(({ pending }) => pending.size === 0);
    },
    { explain: () => w.app.units.map(watcherLog) },
  );
}

/** From now on: the kinds of operation that Juju runs, `exec` being a wake. */
export function markOperations(w: World) {
  const from = w.juju.operations.length;
  return () => w.juju.operations.slice(from).map(({ kind, name }) => (kind === "exec" ? kind : name));
}
