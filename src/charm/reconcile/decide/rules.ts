import type { Finding } from "../../../base/finding.ts";
import { blocked, waiting } from "../../../base/finding.ts";
import { readySince } from "../../../health/pod.ts";
import { isLastApplied } from "../../../kube/match.ts";
import { findObject, shortName } from "../../../kube/objects.ts";
import type { Invalidity } from "../../../kube/validity.ts";
import { faultsOf, needsOf, newFaultsOf } from "../../cloud-check/needs.ts";
import type { Component, WorkloadDefinition } from "../../components/component.ts";
import { isDeployed, isPodOf } from "../../components/footprint.ts";
import { findWorkload } from "../../components/workloads.ts";
import { configuredLogin, freshAnswer } from "../../login/login.ts";
import type { Naming } from "../../render/objects.ts";
import { objectsOf } from "../../render/objects.ts";
import type { Revision } from "../../render/revision.ts";
import { isSameRevision, podsDigest, settingsDigest } from "../../render/revision.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { isRolledBack, withWanted } from "../../revisions/moves.ts";
import type { RevisionRecord } from "../../revisions/record.ts";
import type { Spec } from "../../spec/read.ts";
import { isPatchOf } from "../../tuning/patch.ts";
import { currentCheck } from "./cloud.ts";
import { droppedOnRedeployment, otherCluster } from "./doubts.ts";
import type { ClusterFacts, Facts, Question } from "./facts.ts";
import type { Harm } from "./harms.ts";
import { harmFinding, unconfirmed } from "./harms.ts";

/** One component, and all that bears on it. */
export interface Case {
  readonly component: Component;
  readonly facts: Facts;
  readonly cluster: ClusterFacts;
  readonly naming: Naming;
  /** Its record after the review. */
  readonly record: RevisionRecord | undefined;
  /** What it would take from users to follow the options, and to roll back. */
  readonly harms: readonly Harm[];
  readonly rollbackHarms: readonly Harm[];
  /** What stands against the configured login, or its project. */
  readonly objection: Finding | undefined;
  /** Whether the decision is for writing, or for a rehearsal of that. */
  readonly isForWriting: boolean;
}

/**
 * `settings`: the component still takes a new login. `revision`: it is only repaired and rolled back.
 * `everything`: it is neither written nor compared.
 */
export type Kept = "settings" | "revision" | "everything";

export interface Rule {
  readonly name: string;
  readonly keeps: Kept;
  /** Set if a rollback goes ahead all the same. */
  readonly allowsRollback?: boolean;
  /** Why the component may not run `proposed`, which is what the options and the earlier rules leave. Undefined is absent. */
  objection(it: Case, proposed: RevisionRecord | undefined): Finding | Question | undefined;
}

/** Every reason why a component does not follow the options, in order. */
export const RULES = [
  {
    name: "awaiting-leader",
    keeps: "everything",
    objection: ({ objection }) => (objection?.reason === "AwaitingLeader" ? objection : undefined),
  },
  {
    name: "other-cluster",
    keeps: "everything",
    objection: ({ facts, cluster }) => firstHeld([otherCluster(facts, cluster) ?? []].flat(), facts),
  },
  { name: "login-objected", keeps: "revision", objection: ({ objection }) => objection },
  {
    name: "input-invalid",
    keeps: "everything",
    allowsRollback: true,
    objection: ({ facts, cluster }) => (cluster.wanted ? cluster.wanted.finding : facts.inputs.findings[0]),
  },
  {
    name: "settings-dropped",
    keeps: "everything",
    objection: ({ facts, cluster }) => firstHeld([droppedOnRedeployment(facts, cluster) ?? []].flat(), facts),
  },
  { name: "unknown-to-cloud", keeps: "settings", objection: unknownToCloud },
  { name: "unanswered-by-cloud", keeps: "settings", objection: unansweredByCloud },
  { name: "invalid-to-server", keeps: "settings", objection: invalidToServer },
  { name: "harmful-change", keeps: "settings", objection: ({ harms, facts }) => firstHeld(harms, facts) },
  { name: "harmful-rollback", keeps: "settings", objection: harmfulRollback },
  { name: "login-unconfirmed", keeps: "revision", objection: loginUnconfirmed },
] as const satisfies readonly Rule[];

function firstHeld(harms: readonly Harm[], facts: Facts): Finding | undefined {
  const [harm] = unconfirmed(harms);
  return harm && harmFinding(harm, facts);
}

/** Options that have moved on from the failed revision need no rollback. */
function harmfulRollback(
  { rollbackHarms, record, facts }: Case,
  proposed: RevisionRecord | undefined,
): Finding | undefined {
  const stays = record && proposed && podsDigest(record.current) === podsDigest(proposed.current);
  return stays ? firstHeld(rollbackHarms, facts) : undefined;
}

/** One object that the API server finds invalid stops the change of every component. */
function invalidToServer({ facts, cluster, naming }: Case): Finding | Question | undefined {
  const { dryRun, records, wanted, observation } = cluster;
  if (dryRun) return dryRun.invalid && invalidFinding(dryRun.invalid, facts.inputs.spec);
  const objects = [...(wanted?.value?.revisions ?? [])].flatMap(([component, revision]) => {
    const stored = records.get(component);
    const { current } = withWanted(stored, revision);
    if (stored && settingsDigest(stored.current) === settingsDigest(current)) return [];
    return objectsOf(current, component, naming).filter((object) => {
      const live = findObject(naming.live, object);
      return !(object.kind in observation.unavailable) && !(live && isLastApplied(object, live));
    });
  });
  return objects.length > 0 ? { asks: "dry-run", objects } : undefined;
}

function invalidFinding({ object, fault }: Invalidity, spec: Spec | undefined): Finding {
  const isPatched = spec?.options.tuning.patches.some((patch) => isPatchOf(object, patch));
  const where = isPatched ? `patches (${shortName(object)})` : shortName(object);
  return blocked("InvalidOption", `${where}: ${fault}`, {
    object: shortName(object),
    cure: "correct it; nothing was changed",
  });
}

/** The cloud lacks something that the component would newly depend on. */
function unknownToCloud({ component, facts, cluster, record }: Case): Finding | undefined {
  const [check, needs] = [currentCheck(facts), cluster.needs?.get(component)];
  if (!check || !needs) return undefined;
  const { objects } = cluster.observation;
  const running = record?.current ?? revisionInCluster(objects, component);
  // Workloads whose settings cannot be read, as just after an adoption, have none to keep.
  return running || !isDeployed(component, objects) ? newFaultsOf(component, needs, running, check)[0] : undefined;
}

/** The component's objects need something that only the cloud can say, and it has not said it. */
function unansweredByCloud({ component, facts, cluster }: Case): Finding | undefined {
  const wanted = cluster.wanted?.value?.revisions.get(component);
  const need = wanted && needsOf(component, wanted).find(({ instead }) => instead);
  if (!need) return undefined;
  const check = currentCheck(facts);
  const [fault] = check ? faultsOf(component, [need], check) : [];
  const unknown = (why: string): string => `${need.option}: cannot look up the ${need.lookup.kind} (${why})`;
  const evidence = { component: component.name };
  if (!facts.inputs.controls.verifiesCredentials)
    return blocked("InvalidOption", `${unknown("verify-credentials is off")}; ${need.instead}`, evidence);
  const why = check?.unchecked ?? "the cloud has not been checked";
  return fault ?? waiting("CloudUnreachable", `${unknown(why)}; wait, or ${need.instead}`, evidence);
}

/** Healthy pods that log in are replaced only after a fresh login, since their successors would die on a dead one. */
function loginUnconfirmed(it: Case, proposed: RevisionRecord | undefined): Finding | Question | undefined {
  const { facts } = it;
  const login = configuredLogin(facts.logins);
  if (!it.isForWriting || !facts.inputs.controls.verifiesCredentials || !login || !proposed) return undefined;
  if (!losesHealthyPods(it, proposed)) return undefined;
  const answer = freshAnswer(login, facts.now);
  if (!answer) return { asks: "login", credentials: login.credentials };
  const { finding } = answer;
  if (finding?.severity !== "waiting") return finding;
  // Keystone has accepted this login before, so advice on reaching it does not apply.
  const why = finding.retryAt ? finding.message : (finding.brief ?? finding.message);
  return { ...finding, brief: undefined, message: `a change waits for a login: ${why}` };
}

function losesHealthyPods(it: Case, proposed: RevisionRecord): boolean {
  // The review has already asked Keystone about a rollback.
  if (isRolledBack(proposed) && it.record && isSameRevision(it.record.current, proposed.current)) return false;
  const { pods } = it.cluster.observation.snapshot;
  return changingWorkloads(it, proposed.current)
    .filter(({ name }) => proposed.current.programs[name]?.logsIn)
    .some((workload) => pods.some((pod) => isPodOf(workload, pod) && readySince(pod) !== undefined));
}

/** The live workloads that this revision would render otherwise. Repairing an edit is no such change. */
export function changingWorkloads(
  { component, naming }: Pick<Case, "component" | "naming">,
  revision: Revision,
): WorkloadDefinition[] {
  const rendered = objectsOf(revision, component, naming);
  return component.workloads.filter((workload) => {
    const [wanted, live] = [findWorkload(rendered, workload), findWorkload(naming.live, workload)];
    return wanted && live && !isLastApplied(wanted, live);
  });
}
