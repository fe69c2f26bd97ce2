import { blocked, type Finding } from "../../base/finding.ts";
import { nameSome } from "../../base/text.ts";
import { FREE_TEXT_OPTIONS } from "../tuning/free-text.ts";
import { retryAt } from "./moves.ts";
import type { Failure } from "./record.ts";

/** What the status and `diagnose` say while a change is rolled back. It keeps the evidence of pods that are long gone. */
export function rollbackFinding(failure: Failure, application: string, isWritten = true): Finding {
  const { finding, inputs, at } = failure;
  // A stored failure may be from a release that kept free text among these.
  const undo = failure.undo.filter(
    (word) => !FREE_TEXT_OPTIONS.some((name) => new RegExp(`^'?${name}=[^']`).test(word)),
  );
  const retry = retryAt(failure);
  return blocked("RolledBack", `${isWritten ? "rolled" : "rolling"} back ${nameSome(inputs)}: ${finding.message}`, {
    ...finding,
    since: at,
    // Which selector is at fault, only the inputs tell.
    cure: (finding.cause !== "NoMatchingNode" && finding.cure) || "correct it, or run rollout to try again",
    retryAt: retry,
    next: undo.length > 0 ? `juju config ${application} ${undo.join(" ")}` : `juju run ${application}/leader rollout`,
  });
}
