import type { Deadline } from "../base/deadline.ts";
import { attempt, type Finding } from "../base/finding.ts";
import { cloudOf } from "../openstack/balancer/api.ts";
import { deleteBalancer } from "../openstack/balancer/converge.ts";
import { markOf, noteLeavingConsumers } from "./balancer-demands.ts";
import type { Context } from "./context.ts";
import { readCloudInputs } from "./inputs.ts";
import { Login } from "./login.ts";

const RETRY_MS = 2000;

/** Those whose consumer goes too, or had withdrawn its request. */
export function doomedBalancers({ model, memory }: Context): string[] {
  const records = memory.outcomes.balancers ?? {};
  noteLeavingConsumers(model, records);
  return Object.entries(records)
    .filter(([, { fate }]) => fate === "consumer-leaving" || fate === "deleting")
    .map(([name]) => name);
}

/** Deletes the doomed balancers and names the rest. Returns whether nothing is left to try. */
export async function clearBalancers(
  context: Context,
  doomed: readonly string[],
  deadline: Deadline,
): Promise<boolean> {
  const { model, memory } = context;
  const cure = (name: string): string => `to delete it, run: openstack loadbalancer delete --cascade ${name}`;
  for (const name of Object.keys(memory.outcomes.balancers ?? {}).filter((it) => !doomed.includes(it)))
    model.log("WARNING", `load balancer ${name} stays, as it may be a cluster's address; ${cure(name)}`);
  let isDone = true;
  for (const name of doomed) {
    const fault = await deleteInTime(context, name, deadline);
    if (fault) model.log("ERROR", `load balancer ${name} could not be deleted: ${fault.message}; ${cure(name)}`);
    else model.log("INFO", `deleted load balancer ${name}`);
    if (fault?.severity === "waiting") isDone = false;
  }
  return isDone;
}

/** Returns the fault that kept the balancer alive, if any. */
async function deleteInTime(context: Context, name: string, deadline: Deadline): Promise<Finding | undefined> {
  const { model, memory, config } = context;
  const faults: Finding[] = [];
  await attempt(faults, async () => {
    const session = await new Login({ memory, deadline }, "login", readCloudInputs(model, config)).session();
    const consumer = memory.outcomes.balancers?.[name]?.consumer;
    await deleteBalancer(cloudOf(session, deadline), { name, mark: markOf(model.environment) }, consumer);
  });
  const [fault] = faults;
  const triesAgain = fault?.severity === "waiting" && (await deadline.pause(RETRY_MS));
  return triesAgain ? deleteInTime(context, name, deadline) : fault;
}
