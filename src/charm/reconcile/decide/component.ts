import type { Finding } from "../../../base/finding.ts";
import { findObject, isWorkload } from "../../../kube/objects.ts";
import { isDeployed } from "../../components/footprint.ts";
import { loginOf } from "../../login/login.ts";
import { objectsOf } from "../../render/objects.ts";
import { accessOf } from "../../render/render.ts";
import { credentialsOf } from "../../render/revision.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { isProven, isRolledBack, isSameProject, promoted, withAccess, withWanted } from "../../revisions/moves.ts";
import { baselineOf, hasSameTemplate } from "../../revisions/proof.ts";
import type { RevisionRecord } from "../../revisions/record.ts";
import type { Question } from "./facts.ts";
import { isQuestion } from "./facts.ts";
import type { Case, Kept, Rule } from "./rules.ts";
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
  const record = followingOptions(it);
  let decision: Decision = record ? { kind: isRolledBack(record) ? "roll-back" : "apply", record } : { kind: "absent" };
  for (const rule of RULES) {
    const { keeps, objection, allowsRollback }: Rule = rule;
    const why: Finding | Question | undefined = objection(it, decision.record);
    if (isQuestion(why)) return why;
    if (!why) continue;
    const kept = { kind: "keep", rule: rule.name, why } as const;
    if (keeps === "revision" || (allowsRollback && isRollingBack(it))) return { ...kept, ...keptRevision(it) };
    if (keeps === "everything") return { ...kept, keeps };
    if (decision.kind !== "keep") decision = { ...kept, ...keptSettings(it) };
  }
  return withBaseline(decision, it);
}

/** The record that the options ask for. Undefined for a component that is off, and while the options are invalid. */
export function followingOptions(
  it: Pick<Case, "component" | "cluster" | "naming" | "record">,
): RevisionRecord | undefined {
  const wanted = it.cluster.wanted?.value?.revisions.get(it.component);
  return wanted && provenIfSame(withWanted(it.record, wanted), it);
}

/** A revision with the proven pod templates needs no proof of its own. */
function provenIfSame(next: RevisionRecord, { component, naming }: Pick<Case, "component" | "naming">): RevisionRecord {
  if (!next.proven) return next;
  if (isProven(next)) return promoted(next);
  const proven = objectsOf(next.proven, component, naming);
  const workloads = objectsOf(next.current, component, naming).filter(isWorkload);
  return workloads.every((workload) => hasSameTemplate(workload, findObject(proven, workload))) ? promoted(next) : next;
}

/** A change from proven pods notes the faults that those already have. */
function withBaseline(
  decision: Decision,
  { component, cluster, naming, record, isForWriting }: Case,
): Decision | Question {
  if (!isForWriting || !record || !isProven(record) || !decision.record || isProven(decision.record)) return decision;
  if (!cluster.health) return { asks: "health" };
  return {
    ...decision,
    record: { ...decision.record, baseline: baselineOf(record, component, naming, cluster.health) },
  };
}

function isRollingBack(it: Case): boolean {
  return it.record !== undefined && isRolledBack(it.record) && changingWorkloads(it, it.record.current).length > 0;
}

/** The settings that run, with the newest login. Another owner's pods, just after an adoption, can only stay as they are. */
function keptSettings(it: Case): { readonly keeps: Kept; readonly record?: RevisionRecord } {
  const { component, cluster, naming } = it;
  const running = it.record?.current ?? revisionInCluster(naming.live, component);
  if (!running) return { keeps: isDeployed(component, naming.live) ? "everything" : "settings" };
  const { input, revisions } = cluster.wanted?.value ?? {};
  // Nothing has checked a new project for a component that is being turned off, nor whether it may have the login.
  const isBarred = component.ownLogin && input?.spec.credentials.isModelsOwn;
  const offered = input && !isBarred && { ...running.access, ...accessOf(input) };
  const access =
    revisions?.get(component)?.access ?? (offered && isSameProject(offered, running.access) ? offered : running.access);
  return { keeps: "settings", record: provenIfSame(withAccess(it.record ?? { current: running }, access), it) };
}

/** Writing the current revision is safe only if it starts no pod on a refused login, and replaces none but to roll back. */
function keptRevision(it: Case): { readonly keeps: Kept; readonly record?: RevisionRecord } {
  const { component, facts, record } = it;
  if (!record) return { keeps: facts.footprint.components.includes(component) ? "everything" : "revision" };
  const isRefused = loginOf(facts.logins, credentialsOf(record.current)).outcome?.state === "refused";
  const isSafe = !isRefused && (isRolledBack(record) || changingWorkloads(it, record.current).length === 0);
  return isSafe ? { keeps: "revision", record } : { keeps: "everything" };
}
