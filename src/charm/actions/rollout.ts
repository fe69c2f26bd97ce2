import { Deadline } from "../../base/deadline.ts";
import { type Finding, waiting } from "../../base/finding.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import { FIELD_MANAGER } from "../../kube/client.ts";
import { isOurs } from "../../kube/owner.ts";
import type { Context } from "../context.ts";
import { isRolloutParams } from "../generated/actions.ts";
import { workloadOf } from "../identity.ts";
import { oneOf } from "../option-values.ts";
import { type Report, runPass } from "../pass.ts";
import { COMPONENTS } from "../scope.ts";
import { statusOf } from "../status.ts";
import { failure, observeUntil, passAndShow, requireWriter } from "./common.ts";

export async function rollout(context: Context, action: Action): Promise<Results> {
  const { wait, timeout, ...params } = action.params(isRolloutParams);
  const choice = oneOf("component", params.component, [...COMPONENTS.map(({ name }) => name), "all"]);
  requireWriter(context);
  const components = context.scope.components.filter(({ name }) => choice === "all" || name === choice);
  if (components.length === 0)
    throw new ActionFailure(`${choice === "all" ? "no component is" : `${choice} is not`} enabled`);
  const { cluster, examination, findings } = await runPass(context, { write: false });
  if (!cluster || !examination) throw failure(findings[0]);
  const down = findings.find(({ reason }) => reason === "ProvisioningDown");
  if (down) throw failure(down, {}, "restarted pods could not log in: ");
  const workloads = components.map((component) => {
    const workload = workloadOf(cluster.world.objects, component);
    if (workload && isOurs(workload, context.scope.owner)) return workload;
    throw failure(findings[0], {}, `${component.workload} is not there to restart: `);
  });

  const names = components.map(({ workload }) => workload);
  context.model.setStatus(
    statusOf(names.map((name) => waiting("RollingOut", `${name} is rolling out: restarting its pods`))),
  );
  // kubectl's own annotation, under a manager of its own, so that no later apply removes it and rolls again.
  const annotations = { "kubectl.kubernetes.io/restartedAt": new Date().toISOString() };
  for (const workload of workloads) {
    await cluster.client.mergePatch(
      workload,
      { spec: { template: { metadata: { annotations } } } },
      `${FIELD_MANAGER}-rollout`,
    );
    action.log(`restarting ${workload.metadata.name}`);
  }
  const restarted = components.map(({ name }) => name).join(",");
  if (!wait) return { restarted, message: (await passAndShow(context, { write: false })).status.message };
  return observeUntil(
    context,
    action,
    new Deadline(timeout * 1000),
    () => ({ write: false }),
    (report, timedOut) => {
      const [worst] = obstacles(report, names);
      if (!worst) return { restarted, message: report.status.message };
      if (worst.severity === "blocked") throw failure(worst, { restarted });
      if (timedOut) throw failure(worst, { restarted }, `not rolled out after ${timeout} s: `);
      return undefined;
    },
  );
}

/** What keeps these workloads from being proven. A fault elsewhere is not this action's concern. */
function obstacles({ findings, examination, cluster }: Report, workloads: readonly string[]): readonly Finding[] {
  if (!examination || !cluster) return findings;
  const gone = workloads.filter(
    (name) => !cluster.world.snapshot.workloads.some(({ metadata }) => metadata.name === name),
  );
  const isAbout = ({ object = "", reason }: Finding): boolean =>
    reason !== "Drifted" && workloads.some((name) => object.includes(`/${name}`));
  return [...findings.filter(isAbout), ...gone.map((name) => waiting("Drifted", `${name} is missing`))];
}
