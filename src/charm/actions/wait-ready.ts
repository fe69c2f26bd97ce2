import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { blocked, hasReason, waiting } from "../../base/finding.ts";
import type { Action, Model, Results } from "../../framework/index.ts";
import { having } from "../../kube/diff.ts";
import { failure, requireStaying, tryAgain } from "../../workloads/wait.ts";
import { isWaitReadyParams } from "../generated/actions.ts";
import type { Task } from "../reconcile/decide/facts.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { isRevisionRecord } from "../revisions/record.ts";
import { reconcileUntil } from "./run.ts";

export function waitReady(hook: Hook, action: Action): Promise<Results> {
  const { timeout } = action.params(isWaitReadyParams);
  requireStaying(hook.model);
  const isLeader = (): boolean => hook.role.isLeader;
  const wasLeader = isLeader();
  let passes = 0;
  let converged = false;
  const task = (): Task => ({
    intent: converged ? "follow" : "write",
    login: passes++ === 0 ? "unless-accepted" : "when-due",
    trustsCluster: true,
  });
  const conclude = (result: Reconciled, timedOut: boolean): Results | undefined => {
    const { status, findings } = result;
    const shown = { status: status.name, message: status.message };
    if (status.name === "active") return requireClusterInSight(hook, shown);
    if (isLeader() !== wasLeader && !hook.model.isLeaving)
      throw tryAgain(waiting("AwaitingLeader", "leadership has moved"), shown);
    const stalled = findings.filter((finding) => needsHook(finding, hook.model, isLeader(), converged));
    const lasting = findings.find((finding) => !stalled.includes(finding) && isLasting(finding, result));
    if (lasting) throw failure(lasting, { ...shown, retry: false });
    if (stalled[0]) throw tryAgain(stalled[0], shown);
    if (timedOut) throw failure(findings[0], { ...shown, retry: false }, `not ready after ${timeout} s: `);
    converged ||= isApplied(result) && isLeader();
    return undefined;
  };
  return reconcileUntil(hook, action, new Deadline(timeout * 1000), conclude, task);
}

/** Serving relations alone is `active`, but says nothing about pods that a script waits for. */
function requireClusterInSight({ model, inputs, state, footprint }: Hook, shown: Results): Results {
  if (inputs.hasCluster) return shown;
  if (isOnItsWay(model, "kube-control")) {
    const arriving = waiting("AwaitingRelation", "kube-control has not reached this unit yet");
    throw tryAgain(arriving, shown);
  }
  if (!state.identity?.["cluster-id"] || footprint.components.length === 0) return shown;
  const message = "the charm has lost access to the cluster that it ran pods in";
  const cure = `restore it, or set ${footprint.components.map(({ enabledBy }) => `${enabledBy}=false`).join(" ")}`;
  throw failure(blocked("NoClusterAccess", message, { cure }), { ...shown, retry: false });
}

function isOnItsWay(model: Model, endpoint: string): boolean {
  return model.relations(endpoint).length === 0 && model.plannedRemoteUnits(endpoint, "") !== undefined;
}

function isApplied({ assessment, changes, decisions: { plan } }: Reconciled): boolean {
  if (!assessment || !changes || !plan?.input) return false;
  return having(changes, "missing", "changed", "terminating").every(({ object }) => isRevisionRecord(object));
}

/** Whether time will not cure the finding. */
function isLasting(finding: Finding, result: Reconciled): boolean {
  // Until the configuration is applied, the pods' faults are those of the one before.
  const isPending = !isApplied(result) && hasReason(result.findings, "AwaitingLeader", "CloudUnreachable");
  return finding.severity === "blocked" && !(isPending && finding.isFromAssessment);
}

/** Whether only a hook of this unit or new relation data can end the finding. This action holds up both. */
function needsHook(finding: Finding, model: Model, isLeader: boolean, converged: boolean): boolean {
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
      return !finding.isFromAssessment;
    case "CloudUnreachable":
      return !isLeader;
    default:
      return false;
  }
}
