import { hasCode, ignoring, KubeError } from "./errors.ts";
import { kindNamed } from "./kinds.ts";
import { extractOurs } from "./managed-fields.ts";
import { isWorkload } from "./objects.ts";
import { relabel } from "./take-over.ts";
import type { KubeObject, Metadata } from "./types.ts";
import type { KubeWriter } from "./writer.ts";

const IMMUTABLE = /immutable|updates to .* are forbidden|cannot change roleRef/i;

/** Applies an object. Where the live one is what makes that invalid, and only there, it clears the way. */
export async function applyOver(writer: KubeWriter, wanted: KubeObject, live: KubeObject | undefined): Promise<void> {
  try {
    await writer.apply(wanted);
  } catch (error) {
    if (!live || !hasCode(error, 422)) throw error;
    if (onlyImmutableFields(error)) {
      if (kindNamed(wanted.kind).neverReplace) throw error;
      return replace(writer, wanted, live);
    }
    // Without the right to update, this dry run tells nothing, and the first error is still the cause.
    if (!(await writer.client.dryRun("replace", wanted).catch(ignoring(422, 403)))) throw error;
    await dropOthersFields(writer, wanted, live);
  }
}

export function onlyImmutableFields(error: unknown): boolean {
  const causes = (error instanceof KubeError && error.status.details?.causes) || [];
  return causes.length > 0 && causes.every(({ message = "" }) => IMMUTABLE.test(message));
}

async function replace(writer: KubeWriter, wanted: KubeObject, live: KubeObject): Promise<void> {
  // The server validates and admits a new object before it finds the name taken, so that answer means all else is fine.
  await writer.client.dryRun("create", wanted).catch(ignoring(409));
  await writer.delete(live);
  // A finalizer may keep the old one for a while. The next reading finds it terminating.
  const created = await writer.apply(wanted).catch(ignoring(422));
  const metadata = othersMetadata(live, writer.client.manager);
  if (created && metadata) await writer.mergePatch(created, { metadata }, `${writer.client.manager}-replace`);
}

/** The labels and annotations that others gave an object of ours. Undefined if there are none. */
function othersMetadata(live: KubeObject, manager: string): Pick<Metadata, "labels" | "annotations"> | undefined {
  const ours = extractOurs(live, manager)?.metadata;
  if (!ours || isWorkload(live)) return undefined;
  const [labels, annotations] = (["labels", "annotations"] as const).map((field) =>
    Object.fromEntries(Object.entries(live.metadata[field] ?? {}).filter(([key]) => ours[field]?.[key] === undefined)),
  );
  return Object.keys({ ...labels, ...annotations }).length > 0 ? { labels, annotations } : undefined;
}

/** Undoes an edit that excludes a field of ours, such as a `valueFrom` in the place of our `value`. */
async function dropOthersFields(writer: KubeWriter, wanted: KubeObject, live: KubeObject): Promise<void> {
  await relabel(writer, live, [], { labels: {} });
  await writer.apply(wanted);
}
