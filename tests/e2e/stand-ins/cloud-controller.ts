import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Api, Json } from "../../support/cluster/api.ts";
import { UNINITIALIZED } from "../../support/kubelet/nodes.ts";
import { lead } from "../../support/programs/lease.ts";
import { logIn, readCloudConf, type Session } from "./openstack.ts";
import { exit, inCluster, log, readFlags } from "./program.ts";

export async function cloudController() {
  const flags = readFlags(
    "cluster-name cloud-config cloud-provider use-service-account-credentials bind-address webhook-secure-port",
  );
  const conf = readCloudConf(flags["cloud-config"]);
  const cloud = await logIn(conf).catch(({ message }) =>
    exit(255, "F", `Cloud provider could not be initialized: could not init cloud provider "openstack": ${message}`),
  );
  const api = inCluster();
  await lead(api, "cloud-controller-manager", `${hostname()}_${randomUUID()}`, 2000, () =>
    exit(1, "E", '"leaderelection lost"'),
  );
  // Only the leader meets these two services, so a fault in them ends it long after its start.
  await requireService(cloud, "network", "Network", conf);
  if (conf.LoadBalancer?.enabled !== "false") await requireService(cloud, "load-balancer", "LoadBalancer", conf);
  for (; ; await sleep(1000)) await initializeNodes(api, cloud).catch(({ message }) => log("E", message));
}

function requireService(cloud: Session, type: string, title: string, conf: Json) {
  return cloud.call(type, "GET", "/").catch(({ message }) => {
    const cause = `failed to find ${type} v2  endpoint for region ${conf.Global.region}: ${message}`;
    exit(255, "F", `Failed to create an OpenStack ${title} client: ${cause}`);
  });
}

async function initializeNodes(api: Api, cloud: Session) {
  for (const { metadata, spec } of await api.list("Node")) {
    const taints = spec.taints?.filter(({ key }: Json) => key !== UNINITIALIZED);
    if (taints?.length === spec.taints?.length) continue;
    const [server] = (await cloud.call("compute", "GET", `/servers/detail?name=^${metadata.name}$`)).servers;
    if (!server)
      throw new Error(`error syncing '${metadata.name}': failed to get instance metadata: instance not found`);
    const addresses = [
      { type: "InternalIP", address: server.addresses.cluster[0].addr },
      { type: "Hostname", address: metadata.name },
    ];
    await api.patchStatus("Node", metadata.name, { status: { addresses } });
    const labels = { "topology.kubernetes.io/zone": server["OS-EXT-AZ:availability_zone"] };
    await api.patch(
      "Node",
      metadata.name,
      { metadata: { labels }, spec: { taints, providerID: `openstack:///${server.id}` } },
      "merge",
    );
  }
}
