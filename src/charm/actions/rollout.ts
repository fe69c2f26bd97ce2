import { Deadline } from "../../base/deadline.ts";
import { attempt, blocked, type Finding, waiting } from "../../base/finding.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import { FIELD_MANAGER } from "../../kube/client.ts";
import { apiFault } from "../../kube/errors.ts";
import { isOurs } from "../../kube/owner.ts";
import type { Context } from "../context.ts";
import { isRolloutParams } from "../generated/actions.ts";
import { workloadOf } from "../identity.ts";
import { oneOf } from "../option-values.ts";
import type { Manner, Report } from "../pass.ts";
import { COMPONENTS, type Component } from "../scope.ts";
import { statusOf } from "../status.ts";
import { failure, observeUntil, passAndShow, requireWriter } from "./common.ts";

const LOOK: Manner = { write: false };

export async function rollout(context: Context, action: Action): Promise<Results> {
  const { wait, timeout, component } = action.params(isRolloutParams);
  const components = chosen(context, component);
  requireWriter(context);
  await restart(context, action, components);
  const restarted = components.map(({ name }) => name).join(",");
  if (!wait) return { restarted, message: (await passAndShow(context, LOOK)).status.message };
  const judge = (report: Report, timedOut: boolean): Results | undefined => {
    const [worst] = obstacles(report, components);
    if (!worst) return { restarted, message: report.status.message };
    if (worst.severity === "blocked") throw failure(worst, { restarted });
    if (timedOut) throw failure(worst, { restarted }, `not rolled out after ${timeout} s: `);
    return undefined;
  };
  return observeUntil(context, action, new Deadline(timeout * 1000), () => LOOK, judge);
}

function chosen({ scope }: Context, given: string): Component[] {
  const choice = oneOf("component", given, [...COMPONENTS.map(({ name }) => name), "all"]);
  const components = scope.components.filter(({ name }) => choice === "all" || name === choice);
  if (components.length > 0) return components;
  throw new ActionFailure(choice === "all" ? "no component is enabled" : `${choice} is not enabled`);
}

async function restart(context: Context, action: Action, components: readonly Component[]): Promise<void> {
  // The new pods must read the current configuration, and no hook can apply it while this action runs.
  const { cluster, examination, findings } = await passAndShow(context, { write: true, login: "when-due" });
  if (!cluster || !examination) throw failure(findings[0]);
  const down = findings.find(({ reason }) => reason === "ProvisioningDown");
  if (down) throw failure(down, {}, "restarted pods could not log in: ");
  const workloads = components.map((component) => {
    const workload = workloadOf(cluster.objects, component);
    if (workload && isOurs(workload, context.scope.owner)) return workload;
    throw failure(findings[0], {}, `${component.workload} is not there to restart: `);
  });

  context.renew();
  cluster.client.deadline = context.deadline;
  const rolling = components.map(({ workload }) => `${workload} is rolling out: restarting its pods`);
  context.model.setStatus(statusOf(rolling.map((message) => waiting("RollingOut", message))));
  // kubectl's own annotation, under a manager of its own, so that no later apply removes it and rolls again.
  const annotations = { "kubectl.kubernetes.io/restartedAt": new Date().toISOString() };
  const patch = { spec: { template: { metadata: { annotations } } } };
  for (const workload of workloads) {
    const { name } = workload.metadata;
    const faults: Finding[] = [];
    if (!(await attempt(faults, () => cluster.client.mergePatch(workload, patch, `${FIELD_MANAGER}-rollout`)))) {
      // The status announces a restart that has not happened.
      await passAndShow(context, LOOK);
      throw failure(faults[0], {}, `cannot restart ${name}: `);
    }
    action.log(`restarting ${name}`);
  }
}

/** What keeps these components from being proven. A fault elsewhere is not this action's concern. */
function obstacles({ findings, examination, cluster }: Report, components: readonly Component[]): Finding[] {
  if (!examination || !cluster) return [apiFault(findings) ?? waiting("ApiUnreachable", "the cluster cannot be read")];
  const gone = components.filter((component) => !workloadOf(cluster.objects, component));
  const isAbout = ({ object = "", reason }: Finding): boolean =>
    reason !== "Drifted" && components.some(({ workload }) => object.includes(`/${workload}`));
  return [
    ...gone.map(({ workload }) => blocked("Drifted", `${workload} has been deleted`)),
    ...findings.filter(isAbout),
  ];
}
