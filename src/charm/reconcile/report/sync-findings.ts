import { afterGrace, blocked, type Finding, waiting } from "../../../base/finding.ts";
import { nameSome } from "../../../base/text.ts";
import type { ChangeSet } from "../../../kube/diff.ts";
import { type ChangeSetEntry, desiredIn, having, type SyncStatus } from "../../../kube/diff.ts";
import { idOf, isWorkload, kubectl, shortName } from "../../../kube/objects.ts";
import { APPLICATION_LABEL, RENDERED_HASH } from "../../../kube/owner.ts";
import { selfTestOwner } from "../../render/removal-account.ts";
import { isRevisionRecord } from "../../revisions/record.ts";
import type { Outcomes } from "../../state/generated/schemas.ts";
import type { State } from "../../state/state.ts";
import { hmac } from "../../state/state.ts";

const WORDS: Partial<Record<SyncStatus, string>> = { missing: "is missing", extra: "is no longer wanted" };

interface SyncContext {
  readonly application: string;
  readonly isLeader: boolean;
  readonly isPaused: boolean;
  /** The leader's last apply, if it was of these same objects. */
  readonly apply: Outcomes["apply"];
  readonly now: number;
}

/** Why objects are not as rendered. */
export function syncFindings(
  changes: ChangeSet,
  { application, isLeader, isPaused, apply, now }: SyncContext,
): Finding[] {
  const foreign = workloadsFirst(having(changes, "foreign"));
  if (foreign.length > 0) {
    const next = `juju run ${application}/leader adopt dry-run=true`;
    return [
      blocked("ForeignObject", `${names(foreign)} has another owner; take it over with the adopt action`, {
        object: first(foreign),
        next,
      }),
    ];
  }
  // A Secret that is no longer rendered waits for the last pod that mounts it, and harms nobody meanwhile. Nor does a self-test.
  const selfTest = idOf(selfTestOwner({ labels: { [APPLICATION_LABEL]: application } }));
  const differing = workloadsFirst(
    having(changes, "missing", "changed", "extra").filter(
      ({ sync, object }) => sync !== "extra" || (object.kind !== "Secret" && idOf(object) !== selfTest),
    ),
  );
  const refusals = isPaused ? [] : differing.flatMap(({ object }) => apply?.refusals[idOf(object)] ?? []);
  if (refusals.length > 0) {
    return refusals.map((finding) =>
      finding.severity === "blocked" ? finding : { ...finding, severity: afterGrace(apply?.since, now) },
    );
  }
  // A record that is behind says nothing about what runs.
  const drifted = differing.filter(({ object }) => !isRevisionRecord(object));
  const [entry] = drifted;
  if (!entry) return [];
  const what = `${names(drifted)} ${WORDS[entry.sync] ?? "is not as configured"}`;
  const evidence = { object: first(drifted), next: kubectl(entry.object, `get ${first(drifted)} -o yaml`) };
  if (isPaused) return [blocked("Drifted", `${what}; it stays so until paused=false`, evidence)];
  return [
    isLeader
      ? waiting("Drifted", what, evidence)
      : waiting("AwaitingLeader", `waiting for the leader: ${what}`, evidence),
  ];
}

/** The leader's last refusals, if they were of these same objects. */
export function lastApply(changes: ChangeSet, state: State): Outcomes["apply"] {
  const { apply } = state.outcomes;
  return apply && apply.digest === digestOf(changes, state) ? apply : undefined;
}

/** What the leader tells the other units of the writes that the server refused. `untried` entries keep their last refusal. */
export function applyOutcome(
  refused: ReadonlyMap<string, Finding>,
  changes: ChangeSet,
  untried: ChangeSet,
  state: State,
  now: number,
): Outcomes["apply"] {
  const previous = lastApply(changes, state);
  // A server's message may hold a time or a count, and each change here costs every unit a hook.
  const gist = ({ severity, message }: Finding): string => severity + message.replace(/\d/g, "");
  const refusals = changes.flatMap((entry) => {
    const id = idOf(entry.object);
    const known = previous?.refusals[id];
    const finding = untried.includes(entry) && entry.sync !== "correct" ? known : refused.get(id);
    return finding ? [[id, known && gist(known) === gist(finding) ? known : finding] as const] : [];
  });
  if (refusals.length === 0) return undefined;
  return { digest: digestOf(changes, state), since: previous?.since ?? now, refusals: Object.fromEntries(refusals) };
}

function digestOf(changes: ChangeSet, state: State): string {
  return hmac(
    state,
    // Only the leader moves a record on, so the records differ from unit to unit.
    desiredIn(changes)
      .filter((object) => !isRevisionRecord(object))
      .map(({ metadata }) => metadata.annotations?.[RENDERED_HASH]),
  );
}

/** A status names only the first object, and a workload tells an operator most. */
function workloadsFirst(entries: readonly ChangeSetEntry[]): ChangeSetEntry[] {
  return entries.toSorted((a, b) => Number(isWorkload(b.object)) - Number(isWorkload(a.object)));
}

function names(entries: readonly ChangeSetEntry[]): string {
  return nameSome(
    entries.map(({ object }) => shortName(object)),
    1,
  );
}

function first([entry]: readonly ChangeSetEntry[]): string | undefined {
  return entry && shortName(entry.object);
}
