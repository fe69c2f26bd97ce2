import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Deadline } from "../../src/base/deadline.ts";
import { cinderCsi } from "../../src/charm/components/cinder-csi/component.ts";
import { cloudController } from "../../src/charm/components/cloud-controller/component.ts";
import { catalogGap } from "../../src/openstack/catalog.ts";
import { mergeCredentials } from "../../src/openstack/credentials.ts";
import { fieldsFrom } from "../../src/openstack/fields.ts";
import { logIn } from "../../src/openstack/keystone.ts";
import { leaked } from "../support/credentials/observe.ts";
import { Juju, makeCa, startConnectProxy } from "../support/index.ts";
import { listen } from "../support/net/ports.ts";
import { type Keystone, startKeystone } from "../support/openstack/index.ts";

let keystone: Keystone;
let host: string;

const ASK = "or run refresh-credentials";
const SKIP = "if only the cluster can reach it, set verify-credentials=false";

function session(changes = {}, proxy = undefined, ms = 60_000) {
  const fields = fieldsFrom(
    "",
    Object.entries({ ...keystone.options, "endpoint-tls-ca": keystone.ca.root, ...changes }),
  );
  return logIn(mergeCredentials([{ origin: "", fields }]), proxy, new Deadline(ms));
}

const verdict = (...args: Parameters<typeof session>) =>
  session(...args).then(
    () => "accepted",
    ({ finding }) => `${finding.severity} ${finding.message}`,
  );

beforeAll(async () => {
  keystone = await startKeystone({ tls: true });
  host = new URL(keystone.url).host;
});
afterAll(() => keystone?.close());

test.each(["", "/", "/v3", "/v3/"])("auth-url may end in %j", async (path) => {
  expect(await verdict({ "auth-url": keystone.url + path })).toBe("accepted");
});

test("a path where there is no Keystone is auth-url's fault", async () => {
  expect(await verdict({ "auth-url": `${keystone.url}/identity` })).toBe(
    `blocked auth-url: no Keystone v3 API at ${host} (it answers 404); correct the URL`,
  );
  expect(keystone.requests().at(-1)?.path).toBe("/identity/v3/auth/tokens");
});

test("namesakes in two domains are told apart, by name and by id", async () => {
  const { options, projectId, domainId } = keystone.namesake;
  const byId = { password: options.password, "user-domain-id": domainId, "project-domain-id": domainId };
  for (const changes of [options, byId]) expect((await session(changes)).projectId).toBe(projectId);
  expect(await verdict({ password: options.password })).toBe(
    "blocked password: Keystone refused the login for k8s (401)",
  );
});

test("a refused password with a stray blank says so", async () => {
  expect(await verdict({ password: `${keystone.options.password} ` })).toBe(
    "blocked password, which begins or ends with a blank: Keystone refused the login for k8s (401)",
  );
});

test("a deleted application credential is a refusal, though Keystone answers 404", async () => {
  const credential = await keystone.createApplicationCredential();
  await keystone.deleteApplicationCredential(credential);
  expect(
    await verdict({ "application-credential-id": credential.id, "application-credential-secret": credential.secret }),
  ).toBe(
    `blocked application-credential-secret: Keystone refused the login for application credential ${credential.id} (404)`,
  );
});

test("a trustee logs in to the trustor's project", async () => {
  const { member, namesake } = keystone;
  const trust = { trustor_user_id: namesake.userId, trustee_user_id: member.userId, project_id: namesake.projectId };
  const body = { trust: { ...trust, impersonation: false, roles: [{ name: "member" }] } };
  const { transport, token } = await session(namesake.options);
  const reply = await transport.send(
    "POST",
    new URL(`${keystone.authUrl}/OS-TRUST/trusts`),
    new Deadline(60_000),
    body,
    { "x-auth-token": token },
  );
  expect((await session({ "trust-id": JSON.parse(reply.body).trust.id })).projectId).toBe(namesake.projectId);
});

describe("a private CA", () => {
  const untrusted = () =>
    `blocked endpoint-tls-ca: Keystone ${host}: certificate is not trusted; correct that option or the certificate`;

  test("must be given, or no password is sent", async () => {
    const before = keystone.loginAttempts();
    for (const ca of ["", makeCa().cert]) expect(await verdict({ "endpoint-tls-ca": ca })).toBe(untrusted());
    expect(keystone.loginAttempts()).toBe(before);
    expect(await verdict({ "endpoint-tls-ca": "", "tls-insecure": "true" })).toBe("accepted");
  });

  test("may be a chain or an intermediate, where the server sends neither", async () => {
    keystone.sendIntermediate(false);
    const verdicts = [];
    for (const ca of [keystone.ca.root, keystone.ca.chain, keystone.ca.intermediate])
      verdicts.push(await verdict({ "endpoint-tls-ca": ca }));
    keystone.sendIntermediate(true);
    expect(verdicts).toEqual([untrusted(), "accepted", "accepted"]);
  });

  test("does not vouch for another host name", async () => {
    const other = host.replace("127.0.0.1", "localhost");
    expect(await verdict({ "auth-url": `https://${other}` })).toBe(
      `blocked auth-url: Keystone ${other}: certificate is for another host name; correct that option or the certificate`,
    );
  });
});

test("the catalog must have what the enabled components need, and no more", async () => {
  await keystone.addService("compute", { region: "Small" });
  const { account } = await session({ region: "Small" });
  const gap = ({ cloudController: controller = false, balancers = false, volumes = false }) => {
    const settings = balancers ? [] : [{ section: "LoadBalancer", key: "enabled", value: "false" }];
    const needs = [controller ? cloudController.services(settings) : [], volumes ? cinderCsi.services(settings) : []];
    return catalogGap(account, "Small", needs.flat())?.message;
  };
  expect(gap({})).toBeUndefined();
  expect(gap({ cloudController: true })).toBe(
    "region: the catalog has no Neutron (network) in Small; choose another region",
  );
  expect(gap({ volumes: true })).toBe(
    "enable-cinder-csi: the catalog has no Cinder v3 (volumev3) in Small; set enable-cinder-csi=false",
  );
});

test("a catalog with only internal endpoints names the setting", async () => {
  await keystone.addService("compute", { region: "Inside" });
  const { endpoints } = await keystone.admin.get("/endpoints?region_id=Inside&interface=public");
  await keystone.admin.delete(`/endpoints/${endpoints[0].id}`);
  const { account } = await session({ region: "Inside" });
  expect(catalogGap(account, "Inside", cinderCsi.services([]))?.message).toBe(
    "os-endpoint-type: Nova (compute) has only internal endpoints in Inside; set it to internal under [Global] in extra-cloud-conf",
  );
});

test.each([
  [503, `waiting Keystone HOST is unreachable: it answers 503; ${SKIP}`],
  [301, "blocked auth-url: no Keystone v3 API at HOST (it answers 301); correct the URL"],
  [200, "blocked auth-url: no Keystone v3 API at HOST (it answers 200); correct the URL"],
  [400, "blocked auth-url: no Keystone v3 API at HOST (it answers 400); correct the URL"],
  [0, `waiting Keystone HOST is unreachable: no answer in time; the next try is in 60 min, ${ASK}`],
  [429, `waiting Keystone HOST is unreachable: it answers 429; the next try is in 10 min, ${ASK}`],
  [308, "blocked auth-url: HOST redirects to https://id.example.com/v3 (308); set auth-url to that"],
])("a web server in Keystone's place that answers %i is not taken for a refusal", async (status, expected) => {
  const headers = { 429: { "retry-after": "600" }, 308: { location: "https://id.example.com/v3/auth/tokens" } }[status];
  const server = createServer((_, response) => status && response.writeHead(status, headers).end("<html></html>"));
  const front = `127.0.0.1:${await listen(server)}`;
  const said = await verdict({ "auth-url": `http://${front}` }, undefined, status ? 60_000 : 2000);
  server.close().closeAllConnections();
  expect(said).toBe(expected.replace("HOST", front));
});

test("web-proxy-enable sends the charm's login through the model's proxy, but for juju-no-proxy", async () => {
  const proxy = await startConnectProxy({ login: "me:proxy-password" });
  const juju = await Juju.start({
    usesThreads: false,
    proxy: { https: proxy.url.replace("proxy-password", "wrong-for-proxy"), no: "" },
  });
  try {
    const config = { ...keystone.options, "endpoint-tls-ca": keystone.ca.root, watch: false, "web-proxy-enable": true };
    const app = await juju.deploy({ config });
    expect((await app.run("diagnose")).results.checked).toContain(
      `Keystone ${host} is unreachable: the proxy answers 407`,
    );
    juju.proxy.https = proxy.url;
    expect((await app.run("refresh-credentials")).status).toBe("completed");
    juju.proxy.no = "127.0.0.0/8";
    expect((await app.run("refresh-credentials")).status).toBe("completed");
    expect(proxy.tunnels).toEqual([host]);
    expect(leaked({ juju, app }, ["proxy-password", "wrong-for-proxy"])).toEqual([]);
  } finally {
    await Promise.all([juju.stop(), proxy.stop()]);
  }
});
