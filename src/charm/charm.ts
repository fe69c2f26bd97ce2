import { type Action, type ActionHandler, Charm, Problem, type Results, type Status } from "../framework/index.ts";
import { stopWatcher } from "../watcher/supervisor.ts";
import { adopt } from "./actions/adopt.ts";
import { confirmChange } from "./actions/confirm-change.ts";
import { diagnose } from "./actions/diagnose.ts";
import { history } from "./actions/history.ts";
import { inventory } from "./actions/inventory.ts";
import { listImages } from "./actions/list-images.ts";
import { plan } from "./actions/plan.ts";
import { refreshCredentials } from "./actions/refresh-credentials.ts";
import { listResources, listVersions, scrubResources, syncResources } from "./actions/resources.ts";
import { rollout } from "./actions/rollout.ts";
import { selfTest } from "./actions/self-test.ts";
import { waitReady } from "./actions/wait-ready.ts";
import { withLeavingConsumers } from "./provides/load-balancers/requests.ts";
import { type Hook, withHook } from "./reconcile/hook.ts";
import { publishResult, reconcile } from "./reconcile/reconcile.ts";
import { remove } from "./removal/remove.ts";
import { hasFinishedWithPeerData } from "./state/store.ts";

export class OpenStackIntegrator extends Charm {
  override readonly actions: Readonly<Record<string, ActionHandler>> = {
    adopt: this.#action(adopt),
    "confirm-change": this.#action(confirmChange),
    diagnose: this.#action(diagnose),
    history: this.#action(history),
    inventory: this.#action(inventory),
    "list-images": this.#action(listImages),
    "list-resources": this.#action(listResources),
    "list-versions": listVersions,
    plan: this.#action(plan),
    "refresh-credentials": this.#action(refreshCredentials),
    rollout: this.#action(rollout),
    "scrub-resources": this.#action(scrubResources),
    "self-test": this.#action(selfTest),
    "sync-resources": this.#action(syncResources),
    "wait-ready": this.#action(waitReady),
  };

  /** Juju tells the leader of its own write to the peers too, and a follower of data that an earlier hook has read. */
  override ignoresHook(): boolean {
    return this.model.environment.event.name === "peers-relation-changed" && hasFinishedWithPeerData(this.model);
  }

  async reconcile(): Promise<Status[]> {
    const { model } = this;
    if (model.isLeaving || model.environment.event.name === "upgrade-charm") await stopWatcher(model.environment);
    try {
      return [await withHook(model, runHook)];
    } catch (error) {
      // The stored state cannot be read, so the watcher's wakes would be of no use.
      if (error instanceof Problem) await stopWatcher(model.environment);
      throw error;
    }
  }

  override remove(): Promise<void> {
    return remove(this.model);
  }

  #action(handler: (hook: Hook, action: Action) => Promise<Results>): ActionHandler {
    return async (action) => {
      const results = await withHook(this.model, (hook) => handler(hook, action));
      // Juju prints the log first, and then the results by the alphabet.
      if (typeof results.summary === "string") action.log(results.summary);
      return results;
    };
  }
}

async function runHook(hook: Hook): Promise<Status> {
  const { model, state } = hook;
  const { balancers } = state.outcomes;
  if (model.environment.event.name === "upgrade-charm")
    hook.journal.note({ kind: "refresh", text: "the charm was refreshed" });
  hook.commit({
    notes: { finished: false },
    outcomes: model.isLeader && balancers ? { balancers: withLeavingConsumers(model, balancers) } : {},
  });
  // A leaving unit sees its relations empty, though they may live on, so it must conclude nothing from them.
  if (model.isLeaving) return { name: "maintenance", message: "this unit is being removed" };
  const result = await reconcile(hook, { intent: "write", login: "when-due" });
  await publishResult(hook, result);
  return result.status;
}
