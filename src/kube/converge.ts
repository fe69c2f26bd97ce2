import type { Finding } from "../base/finding.ts";
import { settleAll } from "../base/settle.ts";
import { kubectl, shortName } from "../health/objects.ts";
import { applyOver } from "./apply.ts";
import type { KubeClient } from "./client.ts";
import { type Compared, having } from "./compare.ts";
import { isRefusal, type KubeError } from "./errors.ts";
import { idOf, isWorkload, type KubeObject, mountedSecrets } from "./objects.ts";

interface Converging {
  /** Objects that the server turned down in this hook, by id. They are not tried twice. */
  readonly refused: Map<string, Finding>;
  /** Limits the writes to some objects. */
  readonly only?: (entry: Compared) => boolean;
  /** Called with the workloads whose pod templates are about to be written. */
  readonly beforeRollout: (workloads: readonly KubeObject[]) => void;
}

/**
 * Applies what differs, configuration before workloads, and prunes. Returns whether anything was written.
 * An object that the server refuses holds back nothing but the workloads that mount it.
 */
export async function converge(
  client: KubeClient,
  compared: readonly Compared[],
  { refused, only = () => true, beforeRollout }: Converging,
): Promise<boolean> {
  const written = new Set<Compared>();
  const write = async (entry: Compared): Promise<void> => {
    const { standing, object, live } = entry;
    try {
      await (standing === "extra" ? client.delete(object) : applyOver(client, object, live));
      written.add(entry);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      refused.set(idOf(object), refusalOf(entry, error));
    }
  };
  const pending = compared.filter((entry) => only(entry) && !refused.has(idOf(entry.object)));

  const applies = staged(having(pending, "missing", "changed", "pace"));
  await settleAll(applies.configuration.map(write));
  const unwritten = having(compared, "missing", "changed", "terminating").filter((entry) => !written.has(entry));
  const workloads = withFreshSecrets(applies.workloads, unwritten);
  beforeRollout(having(workloads, "missing", "changed").map(({ object }) => object));
  await settleAll(workloads.map(write));

  const extra = staged(having(pending, "extra"));
  await settleAll(extra.workloads.map(write));
  await settleAll((await withoutMountedSecrets(client, extra.configuration)).map(write));
  return written.size > 0;
}

function staged(entries: readonly Compared[]): Record<"configuration" | "workloads", Compared[]> {
  return {
    configuration: entries.filter(({ object }) => !isWorkload(object)),
    workloads: entries.filter(({ object }) => isWorkload(object)),
  };
}

/** Pods that rolled onto the old Secret would not roll again when the new one lands. */
function withFreshSecrets(workloads: readonly Compared[], unwritten: readonly Compared[]): Compared[] {
  const stale = unwritten.flatMap(({ object }) => (object.kind === "Secret" ? object.metadata.name : []));
  return workloads.filter(({ object }) => !mountedSecrets(object).some((name) => stale.includes(name)));
}

/** A pod that loses its Secret cannot restart its containers. */
async function withoutMountedSecrets(client: KubeClient, extra: readonly Compared[]): Promise<readonly Compared[]> {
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

function refusalOf({ standing, object }: Compared, { finding }: KubeError): Finding {
  const name = shortName(object);
  const message = `${name} cannot be ${standing === "extra" ? "deleted" : "applied"}: ${finding.message}`;
  return { ...finding, reason: "WriteRefused", message, object: name, next: kubectl(object, `get ${name}`) };
}
