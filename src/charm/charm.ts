import { attempt, type Finding } from "../base/finding.ts";
import type { Action, Results } from "../framework/action.ts";
import { type ActionHandler, Charm } from "../framework/charm.ts";
import type { Status } from "../framework/status.ts";
import { stopWatcher } from "../watcher/supervisor.ts";
import { adopt } from "./actions/adopt.ts";
import { diagnose } from "./actions/diagnose.ts";
import { refreshCredentials } from "./actions/refresh-credentials.ts";
import { listResources, listVersions, scrubResources, syncResources } from "./actions/resources.ts";
import { rollout } from "./actions/rollout.ts";
import { waitReady } from "./actions/wait-ready.ts";
import { noteLeavingConsumers } from "./balancer-demands.ts";
import { conclude } from "./conclude.ts";
import { Context } from "./context.ts";
import { runPass } from "./pass.ts";
import { remove } from "./removal.ts";
import { statusOf } from "./status.ts";

export class OpenStackIntegrator extends Charm {
  override readonly actions: Readonly<Record<string, ActionHandler>> = {
    adopt: this.#inContext(adopt),
    diagnose: this.#inContext(diagnose),
    "list-resources": this.#inContext(listResources),
    "list-versions": listVersions,
    "refresh-credentials": this.#inContext(refreshCredentials),
    rollout: this.#inContext(rollout),
    "scrub-resources": this.#inContext(scrubResources),
    "sync-resources": this.#inContext(syncResources),
    "wait-ready": this.#inContext(waitReady),
  };

  async reconcile(): Promise<Status[]> {
    const { model } = this;
    const findings: Finding[] = [];
    const context = await attempt(findings, () => Context.open(model));
    if (!context || model.isLeaving || model.environment.event.name === "upgrade-charm")
      await stopWatcher(model.environment);
    if (!context) return [statusOf(findings)];
    if (model.isLeader) noteLeavingConsumers(model, context.memory.outcomes.balancers ?? {});
    return keepingOutcomes(context, async () => {
      // Its relations look empty now, though they may live on, so it must conclude nothing from them.
      if (model.isLeaving) return [{ name: "maintenance", message: "this unit is being removed" }];
      const report = await runPass(context, { write: true, login: "when-due" });
      await conclude(context, report);
      return [report.status];
    });
  }

  override remove(): Promise<void> {
    return remove(this.model);
  }

  #inContext(handler: (context: Context, action: Action) => Promise<Results>): ActionHandler {
    return async (action) => {
      const context = await Context.open(this.model);
      return keepingOutcomes(context, () => handler(context, action));
    };
  }
}

/** Even work that fails must leave word of a refused login, or the account could be locked. */
async function keepingOutcomes<T>({ model, memory }: Context, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    if (model.isLeader) memory.saveOutcomes();
  }
}
