import { blocked, type Finding, waiting } from "../base/finding.ts";
import { type ChangeSet, having } from "../kube/diff.ts";
import { groupOf } from "../kube/kinds.ts";
import { idOf, isWorkload, shortName } from "../kube/objects.ts";
import type { Resource } from "../kube/types.ts";
import { isConfig } from "./config-digest.ts";
import type { Manifest } from "./manifests.ts";

const WORDS: Readonly<Record<string, string>> = { missing: "is missing", extra: "is no longer wanted" };

/** Why objects are not as rendered. `refusals` is unset on a unit that does not write. */
export function syncFindings(changes: ChangeSet, record: Resource, refusals?: ReadonlyMap<string, Finding>): Finding[] {
  const foreign = having(changes, "foreign").map(({ object }) =>
    blocked("ForeignObject", `${shortName(object)} has another owner`, {
      cure: "delete it, or give ours another name",
    }),
  );
  if (foreign.length > 0) return foreign;
  const differing = having(changes, "missing", "changed", "extra");
  const refused = differing.flatMap(({ object }) => refusals?.get(idOf(object)) ?? []);
  if (refused.length > 0) return refused;
  // Neither a record that is behind, nor a Secret that waits for the last pod that read it, says anything of what runs.
  const [first] = differing
    .filter(({ sync, object }) => idOf(object) !== idOf(record) && !(sync === "extra" && isConfig(object)))
    .sort((a, b) => Number(isWorkload(b.object)) - Number(isWorkload(a.object)));
  if (!first) return [];
  const what = `${shortName(first.object)} ${WORDS[first.sync] ?? "is not as configured"}`;
  return [refusals ? waiting("Drifted", what) : waiting("AwaitingLeader", `waiting for the leader: ${what}`)];
}

/** The server needs a moment for a CustomResourceDefinition that is rendered with its objects. */
export function unservedFindings(unserved: readonly Manifest[], all: readonly Manifest[]): Finding[] {
  return unserved.map((object) => {
    const message = `${shortName(object)} cannot be applied: the cluster does not serve ${object.kind} in ${object.apiVersion}`;
    return all.some((other) => defines(other, object))
      ? waiting("WriteRefused", `${message} yet`)
      : blocked("WriteRefused", message, { cure: "install its definition" });
  });
}

function defines({ kind, spec }: Manifest, object: Manifest): boolean {
  const { group, names, versions } = (spec ?? {}) as {
    group?: string;
    names?: { kind?: string };
    versions?: { name: string }[];
  };
  if (kind !== "CustomResourceDefinition" || group !== groupOf(object) || names?.kind !== object.kind) return false;
  return versions?.some(({ name }) => `${group}/${name}` === object.apiVersion) ?? false;
}
