import { Deadline } from "../../base/deadline.ts";
import type { Reason } from "../../base/reasons.ts";
import { type Action, ActionFailure, type Results } from "../../framework/action.ts";
import { having } from "../../kube/compare.ts";
import type { Context } from "../context.ts";
import { isWaitReadyParams } from "../generated/actions.ts";
import type { Manner, Report } from "../pass.ts";
import { failure, observeUntil } from "./common.ts";

/** These end only through a hook of this unit or through relation data, and this action holds up both. */
const NEEDS_HOOKS: readonly Reason[] = ["AwaitingRelation", "BalancerPending"];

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
    const { status, findings, cluster, examination } = report;
    if (status.name === "active") return { status: status.name, message: status.message };
    const results = { status: status.name, message: status.message, retry: false };
    const isApplied =
      examination !== undefined &&
      cluster?.compared !== undefined &&
      having(cluster.compared, "missing", "changed", "terminating").length === 0;
    // Until the leader has applied the configuration, the pods' faults are those of the one before.
    const isOutdated =
      !isApplied && findings.some(({ reason }) => reason === "AwaitingLeader" || reason === "CloudUnreachable");
    const lasting = findings.find(
      (finding) => finding.severity === "blocked" && !(isOutdated && examination?.findings.includes(finding)),
    );
    if (lasting) throw failure(lasting, results);
    const stalled = needsHook(context, report, converged);
    if (stalled) throw failure(stalled, { ...results, retry: true }, "the charm must run a hook first, so try again: ");
    if (timedOut) throw failure(findings[0], results, `not ready after ${timeout} s: `);
    converged ||= isApplied && context.leads;
    return undefined;
  });
}

function needsHook(
  { memory, inputs }: Context,
  { findings, examination }: Report,
  converged: boolean,
): Report["findings"][number] | undefined {
  return findings.find((finding) => {
    if (finding.reason === "Drifted") return converged;
    // A follower sees the leader's work in the cluster, but its peer data and secret stay as they were when the action began.
    if (finding.reason === "AwaitingLeader")
      return !memory.identity || !inputs.hasCluster || !examination?.findings.includes(finding);
    return NEEDS_HOOKS.includes(finding.reason);
  });
}
