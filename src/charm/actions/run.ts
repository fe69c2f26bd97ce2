import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { blocked, waiting } from "../../base/finding.ts";
import type { Results } from "../../framework/index.ts";
import { type Action, ActionFailure } from "../../framework/index.ts";
import type { ChangeSet } from "../../kube/diff.ts";
import { isApiFault } from "../../kube/errors.ts";
import { KubeWriter } from "../../kube/writer.ts";
import { failure, pollUntil } from "../../workloads/wait.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { findWorkload } from "../components/workloads.ts";
import type { Task } from "../reconcile/decide/facts.ts";
import type { Plan } from "../reconcile/decide/plan.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { publishResult, RECONCILE_MS, reconcile } from "../reconcile/reconcile.ts";
import type { RenderInput } from "../render/render.ts";

/** Fails an action that needs the leader's login or its view of the relations, on any other unit. */
export function requireLeader({ model, role }: Hook): void {
  if (!role.isLeader)
    throw new ActionFailure(
      `${model.environment.event.name} runs only on the leader; run it on ${model.environment.application}/leader`,
    );
}

/** Fails the action unless this unit may write. */
export function requireMayWrite({ model, role }: Hook): void {
  if (!role.isLeader)
    throw new ActionFailure(`only the leader writes; run this on ${model.environment.application}/leader`);
  if (!role.mayWrite) throw new ActionFailure("the charm is paused and writes nothing; set paused=false first");
}

/** A reconcile that has read and assessed the cluster. */
export type Assessed = Reconciled & Required<Pick<Reconciled, "client" | "observation" | "assessment">>;

export function requireAssessed(result: Reconciled): Assessed {
  const { client, observation, assessment } = result;
  if (client && observation && assessment) return { ...result, client, observation, assessment };
  throw failure(result.findings[0]);
}

/** The same, where the cluster was also compared with all that the spec asks for. Fails with whatever prevented that. */
export function requireCompared(result: Reconciled): Assessed & { plan: Plan; input: RenderInput; changes: ChangeSet } {
  const {
    changes,
    assessment,
    decisions: { plan },
  } = result;
  if (plan?.input && changes && assessment) return { ...requireAssessed(result), plan, input: plan.input, changes };
  throw failure(result.findings.find(({ isFromAssessment }) => !isFromAssessment));
}

/**
 * A writer for what an operator has asked for by name, and that no plan holds: a restart, an adoption, a self-test.
 * It has a deadline of its own, and is given only while this unit may still write.
 */
export function requireWriter(hook: Hook, { client }: Assessed): KubeWriter {
  hook.model.refresh();
  requireMayWrite(hook);
  const why = `the ${hook.model.environment.event.name} action`;
  return new KubeWriter(client.until(new Deadline(RECONCILE_MS)), (write) => hook.journal.wrote(write), why);
}

/** Reconciles, and brings the status and the watcher up to date. */
export async function reconcileAndShow(hook: Hook, task: Task): Promise<Reconciled> {
  hook.model.refresh();
  const result = await reconcile(hook, task);
  await show(hook, result);
  return result;
}

async function show(hook: Hook, result: Reconciled): Promise<void> {
  if (hook.model.isLeaving) return;
  hook.model.setStatus(result.status);
  await publishResult(hook, result);
}

/** Reconciles until `conclude` gives results or throws. Each new status goes to Juju and to the action's log. */
export function reconcileUntil(
  hook: Hook,
  action: Action,
  deadline: Deadline,
  conclude: (result: Reconciled, timedOut: boolean) => Results | undefined,
  task: () => Task = () => ({ intent: "follow" }),
): Promise<Results> {
  const poll = async (): Promise<Reconciled> => {
    const first = await reconcile(hook, task());
    // What was written a moment ago may already be proven, or have failed, and no hook can act on that meanwhile.
    return first.awaitsReview ? reconcile(hook, { ...task(), intent: "follow" }) : first;
  };
  return pollUntil(hook.model, action, deadline, { poll, show: (result) => show(hook, result), conclude });
}

/** What keeps these workloads from being proven. A fault elsewhere is not this action's concern. */
export function obstacles(
  { findings, observation, assessment }: Reconciled,
  workloads: readonly WorkloadDefinition[],
): Finding[] {
  if (!observation || !assessment)
    return [findings.find(isApiFault) ?? waiting("ApiUnreachable", "the cluster cannot be read")];
  const gone = workloads.filter((workload) => !findWorkload(observation.objects, workload));
  return [
    ...gone.map(({ name }) => blocked("Drifted", `${name} has been deleted`)),
    ...findings.filter(
      ({ reason, workload }) => reason !== "Drifted" && workloads.some(({ name }) => name === workload),
    ),
  ];
}
