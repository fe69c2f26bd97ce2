import type { Model } from "../../../framework/index.ts";
import { looseFloatingIps } from "../../../openstack/balancer/address.ts";
import type { Cloud } from "../../../openstack/balancer/api.ts";
import { deleteBalancer } from "../../../openstack/balancer/converge.ts";
import { markOf } from "./requests.ts";

/** Deletes a balancer that nothing asks for, and names the floating IP that stays. */
export async function deleteUnrequested(
  model: Model,
  cloud: Cloud,
  name: string,
  consumer: string | undefined,
): Promise<void> {
  const identity = { name, mark: markOf(model.environment) };
  await deleteBalancer(cloud, identity, consumer);
  model.log("INFO", `deleted load balancer ${name}`);
  for (const { id, floating_ip_address: address } of await looseFloatingIps(cloud, identity))
    model.log(
      "WARNING",
      `its floating IP ${address} stays; to release it, run scrub-resources, or: openstack floating ip delete ${id}`,
    );
}
