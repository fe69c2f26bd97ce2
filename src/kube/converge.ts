import { allInOrder } from "../base/concurrency.ts";
import type { Finding } from "../base/finding.ts";
import { applyOver } from "./apply.ts";
import type { KubeClient } from "./client.ts";
import type { ChangeSet } from "./diff.ts";
import { type ChangeSetEntry, having } from "./diff.ts";
import { isRefusal, type KubeError } from "./errors.ts";
import { idOf, isWorkload, kubectl, mountedSecrets, shortName } from "./objects.ts";
import type { KubeObject } from "./types.ts";
import type { KubeWriter } from "./writer.ts";

interface ConvergeOptions {
  /** Limits the writes to some entries. */
  readonly only?: (entry: ChangeSetEntry) => boolean;
  /** Called with the workloads whose pod templates are about to be written. */
  readonly beforeRollout?: (workloads: readonly KubeObject[]) => void;
}

export interface Converged {
  readonly written: ChangeSet;
  /** By object id, the writes that the server turned down. */
  readonly refusals: ReadonlyMap<string, Finding>;
}

/**
 * Applies what differs, configuration before workloads, and then prunes.
 * An object that the server refuses holds back nothing but the workloads that mount it.
 */
export async function converge(
  writer: KubeWriter,
  changes: ChangeSet,
  { only = () => true, beforeRollout }: ConvergeOptions = {},
): Promise<Converged> {
  const written: ChangeSetEntry[] = [];
  const refusals = new Map<string, Finding>();
  const write = async (entry: ChangeSetEntry): Promise<void> => {
    const { sync, object, live } = entry;
    try {
      await (sync === "extra" ? writer.delete(object) : applyOver(writer, object, live));
      written.push(entry);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      refusals.set(idOf(object), refusalOf(entry, error));
    }
  };
  const pending = changes.filter(only);

  const applies = staged(having(pending, "missing", "changed", "max-unavailable"));
  await allInOrder(applies.configuration.map(write));
  const unwritten = having(changes, "missing", "changed", "terminating").filter((entry) => !written.includes(entry));
  const workloads = withFreshSecrets(applies.workloads, unwritten);
  beforeRollout?.(having(workloads, "missing", "changed").map(({ object }) => object));
  await allInOrder(workloads.map(write));

  const extra = staged(having(pending, "extra"));
  await allInOrder(extra.workloads.map(write));
  await allInOrder((await withoutMountedSecrets(writer.client, extra.configuration)).map(write));
  return { written, refusals };
}

function staged(entries: readonly ChangeSetEntry[]): Record<"configuration" | "workloads", ChangeSetEntry[]> {
  return {
    configuration: entries.filter(({ object }) => !isWorkload(object)),
    workloads: entries.filter(({ object }) => isWorkload(object)),
  };
}

/** Pods that rolled onto the old Secret would not roll again when the new one lands. */
function withFreshSecrets(
  workloads: readonly ChangeSetEntry[],
  unwritten: readonly ChangeSetEntry[],
): ChangeSetEntry[] {
  const stale = unwritten.flatMap(({ object }) => (object.kind === "Secret" ? object.metadata.name : []));
  return workloads.filter(({ object }) => !mountedSecrets(object).some((name) => stale.includes(name)));
}

/** A pod that loses its Secret cannot restart its containers. */
async function withoutMountedSecrets(
  client: KubeClient,
  extra: readonly ChangeSetEntry[],
): Promise<readonly ChangeSetEntry[]> {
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

function refusalOf({ sync, object }: ChangeSetEntry, { finding }: KubeError): Finding {
  const name = shortName(object);
  const message = `${name} cannot be ${sync === "extra" ? "deleted" : "applied"}: ${finding.message}`;
  return { ...finding, reason: "WriteRefused", message, object: name, next: kubectl(object, `get ${name}`) };
}
