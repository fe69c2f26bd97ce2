import type { KubeObject } from "../../../kube/types.ts";
import { type NamedClass, readEntries, requireDistinct } from "../class-list.ts";
import { POLICIES } from "../class-traits.ts";
import { fromTemplate } from "../templates.ts";

const FORM = {
  option: "snapshot-classes",
  example: "{name: nightly, type: backup}",
  spellings: [["name"], ["type"], ["deletion-policy"], ["default", "is-default"]],
  cureFor: (key: string) => (/reclaim/i.test(key) ? "did you mean deletion-policy?" : undefined),
} as const;

export interface SnapshotClass extends NamedClass {
  /** A backup is a copy outside the volume's back end, and outlives the volume. */
  readonly type: "snapshot" | "backup";
  readonly deletionPolicy: string;
}

const MAIN: SnapshotClass = {
  name: "csi-cinder-snapshots",
  type: "snapshot",
  deletionPolicy: "Delete",
  isDefault: false,
};

export function snapshotClassesOf(raw: string): SnapshotClass[] {
  const further = readEntries(FORM, raw).map((entry) => ({
    name: entry.name,
    type: entry.choice("type", ["snapshot", "backup"]),
    deletionPolicy: entry.choice("deletion-policy", POLICIES),
    isDefault: entry.flag("default", false),
  }));
  requireDistinct(FORM.option, [MAIN, ...further]);
  return [MAIN, ...further];
}

export function renderSnapshotClass({ name, type, deletionPolicy, isDefault }: SnapshotClass): KubeObject[] {
  return fromTemplate("cinder-csi/snapshot-class", {
    name,
    deletionPolicy,
    type: type === "backup" ? type : undefined,
    // A class that is not the default leaves the annotation to whoever wants to set it.
    annotations: isDefault ? { "snapshot.storage.kubernetes.io/is-default-class": "true" } : undefined,
  });
}
