import { readFileSync } from "node:fs";
import { Cluster, Juju, PASSWORD } from "../support/index.ts";
import { createTenant, startCloud, startManila } from "../support/openstack/index.ts";
import { Deployment } from "../support/world.ts";
import { imageArchives } from "./node/images.ts";
import { NODE_ADDRESS, NODE_NAME, startNode } from "./node/node.ts";

/** The programs would otherwise also ask the cloud's metadata address. */
export const CONFIG_DRIVE_ONLY = "[Metadata]\nsearch-order = configDrive\n";

export type RealWorld = Awaited<ReturnType<typeof realWorld>>;

/** One real node, which is a server in a real cloud. Only Juju is a stand-in, and by default the pods' programs. */
export async function realWorld({ joinedEarly = false, disks = false, shares = false } = {}) {
  const id = readFileSync("/etc/machine-id", "utf8").trim();
  const server = { id, name: NODE_NAME, zone: "nova", address: NODE_ADDRESS };
  const starting = startCloud({ tls: true, host: NODE_ADDRESS, pageSize: 1000, volumeZones: ["nova"], disks });
  const w = new Deployment();
  w.cluster = await Cluster.start({ realNode: true });
  const { minor } = await w.api.request("GET", "/version");
  const node = await startNode(w.cluster, await imageArchives(Number.parseInt(minor, 10), server, shares), joinedEarly);
  const cloud = await starting;
  const manila = shares ? await startManila(cloud.address, cloud.certificates, NODE_ADDRESS) : undefined;
  await manila?.addToCatalog();
  w.tenant = await createTenant(cloud.address, PASSWORD);
  await w.tenant.addServers([server]);
  const network = await w.tenant.createNetwork();
  const fixed_ips = [{ subnet_id: network.subnet.id, ip_address: NODE_ADDRESS }];
  const port = { network_id: network.network.id, fixed_ips, device_owner: "compute:nova", device_id: server.id };
  await w.tenant.member.neutron.post("/ports", { port });
  w.juju = await Juju.start();
  const stop = () => Promise.all([w.juju.stop(), node.stop(), manila?.close(), cloud.close(), w.cluster.stop()]);
  return Object.assign(w, { cloud, manila, node, network, server, stop });
}
