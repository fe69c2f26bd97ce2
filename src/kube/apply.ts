import { ignoring, type KubeClient } from "./client.ts";
import { hasCode, KubeError } from "./errors.ts";
import type { KubeObject } from "./objects.ts";
import { relabel } from "./take-over.ts";

const IMMUTABLE = /immutable|updates to .* are forbidden|cannot change roleRef/i;

/** Applies an object. Where the live one is what makes that invalid, and only there, it clears the way. */
export async function applyOver(client: KubeClient, wanted: KubeObject, live: KubeObject | undefined): Promise<void> {
  try {
    await client.apply(wanted);
  } catch (error) {
    if (!live || !hasCode(error, 422)) throw error;
    if (onlyImmutableFields(error)) return replace(client, wanted, live);
    if (!(await client.rehearse("PUT", wanted).catch(ignoring(422)))) throw error;
    await dropOthersFields(client, wanted, live);
  }
}

function onlyImmutableFields(error: unknown): boolean {
  const causes = (error instanceof KubeError && error.status.details?.causes) || [];
  return causes.length > 0 && causes.every(({ message = "" }) => IMMUTABLE.test(message));
}

async function replace(client: KubeClient, wanted: KubeObject, live: KubeObject): Promise<void> {
  // The server validates and admits a new object before it finds the name taken, so that answer means all else is fine.
  await client.rehearse("POST", wanted).catch(ignoring(409));
  await client.delete(live);
  // A finalizer may keep the old one for a while. The next reading finds it terminating.
  await client.apply(wanted).catch(ignoring(422));
}

/** For an edit that excludes a field of ours, such as a `valueFrom` in the place of our `value`. */
async function dropOthersFields(client: KubeClient, wanted: KubeObject, live: KubeObject): Promise<void> {
  await relabel(client, live, [], { labels: {} });
  await client.apply(wanted);
}
