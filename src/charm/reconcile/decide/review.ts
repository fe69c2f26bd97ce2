import type { Finding } from "../../../base/finding.ts";
import type { Component } from "../../components/component.ts";
import { freshAnswer, loginOf } from "../../login/login.ts";
import type { Revision } from "../../render/revision.ts";
import { credentialsOf, loginDigest } from "../../render/revision.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import {
  expired,
  isRolledBack,
  promoted,
  retried,
  retryAt,
  rolledBack,
  settled,
  waysBack,
  withoutBlame,
} from "../../revisions/moves.ts";
import { isOpen, proofOf } from "../../revisions/proof.ts";
import type { RevisionRecord } from "../../revisions/record.ts";
import type { ClusterFacts, Facts, Question } from "./facts.ts";
import { isQuestion, mayReview, namingOf } from "./facts.ts";
import type { Harm } from "./harms.ts";
import { harmsOfChange, unconfirmed } from "./harms.ts";

/** A component's record once its pods have had their say: as stored, proven, or rolled back. */
export interface Reviewed {
  readonly record: RevisionRecord | undefined;
  /** What a rollback that is due would take from users. It waits while one of these is not confirmed. */
  readonly harms?: readonly Harm[];
}

export function reviewed(component: Component, facts: Facts, cluster: ClusterFacts): Reviewed | Question {
  const stored = cluster.records.get(component);
  const { now } = cluster.observation.snapshot;
  if (!stored) return mayReview(facts) ? recovered(component, facts, cluster) : { record: stored };
  const isRetry = mayReview(facts) && isRetryDue(stored, component, facts, now);
  const record = mayReview(facts) ? expired(isRetry ? retried(stored) : stored, now) : stored;
  if (!isOpen(record, now) || (facts.inputs.controls.isPaused && !mayReview(facts))) return { record };
  if (!cluster.health) return { asks: "health" };

  const proof = proofOf(record, component, namingOf(facts, cluster), cluster.health);
  if (proof?.kind !== "failed") return { record: proof && mayReview(facts) ? settled(record, now) : record };
  const { sound, finding, isAlike } = proof;
  const ways = sound && facts.inputs.controls.onFailedRollout.value !== "hold" ? waysBack(record.current, sound) : [];
  const found = ways[0] ? harmsOfChange(component, ways[0], facts, cluster) : [];
  if (isQuestion(found)) return found;
  const harms = found.map((harm) => ({ ...harm, input: `a rollback of ${harm.input}` }));
  if (!mayReview(facts) || unconfirmed(harms).length > 0) return { record, harms };

  const way = firstOpen(ways, record.current, finding, facts);
  if (isQuestion(way)) return way;
  if (way && sound) return { record: rolledBack(record, component, { sound, way, finding }, now), harms };
  return { record: isAlike ? withoutBlame(record, finding) : record, harms };
}

/** A component that runs well without a record, as after a refresh from the first release, gets one from the cluster. */
function recovered(component: Component, { footprint, inputs }: Facts, cluster: ClusterFacts): Reviewed | Question {
  const running =
    inputs.spec &&
    footprint.components.includes(component) &&
    revisionInCluster(cluster.observation.objects, component);
  if (!running) return { record: undefined };
  if (!cluster.health) return { asks: "health" };
  const isSound = !cluster.health.findings.some((it) => it.component === component.name);
  return { record: isSound ? promoted({ current: running }) : undefined };
}

function isRetryDue(record: RevisionRecord, component: Component, { task, inputs }: Facts, now: number): boolean {
  if (!record.failure || !isRolledBack(record) || !inputs.spec) return false;
  return (task.retries?.includes(component) ?? false) || now >= (retryAt(record.failure) ?? Infinity);
}

/**
 * The first way back whose login will do. An older login must have been accepted just now. The running one need only not be
 * refused, unless the pods crash, which they may do only because Keystone is down.
 */
function firstOpen(
  ways: readonly Revision[],
  failed: Revision,
  { reason }: Finding,
  { inputs, logins, now }: Facts,
): Revision | Question | undefined {
  for (const way of ways) {
    const isOlder = loginDigest(way) !== loginDigest(failed);
    if (!inputs.controls.verifiesCredentials) return isOlder ? undefined : way;
    const credentials = credentialsOf(way);
    const answer = freshAnswer(loginOf(logins, credentials), now);
    if (!answer) return { asks: "login", credentials };
    const { finding } = answer;
    if (!finding || (!isOlder && finding.reason !== "LoginRefused" && reason !== "CrashLoop")) return way;
    if (finding.severity === "waiting") break;
  }
  return undefined;
}
