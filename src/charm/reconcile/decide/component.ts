import type { Finding } from "../../../base/finding.ts";
import { findObject, isWorkload } from "../../../kube/objects.ts";
import { loginOf } from "../../login/login.ts";
import { objectsOf } from "../../render/objects.ts";
import type { Revision } from "../../render/revision.ts";
import { credentialsOf } from "../../render/revision.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { isProven, isRolledBack, promoted, withWanted } from "../../revisions/moves.ts";
import { hasSameTemplate } from "../../revisions/proof.ts";
import type { RevisionRecord } from "../../revisions/record.ts";
import type { Question } from "./facts.ts";
import { isQuestion } from "./facts.ts";
import type { Case, Kept } from "./rules.ts";
import { changingWorkloads, RULES } from "./rules.ts";

/** What a component runs next. */
export type Decision =
  | { readonly kind: "apply" | "roll-back"; readonly record: RevisionRecord }
  | {
      readonly kind: "keep";
      readonly rule: (typeof RULES)[number]["name"];
      readonly why: Finding;
      readonly keeps: Kept;
      /** Unset where everything is kept, and for a component that does not run. */
      readonly record?: RevisionRecord;
    }
  | { readonly kind: "absent"; readonly record?: undefined };

/** The component follows the options unless a rule objects. A rule that keeps only its settings leaves the rest to later rules. */
export function decideComponent(it: Case): Decision | Question {
  const wanted = it.cluster.wanted?.value?.revisions.get(it.component);
  const record = wanted && following(it, wanted);
  let decision: Decision = record ? { kind: isRolledBack(record) ? "roll-back" : "apply", record } : { kind: "absent" };
  for (const { name: rule, keeps, objection } of RULES) {
    const why: Finding | Question | undefined = objection(it, decision.record);
    if (isQuestion(why)) return why;
    if (!why) continue;
    if (keeps !== "settings")
      return { kind: "keep", rule, why, ...(keeps === "revision" ? keptRevision(it) : { keeps }) };
    if (decision.kind !== "keep") decision = { kind: "keep", rule, why, keeps, record: keptSettings(it, wanted) };
  }
  return decision;
}

/** The record once the component is asked for this revision. One with the proven pod templates needs no proof of its own. */
function following({ component, naming, record }: Case, revision: Revision): RevisionRecord {
  const next = withWanted(record, revision);
  if (!next.proven) return next;
  if (isProven(next)) return promoted(next);
  const proven = objectsOf(next.proven, component, naming);
  const workloads = objectsOf(next.current, component, naming).filter(isWorkload);
  return workloads.every((workload) => hasSameTemplate(workload, findObject(proven, workload))) ? promoted(next) : next;
}

function keptSettings(it: Case, wanted: Revision | undefined): RevisionRecord | undefined {
  const running = it.record?.current ?? revisionInCluster(it.naming.live, it.component);
  return running && following(it, { ...running, access: (wanted ?? running).access });
}

/** Writing the current revision is safe only if it starts no pod on a refused login, and replaces none but to roll back. */
function keptRevision(it: Case): { readonly keeps: Kept; readonly record?: RevisionRecord } {
  const { component, facts, record } = it;
  if (!record) return { keeps: facts.inventory.components.includes(component) ? "everything" : "revision" };
  const isRefused = loginOf(facts.logins, credentialsOf(record.current)).outcome?.state === "refused";
  const isSafe = !isRefused && (isRolledBack(record) || changingWorkloads(it, record.current).length === 0);
  return isSafe ? { keeps: "revision", record } : { keeps: "everything" };
}
