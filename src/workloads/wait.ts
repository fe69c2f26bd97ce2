import { setTimeout as sleep } from "node:timers/promises";
import type { Deadline } from "../base/deadline.ts";
import type { Finding } from "../base/finding.ts";
import { withCure } from "../base/problem.ts";
import { type Action, ActionFailure, type Model, type Results, type Status } from "../framework/index.ts";

const POLL_MS = 1000;

/** What an action that waits does in each round. */
export interface Polling<Result> {
  readonly poll: () => Promise<Result>;
  /** Brings the status and the watcher up to date. It is called only when the status has changed. */
  readonly show: (result: Result) => Promise<void>;
  /** Gives the action's results, or throws its failure, or gives nothing to go on waiting. */
  readonly conclude: (result: Result, timedOut: boolean) => Results | undefined;
}

/** Polls until `conclude` gives results or throws. Each new status goes to Juju and to the action's log. */
export async function pollUntil<Result extends { readonly status: Status }>(
  model: Model,
  action: Action,
  deadline: Deadline,
  { poll, show, conclude }: Polling<Result>,
): Promise<Results> {
  let last = "";
  for (;;) {
    const began = Date.now();
    model.refresh();
    const result = await poll();
    const line = `${result.status.name}: ${result.status.message}`;
    if (line !== last) {
      await show(result);
      action.log(line);
    }
    last = line;
    const results = conclude(result, deadline.passed);
    if (results) return results;
    requireStaying(model);
    // A large cluster takes a while to read, and is left alone for as long.
    await sleep(Math.min(Math.max(POLL_MS, Date.now() - began), deadline.remainingMs));
  }
}

/** The hooks that remove this unit cannot run until its action has ended. */
export function requireStaying(model: Model): void {
  if (model.isLeaving) throw new ActionFailure("this unit is being removed", { retry: false });
}

/** An action's failure, with the finding's cure and reason. */
export function failure(finding: Finding | undefined, results: Results = {}, prefix = ""): ActionFailure {
  const message = finding ? withCure(finding) : "the cluster cannot be read";
  return new ActionFailure(prefix + message, { reason: finding?.reason, ...results });
}

/** For a finding that only a hook can end. No hook of the unit runs until its action has ended. */
export function tryAgain(finding: Finding, results: Results): ActionFailure {
  return failure(finding, { ...results, retry: true }, "the charm must run a hook first, so try again: ");
}
