import type { Mapping } from "../../../base/json.ts";
import type { Asker } from "../../../openstack/needs.ts";
import { type Quota, quotasIn } from "../../../openstack/quotas.ts";
import { type Stock, type Stocktaking, type Stored, type Taken, takeSnapshots, takeVolumes } from "../holdings.ts";
import { MANILA } from "./cloud.ts";
import { DRIVER } from "./names.ts";

const MARKS = { api: MANILA, driver: DRIVER, clusterKey: "manila.csi.openstack.org/cluster" };

export const MANILA_STOCKS: readonly Stock[] = [
  {
    kind: "share",
    deletion: "share delete",
    keptFor: "its class had the policy Retain, or another cluster has imported it",
    take: (ask) =>
      takeVolumes(ask, { ...MARKS, path: "shares" }, ({ csi }) =>
        csi?.driver === DRIVER ? csi.volumeHandle : undefined,
      ),
  },
  {
    kind: "share-snapshot",
    deletion: "share snapshot delete",
    keptFor: "its class or its content had the policy Retain, or someone took it by hand",
    take: takeShareSnapshots,
  },
];

/** A share's snapshot has no mark of the cluster, so it takes that of its share. */
async function takeShareSnapshots(ask: Stocktaking): Promise<Taken> {
  const shares = await ask.owned<Stored>(MANILA, "shares/detail", "shares");
  const marks = new Map(shares.map(({ id, metadata }) => [id, metadata]));
  const snapshots = await ask.owned<Stored & { readonly share_id: string }>(MANILA, "snapshots/detail", "snapshots");
  const marked = snapshots.map((it) => ({ ...it, metadata: marks.get(it.share_id) }));
  return takeSnapshots(ask, { ...MARKS, path: "snapshots" }, marked);
}

export async function manilaQuotas({ open, account }: Asker): Promise<Quota[]> {
  const answer = await open(MANILA).read<Mapping>(`quota-sets/${account.projectId}/detail`, "quota_set");
  return quotasIn(MANILA.name, answer, ["shares", "gigabytes", "snapshots", "snapshot_gigabytes"]);
}
