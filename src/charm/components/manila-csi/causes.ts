import type { MessageRule } from "../../../base/explanation.ts";
import { type CauseRule, during, MORE_QUOTA } from "../../../dependents/causes.ts";

/** The plugin quotes Manila's answer or, for a share that ends in error, Manila's last message about it. */
export const MANILA_CAUSES: readonly CauseRule[] = [
  ...during(
    ["ClaimFailing", "ResizeFailing", "SnapshotFailing"],
    [/ShareSizeExceedsLimit/, "size", "user", "Manila allows no share of that size"],
    [/but got 413 instead|ExceedsAvailableQuota|LimitExceeded/, "quota", "cloud", "Manila's quota is full", MORE_QUOTA],
    [
      /No storage could be allocated.{0,60}?(\w{1,40}) filter didn't succeed/,
      "back-end",
      "cloud",
      "no back end of Manila passes its $1 filter",
    ],
    [/No storage could be allocated/, "back-end", "cloud", "no back end of Manila can take the share"],
    [/failed to extend share/, "stuck", "cloud", "Manila's back end failed to extend the share"],
    [/must advertise snapshot_support/, "share-type", "user", "the share type takes no snapshots"],
    [/deadline exceeded while waiting/, "stuck", "cloud", "the share does not reach its state in time"],
  ),
  ...during(
    ["ClaimFailing"],
    [/Share type (?:\S{1,64} )?(?:not|could not be) found/, "share-type", "class", "Manila has no such share type"],
    [/Availability zone (\S{1,64}) could not be found/, "zone", "class", "Manila has no zone $1"],
    [/Share network (\S{1,64}) could not be found/, "share-network", "class", "Manila has no share network $1"],
    [/Share network must be set/, "share-network", "class", "the share type needs a share network"],
    [/does not expect share-network/, "share-network", "class", "the share type takes no share network"],
    [/Invalid share protocol provided/, "protocol", "cloud", "Manila does not offer NFS"],
    [
      /Could not find an existing share server|failed to create share server|network port on the share network/,
      "share-server",
      "cloud",
      "Manila can make no share server on the share network",
    ],
    [/volume cloning is not supported/, "request", "user", "a share cannot be cloned"],
    [/block access type (?:is )?not allowed/, "request", "user", "a share is no block device"],
  ),
  ...during(["DeletionFailing"], [/dependent snapshots/, "volume-busy", "user", "the share has snapshots"]),
  ...during(
    ["MountFailing"],
    [
      /shareAccessID\b/,
      "release",
      "charm",
      "releases before 1.35 cannot mount this volume",
      "set storage-release to 1.35 or later",
    ],
    [/cannot find access right/, "access", "user", "the share's access rule has been deleted"],
    [
      /access denied by server/,
      "access",
      "class",
      "the share does not admit the node",
      "add the node's address to the share's access rules, and to clients",
    ],
    [
      /mount\.nfs: (Connection timed out|Connection refused|No route to host|Network is unreachable)/,
      "share-unreachable",
      "cloud",
      "the node does not reach the share: $1",
    ],
    [/mount\.nfs: No such device|unknown filesystem type 'nfs/, "nfs", "user", "the node's kernel has no NFS client"],
  ),
  [/secrets \\?"([\w.-]{1,64})\\?" (?:is forbidden|not found)/, "secret", "class", "its Secret $1 cannot be read"],
  [/invalid OpenStack secrets/, "secret", "class", "the driver refuses the Secret that it names"],
  [/connecting to fwd plugin/, "node-plugin", "charm", "the NFS plugin does not answer"],
];

export const MANILA_LOG_LINES: readonly MessageRule[] = [
  [/failed to initialize proxied CSI driver|connecting to fwd plugin/, "the NFS plugin does not answer", false],
];
