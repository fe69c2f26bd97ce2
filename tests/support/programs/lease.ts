import { setTimeout as sleep } from "node:timers/promises";
import { type Api, ignore, pathOf } from "../cluster/api.ts";

export const DRIVER = "cinder.csi.openstack.org";

/** By the name of the container that competes for it. */
export const LEASES: Record<string, string> = {
  "openstack-cloud-controller-manager": "cloud-controller-manager",
  "csi-provisioner": "cinder-csi-openstack-org",
  "csi-attacher": "external-attacher-leader-cinder-csi-openstack-org",
  "csi-resizer": "external-resizer-cinder-csi-openstack-org",
  "csi-snapshotter": "external-snapshotter-leader-cinder-csi-openstack-org",
};

export const SHARE_DRIVER = "nfs.manila.csi.openstack.org";

export const SHARE_LEASES: Record<string, string> = {
  "csi-provisioner": "nfs-manila-csi-openstack-org",
  "csi-resizer": "external-resizer-nfs-manila-csi-openstack-org",
  "csi-snapshotter": "external-snapshotter-leader-nfs-manila-csi-openstack-org",
};

export const microTime = (agoMs = 0) => new Date(Date.now() - agoMs).toISOString().replace("Z", "000Z");

/** One try at taking or renewing a Lease. Another's is taken once it has expired, or with `backdateMs` at once. */
export async function holdLease(api: Api, name: string, holder: string, backdateMs = 0, startedAt = 0) {
  const lease = await api.get("Lease", name);
  const { holderIdentity, renewTime, acquireTime, leaseTransitions = 0 } = lease?.spec ?? {};
  const isOurs = holderIdentity === holder;
  if (holderIdentity && !isOurs && !backdateMs && Date.parse(renewTime) + 15_000 > Date.now()) return false;
  const spec = {
    holderIdentity: holder,
    // Backdated time is for tests that share a busy machine, where a renewal can be late.
    leaseDurationSeconds: backdateMs ? 900 : 15,
    acquireTime: isOurs ? acquireTime : microTime(Math.min(backdateMs, Date.now() - startedAt)),
    renewTime: microTime(),
    leaseTransitions: leaseTransitions + Number(Boolean(lease) && !isOurs),
  };
  const written = lease
    ? api.request("PUT", pathOf("Lease", name), { ...lease, spec })
    : api.create({ kind: "Lease", metadata: { name }, spec });
  return Boolean(await written.catch(ignore(409)));
}

/** Resolves once `holder` leads, and then renews for good. Like the real programs, it never gives the Lease up. */
export async function lead(api: Api, name: string, holder: string, retryMs: number, onLost: () => void) {
  const hold = () => holdLease(api, name, holder).catch(() => false);
  while (!(await hold())) await sleep(retryMs);
  let renewedAt = Date.now();
  setInterval(async () => {
    if (await hold()) renewedAt = Date.now();
    else if (Date.now() - renewedAt > 10_000) onLost();
  }, retryMs);
}
