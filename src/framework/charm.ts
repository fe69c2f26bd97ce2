import { Problem, withCure } from "../base/problem.ts";
import { redact, sanitize } from "../base/redact.ts";
import { messageOf } from "../base/text.ts";
import { Action, ActionFailure, flatten, type Results } from "./action.ts";
import { type Environment, readEnvironment } from "./environment.ts";
import { Model } from "./model.ts";
import { HookToolError, type Runner, runHookTool } from "./runner.ts";
import { type Status, worstStatus } from "./status.ts";
import { HookTools } from "./tools.ts";
import { removesOneRevision } from "./versions.ts";

export type ActionHandler = (action: Action) => Results | Promise<Results>;

export abstract class Charm {
  protected readonly model: Model;

  /** One handler for each action in actions.yaml. */
  readonly actions: Readonly<Record<string, ActionHandler>> = {};

  constructor(model: Model) {
    this.model = model;
  }

  /**
   * Runs for every hook but `stop`, `remove` and `secret-remove`. It reads all inputs, converges, and offers statuses,
   * of which the worst is shown. A `Problem` that it throws becomes the status.
   */
  abstract reconcile(): readonly Status[] | Promise<readonly Status[]>;

  /** Whether this hook brings nothing new. If so, `reconcile()` does not run, and the status stays as it is. */
  ignoresHook(): boolean {
    return false;
  }

  /** Runs as the unit is removed: for `stop`, and again for `remove`. A `stop` that only replaces a pod runs nothing. */
  remove(): void | Promise<void> {}
}

export type CharmClass = new (model: Model) => Charm;

/** Handles the event that Juju started this process for, and ends the process. */
export async function main(charm: CharmClass): Promise<never> {
  try {
    await dispatch(charm, readEnvironment(process.env), runHookTool);
  } catch (error) {
    process.stderr.write(`${trace(error)}\n`);
    process.exit(1);
  }
  // A socket that a server keeps open must not hold the machine lock.
  process.exit(0);
}

/** With `rethrow`, a bug in the charm is thrown on instead of being shown as a status. @internal */
export async function dispatch(
  charmClass: CharmClass,
  environment: Environment,
  run: Runner,
  { rethrow = false } = {},
): Promise<void> {
  const tools = new HookTools(run);
  const model = new Model(environment, tools);
  const { kind } = environment.event;
  try {
    if (kind === "action") await runAction(charmClass, model, tools).finally(() => model.flushLeaderWrites());
    else await runHook(charmClass, model);
  } catch (error) {
    // Juju retries a failed hook, which cures a fault of the agent's own. For any other fault a unit in
    // error would only stop taking the config change, refresh or removal that cures it.
    if (rethrow || (error instanceof HookToolError && !error.isMisuse && kind === "hook")) throw error;
    model.log("ERROR", trace(error));
    const message = `internal error: ${sanitize(messageOf(error), 110)}; see juju debug-log`;
    if (kind === "action") tools.actionFail(message);
    else model.setStatus({ name: "blocked", message });
  }
}

async function runHook(charmClass: CharmClass, model: Model): Promise<void> {
  const { event, jujuVersion } = model.environment;
  const { name, secretUri, secretRevision } = event;
  const isLast = name === "stop" || name === "remove";
  // On Kubernetes, `stop` also comes when the unit's pod is replaced, and the unit lives on.
  if (isLast && !model.isLeaving) return;
  try {
    if (isLast) return await new charmClass(model).remove();
    if (name === "secret-remove" && secretUri && secretRevision) {
      if (removesOneRevision(jujuVersion)) model.secrets.removeRevision(secretUri, secretRevision);
      return;
    }
    const charm = new charmClass(model);
    if (!charm.ignoresHook()) model.setStatus(worstStatus(await charm.reconcile()));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // The status goes with the unit, and only the log stays.
    if (isLast) model.log("ERROR", withCure(error));
    model.setStatus({ name: error.severity, message: withCure(error) });
  }
}

async function runAction(charmClass: CharmClass, model: Model, tools: HookTools): Promise<void> {
  const { event, jujuVersion } = model.environment;
  const { name } = event;
  try {
    const charm = new charmClass(model);
    const handler = Object.hasOwn(charm.actions, name) ? charm.actions[name] : undefined;
    if (!handler) throw new ActionFailure(`this charm has no action ${name}`);
    tools.actionSet(flatten(await handler(new Action(tools, jujuVersion))));
  } catch (error) {
    if (!(error instanceof ActionFailure || error instanceof Problem)) throw error;
    tools.actionSet(flatten(error instanceof Problem ? { reason: error.reason } : error.results));
    tools.actionFail(error instanceof Problem ? withCure(error) : error.message);
  }
}

function trace(error: unknown): string {
  return redact((error instanceof Error && error.stack) || String(error));
}
