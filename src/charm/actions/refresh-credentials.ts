import type { Results } from "../../framework/index.ts";
import { failure } from "../../workloads/wait.ts";
import type { Hook } from "../reconcile/hook.ts";
import { reconcileAndShow } from "./run.ts";

/** The leader logs in at once. A follower passes on what the leader has verified. */
export async function refreshCredentials(hook: Hook): Promise<Results> {
  const { decisions, findings, login, status } = await reconcileAndShow(hook, {
    intent: hook.model.isLeaving ? "look" : "write",
    login: "always",
  });
  if (!decisions.verifiedSpec) throw failure(findings[0]);
  // Credentials that were accepted before stand through an outage, but the operator asked for a new try.
  if (login?.attempt?.finding) throw failure(login.attempt.finding);
  const tried = login?.attempt?.value ? "accepted by Keystone" : "not tried";
  return {
    login: hook.model.isLeader ? tried : "not tried; only the leader logs in",
    status: status.name,
    message: status.message,
  };
}
