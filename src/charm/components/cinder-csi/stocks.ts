import type { Mapping } from "../../../base/json.ts";
import type { Asker } from "../../../openstack/needs.ts";
import type { Quota } from "../../../openstack/quotas.ts";
import { quotasIn } from "../../../openstack/quotas.ts";
import type { Stock } from "../holdings.ts";
import { takeSnapshots, takeVolumes } from "../holdings.ts";
import { CINDER } from "./cloud.ts";
import { DRIVER } from "./names.ts";

const MARKS = { driver: DRIVER, clusterKey: `${DRIVER}/cluster` };
/** A backup shows its metadata only from this version. */
const WITH_BACKUP_METADATA = { ...CINDER, headers: { "openstack-api-version": "volume 3.43" } };
const RETAINED = "its class or its content had the policy Retain, or another cluster has imported it";

export const CINDER_STOCKS: readonly Stock[] = [
  {
    kind: "volume",
    deletion: "volume delete",
    keptFor: "its class had the policy Retain, or another cluster has imported it",
    take: (ask) =>
      takeVolumes(ask, { ...MARKS, api: CINDER, path: "volumes" }, ({ csi, cinder }) =>
        csi?.driver === DRIVER ? csi.volumeHandle : cinder?.volumeID,
      ),
  },
  {
    kind: "snapshot",
    deletion: "volume snapshot delete",
    keptFor: RETAINED,
    take: (ask) => takeSnapshots(ask, { ...MARKS, api: CINDER, path: "snapshots" }),
  },
  {
    kind: "backup",
    deletion: "volume backup delete",
    keptFor: RETAINED,
    take: (ask) => takeSnapshots(ask, { ...MARKS, api: WITH_BACKUP_METADATA, path: "backups" }),
  },
];

export async function cinderQuotas({ open, account }: Asker): Promise<Quota[]> {
  const answer = await open(CINDER).read<Mapping>(`os-quota-sets/${account.projectId}`, "quota_set", { usage: "true" });
  const named = ["volumes", "gigabytes", "snapshots", "backups", "backup_gigabytes"];
  return quotasIn(CINDER.name, answer, named, /^(volumes|gigabytes|snapshots)_/);
}
