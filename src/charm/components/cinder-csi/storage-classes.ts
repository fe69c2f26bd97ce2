import { cloudName, oneOf } from "../../../base/option-values.ts";
import type { Config } from "../../generated/config.ts";
import { type Entry, readEntries, requireDistinct } from "../class-list.ts";
import { type ClassTraits, POLICIES, TRAIT_SPELLINGS, traitsOf } from "../class-traits.ts";

export const MAIN_CLASS = "csi-cinder-default";
/** cdk-addons' class. Claims may still name it, and it is never ours to change or delete. */
export const CDK_CLASS = "cdk-cinder";

const FORM = {
  option: "storage-classes",
  example: "{name: fast, volume-type: ssd}",
  spellings: [
    ...TRAIT_SPELLINGS,
    ["volume-type", "type"],
    ["fs-type", "file-system", "file-system-type"],
    ["allowed-zones", "zones"],
  ],
  cureFor: (key: string) =>
    /encrypt|luks|kms|iops|throughput|qos|multi-?attach/i.test(key)
      ? "Cinder decides that by type, so set volume-type"
      : undefined,
} as const;
/** The provisioner reads these. The driver itself reads only the type and the zone. */
const PROVISIONERS_OWN = /^(csi\.storage\.k8s\.io\/[a-z-]+-secret-name(space)?|csi\w+SecretName(space)?|fs[tT]ype)$/;

export interface StorageClass extends ClassTraits {
  readonly zone: string;
  readonly allowedZones: readonly string[];
}

export function storageClassesOf(config: Config): StorageClass[] {
  const zone = cloudName("availability-zone", config["availability-zone"]);
  const main: StorageClass = {
    name: MAIN_CLASS,
    zone,
    parameters: zone ? { availability: zone } : {},
    mountOptions: [],
    bindingMode: "WaitForFirstConsumer",
    allowedZones: [],
    reclaimPolicy: oneOf("reclaim-policy", config["reclaim-policy"], POLICIES),
    allowExpansion: true,
    isDefault: config["storage-class-default"],
  };
  const classes = [main, ...readEntries(FORM, config[FORM.option]).map(readClass)];
  const reserved = { name: CDK_CLASS, isDefault: false };
  requireDistinct(FORM.option, [reserved, ...classes], "keep one (see storage-class-default)");
  return classes;
}

function readClass(entry: Entry<(typeof FORM.spellings)[number][0]>): StorageClass {
  const named = {
    availability: entry.cloudName("availability-zone"),
    type: entry.cloudName("volume-type"),
    "csi.storage.k8s.io/fstype": entry
      .shaped("fs-type", /^\w+$/, "give a file system such as ext4 or xfs")
      .toLowerCase(),
  };
  const traits = traitsOf(entry, { named, further: PROVISIONERS_OWN });
  return { ...traits, zone: traits.parameters.availability ?? "", allowedZones: entry.words("allowed-zones") };
}
