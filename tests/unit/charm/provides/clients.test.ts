import { expect, test } from "vitest";
import { OpenStackIntegrator } from "../../../../src/charm/charm.ts";
import { Harness } from "../../../../src/framework/testing/index.ts";
import { makeCa } from "../../../support/net/certificates.ts";
import { ROOT } from "../../../support/paths.ts";

const US = "openstack-integrator";
const CONFIG = {
  "auth-url": "https://127.0.0.1:5000/v3",
  region: "RegionOne",
  username: "k8s",
  password: 'a "pass" \\ wörd',
  "project-name": "kubernetes",
  "user-domain-name": "Default",
  "project-domain-name": "Default",
  "verify-credentials": false,
  watch: false,
};
const SENT = {
  auth_url: '"https://127.0.0.1:5000/v3"',
  region: '"RegionOne"',
  username: '"k8s"',
  password: '"a \\"pass\\" \\\\ wörd"',
  project_name: '"kubernetes"',
  user_domain_name: '"Default"',
  project_domain_name: '"Default"',
  project_id: '""',
  domain_id: '""',
  domain_name: '""',
  user_domain_id: '""',
  project_domain_id: '""',
  subnet_id: '""',
  floating_network_id: '""',
  lb_method: '"ROUND_ROBIN"',
  endpoint_tls_ca: '""',
  version: '"3"',
  has_octavia: "true",
  lb_enabled: "true",
  internal_lb: "false",
  manage_security_groups: "false",
  bs_version: "null",
  trust_device_path: "null",
  ignore_volume_az: "null",
  proxy_config: "{}",
};

async function serve(endpoint: string, config: object = {}, sent = {}) {
  const relations = [
    { id: `${endpoint}:1`, remoteApplication: "client", data: { "client/0": {}, [`${US}/0`]: sent } },
    { id: "peers:0", remoteApplication: US, data: {} },
  ];
  const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
  const { state } = await harness.hook("config-changed", { config: { ...CONFIG, ...config }, relations });
  return { status: `${state.unitStatus?.name}: ${state.unitStatus?.message}`, bag: state.relations[0].data[`${US}/0`] };
}

test("a client gets every key as JSON, and no cluster is needed", async () => {
  expect(await serve("clients")).toEqual({
    status: "active: Ready: no cluster access, so only serving relations; 1 client",
    bag: SENT,
  });
});

test.for([
  [
    { "subnet-id": "s", "floating-network-id": "f" },
    { subnet_id: '"s"', floating_network_id: '"f"' },
  ],
  [
    { "lb-method": "source_ip", "lb-enabled": false },
    { lb_method: '"SOURCE_IP"', lb_enabled: "false" },
  ],
  [
    { "internal-lb": true, "manage-security-groups": true },
    { internal_lb: "true", manage_security_groups: "true" },
  ],
  [
    { "bs-version": "v3", "trust-device-path": false },
    { bs_version: '"v3"', trust_device_path: "false" },
  ],
  [{ "bs-version": "null", "ignore-volume-az": true }, { ignore_volume_az: "true" }],
  [
    { password: "new", "project-id": "abc" },
    { password: '"new"', project_id: '"abc"' },
  ],
])("a change of %j is republished", async ([config, changes]) => {
  expect((await serve("clients", config, SENT)).bag).toEqual({ ...SENT, ...changes });
});

test("the CA goes as base64 on one line", async () => {
  const { cert } = await makeCa("cloud");
  const sent = JSON.parse((await serve("clients", { "endpoint-tls-ca": cert })).bag.endpoint_tls_ca);
  expect(sent).toMatch(/^[A-Za-z0-9+/]+=*$/);
  expect(atob(sent).trim()).toBe(cert.trim());
});

const NO_USER = { username: "", password: "", "project-name": "", "user-domain-name": "", "project-domain-name": "" };

test.for([
  [
    { ...NO_USER, "application-credential-id": "id", "application-credential-secret": "hush-hush" },
    "this interface cannot carry an application credential; use a password, or remove the relation",
  ],
  [
    { "user-domain-name": "", "user-domain-id": "default" },
    "this interface needs names, not ids; set user-domain-name",
  ],
] as const)("%j is reported, and the client keeps what it has", async ([config, message]) => {
  expect(await serve("clients", config, SENT)).toEqual({ status: `blocked: clients: ${message}`, bag: SENT });
});

test("tls-insecure is reported, as a client would check the certificate", async () => {
  expect((await serve("clients", { "tls-insecure": true })).status).toBe(
    "blocked: clients: this interface cannot carry tls-insecure; set endpoint-tls-ca",
  );
});

test.for([
  ["https://127.0.0.1:5000/v3", "https", "127.0.0.1", "5000"],
  ["https://localhost/identity/v3", "https", "localhost", "443"],
  ["http://[::1]/v3", "http", "::1", "80"],
])("keystone-credentials carries the address of %s and nothing else", async ([url, protocol, host, port]) => {
  expect((await serve("credentials", { "auth-url": url })).bag).toEqual({
    auth_protocol: protocol,
    auth_host: host,
    auth_port: port,
    credentials_protocol: protocol,
    credentials_host: host,
    credentials_port: port,
    api_version: "3",
  });
});
