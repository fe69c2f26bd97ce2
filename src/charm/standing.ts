import { afterGrace, blocked, type Finding, waiting } from "../base/finding.ts";
import { nameSome } from "../base/text.ts";
import { kubectl, shortName } from "../health/objects.ts";
import { type Compared, having, type Standing } from "../kube/compare.ts";
import { idOf, isWorkload } from "../kube/objects.ts";
import type { Outcomes } from "./generated/schemas.ts";

const WORDS: Partial<Record<Standing, string>> = { missing: "is missing", extra: "is no longer wanted" };

interface Circumstances {
  readonly application: string;
  readonly leads: boolean;
  readonly paused: boolean;
  /** The leader's last apply, if it was of these same objects. */
  readonly apply: Outcomes["apply"];
  readonly now: number;
}

/** Why objects are not as rendered. */
export function standingFindings(
  compared: readonly Compared[],
  { application, leads, paused, apply, now }: Circumstances,
): Finding[] {
  const foreign = telling(having(compared, "foreign"));
  if (foreign.length > 0) {
    const next = `juju run ${application}/leader adopt dry-run=true`;
    return [
      blocked("ForeignObject", `${names(foreign)} has another owner; take it over with the adopt action`, {
        object: first(foreign),
        next,
      }),
    ];
  }
  // A Secret that is no longer rendered waits for the last pod that mounts it, and harms nobody meanwhile.
  const differing = telling(
    having(compared, "missing", "changed", "extra").filter(
      ({ standing, object }) => standing !== "extra" || object.kind !== "Secret",
    ),
  );
  const refusals = paused ? [] : differing.flatMap(({ object }) => apply?.refusals[idOf(object)] ?? []);
  if (refusals.length > 0) {
    return refusals.map((finding) =>
      finding.severity === "blocked" ? finding : { ...finding, severity: afterGrace(apply?.since, now) },
    );
  }
  const [entry] = differing;
  if (!entry) return [];
  const what = `${names(differing)} ${WORDS[entry.standing] ?? "is not as configured"}`;
  const evidence = { object: first(differing), next: kubectl(entry.object, `get ${first(differing)} -o yaml`) };
  if (paused) return [blocked("Drifted", `${what}; set paused=false to converge`, evidence)];
  return [
    leads ? waiting("Drifted", what, evidence) : waiting("AwaitingLeader", `waiting for the leader: ${what}`, evidence),
  ];
}

/** What the leader tells the others of the objects that the server refused. */
export function applyOutcome(
  refused: ReadonlyMap<string, Finding>,
  previous: Outcomes["apply"],
  digest: string,
  now: number,
): Outcomes["apply"] {
  if (refused.size === 0) return undefined;
  // A server's message may hold a time or a count, and each change here costs every unit a hook.
  const gist = ({ severity, message }: Finding): string => severity + message.replace(/\d/g, "");
  const refusals = [...refused].sort().map(([id, finding]) => {
    const known = previous?.refusals[id];
    return [id, known && gist(known) === gist(finding) ? known : finding];
  });
  return { digest, since: previous?.since ?? now, refusals: Object.fromEntries(refusals) };
}

/** Workloads first, as they tell an operator most. */
function telling(entries: readonly Compared[]): Compared[] {
  return entries.toSorted((a, b) => Number(isWorkload(b.object)) - Number(isWorkload(a.object)));
}

function names(entries: readonly Compared[]): string {
  return nameSome(
    entries.map(({ object }) => shortName(object)),
    1,
  );
}

function first([entry]: readonly Compared[]): string | undefined {
  return entry && shortName(entry.object);
}
