import type { Finding } from "../base/finding.ts";
import { assess } from "../health/assess.ts";
import type { Observed } from "../health/read.ts";
import { type ConvergeOptions, refusalOf } from "../kube/converge.ts";
import { type ChangeSet, type ChangeSetEntry, desiredIn, having } from "../kube/diff.ts";
import { isRefusal } from "../kube/errors.ts";
import { servedName } from "../kube/kinds.ts";
import { idOf, isWorkload, reference } from "../kube/objects.ts";
import type { KubeObject, Resource } from "../kube/types.ts";
import type { KubeWriter } from "../kube/writer.ts";
import { configSources, isConfig } from "./config-digest.ts";
import { stuckPods } from "./stuck-pods.ts";

/** One reading of the cluster, and how it compares with the rendered objects. */
export interface Compared {
  readonly observed: Observed;
  readonly changes: ChangeSet;
}

/** What `Workloads` writes, and in which order: the record, then what other objects live in, then the rest. */
export function writeRules({ observed, changes }: Compared, record: Resource): ConvergeOptions {
  const home = reference("Namespace", record.metadata.namespace ?? "");
  const hosts = desiredIn(changes).filter(({ kind }) =>
    ["Namespace", "CustomResourceDefinition"].includes(servedName(kind)),
  );
  const needs = (object: KubeObject): Resource[] => {
    if (idOf(object) === idOf(home)) return [];
    if (idOf(object) === idOf(record)) return [home];
    const sources = isWorkload(object) ? configSources(object) : [];
    return [record, reference("Namespace", object.metadata.namespace ?? ""), ...sources];
  };
  // An old pod may still read a Secret or ConfigMap that is no longer rendered, and could not restart without it.
  const isInUse = ({ sync, object }: ChangeSetEntry): boolean =>
    sync === "extra" &&
    isConfig(object) &&
    (having(changes, "missing", "changed").length > 0 || assess(observed.snapshot).findings.length > 0);
  return { first: [[home], [record], hosts], needs, only: (entry) => !isInUse(entry) };
}

/** Deletes the pods that hold up a StatefulSet. Returns the deletions that the server refused. */
export async function releaseStuckPods(writer: KubeWriter, { snapshot }: Observed): Promise<Finding[]> {
  const refusals: Finding[] = [];
  for (const { metadata } of stuckPods(snapshot)) {
    const object = { kind: "Pod", metadata };
    await writer.delete(object).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
      refusals.push(refusalOf({ sync: "extra", object }, error.finding));
    });
  }
  return refusals;
}
