import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import { having } from "../../kube/compare.ts";
import type { Context } from "../context.ts";
import { isWaitReadyParams } from "../generated/actions.ts";
import type { Manner, Report } from "../pass.ts";
import { failure, observeUntil } from "./common.ts";

export function waitReady(context: Context, action: Action): Promise<Results> {
  const { timeout } = action.params(isWaitReadyParams);
  if (context.model.isLeaving) throw new ActionFailure("this unit is being removed", { retry: false });
  let passes = 0;
  let converged = false;
  const manner = (): Manner => ({
    write: !converged,
    login: passes++ === 0 ? "refused" : "when-due",
    trustCluster: true,
  });
  return observeUntil(context, action, new Deadline(timeout * 1000), manner, (report, timedOut) => {
    const { status, findings } = report;
    const shown = { status: status.name, message: status.message };
    if (status.name === "active") return shown;
    const stalled = findings.filter((finding) => needsHook(finding, context, report, converged));
    const lasting = findings.find((finding) => !stalled.includes(finding) && isLasting(finding, report));
    if (lasting) throw failure(lasting, { ...shown, retry: false });
    if (stalled[0])
      throw failure(stalled[0], { ...shown, retry: true }, "the charm must run a hook first, so try again: ");
    if (timedOut) throw failure(findings[0], { ...shown, retry: false }, `not ready after ${timeout} s: `);
    converged ||= isApplied(report) && context.leads;
    return undefined;
  });
}

function isApplied({ cluster, examination }: Report): boolean {
  if (!examination || !cluster?.compared) return false;
  return having(cluster.compared, "missing", "changed", "terminating").length === 0;
}

/** Whether time will not cure it. */
function isLasting(finding: Finding, report: Report): boolean {
  const { findings, examination } = report;
  // Until the configuration is applied, the pods' faults are those of the one before.
  const isPending =
    !isApplied(report) && findings.some(({ reason }) => reason === "AwaitingLeader" || reason === "CloudUnreachable");
  return finding.severity === "blocked" && !(isPending && examination?.findings.includes(finding));
}

/** Whether only a hook of this unit or new relation data can end it. This action holds up both. */
function needsHook(finding: Finding, { model, leads }: Context, { examination }: Report, converged: boolean): boolean {
  const isOnItsWay = (endpoint: string): boolean =>
    model.relations(endpoint).length === 0 && model.plannedRemoteUnits(endpoint, "") !== undefined;
  switch (finding.reason) {
    case "AwaitingRelation":
    case "BalancerPending":
      return true;
    case "NoClusterAccess":
      return isOnItsWay("kube-control");
    case "MissingClusterCA":
      return isOnItsWay("certificates");
    case "Drifted":
      return converged && finding.severity === "waiting";
    // A follower sees the leader's work in the cluster, but its peer data stays as it was when the action began.
    case "AwaitingLeader":
      return !examination?.findings.includes(finding);
    case "CloudUnreachable":
      return !leads;
    default:
      return false;
  }
}
