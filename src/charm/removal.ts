import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Deadline } from "../base/deadline.ts";
import { attempt, type Finding } from "../base/finding.ts";
import type { Environment } from "../framework/environment.ts";
import type { Model } from "../framework/model.ts";
import { stopWatcher } from "../watcher/supervisor.ts";
import { Context } from "./context.ts";
import { isConfig } from "./generated/config.ts";
import { keepsOnRemove } from "./options.ts";
import { clearBalancers, doomedBalancers } from "./removal-balancers.ts";
import { clearCluster } from "./removal-cluster.ts";
import { scopeOf } from "./scope.ts";
import { clearingCommand } from "./teardown.ts";

/** For `stop` and `remove` together, with a margin below five minutes. */
const REMOVAL_MS = 285_000;
/** Even a `remove` that comes late gets one look. */
const LAST_LOOK_MS = 8000;
const BALANCERS_MS = 60_000;

/** Runs in `stop` and again in `remove`, on any unit: the leader may be gone before the last one knows that it is the last. */
export async function remove(model: Model): Promise<void> {
  await clearMachine(model.environment);
  if (model.plannedUnits > 0) return;
  const findings: Finding[] = [];
  const context = await attempt(findings, () => Context.open(model));
  if (!context) return logUntouched(model, findings[0]?.message);
  const { memory, config } = context;
  if (memory.removal.finished) return;
  if (config.paused) logUntouched(model, "the charm is paused");
  // Saving this also drops the token.
  if (config.paused || (await clearAll(context))) memory.saveRemoval({ finished: true });
}

async function clearMachine(environment: Environment): Promise<void> {
  await stopWatcher(environment);
  const files = readdirSync(environment.unitDir).filter((name) => name.startsWith("watcher."));
  for (const file of files) rmSync(join(environment.unitDir, file), { force: true });
}

function logUntouched(model: Model, why: string | undefined): void {
  const command = clearingCommand(scopeOf(model.environment, model.config(isConfig)));
  model.log("WARNING", `nothing was removed: ${why}; to clear the cluster, run: ${command}`);
}

/** The cluster first, as a balancer may be the way to it. Returns whether nothing is left to try. */
async function clearAll(context: Context): Promise<boolean> {
  const { memory } = context;
  const endsAt = memory.removal.endsAt ?? Date.now() + REMOVAL_MS;
  memory.saveRemoval({ access: memory.removal.access, endsAt });
  const deadline = new Deadline(Math.max(endsAt - Date.now(), LAST_LOOK_MS));
  const keep = await keeps(context);
  const doomed = keep ? [] : doomedBalancers(context);
  const sparesBalancers = doomed.length > 0 && deadline.remainingMs > 2 * BALANCERS_MS;
  const clusterDone = await clearCluster(context, keep, sparesBalancers ? deadline.sparing(BALANCERS_MS) : deadline);
  const balancersDone = await clearBalancers(context, doomed, deadline);
  return clusterDone && balancersDone;
}

/** Where the option cannot be understood, keeping is the choice that can be undone. */
async function keeps({ model, config }: Context): Promise<boolean> {
  const findings: Finding[] = [];
  const keep = await attempt(findings, () => keepsOnRemove(config));
  if (keep === undefined) logUntouched(model, findings[0]?.message);
  return keep ?? true;
}
