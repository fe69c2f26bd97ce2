import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Deadline } from "../../base/deadline.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Environment, Model } from "../../framework/index.ts";
import { stopWatcher } from "../../watcher/supervisor.ts";
import { clearingCommand } from "../components/clearing.ts";
import { footprintOf } from "../components/footprint.ts";
import type { Hook } from "../reconcile/hook.ts";
import { withHook } from "../reconcile/hook.ts";
import { clearCluster } from "./cluster.ts";
import { balancersToDelete, clearBalancers } from "./load-balancers.ts";

/** For `stop` and `remove` together, with a margin below five minutes. */
const REMOVAL_MS = 285_000;
/** Even a `remove` that comes late gets one look. */
const LAST_LOOK_MS = 8000;
const BALANCERS_MS = 60_000;

/** Runs in `stop` and again in `remove`, on any unit: the leader may be gone before the last one knows that it is the last. */
export async function remove(model: Model): Promise<void> {
  await clearMachine(model.environment);
  if (model.plannedUnits > 0) return;
  const { finding } = await attemptAsync(() => withHook(model, clearUp, { forRemoval: true }));
  if (finding) logUntouched(model, finding.message);
}

async function clearUp(hook: Hook): Promise<void> {
  const { model, inputs, state } = hook;
  if (state.removal.finished) return;
  if (inputs.controls.isPaused) logUntouched(model, "the charm is paused");
  // This change also drops the token.
  if (inputs.controls.isPaused || (await clearAll(hook))) hook.commit({ removal: { finished: true } });
}

async function clearMachine(environment: Environment): Promise<void> {
  await stopWatcher(environment);
  const files = readdirSync(environment.unitDir).filter((name) => name.startsWith("watcher."));
  for (const file of files) rmSync(join(environment.unitDir, file), { force: true });
}

function logUntouched(model: Model, why: string): void {
  const command = clearingCommand(footprintOf(model.environment, []).owner);
  model.log("WARNING", `nothing was removed: ${why}; to clear the cluster, run: ${command}`);
}

/** Clears the cluster first, since a load balancer may be the way to it. Returns whether nothing is left to try. */
async function clearAll(hook: Hook): Promise<boolean> {
  const { model, inputs, state } = hook;
  const { endsAt = Date.now() + REMOVAL_MS } = state.removal;
  hook.commit({ removal: { ...state.removal, endsAt } });
  const deadline = new Deadline(Math.max(endsAt - Date.now(), LAST_LOOK_MS));
  // Where on-remove cannot be understood, keeping is the choice that can be undone.
  const { value: onRemove = "keep", finding } = inputs.controls.onRemove;
  if (finding) logUntouched(model, finding.message);
  const toDelete = onRemove === "keep" ? [] : balancersToDelete(model, state);
  const sparesBalancers = toDelete.length > 0 && deadline.remainingMs > 2 * BALANCERS_MS;
  const isClusterDone = await clearCluster(
    hook,
    onRemove === "keep",
    sparesBalancers ? deadline.sparing(BALANCERS_MS) : deadline,
  );
  const name = state.identity?.["cluster-name"];
  if (name && isClusterDone && onRemove !== "keep")
    model.log(
      "INFO",
      `users' volumes and load balancers stay in OpenStack, marked with the cluster name ${name}; deploy again and run the inventory action to list them`,
    );
  const areBalancersDone = await clearBalancers(hook, toDelete, deadline);
  return isClusterDone && areBalancersDone;
}
