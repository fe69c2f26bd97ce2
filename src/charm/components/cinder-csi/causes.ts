import type { MessageRule } from "../../../base/explanation.ts";
import type { CauseRule } from "../../../dependents/causes.ts";
import { during, MORE_QUOTA } from "../../../dependents/causes.ts";

export const CINDER_CAUSES: readonly CauseRule[] = [
  ...during(
    ["ClaimFailing", "ResizeFailing", "SnapshotFailing"],
    [/larger than maximum allowed limit/, "size", "user", "Cinder allows no volume of that size"],
    [
      /but got 413 instead|exceeds allowed|Maximum number of (?:volumes|snapshots|backups)|due to exceeded quota/,
      "quota",
      "cloud",
      "Cinder's quota is full",
      MORE_QUOTA,
    ],
  ),
  ...during(
    ["ClaimFailing"],
    [/Availability zone '([^']{0,64})' is invalid/, "zone", "class", "Cinder has no zone $1"],
    [
      /Volume type (?:with name )?(\S{1,64}) could not be found/,
      "volume-type",
      "class",
      "Cinder has no volume type $1",
    ],
    [
      /(?:Volume|Snapshot|Backup) \S+ (?:not|could not be) found|Source Volume \S+ not found/,
      "data-source",
      "user",
      "Cinder does not know its data source",
    ],
  ),
  [/inline ephemeral volumes support is removed/, "request", "user", "inline volumes are not supported"],
  [
    /not available with ignore-volume-microversion/,
    "option",
    "charm",
    "ignore-volume-microversion forbids it",
    "check extra-cloud-conf",
  ],
  ...during(["DeletionFailing"], [/have snapshots/, "volume-busy", "user", "the volume is busy or has snapshots"]),
  ...during(
    ["AttachmentFailing"],
    [/Instance \S+ (?:not|could not be) found/, "server", "charm", "Nova does not know the node"],
    [
      /maximum allowed number \((\d+)\) of disk devices/,
      "disks",
      "charm",
      "the node has all the $1 disks that Nova allows",
      "set a lower node-volume-attach-limit under [BlockStorage] in extra-cloud-conf",
    ],
    [
      /not in the same availability_zone/,
      "zone",
      "class",
      "Nova attaches no volume of another zone",
      "set topology=true",
    ],
  ),
  [/Volume \S+ (?:not|could not be) found/, "volume-gone", "cloud", "Cinder does not know the volume"],
  [/failed to be attached within|not in target state/, "stuck", "cloud", "the volume does not reach its state in time"],
  ...during(
    ["MountFailing", "ResizeFailing"],
    [/Unable to find Device path/, "device", "cloud", "the disk does not appear on the node"],
  ),
  ...during(
    ["SnapshotFailing"],
    [/cinder-backup could not be found/, "backups", "cloud", "Cinder has no backup service", "take a snapshot instead"],
    [
      /status must be available.*in-use|status must be available\W*$/s,
      "force-create",
      "user",
      "the snapshot class lacks force-create",
    ],
  ),
  [/status must be /, "volume-state", "cloud", "the volume is in the wrong state: $0"],
];

export const CINDER_LOG_LINES: readonly MessageRule[] = [
  [
    /unable to retrieve instance id of node|error fetching \S+meta_data\.json/,
    "no instance metadata",
    true,
    "enable a config drive or the metadata service",
  ],
  [
    /topology value collision: .*zone\W+([\w.-]+)\W+but existing label is .*zone\W+([\w.-]+)/,
    "zone $1 collides with its label $2",
    true,
    "remove the node's Cinder zone label",
  ],
  [
    /^(?!.*failed to find \S+ v\d).*No suitable endpoint could be found/s,
    "no suitable endpoint in the catalog",
    true,
    "check region and Cinder v3",
  ],
];
