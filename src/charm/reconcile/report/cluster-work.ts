import { hasReason } from "../../../base/finding.ts";
import { having } from "../../../kube/diff.ts";
import { handOverEndsAt } from "../../nodes/hand-over.ts";
import { removalToken, tokenGenerations } from "../../render/removal-account.ts";
import { proofOf } from "../../revisions/proof.ts";
import { namingOf } from "../decide/facts.ts";
import type { ClusterAssessment } from "./cluster.ts";
import type { Outcome } from "./report.ts";

/** Whether the cluster needs another hook that none of its own changes will bring. */
export function hasClusterWork({ facts, decisions, acted }: Outcome, assessment: ClusterAssessment): boolean {
  const { role, footprint } = facts;
  const { observation, changes = [] } = acted;
  const { findings } = assessment;
  if (!observation) return false;
  // An action that only looks can report drift. The watcher would then see nothing new, and nobody would repair it.
  const hasDrift = hasReason(findings, "Drifted") || having(changes, "max-unavailable").length > 0;
  const awaitsRepair = hasDrift && changes.length > 0 && having(changes, "foreign").length === 0;
  const awaitsNode = observation.snapshot.nodes.some(handOverEndsAt);
  const generation = Math.max(...tokenGenerations(observation.objects, footprint.owner));
  const lacksToken = removalToken(observation.objects, footprint.owner)?.generation !== generation;
  const isQuiet = findings.length === 0 && decisions.plan?.input !== undefined && decisions.plan.records.size > 0;
  return (
    (role.mayWrite && (awaitsRepair || awaitsNode)) ||
    (role.isLeader && hasReason(findings, "WriteRefused")) ||
    (lacksToken && isQuiet) ||
    having(changes, "terminating").length > 0 ||
    assessment.hasOrphanedPods
  );
}

/** Whether the pods now prove a revision or fail it, by evidence that the review has not seen. */
export function isReviewDue({ facts, decisions, acted, evidence }: Outcome, { findings }: ClusterAssessment): boolean {
  const { observation } = acted;
  if (!facts.role.mayWrite || !observation || !evidence || evidence === facts.cluster?.health?.snapshot) return false;
  const [naming, health] = [namingOf(facts, { observation }), { snapshot: evidence, findings }];
  return [...(decisions.plan?.records ?? [])].some(([component, record]) => proofOf(record, component, naming, health));
}
