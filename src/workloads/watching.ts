import { messageOf } from "../base/text.ts";
import { HookToolError, type Model } from "../framework/index.ts";
import { stopWatcher } from "../watcher/supervisor.ts";

/** For `catch`. A full disk or process table costs the watcher, and all else still works. */
export function doingWithoutWatcher(model: Model): (error: unknown) => Promise<void> {
  return async (error) => {
    if (error instanceof HookToolError) throw error;
    // One that runs on would compare the cluster with a stale verdict, and miss a fault that comes back.
    await stopWatcher(model.environment);
    model.log("WARNING", `the watcher cannot run, so the status waits for Juju's hooks: ${messageOf(error)}`);
  };
}
