import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Backend, type Certificates, makeCertificates, startBackend } from "./backend.ts";
import { isLogin, startFront, Traffic, UNSERVED } from "./front.ts";
import { client, type Json, json, send } from "./http.ts";

export const REGION = "RegionOne";
const SERVICE_NAMES = {
  identity: "keystone",
  compute: "nova",
  volumev3: "cinderv3",
  "block-storage": "cinder",
  network: "neutron",
  "load-balancer": "octavia",
};
export type ServiceType = keyof typeof SERVICE_NAMES;

export type Account = {
  userId: string;
  projectId: string;
  domainId: string;
  /** The charm options that log in as this account. */
  options: {
    "auth-url": string;
    region: string;
    username: string;
    password: string;
    "project-name": string;
    "user-domain-name": string;
    "project-domain-name": string;
  };
};
export type ApplicationCredential = { id: string; name: string; secret: string; userId: string };
export type Keystone = Awaited<ReturnType<typeof openKeystone>>;

/** Keystone revokes by whole seconds, so a token from the second of a revocation is born revoked. */
export async function nextSecond() {
  const second = Math.floor(Date.now() / 1000);
  while (Math.floor(Date.now() / 1000) === second) await sleep(1000 - (Date.now() % 1000));
}

export async function startKeystone({ tls = false } = {}): Promise<Keystone> {
  const certificates = tls ? await makeCertificates() : undefined;
  return openKeystone(await startBackend("keystone"), certificates);
}

/** Takes over the backend, and closes it on a failure. */
export async function openKeystone(backend: Backend, certificates?: Certificates, host?: string) {
  const traffic = new Traffic();
  const front = await startFront("keystone", backend.url, traffic, certificates, host);
  const close = async () => void (await Promise.all([front.stop(), backend.close()]));
  const authUrl = `${front.url}/v3`;
  const direct = `${backend.url}/v3`;

  async function logIn(name: string, password: string, project: string, domainName: string) {
    const domain = { name: domainName };
    const identity = { methods: ["password"], password: { user: { name, password, domain } } };
    const auth = { identity, scope: { project: { name: project, domain } } };
    const { status, headers, body } = await send(`${direct}/auth/tokens`, "POST", { auth });
    if (status !== 201) throw new Error(`Keystone refused ${name}: ${status} ${JSON.stringify(body)}`);
    const account: Account = {
      userId: body.token.user.id,
      projectId: body.token.project.id,
      domainId: body.token.user.domain.id,
      options: {
        "auth-url": authUrl,
        region: REGION,
        username: name,
        password,
        "project-name": project,
        "user-domain-name": domainName,
        "project-domain-name": domainName,
      },
    };
    return { account, token: headers.get("x-subject-token") as string };
  }

  async function token({ options }: Account) {
    const login = await logIn(options.username, options.password, options["project-name"], options["user-domain-name"]);
    return login.token;
  }

  let adminToken = "";
  const admin = client(direct, () => adminToken);
  const named = async (collection: string, query: Record<string, string>): Promise<Json> =>
    (await admin.get(`/${collection}?${new URLSearchParams(query)}`))[collection][0];

  // Nothing serves these paths, but the port is ours.
  const urls = new Map<ServiceType, string>([["identity", authUrl]]);
  const defaultUrl = (type: ServiceType) => urls.get(type) ?? `${front.url}${UNSERVED}/${type}`;

  async function removeService(type: ServiceType) {
    const { services } = await admin.get(`/services?type=${type}`);
    for (const { id } of services) await admin.delete(`/services/${id}`);
  }

  async function addService(type: ServiceType, { url = defaultUrl(type), region = REGION } = {}) {
    if (region !== REGION && (await admin.send("GET", `/regions/${region}`)).status === 404) {
      await admin.post("/regions", { region: { id: region } });
    }
    const service =
      (await named("services", { type })) ??
      (await admin.post("/services", { service: { type, name: SERVICE_NAMES[type] } })).service;
    const endpoints: Record<string, string> = { public: url, internal: url };
    // Neutron and Octavia check tokens there, out of the log's sight and through an outage of the front.
    if (type === "identity") endpoints.admin = direct;
    for (const [name, address] of Object.entries(endpoints)) {
      const endpoint = { service_id: service.id, interface: name, url: address, region_id: region };
      await admin.post("/endpoints", { endpoint });
    }
  }

  async function populate() {
    await backend.ready();
    adminToken = (await logIn("admin", "admin-password", "admin", "Default")).token;
    for (const type of Object.keys(SERVICE_NAMES)) await addService(type as ServiceType);
    return Promise.all([
      logIn("k8s", "default-domain-password", "kubernetes", "Default"),
      logIn("k8s", "other-domain-password", "kubernetes", "Other"),
    ]);
  }
  const [{ account: member }, { account: namesake }] = await populate().catch(async (error) => {
    await close();
    throw error;
  });

  return {
    ...front,
    authUrl,
    member,
    /** The same user and project names in the domain `Other`, with another password. */
    namesake,
    options: member.options,
    ca: certificates && {
      root: certificates.root,
      intermediate: certificates.intermediate,
      chain: certificates.intermediate + certificates.root,
    },
    admin,
    adminToken,
    traffic,
    token,
    pid: backend.pid,
    output: backend.output,
    close,
    loginAttempts: () => traffic.requests.filter(isLogin).length,
    addService,
    removeService,

    /** Points a service's entry, now and whenever it is added again, at `url`. */
    async moveService(type: ServiceType, url: string) {
      urls.set(type, url);
      await removeService(type);
      await addService(type);
    },

    /** A user with the member role. The domain and project are made if they are missing. */
    async createUser({
      name = `user-${randomUUID()}`,
      password = randomUUID() as string,
      project = "kubernetes",
      domain = "Default",
    } = {}): Promise<Account> {
      const { id: domain_id } =
        (await named("domains", { name: domain })) ??
        (await admin.post("/domains", { domain: { name: domain } })).domain;
      const { id: projectId } =
        (await named("projects", { name: project, domain_id })) ??
        (await admin.post("/projects", { project: { name: project, domain_id } })).project;
      const { user } = await admin.post("/users", { user: { name, password, domain_id } });
      const role = await named("roles", { name: "member" });
      await admin.put(`/projects/${projectId}/users/${user.id}/roles/${role.id}`);
      return (await logIn(name, password, project, domain)).account;
    },

    /** Returns the account with its new password; the one passed in keeps the old. */
    async setPassword(account: Account, password: string): Promise<Account> {
      await admin.patch(`/users/${account.userId}`, { user: { password } });
      await nextSecond();
      return { ...account, options: { ...account.options, password } };
    },

    async setEnabled(account: Account, enabled: boolean) {
      await admin.patch(`/users/${account.userId}`, { user: { enabled } });
      if (!enabled) await nextSecond();
    },

    /** `fields` are the API's: name, secret, expires_at, roles, access_rules. */
    async createApplicationCredential(account = member, fields: object = {}): Promise<ApplicationCredential> {
      const url = `${direct}/users/${account.userId}/application_credentials`;
      const body = { application_credential: { name: `credential-${randomUUID()}`, ...fields } };
      const { id, name, secret } = (await json(url, "POST", body, await token(account))).application_credential;
      return { id, name, secret, userId: account.userId };
    },

    expireApplicationCredential: ({ id }: ApplicationCredential) => backend.control("expire", { id }),

    async deleteApplicationCredential({ id, userId }: ApplicationCredential) {
      await admin.delete(`/users/${userId}/application_credentials/${id}`);
    },
  };
}
