import { randomBytes } from "node:crypto";
import type { ServiceName } from "./backend.ts";
import { client, json, send } from "./http.ts";
import { nextSecond, REGION } from "./keystone.ts";
import { projectOf } from "./project.ts";

/** All that another process needs to use a running cloud. */
export interface CloudAddress {
  authUrl: string;
  ca?: string;
  adminToken: string;
  /** Each service itself, behind the address that clients see. */
  backends: Partial<Record<ServiceName, string>>;
}

export interface Server {
  id: string;
  name: string;
  zone: string;
  address: string;
}

export type Tenant = Awaited<ReturnType<typeof createTenant>>;

/** A new project with one member, so that tests which share a cloud do not meet. */
export async function createTenant({ authUrl, ca, adminToken, backends }: CloudAddress, password: string) {
  const keystone = client(`${backends.keystone}/v3`, () => adminToken);
  const name = `k8s-${randomBytes(4).toString("hex")}`;
  const { project } = await keystone.post("/projects", { project: { name, domain_id: "default" } });
  const { user } = await keystone.post("/users", { user: { name, password, domain_id: "default" } });
  const [role] = (await keystone.get("/roles?name=member")).roles;
  await keystone.put(`/projects/${project.id}/users/${user.id}/roles/${role.id}`);
  const login = {
    "auth-url": authUrl,
    region: REGION,
    username: name,
    password,
    "project-name": name,
    "user-domain-name": "Default",
    "project-domain-name": "Default",
  };

  let token: string | undefined;
  async function memberToken() {
    const identity = { methods: ["password"], password: { user: { id: user.id, password: login.password } } };
    const auth = { identity, scope: { project: { id: project.id } } };
    token ??=
      (await send(`${backends.keystone}/v3/auth/tokens`, "POST", { auth })).headers.get("x-subject-token") ?? "";
    return token;
  }
  const clients = (tokenOf: () => string | Promise<string>) => ({
    neutron: client(`${backends.neutron}/v2.0`, tokenOf),
    octavia: client(`${backends.octavia}/v2/lbaas`, tokenOf),
    cinder: client(`${backends.cinder}/v3`, tokenOf),
  });
  const [member, admin] = [clients(memberToken), clients(() => adminToken)];
  const account = { userId: user.id, projectId: project.id, domainId: "default", options: login };

  return {
    ...projectOf(account, member, admin),
    member,
    memberToken,
    admin: { ...admin, keystone },
    /** The charm's options for this login, with the current password. */
    get options() {
      return { ...login, ...(ca && { "endpoint-tls-ca": ca }) };
    },
    /** What `credential-get` gives in a model on this cloud. */
    get cloudSpec() {
      const { "auth-url": endpoint, region, "project-name": tenant, ...attrs } = login;
      const credential = { "auth-type": "userpass", attrs: { ...attrs, "tenant-name": tenant } };
      return { type: "openstack", endpoint, region, credential };
    },
    async setPassword(next: string) {
      await keystone.patch(`/users/${user.id}`, { user: { password: next } });
      [login.password, token] = [next, undefined];
      await nextSecond();
    },
    async createApplicationCredential(fields: object = {}) {
      const url = `${backends.keystone}/v3/users/${user.id}/application_credentials`;
      const body = { application_credential: { name: randomBytes(4).toString("hex"), ...fields } };
      return (await json(url, "POST", body, await memberToken())).application_credential;
    },
    setVolumeQuota: async (volumes: number) =>
      void (await admin.cinder.put(`/os-quota-sets/${project.id}`, { quota_set: { volumes } })),
    addServers: (servers: Server[]) =>
      json(`${backends.nova}/rig/add_servers`, "POST", { project_id: project.id, user_id: user.id, servers }),
    deleteServer: (id: string) => json(`${backends.nova}/rig/delete_server`, "POST", { id }),
  };
}
