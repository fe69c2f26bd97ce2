import { allInOrder } from "../base/concurrency.ts";
import type { Finding } from "../base/finding.ts";
import { applyOver } from "./apply.ts";
import type { KubeClient } from "./client.ts";
import { type ChangeSet, type ChangeSetEntry, having } from "./diff.ts";
import { isRefusal, isTimeout } from "./errors.ts";
import { maxUnavailablePatch } from "./match.ts";
import { idOf, isWorkload, kubectl, mountedSecrets, reference, shortName } from "./objects.ts";
import { listWebhooks, stallOf } from "./stalled-webhooks.ts";
import type { KubeObject, Resource } from "./types.ts";
import type { KubeWriter } from "./writer.ts";

/** Writes end this long before the deadline, so that the cluster can still be judged after one that stalled. */
const AFTER_WRITES_MS = 3000;
/** The kinds that a pod needs when it starts. */
const POD_NEEDS = ["Secret", "ConfigMap", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];

export interface ConvergeOptions {
  /** Limits the writes to some entries. */
  readonly only?: (entry: ChangeSetEntry) => boolean;
  /** Objects that are written before all others, one group after another. */
  readonly first?: readonly (readonly Resource[])[];
  /** What must be as desired before an object is written, besides the Secrets that it mounts. */
  readonly needs?: (object: KubeObject) => readonly Resource[];
  /** The reason that an entry's writes are recorded under. */
  readonly why?: (entry: ChangeSetEntry) => string;
  /** Called with the workloads whose pod templates are about to be written. */
  readonly beforeRollout?: (workloads: readonly KubeObject[]) => void;
}

export interface Converged {
  readonly written: ChangeSet;
  /** By object id, the writes that the server turned down. */
  readonly refusals: ReadonlyMap<string, Finding>;
  /** Whether a write got no answer in time, so that there is none left for more. */
  readonly hasStalled: boolean;
}

export function isNeededByPods({ kind }: Resource): boolean {
  return POD_NEEDS.includes(kind);
}

/**
 * Applies what differs, what pods need before their workloads, and then prunes.
 * An object that the server refuses holds back nothing but the objects that need it.
 */
export async function converge(
  writer: KubeWriter,
  changes: ChangeSet,
  { only = () => true, first = [], needs = () => [], why = ({ sync }) => sync, beforeRollout }: ConvergeOptions = {},
): Promise<Converged> {
  const { client } = writer;
  const hurried = writer.until(client.deadline.sparing(AFTER_WRITES_MS));
  const written: ChangeSetEntry[] = [];
  const refusals = new Map<string, Finding>();
  const stalled: ChangeSetEntry[] = [];
  const writeAll = async (entries: ChangeSet): Promise<void> => {
    if (stalled.length > 0) return;
    const writes = entries.map(async (entry) => {
      try {
        await write(hurried.because(why(entry)), entry);
        written.push(entry);
      } catch (error) {
        if (isTimeout(error)) stalled.push(entry);
        else if (isRefusal(error)) refusals.set(idOf(entry.object), refusalOf(entry, error.finding));
        else throw error;
      }
    });
    await allInOrder(writes);
  };
  const isDue = ({ object }: ChangeSetEntry): boolean => {
    const secrets = mountedSecrets(object).map((name) => reference("Secret", name, object.metadata.namespace));
    const needed = [...secrets, ...needs(object)].map(idOf);
    return having(changes, "missing", "changed", "terminating").every(
      (other) => written.includes(other) || !needed.includes(idOf(other.object)),
    );
  };

  const pending = changes.filter(only);
  const stageOf = ({ object }: ChangeSetEntry): number | "pod-needs" | "workloads" | "others" => {
    const group = first.findIndex((some) => some.map(idOf).includes(idOf(object)));
    if (group >= 0) return group;
    return isWorkload(object) ? "workloads" : isNeededByPods(object) ? "pod-needs" : "others";
  };
  const stages = Map.groupBy(having(pending, "missing", "changed", "max-unavailable"), stageOf);
  const due = (stage: ReturnType<typeof stageOf>): ChangeSet => (stages.get(stage) ?? []).filter(isDue);
  const rollOut = async (): Promise<void> => {
    await writeAll(due("pod-needs"));
    if (stalled.length === 0)
      beforeRollout?.(having(due("workloads"), "missing", "changed").map(({ object }) => object));
    await writeAll(due("workloads"));
  };
  for (const group of first.keys()) await writeAll(due(group));
  // A slow webhook on a kind that no pod needs must not delay new credentials.
  await allInOrder([rollOut(), writeAll(due("others"))]);

  const extra = having(pending, "extra").filter(isDue);
  await writeAll(extra.filter(({ object }) => isWorkload(object)));
  await writeAll(
    await withoutMountedSecrets(
      client,
      extra.filter(({ object }) => !isWorkload(object)),
    ),
  );

  const webhooks = stalled.length > 0 ? await listWebhooks(client) : [];
  for (const entry of stalled) refusals.set(idOf(entry.object), refusalOf(entry, stallOf(entry.object.kind, webhooks)));
  return { written, refusals, hasStalled: stalled.length > 0 };
}

async function write(writer: KubeWriter, { sync, object, live }: ChangeSetEntry): Promise<unknown> {
  if (sync === "extra") return writer.delete(object);
  // A whole apply would undo what a former policy did to the pod template, and so roll the pods.
  if (sync === "max-unavailable")
    return writer.mergePatch(object, maxUnavailablePatch(object), `${writer.client.manager}-pace`);
  return applyOver(writer, object, live);
}

/** A pod that loses its Secret cannot restart its containers. */
async function withoutMountedSecrets(client: KubeClient, extra: ChangeSet): Promise<ChangeSet> {
  const secret = extra.find(({ object }) => object.kind === "Secret");
  if (!secret) return extra;
  const query = {
    kind: "Pod",
    namespace: secret.object.metadata.namespace,
    fieldSelector: "status.phase!=Failed,status.phase!=Succeeded",
  };
  const mounted = new Set((await client.list(query, mountedSecrets)).items.flat());
  return extra.filter(({ object }) => object.kind !== "Secret" || !mounted.has(object.metadata.name));
}

export function refusalOf({ sync, object }: ChangeSetEntry, finding: Finding): Finding {
  const name = shortName(object);
  const message = `${name} cannot be ${sync === "extra" ? "deleted" : "applied"}: ${finding.message}`;
  return { ...finding, reason: "WriteRefused", message, object: name, next: kubectl(object, `get ${name}`) };
}
