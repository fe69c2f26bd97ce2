import type { Finding } from "../../base/finding.ts";
import { DAY_MS, MINUTE_MS } from "../../base/time.ts";
import type { Field } from "../../openstack/fields.ts";
import type { Component } from "../components/component.ts";
import {
  type Access,
  isSameRevision,
  loginDigest,
  podsDigest,
  type Revision,
  withClassesOf,
} from "../render/revision.ts";
import { changedInputs } from "./changed-inputs.ts";
import type { Failure, Fault, RevisionRecord } from "./record.ts";

// How a component's record moves on. Nothing here touches the cluster or the cloud.

const FIRST_PULL_RETRY_MS = 300_000;
/** How long a proof can still be overturned, and a rollback's blame withdrawn. */
export const DOUBT_MS = 15 * MINUTE_MS;
const ROUTE_FIELDS: readonly Field[] = ["endpoint-tls-ca", "interface"];
const PROJECT_FIELDS: readonly Field[] = [
  "project-id",
  "project-name",
  "project-domain-id",
  "project-domain-name",
  "trust-id",
];

/** The record once the spec asks for `wanted`. What has failed is not applied again, but its login and classes may be newer. */
export function withWanted(record: RevisionRecord | undefined, wanted: Revision): RevisionRecord {
  if (!record?.failure || !isFailed(wanted, record.failure, record))
    return { ...record, current: wanted, failure: undefined };
  if (record.failure.isRetried) return { ...record, current: wanted };
  return withAccess({ ...record, current: withClassesOf(record.current, wanted) }, wanted.access);
}

/** The record with the same settings and this login, unless that is the one that has failed. */
export function withAccess(record: RevisionRecord, access: Access): RevisionRecord {
  const hasFailed = isRolledBack(record) && record.failure?.login === loginDigest({ access });
  return hasFailed ? record : { ...record, current: { ...record.current, access } };
}

function isFailed(wanted: Revision, failure: Failure, { current }: RevisionRecord): boolean {
  if (podsDigest(wanted) !== failure.settings) return false;
  return failure.login ? loginDigest(wanted) === failure.login : isSameProject(wanted.access, current.access);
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

/** The record of a revision that needs no proof of its own, as its pods are the proven ones. */
export function promoted(record: RevisionRecord): RevisionRecord {
  return { ...record, proven: record.current, failure: isRolledBack(record) ? record.failure : undefined };
}

/** The record once the current revision's pods have all settled. */
export function settled(record: RevisionRecord, now: number): RevisionRecord {
  return { ...promoted(record), former: record.proven && { revision: record.proven, until: now + DOUBT_MS } };
}

/** The record without a former revision whose time is up. */
export function expired(record: RevisionRecord, now: number): RevisionRecord {
  if (!record.former || now < record.former.until) return record;
  return { ...record, former: undefined, baseline: isProven(record) ? undefined : record.baseline };
}

/**
 * The revisions that a failed one could return to, by how little they take back: the settings of `sound`, then its
 * CA and interface too, then its whole login. A login of another project goes back at once.
 */
export function waysBack(failed: Revision, sound: Revision): Revision[] {
  const [newer, older] = [failed.access, sound.access];
  const routeFields = newer.login["auth-url"] === older.login["auth-url"] ? ROUTE_FIELDS : [];
  const partOf = ({ login }: Access, isRoute: boolean): [string, string][] =>
    Object.entries(login).filter(([field]) => routeFields.includes(field as Field) === isRoute);
  const login = Object.fromEntries([...partOf(newer, false), ...partOf(older, true)]) as Access["login"];
  const accesses = isSameProject(newer, older)
    ? [newer, { ...newer, login }, { ...older, sparedNodes: newer.sparedNodes }]
    : [older];
  const ways = [failed, ...accesses.map((access) => ({ ...withClassesOf(sound, failed), access }))];
  return ways.filter((way, index) => ways.findIndex((it) => isSameRevision(it, way)) === index).slice(1);
}

/** The record once the current revision has failed, and has returned to `way`, one of the ways back to `sound`. */
export function rolledBack(
  record: RevisionRecord,
  component: Component,
  { sound, way, finding }: { readonly sound: Revision; readonly way: Revision; readonly finding: Finding },
  now: number,
): RevisionRecord {
  const { current, failure: earlier } = record;
  const changes = changedInputs(component, way, current);
  // When the first step back has failed too, the spec still asks for what failed first.
  const first = isRolledBack(record) ? earlier : undefined;
  const failure = {
    settings: first?.settings ?? podsDigest(current),
    login: first?.login ?? (loginDigest(way) === loginDigest(current) ? undefined : loginDigest(current)),
    at: now,
    tries: (earlier?.tries ?? 0) + 1,
    finding: { ...finding, nodes: finding.nodes?.slice(0, 50), pods: finding.pods?.slice(0, 50) },
    inputs: [...new Set([...(first?.inputs ?? []), ...changes.inputs])],
    undo: first?.undo ?? changes.undo,
  };
  return { ...record, current: way, proven: sound, failure, former: isProven(record) ? undefined : record.former };
}

/** The record once the former pods have failed alike, so that the change was not at fault. */
export function withoutBlame(record: RevisionRecord, finding: Finding): RevisionRecord {
  return { ...record, failure: undefined, baseline: [...(record.baseline ?? []), faultOf(finding)] };
}

export function faultOf({ workload, reason, detail, nodes = [] }: Finding): Fault {
  return { workload, reason, detail, nodes: nodes.length > 0 && nodes.length <= 50 ? nodes : undefined };
}

/** An image may be mirrored at any time, so a failed pull is tried again unasked, ever more slowly. */
export function retryAt({ finding, at, tries }: Failure): number | undefined {
  return finding.reason === "ImagePull" ? at + Math.min(FIRST_PULL_RETRY_MS * 2 ** (tries - 1), DAY_MS) : undefined;
}

export function retried(record: RevisionRecord): RevisionRecord {
  return record.failure ? { ...record, failure: { ...record.failure, isRetried: true } } : record;
}
