import { Deadline } from "../../base/deadline.ts";
import { blocked, type Finding, waiting } from "../../base/finding.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import type { Model } from "../../framework/model.ts";
import { having } from "../../kube/compare.ts";
import type { Context } from "../context.ts";
import { isWaitReadyParams } from "../generated/actions.ts";
import type { Manner, Report } from "../pass.ts";
import { failure, observeUntil } from "./common.ts";

const TRY_AGAIN = "the charm must run a hook first, so try again: ";

export function waitReady(context: Context, action: Action): Promise<Results> {
  const { timeout } = action.params(isWaitReadyParams);
  if (context.model.isLeaving) throw new ActionFailure("this unit is being removed", { retry: false });
  const wasLeader = context.leads;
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
    if (status.name === "active") return requireClusterInSight(context, shown);
    if (context.leads !== wasLeader && !context.model.isLeaving)
      throw failure(waiting("AwaitingLeader", "leadership has moved"), { ...shown, retry: true }, TRY_AGAIN);
    const stalled = findings.filter((finding) => needsHook(finding, context, report, converged));
    const lasting = findings.find((finding) => !stalled.includes(finding) && isLasting(finding, report));
    if (lasting) throw failure(lasting, { ...shown, retry: false });
    if (stalled[0]) throw failure(stalled[0], { ...shown, retry: true }, TRY_AGAIN);
    if (timedOut) throw failure(findings[0], { ...shown, retry: false }, `not ready after ${timeout} s: `);
    converged ||= isApplied(report) && context.leads;
    return undefined;
  });
}

/** Serving relations alone is `active`, but says nothing about pods that a script waits for. */
function requireClusterInSight({ model, inputs, memory, scope }: Context, shown: Results): Results {
  if (inputs.hasCluster) return shown;
  if (isOnItsWay(model, "kube-control")) {
    const arriving = waiting("AwaitingRelation", "kube-control has not reached this unit yet");
    throw failure(arriving, { ...shown, retry: true }, TRY_AGAIN);
  }
  if (!memory.identity?.["cluster-id"] || scope.components.length === 0) return shown;
  const message = "the charm has lost access to the cluster that it ran pods in";
  const cure = "restore it, or set enable-cloud-controller=false enable-cinder-csi=false";
  throw failure(blocked("NoClusterAccess", message, { cure }), { ...shown, retry: false });
}

function isOnItsWay(model: Model, endpoint: string): boolean {
  return model.relations(endpoint).length === 0 && model.plannedRemoteUnits(endpoint, "") !== undefined;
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
  switch (finding.reason) {
    case "AwaitingRelation":
    case "BalancerPending":
      return true;
    case "NoClusterAccess":
      return isOnItsWay(model, "kube-control");
    case "MissingClusterCA":
      return isOnItsWay(model, "certificates");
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
