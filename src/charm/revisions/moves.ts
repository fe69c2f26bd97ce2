import type { Finding } from "../../base/finding.ts";
import { DAY_MS } from "../../base/time.ts";
import type { Field } from "../../openstack/fields.ts";
import type { Component } from "../components/component.ts";
import { type Access, isSameRevision, loginDigest, type Revision, settingsDigest } from "../render/revision.ts";
import { changedInputs } from "./changed-inputs.ts";
import type { Failure, RevisionRecord } from "./record.ts";

// How a component's record moves on. Nothing here touches the cluster or the cloud.

const FIRST_PULL_RETRY_MS = 300_000;
const PROJECT_FIELDS: readonly Field[] = [
  "project-id",
  "project-name",
  "project-domain-id",
  "project-domain-name",
  "trust-id",
];

/** The record once the spec asks for `wanted`. What has failed is not applied again, but its login may be newer. */
export function withWanted(record: RevisionRecord | undefined, wanted: Revision): RevisionRecord {
  const { proven, failure } = record ?? {};
  if (!proven || !failure || !isFailed(wanted, failure, proven)) return { current: wanted, proven };
  if (failure.isRetried) return { current: wanted, proven, failure };
  return { current: failure.login ? proven : { ...proven, access: wanted.access }, proven, failure };
}

function isFailed(wanted: Revision, failure: Failure, proven: Revision): boolean {
  if (settingsDigest(wanted) !== failure.settings) return false;
  return failure.login ? loginDigest(wanted) === failure.login : isSameProject(wanted.access, proven.access);
}

/** The cloud controller deletes the nodes that it cannot find, so a login of another project is no mere rotation. */
export function isSameProject(a: Access, b: Access): boolean {
  if (a.login.region !== b.login.region) return false;
  if (a.projectId && b.projectId) return a.projectId === b.projectId;
  return [...PROJECT_FIELDS, "auth-url" as const].every((field) => a.login[field] === b.login[field]);
}

export function isRolledBack({ failure }: RevisionRecord): boolean {
  return failure !== undefined && !failure.isRetried;
}

export function isProven({ current, proven }: RevisionRecord): boolean {
  return proven !== undefined && isSameRevision(current, proven);
}

/** The record once the current revision's pods have all settled. */
export function promoted(record: RevisionRecord): RevisionRecord {
  return {
    current: record.current,
    proven: record.current,
    failure: isRolledBack(record) ? record.failure : undefined,
  };
}

/**
 * The record once the current revision has failed. It returns to the proven settings and keeps the newer login. If the
 * settings are the proven ones already, the login alone is at fault, and it returns to the proven login too.
 * Undefined where there is nothing to return to.
 */
export function rolledBack(
  record: RevisionRecord,
  component: Component,
  finding: Finding,
  now: number,
): RevisionRecord | undefined {
  const { current, proven, failure: earlier } = record;
  if (!proven || isProven(record)) return undefined;
  const keepsLogin = settingsDigest(current) !== settingsDigest(proven) && isSameProject(current.access, proven.access);
  const changes = changedInputs(component, proven, current);
  // When the first step back has failed too, the spec still asks for the settings that failed first.
  const first = isRolledBack(record) ? earlier : undefined;
  const failure = {
    settings: first?.settings ?? settingsDigest(current),
    login: keepsLogin ? undefined : loginDigest(current),
    at: now,
    tries: (earlier?.tries ?? 0) + 1,
    finding: { ...finding, nodes: finding.nodes?.slice(0, 50), pods: finding.pods?.slice(0, 50) },
    inputs: [...new Set([...(first?.inputs ?? []), ...changes.inputs])],
    undo: first?.undo ?? changes.undo,
  };
  return { current: keepsLogin ? { ...proven, access: current.access } : proven, proven, failure };
}

/** An image may be mirrored at any time, so a failed pull is tried again unasked, ever more slowly. */
export function retryAt({ finding, at, tries }: Failure): number | undefined {
  return finding.reason === "ImagePull" ? at + Math.min(FIRST_PULL_RETRY_MS * 2 ** (tries - 1), DAY_MS) : undefined;
}

export function retried(record: RevisionRecord): RevisionRecord {
  return record.failure ? { ...record, failure: { ...record.failure, isRetried: true } } : record;
}
