import type { Finding } from "../base/finding.ts";
import { kubectl, shortName } from "../health/objects.ts";
import type { KubeClient } from "./client.ts";
import { type Compared, having } from "./compare.ts";
import { hasCode, KubeError } from "./errors.ts";
import { idOf, isWorkload, type KubeObject, mountedSecrets } from "./objects.ts";

const IMMUTABLE = /immutable|updates to .* are forbidden|cannot change roleRef/i;

export interface Converging {
  /** Objects that the server turned down in this hook, by id. They are not tried twice. */
  readonly refused: Map<string, Finding>;
  /** Limits the writes to some objects. */
  readonly only?: (entry: Compared) => boolean;
  /** Called before a pod template is written. */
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
  const written = new Set<string>();
  const pending = having(compared, "missing", "changed", "pace", "extra").filter(
    (entry) => only(entry) && !refused.has(idOf(entry.object)),
  );
  const writeAll = async (entries: readonly Compared[]): Promise<void> => {
    const write = async (entry: Compared): Promise<void> => {
      try {
        await (entry.standing === "extra" ? client.delete(entry.object) : applyOrReplace(client, entry));
        written.add(idOf(entry.object));
      } catch (error) {
        if (!(error instanceof KubeError && error.isRefusal)) throw error;
        refused.set(idOf(entry.object), refusalOf(entry, error));
      }
    };
    await Promise.all(entries.map(write));
  };
  const applies = having(pending, "missing", "changed", "pace");
  await writeAll(applies.filter(({ object }) => !isWorkload(object)));

  // Pods that rolled onto the old Secret would not roll again when the new one lands.
  const staleSecrets = having(compared, "missing", "changed", "terminating")
    .filter(({ object }) => object.kind === "Secret" && !written.has(idOf(object)))
    .map(({ object }) => object.metadata.name);
  const workloads = applies.filter(
    ({ object }) => isWorkload(object) && !mountedSecrets(object).some((name) => staleSecrets.includes(name)),
  );
  const rolling = having(workloads, "missing", "changed");
  if (rolling.length > 0) beforeRollout(rolling.map(({ object }) => object));
  await writeAll(workloads);

  const extra = having(pending, "extra");
  await writeAll(extra.filter(({ object }) => isWorkload(object)));
  await writeAll(
    await withoutMountedSecrets(
      client,
      extra.filter(({ object }) => !isWorkload(object)),
    ),
  );
  return written.size > 0;
}

async function applyOrReplace(client: KubeClient, { object, live }: Compared): Promise<void> {
  try {
    await client.apply(object);
  } catch (error) {
    if (!live || !onlyImmutableFields(error)) throw error;
    // The server validates and admits a new object before it finds the name taken, so "already exists" means all else is fine.
    await client.rehearse("POST", object).catch((refusal: unknown) => {
      if (!hasCode(refusal, 409)) throw refusal;
    });
    await client.delete(live);
    await client.apply(object);
  }
}

function onlyImmutableFields(error: unknown): boolean {
  const causes = (error instanceof KubeError && error.status.code === 422 && error.status.details?.causes) || [];
  return causes.length > 0 && causes.every(({ message = "" }) => IMMUTABLE.test(message));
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
