import type { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { attemptAsync, unwrap } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import { cloudOf } from "../../openstack/balancer/api.ts";
import { deleteUnrequested } from "../provides/load-balancers/delete.ts";
import { withLeavingConsumers } from "../provides/load-balancers/requests.ts";
import { loggingWrites } from "../provides/load-balancers/serve.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { State } from "../state/state.ts";

const RETRY_MS = 2000;

/** The load balancers whose consumer is being removed too, or had withdrawn its request. */
export function balancersToDelete(model: Model, { outcomes }: State): string[] {
  return Object.entries(withLeavingConsumers(model, outcomes.balancers ?? {}))
    .filter(([, { fate }]) => fate === "consumer-leaving" || fate === "deleting")
    .map(([name]) => name);
}

/** Deletes these load balancers, and names the rest in the log. Returns whether nothing is left to try. */
export async function clearBalancers(hook: Hook, toDelete: readonly string[], deadline: Deadline): Promise<boolean> {
  const { model, state } = hook;
  const cure = (name: string): string => `to delete it, run: openstack loadbalancer delete --cascade ${name}`;
  for (const name of Object.keys(state.outcomes.balancers ?? {}).filter((it) => !toDelete.includes(it)))
    model.log("WARNING", `load balancer ${name} stays, as it may be a cluster's address; ${cure(name)}`);
  let isDone = true;
  for (const name of toDelete) {
    const fault = await deleteInTime(hook, name, deadline);
    if (fault) model.log("ERROR", `load balancer ${name} could not be deleted: ${fault.message}; ${cure(name)}`);
    if (fault?.severity === "waiting") isDone = false;
  }
  return isDone;
}

/** Returns the fault that kept the load balancer alive, if any. */
async function deleteInTime(hook: Hook, name: string, deadline: Deadline): Promise<Finding | undefined> {
  const { model, inputs, state } = hook;
  const { finding } = await attemptAsync(async () => {
    const session = await hook.logins.session(unwrap(inputs.cloudAccess).credentials, deadline);
    const consumer = state.outcomes.balancers?.[name]?.consumer;
    await deleteUnrequested(model, cloudOf(unwrap(session), deadline, loggingWrites(model, name)), name, consumer);
  });
  const triesAgain = finding?.severity === "waiting" && (await deadline.pause(RETRY_MS));
  return triesAgain ? deleteInTime(hook, name, deadline) : finding;
}
