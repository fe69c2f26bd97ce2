import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { AWKWARD_PASSWORD, forms, wrapped } from "../support/credentials/forms.ts";
import { cloudConfig, leaked } from "../support/credentials/observe.ts";
import { startSocksProxy } from "../support/credentials/socks-proxy.ts";
import { crashLoop, OFFLINE_CONFIG, startConnectProxy, type World, world } from "../support/index.ts";
import { type Keystone, startKeystone } from "../support/openstack/index.ts";

let w: World;
let keystone: Keystone;
let facts: Parameters<typeof forms>[0];

const unset = (options: object) => Object.fromEntries(Object.keys(options).map((name) => [name, null]));

/** Replaces all options but those that the test needs throughout. */
function configure(options: object) {
  const { kubeconfig: _, watch: __, ...others } = w.app.options;
  return w.app.config({ ...unset(others), ...options });
}

/** With an application credential, which Keystone has accepted. */
async function loggedIn() {
  await configure({
    credentials: forms(facts)["an application credential's openrc"].file,
    "endpoint-tls-ca": keystone.ca.root,
  });
  await w.until("active");
}

beforeAll(async () => {
  [w, keystone] = await Promise.all([world({ deploy: false }), startKeystone({ tls: true })]);
  const account = await keystone.createUser({ name: "operator", password: AWKWARD_PASSWORD });
  const credential = await keystone.createApplicationCredential(account);
  facts = { ...account, url: keystone.authUrl, username: "operator", password: AWKWARD_PASSWORD, credential };
  await w.deploy({ config: { ...unset(OFFLINE_CONFIG), watch: false } });
});
afterAll(() => Promise.all([w?.stop(), keystone?.close()]));

test("with no credentials nothing is applied, and the status says how to give them", async () => {
  expect(w.app.status.message).toMatch(
    /^missing credentials: run juju trust, or set credentials-secret or credentials/,
  );
  expect(await w.api.get("Secret", "cloud-config")).toBeUndefined();
});

test.each(Object.keys(forms()).map((name, index) => [name, index % 2 ? "base64" : "text"]))(
  "%s, as %s, logs in and leads to active",
  async (name, encoding) => {
    const { file, options, global } = forms(facts)[name];
    const credentials = encoding === "base64" ? wrapped(file) : file;
    await configure({ credentials, "endpoint-tls-ca": keystone.ca.root, ...options });
    await w.until("active");
    const expected = { ...global, "ca-file": "/etc/config/endpoint-ca.cert" };
    expect(await cloudConfig(w)).toEqual({ global: expected, ca: keystone.ca.root });
    expect(keystone.requests().findLast(({ method }) => method === "POST")?.status).toBe(201);
  },
);

test("juju trust gives the login and the CA, options mend its fields, and its password stays with its own user", async () => {
  const attrs = { username: "k8s", password: keystone.options.password, "tenant-name": "kubernetes" };
  const credential = { "auth-type": "userpass", attrs: { ...attrs, "domain-name": "Other" } };
  const cacertificates = [keystone.ca.intermediate, keystone.ca.root];
  w.juju.cloud = { type: "openstack", endpoint: keystone.url, region: "RegionOne", cacertificates, credential };
  await w.app.trust();
  await configure({});
  await w.until("blocked", "juju trust: Keystone refused the login for k8s (401)");

  await configure({ "domain-name": "Default" });
  await w.until(
    "blocked",
    "missing credentials: password; set that option (the one from juju trust is for another user)",
  );
  await w.app.config({ password: keystone.options.password });
  await w.until("active");
  expect(await cloudConfig(w)).toMatchObject({
    global: { "auth-url": keystone.url, "user-domain-name": "Default", "tenant-domain-name": "Default" },
    ca: keystone.ca.chain,
  });
  w.juju.cloud = { type: "lxd" };
});

test("secrets work once they are granted, and a new revision is applied unasked", async () => {
  const file = (name: string) => ({ credentials: forms(facts)[name].file, "endpoint-tls-ca": keystone.ca.root });
  const uri = w.juju.addSecret(file("a hand-kept openrc"));
  const access = w.juju.addSecret({ kubeconfig: w.cluster.kubeconfig }, w.app);
  await configure({ "credentials-secret": uri, "kubeconfig-secret": access, kubeconfig: "outranked" });
  expect(w.app.status).toMatchObject({
    name: "blocked",
    message: expect.stringContaining(
      `credentials-secret: cannot read the secret; run: juju grant-secret ${uri.slice(7)} openstack-integrator`,
    ),
  });
  w.juju.grantSecret(uri, w.app);
  await w.until("active");
  expect((await cloudConfig(w)).global.password).toBe(AWKWARD_PASSWORD);

  await w.juju.updateSecret(uri, file("an application credential's openrc"));
  expect(w.juju.operations.map(({ name }) => name)).toContain("secret-changed");
  expect((await cloudConfig(w)).global["application-credential-id"]).toBe(facts.credential.id);

  await w.juju.updateSecret(access, { kubeconfig: w.cluster.kubeconfigFor({ token: "a-token-of-nobody" }) });
  expect(w.app.status).toMatchObject({
    name: "blocked",
    message: expect.stringMatching(/kubeconfig-secret.*401|401.*kubeconfig-secret/),
  });
  await w.app.config({ "kubeconfig-secret": null, kubeconfig: w.cluster.kubeconfig });
});

test("extra-cloud-conf and storage-classes reach the cluster, and a slip in one changes nothing", async () => {
  await loggedIn();
  const classes = "[{name: fast, volume-type: 001, zone: nova, reclaim-policy: retain, expansion: no, default: yes}]";
  await w.app.config({ "extra-cloud-conf": "[Global]\nos-endpoint-type=internal", "storage-classes": classes });
  await w.until("active");
  expect((await cloudConfig(w)).global["os-endpoint-type"]).toBe("internal");
  expect(await w.api.get("StorageClass", "fast")).toMatchObject({
    metadata: { annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    parameters: { type: "001", availability: "nova" },
    reclaimPolicy: "Retain",
    allowVolumeExpansion: false,
  });

  const audit = await w.cluster.audit();
  await w.app.config({ "extra-cloud-conf": "[Route]\nrouterid=a", "storage-classes": null });
  expect(w.app.status.message).toBe(
    "extra-cloud-conf: the controllers ignore routerid in [Route]; did you mean router-id?",
  );
  expect(await audit.writes({ userAgent: "openstack-integrator" })).toEqual([]);
  await w.app.config({ "extra-cloud-conf": null });
  await w.until("active");
});

describe("a kubeconfig", () => {
  beforeAll(loggedIn);

  const use = (cluster: object, user: object = { token: w.cluster.token }) => {
    const ours = { server: w.cluster.url, "certificate-authority-data": btoa(w.cluster.ca), ...cluster };
    const kubeconfig = JSON.stringify({
      "current-context": "b",
      contexts: ["a", "b"].map((name) => ({ name, context: { cluster: name, user: name } })),
      clusters: [{ name: "b", cluster: ours }],
      users: [{ name: "b", user }],
    });
    return w.app.config({ kubeconfig });
  };
  const port = () => new URL(w.cluster.url).port;
  const certificate = async (expired: boolean) => {
    const { cert, key } = await w.cluster.certificateUser("operator", { groups: ["system:masters"], expired });
    return { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) };
  };

  test("logs in with a client certificate, unless that has expired", async () => {
    await use({}, await certificate(true));
    expect(w.app.status).toMatchObject({
      name: "blocked",
      message: "kubeconfig: its client certificate expired on 2020-02-01; get a new one",
    });
    const audit = await w.cluster.audit();
    await use({}, await certificate(false));
    expect(w.app.status.name).toBe("active");
    expect(await audit.requests({ user: "operator" })).not.toEqual([]);
  });

  test("has the server's certificate checked against tls-server-name", async () => {
    await use({ "tls-server-name": "other.invalid" });
    expect(w.app.status).toMatchObject({ name: "blocked", message: expect.stringContaining("another host name") });
    await use({ "tls-server-name": "localhost" });
    expect(w.app.status.name).toBe("active");
  });

  test("goes through its proxy-url, with a login and with tls-server-name", async () => {
    const proxy = await startConnectProxy({ login: "me:proxy-password" });
    await use({ "proxy-url": proxy.url, "tls-server-name": "other.invalid" });
    const misnamed = w.app.status.message;
    await use({ "proxy-url": proxy.url, "tls-server-name": "localhost" }, await certificate(false));
    await proxy.stop();
    expect(misnamed).toContain("another host name");
    expect(w.app.status.name).toBe("active");
    expect(new Set(proxy.tunnels)).toEqual(new Set([`127.0.0.1:${port()}`]));
  });

  test.for(["socks5", "SOCKS5"])("goes through a %s proxy", async (scheme) => {
    const proxy = await startSocksProxy();
    await use({ "proxy-url": proxy.url.replace("socks5", scheme) });
    await proxy.stop();
    expect(w.app.status.name).toBe("active");
    expect(new Set(proxy.ports)).toEqual(new Set([Number(port())]));
  });

  test("never runs a program", async () => {
    await use({}, { exec: { command: "touch", args: [`${w.juju.root}/ran`] } });
    expect(w.app.status).toMatchObject({
      name: "blocked",
      message:
        "kubeconfig: its user runs touch (exec), which the charm never does; use a token or a client certificate",
    });
    expect(existsSync(`${w.juju.root}/ran`)).toBe(false);
    await use({});
  });
});

test("no secret was ever shown, not even one that a pod prints", async () => {
  await loggedIn();
  const { secret } = facts.credential;
  w.kubelet.set(
    { container: "cinder-csi-plugin" },
    crashLoop({ log: `F0101 10:00:00.000000 1 main.go:1] cannot use ${secret}\n` }),
  );
  await w.until("blocked", "cannot use [redacted]");
  const results = await w.app.run("diagnose");
  const secrets = [
    secret,
    AWKWARD_PASSWORD,
    keystone.namesake.options.password,
    w.cluster.token,
    "proxy-password",
    "gAAAAA",
  ];
  expect(leaked(w, secrets, results)).toEqual([]);
});
