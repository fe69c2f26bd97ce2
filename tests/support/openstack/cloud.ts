import { setTimeout as sleep } from "node:timers/promises";
import { type Backend, makeCertificates, type ServiceName, startBackend } from "./backend.ts";
import { startFront } from "./front.ts";
import { client, type Json } from "./http.ts";
import { type Account, openKeystone, REGION, type ServiceType } from "./keystone.ts";
import { projectOf } from "./project.ts";
import type { CloudAddress } from "./tenant.ts";

export type Cloud = Awaited<ReturnType<typeof startCloud>>;

interface CloudOptions {
  tls?: boolean;
  pageSize?: number;
  /** The address that clients see. */
  host?: string;
  /** With these, Nova and Cinder run too, and Cinder has a back end in each of these zones. */
  volumeZones?: string[];
  /** Volumes are files, and Nova attaches them to this machine. */
  disks?: boolean;
}

export async function startCloud({ tls = false, pageSize = 2, host, volumeZones, disks = false }: CloudOptions = {}) {
  if (disks && !process.env.E2E_SANDBOX) throw new Error("Disks are attached only in the namespaces of `make e2e`");
  const closers: (() => Promise<void>)[] = [];
  const close = async () => void (await Promise.all(closers.map((closer) => closer())));
  async function launch(name: ServiceName, settings: object = {}) {
    const backend = await startBackend(name, settings);
    closers.push(backend.close);
    return backend;
  }

  try {
    const identity = await launch("keystone");
    const network = await launch("neutron", { pageSize, keystone: identity.url });
    const balancing = await launch("octavia", { pageSize, keystone: identity.url, neutron: network.url });
    const volumes = volumeZones && (await launch("cinder", { keystone: identity.url, zones: volumeZones, disks }));
    const compute =
      volumes && (await launch("nova", { keystone: identity.url, neutron: network.url, cinder: disks && volumes.url }));
    const certificates = tls ? await makeCertificates(host) : undefined;
    const keystone = await openKeystone(identity, certificates, host);
    closers.push(keystone.close);

    async function publish(name: ServiceName, types: ServiceType[], backend: Backend, path = "") {
      const front = await startFront(name, backend.url, keystone.traffic, certificates, host);
      closers.push(front.stop);
      for (const type of types) await keystone.moveService(type, front.url + path);
      await backend.ready();
      return { ...front, pid: backend.pid, output: backend.output };
    }
    const neutron = await publish("neutron", ["network"], network);
    const octavia = await publish("octavia", ["load-balancer"], balancing);
    const nova = compute && (await publish("nova", ["compute"], compute, "/v2.1"));
    const cinder = volumes && (await publish("cinder", ["volumev3", "block-storage"], volumes, "/v3"));
    if (disks) {
      // Cinder tells Nova there that an attached volume has grown.
      const [{ id: service_id }] = (await keystone.admin.get("/services?type=compute")).services;
      const endpoint = { service_id, interface: "admin", url: `${compute.url}/v2.1`, region_id: REGION };
      await keystone.admin.post("/endpoints", { endpoint });
    }
    const address: CloudAddress = {
      authUrl: keystone.authUrl,
      ca: keystone.ca?.root,
      adminToken: keystone.adminToken,
      backends: {
        keystone: identity.url,
        neutron: network.url,
        octavia: balancing.url,
        nova: compute?.url,
        cinder: volumes?.url,
      },
    };

    const clients = (token: string) => ({
      neutron: client(`${network.url}/v2.0`, () => token),
      octavia: client(`${balancing.url}/v2/lbaas`, () => token),
    });
    const admin = clients(keystone.adminToken);
    const project = async (account: Account) => projectOf(account, clients(await keystone.token(account)), admin);

    return {
      ...(await project(keystone.member)),
      keystone,
      neutron,
      octavia,
      nova,
      cinder,
      address,
      admin,
      traffic: keystone.traffic,
      close,
      certificates,
      /** A new, empty project with a member of its own, and the same helpers as the first. */
      newProject: async () => project(await keystone.createUser({ project: `project-${crypto.randomUUID()}` })),

      /** Keeps one balancer in PENDING_*, or without an id every balancer from its next change on. */
      hold: (id?: string) => balancing.control("hold", { id }),
      /** Ends all holds, and returns when the pending changes are done. */
      release: () => balancing.control("release"),
      setLag: (milliseconds: number) => balancing.control("set_lag", { milliseconds }),
      setError: (id: string) => balancing.control("set_error", { id }),
      /** Enables the OVN provider beside amphora, with this one as the default. */
      offerOvn: (provider: "amphora" | "ovn") => balancing.control("offer_ovn", { default: provider }),
      failNext: () => balancing.control("fail_next"),
      /** Octavia's status update for drivers, such as `{ members: [{ id, operating_status: "ERROR" }] }`. */
      report: (status: object) => balancing.control("report", { status }),

      /** Waits until the balancer has left PENDING_*. Returns it, or undefined once it is deleted. */
      async settled(id: string): Promise<Json> {
        const deadline = Date.now() + 120_000;
        while (Date.now() < deadline) {
          await balancing.control("wait");
          const { status, body } = await admin.octavia.send("GET", `/loadbalancers/${id}`);
          if (status === 404) return undefined;
          if (status !== 200) throw new Error(`balancer ${id}: ${status} ${JSON.stringify(body)}`);
          if (!body.loadbalancer.provisioning_status.startsWith("PENDING_")) return body.loadbalancer;
          await sleep(100);
        }
        throw new Error(`balancer ${id} is still pending:\n${balancing.output().slice(-4000)}`);
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}
