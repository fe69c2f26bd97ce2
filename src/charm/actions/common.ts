import { setTimeout as sleep } from "node:timers/promises";
import type { Deadline } from "../../base/deadline.ts";
import { attempt, type Finding } from "../../base/finding.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import { having } from "../../kube/compare.ts";
import type { Cluster } from "../cluster.ts";
import { conclude } from "../conclude.ts";
import type { Context } from "../context.ts";
import { type Manner, type Report, runPass } from "../pass.ts";

const POLL_MS = 1000;

export function requireWriter({ model, config, leads }: Context): void {
  if (!leads) throw new ActionFailure(`only the leader writes; run this on ${model.environment.application}/leader`);
  if (config.paused) throw new ActionFailure("the charm is paused and writes nothing; set paused=false first");
}

export function failure(finding: Finding | undefined, results: Results = {}, prefix = ""): ActionFailure {
  const message = finding
    ? `${finding.message}${finding.cure ? `; ${finding.cure}` : ""}`
    : "the cluster cannot be read";
  return new ActionFailure(prefix + message, { reason: finding?.reason, ...results });
}

/** The cluster, compared with valid wishes. Fails with whatever prevented that. */
export function plannedCluster({ cluster, examination, findings }: Report): Cluster {
  if (cluster?.compared && examination) return cluster;
  throw failure(findings.find((finding) => !examination?.findings.includes(finding)));
}

/** A pass that also brings the status and the watcher up to date. */
export async function passAndShow(context: Context, manner: Manner): Promise<Report> {
  context.renew();
  const report = await runPass(context, manner);
  await show(context, report);
  return report;
}

export async function show(context: Context, report: Report): Promise<void> {
  if (context.model.isLeaving) return;
  context.model.setStatus(report.status);
  await conclude(context, report);
}

/** Makes passes until `judge` gives results or throws. Each new status goes to Juju and to the action's log. */
export async function observeUntil(
  context: Context,
  action: Action,
  deadline: Deadline,
  manner: () => Manner,
  judge: (report: Report, timedOut: boolean) => Results | undefined,
): Promise<Results> {
  let last = "";
  for (;;) {
    const began = Date.now();
    context.renew();
    const report = await runPass(context, manner());
    const line = `${report.status.name}: ${report.status.message}`;
    if (line !== last) {
      await show(context, report);
      action.log(line);
    }
    last = line;
    const results = judge(report, deadline.passed);
    if (results) return results;
    // Its hooks wait for this action.
    if (context.model.isLeaving) throw new ActionFailure("this unit is being removed", { retry: false });
    await keepPace(context, report);
    // A large cluster takes a while to read, and is left alone for as long.
    await sleep(Math.min(Math.max(POLL_MS, Date.now() - began), deadline.remainingMs));
  }
}

/** A node that dies meanwhile uses up the rollout's budget, and no hook can raise that while an action runs. */
async function keepPace({ leads, config }: Context, { cluster }: Report): Promise<void> {
  if (!leads || config.paused || having(cluster?.compared ?? [], "pace").length === 0) return;
  await attempt([], () => cluster?.converge(({ standing }) => standing === "pace"));
}
