import { gunzipSync, gzipSync } from "node:zlib";
import type { Finding } from "../../base/finding.ts";
import { parseJson } from "../../base/json.ts";
import { registerSecret } from "../../base/redact.ts";
import { toBase64 } from "../../base/text.ts";
import { findObject, reference, secretValue } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import type { KubeObject, Labels, Resource } from "../../kube/types.ts";
import type { Component } from "../components/component.ts";
import { COMPONENTS } from "../components/list.ts";
import { fromTemplate } from "../components/templates.ts";
import { NAMESPACE } from "../names.ts";
import { asOurs } from "../render/ownership.ts";
import type { Revision } from "../render/revision.ts";
import type { OptionValues } from "../spec/read.ts";
import { isStoredRevisions, type StoredRevisions } from "../state/generated/schemas.ts";
import { hmac, type State } from "../state/state.ts";

const KEY = "revisions.json.gz";
const MOST_BYTES = 16 * 2 ** 20;

/**
 * A component's revisions. It is a Secret in the cluster, written before the objects that follow from it, so it
 * outlives a killed hook and a change of leader.
 */
export interface RevisionRecord {
  /** What the cluster runs, or is about to. */
  readonly current: Revision;
  /** The last revision whose pods all settled. Unset until one has. */
  readonly proven?: Revision;
  readonly failure?: Failure;
  /** The revision that was proven before. It is kept for a while, as pods can fail after they have settled. */
  readonly former?: { readonly revision: Revision; readonly until: number };
  /** The faults that the pods had before the last change, and that it is therefore not blamed for. */
  readonly baseline?: readonly Fault[];
}

/** What tells one fault of a workload from another. Without `nodes`, it may be on any node. */
export type Fault = Pick<Finding, "workload" | "reason" | "detail" | "nodes">;

export type Records = ReadonlyMap<Component, RevisionRecord>;

/** A revision that was rolled back. */
export interface Failure {
  /** The digest of what its pods read or need. */
  readonly settings: string;
  /** The digest of its login, if that was taken back too. */
  readonly login?: string;
  readonly at: number;
  /** How often it has failed. */
  readonly tries: number;
  /** Set while it is being tried again. */
  readonly isRetried?: boolean;
  /** Why its pods failed. */
  readonly finding: Finding;
  /** The inputs in which it differed from the proven revision. */
  readonly inputs: readonly string[];
  /** The arguments of `juju config` that give the proven values, where they are known and no secret. */
  readonly undo: readonly string[];
}

export function recordReference({ name }: Component): Resource {
  return reference("Secret", `${name}-revisions`, NAMESPACE);
}

export function isRevisionRecord(object: Resource): boolean {
  return findObject(COMPONENTS.map(recordReference), object) !== undefined;
}

/** A record that we did not sign counts as absent, since a rollback would apply whatever objects it holds. */
export function readRecord(
  objects: readonly KubeObject[],
  component: Component,
  state: State,
): RevisionRecord | undefined {
  const json = storedJson(findObject(objects, recordReference(component)), state);
  const stored = parseJson(json);
  if (!isStoredRevisions(stored)) return undefined;
  const { current, proven, former } = stored;
  const record = { ...stored, proven: proven === "current" ? current : proven };
  for (const { access } of [current, record.proven ?? current, former?.revision ?? current]) {
    registerSecret(access.login.password);
    registerSecret(access.login["application-credential-secret"]);
  }
  return record;
}

/** The options behind a record that another deployment has signed. They are only for showing to the operator. */
export function optionsInRecord(objects: readonly KubeObject[], component: Component): OptionValues | undefined {
  const packed = (findObject(objects, recordReference(component))?.data as Labels | undefined)?.[KEY];
  try {
    const stored = parseJson(packed && unpacked(packed));
    return isStoredRevisions(stored) ? stored.current.origin.options : undefined;
  } catch {
    // Anyone may have written it.
    return undefined;
  }
}

export function readRecords(objects: readonly KubeObject[], state: State): Records {
  const records = COMPONENTS.map((component) => [component, readRecord(objects, component, state)] as const);
  return new Map(records.flatMap(([component, record]) => (record ? [[component, record]] : [])));
}

function storedJson(secret: KubeObject | undefined, state: State): string | undefined {
  const packed = (secret?.data as Labels | undefined)?.[KEY];
  if (!packed || secretValue(secret, "signature") !== hmac(state, packed)) return undefined;
  return unpacked(packed);
}

function unpacked(packed: string): string {
  return gunzipSync(Buffer.from(packed, "base64"), { maxOutputLength: MOST_BYTES }).toString();
}

export function recordSecret(
  { current, proven, failure, former, baseline }: RevisionRecord,
  component: Component,
  { owner, live, state }: { readonly owner: Owner; readonly live: readonly KubeObject[]; readonly state: State },
): KubeObject {
  // A proven revision that is also the current one is stored once.
  const isCurrent = JSON.stringify(proven) === JSON.stringify(current);
  const stored: StoredRevisions = { current, proven: isCurrent ? "current" : proven, failure, former, baseline };
  const json = JSON.stringify(stored);
  const { name } = recordReference(component).metadata;
  const secret = findObject(live, recordReference(component));
  // Another version of zlib may pack the same text differently, which must not read as a change.
  const revisions =
    storedJson(secret, state) === json
      ? (secret?.data as Labels | undefined)?.[KEY]
      : gzipSync(json).toString("base64");
  const values = { name, revisions, signature: toBase64(hmac(state, revisions)) };
  return asOurs(fromTemplate("shared/revisions", values)[0] as KubeObject, owner, component.name);
}
