import type { MessageRule } from "../../../base/explanation.ts";
import type { CauseRule } from "../../../dependents/causes.ts";
import { MORE_QUOTA } from "../../../dependents/causes.ts";

export const CINDER_CAUSES: readonly CauseRule[] = [
  [/larger than maximum allowed limit/, "size", "user", "Cinder allows no volume of that size"],
  [
    /but got 413 instead|exceeds allowed|Maximum number of (?:volumes|snapshots)|due to exceeded quota/,
    "quota",
    "cloud",
    "Cinder's quota is full",
    MORE_QUOTA,
  ],
  [/Availability zone '([^']{0,64})' is invalid/, "zone", "class", "Cinder has no zone $1"],
  [/Volume type (?:with name )?(\S{1,64}) could not be found/, "volume-type", "class", "Cinder has no volume type $1"],
  [/inline ephemeral volumes support is removed/, "request", "user", "inline volumes are not supported"],
  [
    /not available with ignore-volume-microversion/,
    "option",
    "charm",
    "ignore-volume-microversion forbids it",
    "check extra-cloud-conf",
  ],
  [/have snapshots/, "volume-busy", "user", "the volume is busy or has snapshots"],
  [/Instance \S+ (?:not|could not be) found/, "server", "charm", "Nova does not know the node"],
  [/Volume \S+ (?:not|could not be) found/, "volume-gone", "cloud", "Cinder does not know the volume"],
  [/failed to be attached within|not in target state/, "stuck", "cloud", "the volume does not reach its state in time"],
  [/Unable to find Device path/, "device", "cloud", "the disk does not appear on the node"],
  [/status must be available/, "force-create", "user", "the snapshot class lacks force-create"],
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
