import { type Certificates, startBackend } from "./backend.ts";
import { startFront, Traffic } from "./front.ts";
import { client } from "./http.ts";
import { REGION } from "./keystone.ts";
import type { CloudAddress, Tenant } from "./tenant.ts";

export type Manila = Awaited<ReturnType<typeof startManila>>;

/** Starts Manila beside a running cloud. */
export async function startManila({ backends, adminToken }: CloudAddress, certificates?: Certificates, host?: string) {
  const backend = await startBackend("manila", { keystone: backends.keystone });
  const front = await startFront("manila", backend.url, new Traffic(), certificates, host);
  const endpoint = { interface: "public", url: `${front.url}/v2`, region_id: REGION };
  await backend.ready();
  return {
    ...front,
    output: backend.output,
    admin: client(`${backend.url}/v2`, () => adminToken),
    as: (tenant: Tenant) => client(`${backend.url}/v2`, tenant.memberToken),
    /** For a gateway to add, in a cloud that other tests share. */
    catalogEntry: { type: "sharev2", endpoints: [{ ...endpoint, region: REGION }] },
    async addToCatalog() {
      const keystone = client(`${backends.keystone}/v3`, () => adminToken);
      const { service } = await keystone.post("/services", { service: { type: "sharev2", name: "manilav2" } });
      await keystone.post("/endpoints", { endpoint: { ...endpoint, service_id: service.id } });
    },
    close: () => Promise.all([front.stop(), backend.close()]),
  };
}
