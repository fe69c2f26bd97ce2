import { type Certificates, startBackend } from "./backend.ts";
import { startFront, Traffic } from "./front.ts";
import { client } from "./http.ts";
import { REGION } from "./keystone.ts";
import type { CloudAddress, Tenant } from "./tenant.ts";

export type Manila = Awaited<ReturnType<typeof startManila>>;

/** Adds Manila to a running cloud, until `close`. Only one can be in a catalog at a time. */
export async function startManila({ backends, adminToken }: CloudAddress, certificates?: Certificates, host?: string) {
  const backend = await startBackend("manila", { keystone: backends.keystone });
  const front = await startFront("manila", backend.url, new Traffic(), certificates, host);
  const keystone = client(`${backends.keystone}/v3`, () => adminToken);
  await backend.ready();
  const { service } = await keystone.post("/services", { service: { type: "sharev2", name: "manilav2" } });
  const endpoint = { service_id: service.id, interface: "public", url: `${front.url}/v2`, region_id: REGION };
  await keystone.post("/endpoints", { endpoint });
  return {
    ...front,
    output: backend.output,
    admin: client(`${backend.url}/v2`, () => adminToken),
    as: (tenant: Tenant) => client(`${backend.url}/v2`, tenant.memberToken),
    async close() {
      await keystone.delete(`/services/${service.id}`);
      await Promise.all([front.stop(), backend.close()]);
    },
  };
}
