import type { Component } from "../../components/component.ts";
import { freshAnswer, loginOf } from "../../login/login.ts";
import { credentialsOf } from "../../render/revision.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { isProven, isRolledBack, promoted, retried, retryAt, rolledBack } from "../../revisions/moves.ts";
import type { Health } from "../../revisions/proof.ts";
import { proofOf } from "../../revisions/proof.ts";
import type { Failure, RevisionRecord } from "../../revisions/record.ts";
import type { Observation } from "../gather/cluster.ts";
import type { ClusterFacts, Facts, Question } from "./facts.ts";
import { mayReview, namingOf } from "./facts.ts";

/** A component's record once its pods have had their say: as stored, proven, or rolled back. */
export function reviewed(
  component: Component,
  facts: Facts,
  cluster: ClusterFacts,
): RevisionRecord | Question | undefined {
  const stored = cluster.records.get(component);
  if (!mayReview(facts) || !facts.inputs.spec) return stored;
  if (!stored) return recovered(component, facts, cluster);
  const record = isRetryDue(stored, component, facts, cluster) ? retried(stored) : stored;
  if (isProven(record)) return record;
  if (!cluster.health) return { asks: "health" };
  const next = movedOn(record, component, facts, { ...cluster, health: cluster.health });
  if (!next) return record;
  const mayMove = next.failure && next.failure !== record.failure ? mayReturn(next, next.failure, facts) : true;
  if (typeof mayMove !== "boolean") return mayMove;
  return mayMove ? next : record;
}

/** The record as the pods' health would move it. Undefined while they have neither proven it nor failed. */
export function movedOn(
  record: RevisionRecord,
  component: Component,
  facts: Facts,
  { observation, health }: { readonly observation: Observation; readonly health: Health },
): RevisionRecord | undefined {
  const proof = isProven(record) ? undefined : proofOf(record, component, namingOf(facts, { observation }), health);
  if (proof === "proven") return promoted(record);
  return proof && facts.inputs.spec?.options.rollsBack
    ? rolledBack(record, component, proof, health.snapshot.now)
    : undefined;
}

/** A component that runs well without a record, as after a refresh from the first release, gets one from the cluster. */
function recovered(
  component: Component,
  { inventory }: Facts,
  cluster: ClusterFacts,
): RevisionRecord | Question | undefined {
  const running = inventory.components.includes(component) && revisionInCluster(cluster.observation.objects, component);
  if (!running) return undefined;
  if (!cluster.health) return { asks: "health" };
  return cluster.health.findings.some((it) => it.component === component.name)
    ? undefined
    : promoted({ current: running });
}

function isRetryDue(record: RevisionRecord, component: Component, { task }: Facts, cluster: ClusterFacts): boolean {
  if (!record.failure || !isRolledBack(record)) return false;
  const isAsked = task.retries?.includes(component) ?? false;
  return isAsked || cluster.observation.snapshot.now >= (retryAt(record.failure) ?? Infinity);
}

/** A rollback goes ahead unless Keystone refuses its login. Pods that crash while Keystone is down may do so for that alone. */
function mayReturn({ current }: RevisionRecord, failure: Failure, { inputs, logins, now }: Facts): boolean | Question {
  if (!inputs.controls.verifiesCredentials) return true;
  const credentials = credentialsOf(current);
  const answer = freshAnswer(loginOf(logins, credentials), now);
  if (!answer) return { asks: "login", credentials };
  return !answer.finding || (answer.finding.reason !== "LoginRefused" && failure.finding.reason !== "CrashLoop");
}
