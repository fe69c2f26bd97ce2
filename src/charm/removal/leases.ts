import { timeOf } from "../../base/time.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { reference } from "../../kube/objects.ts";
import type { KubeObject, LeaseSpec } from "../../kube/types.ts";
import { LEASES } from "../components/footprint.ts";
import { NAMESPACE } from "../names.ts";

/** The Leases of our programs that exist. A login that may not read Leases sees none. */
export async function readLeases(client: KubeClient): Promise<KubeObject[]> {
  const leases = LEASES.map((name) => client.get(reference("Lease", name, NAMESPACE)).catch(ignoring(403)));
  return (await Promise.all(leases)).filter((lease) => lease !== undefined);
}

/**
 * What to do with the Leases once our pods are gone. One that has been renewed since `before` is another
 * controller's, as every cloud's controller uses the same name. Any other is ours, and goes when it has expired.
 */
export function sortLeases(
  leases: readonly KubeObject[],
  before: readonly KubeObject[],
  now: number,
): Record<"expired" | "expiring", KubeObject[]> {
  const specOf = ({ spec }: KubeObject): LeaseSpec => spec ?? {};
  const isUnchanged = (lease: KubeObject): boolean =>
    before.some((it) => it.metadata.uid === lease.metadata.uid && specOf(it).renewTime === specOf(lease).renewTime);
  const { expired = [], expiring = [] } = Object.groupBy(leases.filter(isUnchanged), (lease) => {
    const { holderIdentity, renewTime, leaseDurationSeconds = 0 } = specOf(lease);
    return holderIdentity && (timeOf(renewTime) ?? 0) + leaseDurationSeconds * 1000 > now ? "expiring" : "expired";
  });
  return { expired, expiring };
}
