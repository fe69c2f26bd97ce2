import { spawn } from "node:child_process";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { send } from "../support/openstack/http.ts";
import {
  type Account,
  type Cloud,
  type Keystone,
  type Network,
  startCloud,
  startKeystone,
} from "../support/openstack/index.ts";

function logIn({ options }: Account, password = options.password) {
  const domain = { name: options["user-domain-name"] };
  const identity = { methods: ["password"], password: { user: { name: options.username, password, domain } } };
  const scope = { project: { name: options["project-name"], domain } };
  return send(`${options["auth-url"]}/auth/tokens`, "POST", { auth: { identity, scope } });
}

test("Keystone serves HTTPS behind a root and an intermediate", async () => {
  const keystone = await startKeystone({ tls: true });
  onTestFinished(keystone.close);
  async function version(ca?: string) {
    const [response] = (await once(https.get(keystone.authUrl, { ca, agent: false }), "response")) as [IncomingMessage];
    return JSON.parse((await response.toArray()).join("")).version;
  }
  expect((await version(keystone.ca?.root)).links[0].href).toBe(`${keystone.authUrl}/`);
  await expect(version()).rejects.toMatchObject({ code: "UNABLE_TO_GET_ISSUER_CERT_LOCALLY" });
  keystone.sendIntermediate(false);
  await expect(version(keystone.ca?.root)).rejects.toMatchObject({ code: "UNABLE_TO_VERIFY_LEAF_SIGNATURE" });
  expect((await version(keystone.ca?.chain)).status).toBe("stable");
});

test("a service ends when the process that started it is killed", async () => {
  const backend = new URL("../support/openstack/backend.ts", import.meta.url);
  const script = `console.log((await (await import("${backend}")).startBackend("keystone")).url)`;
  const parent = spawn(process.execPath, ["--input-type=module", "--eval", script]);
  const url = String((await once(parent.stdout, "data"))[0]).trim();
  parent.kill("SIGKILL");
  const outcome = () => fetch(url).catch((error) => error.cause.code);
  await expect.poll(outcome, { timeout: 60_000 }).toBe("ECONNREFUSED");
});

describe("a cloud", () => {
  let cloud: Cloud;
  let keystone: Keystone;
  let net: Network;
  beforeAll(async () => {
    cloud = await startCloud();
    keystone = cloud.keystone;
    net = await cloud.createNetwork();
    await cloud.createMachines(net, ["10.0.0.11", "10.0.0.12", "10.0.0.13"]);
  });
  afterAll(() => cloud?.close());

  const member = (address: string) => ({ address, protocol_port: 6443, subnet_id: net.subnet.id });
  async function asClient(service: "neutron" | "octavia", method: string, path: string, body?: object) {
    return send(cloud[service].url + path, method, body, await keystone.token(cloud.account));
  }

  test("tells two domains apart and counts the client's logins", async () => {
    const before = keystone.loginAttempts();
    expect((await logIn(keystone.member)).body.token.user.domain.name).toBe("Default");
    expect((await logIn(keystone.namesake)).body.token.user.domain.name).toBe("Other");
    expect((await logIn(keystone.namesake, keystone.options.password)).status).toBe(401);
    await keystone.token(keystone.member);
    expect(keystone.loginAttempts() - before).toBe(3);
  });

  test("takes any password, changes it and disables the user", async () => {
    const user = await keystone.createUser({ password: `#;"\\%$ é\n${"x".repeat(80)}`, domain: "Third" });
    expect((await logIn(user)).status).toBe(201);
    expect((await logIn(user, `${user.options.password}x`)).status).toBe(401);
    const rotated = await keystone.setPassword(user, "0123");
    expect((await logIn(user)).status).toBe(401);
    const token = await keystone.token(rotated);
    expect((await send(`${cloud.neutron.url}/v2.0/networks`, "GET", undefined, token)).status).toBe(200);
    await keystone.setEnabled(rotated, false);
    expect((await logIn(rotated)).status).toBe(401);
  });

  test("expires and deletes application credentials", async () => {
    const credential = await keystone.createApplicationCredential();
    const application_credential = { id: credential.id, secret: credential.secret };
    const auth = { identity: { methods: ["application_credential"], application_credential } };
    const status = async () => (await send(`${keystone.authUrl}/auth/tokens`, "POST", { auth })).status;
    expect(await status()).toBe(201);
    await keystone.expireApplicationCredential(credential);
    expect(await status()).toBe(401);
    await keystone.deleteApplicationCredential(credential);
    expect(await status()).toBe(404);
  });

  test("edits the catalog, and comes back on the same port", async () => {
    const balancing = async () =>
      (await logIn(keystone.member)).body.token.catalog.find(({ name }) => name === "octavia")?.endpoints;
    await keystone.removeService("load-balancer");
    expect(await balancing()).toBeUndefined();
    await keystone.addService("load-balancer");
    await keystone.stop();
    await expect(logIn(keystone.member)).rejects.toThrow("fetch failed");
    await keystone.start();
    const endpoint = { interface: "public", region: "RegionOne", url: cloud.octavia.url };
    expect(await balancing()).toContainEqual(expect.objectContaining(endpoint));
  });

  test("pages lists and enforces quotas", async () => {
    const { body } = await asClient("neutron", "GET", "/v2.0/ports");
    expect(body.ports).toHaveLength(2);
    expect(body.ports_links.find(({ rel }) => rel === "next").href).toContain(cloud.neutron.url);
    expect(await cloud.member.neutron.list("/ports?device_owner=compute:nova")).toHaveLength(3);

    const project = await cloud.newProject();
    const { subnet } = await project.createNetwork({ external: false });
    await project.setQuotas({ neutron: { floatingip: 0 }, octavia: { load_balancer: 0 } });
    const floatingip = { floating_network_id: net.external.id };
    const address = await project.member.neutron.send("POST", "/floatingips", { floatingip });
    expect([address.status, address.body.NeutronError.type]).toEqual([409, "OverQuota"]);
    const loadbalancer = { vip_subnet_id: subnet.id };
    const balancer = await project.member.octavia.send("POST", "/loadbalancers", { loadbalancer });
    expect([balancer.status, balancer.body.faultstring]).toEqual([403, expect.stringContaining("Quota")]);
  });

  test("builds, holds, changes, breaks and deletes a balancer without a trace", async () => {
    const { neutron, octavia } = cloud.member;
    const before = await cloud.inventory();
    const healthmonitor = { type: "TLS-HELLO", delay: 5, timeout: 10, max_retries: 4 };
    const pool = { name: "api", protocol: "HTTPS", lb_algorithm: "ROUND_ROBIN", healthmonitor };
    const listener = {
      protocol: "HTTPS",
      protocol_port: 443,
      default_pool: { ...pool, members: [member("10.0.0.11")] },
    };
    await cloud.hold();
    const { loadbalancer } = await octavia.post("/loadbalancers", {
      loadbalancer: { vip_subnet_id: net.subnet.id, listeners: [listener] },
    });
    const { id, vip_port_id, vip_address } = loadbalancer;
    const path = `/pools/${loadbalancer.pools[0].id}/members`;
    const members = ["10.0.0.12", "10.0.0.13", "10.0.0.14"].map(member);
    expect((await octavia.send("PUT", path, { members })).status).toBe(409);
    await cloud.release();
    expect(await cloud.settled(id)).toMatchObject({ provisioning_status: "ACTIVE", operating_status: "ONLINE" });
    const { port } = await neutron.get(`/ports/${vip_port_id}`);
    expect(port.fixed_ips).toEqual([{ subnet_id: net.subnet.id, ip_address: vip_address }]);

    await cloud.hold(id);
    expect((await octavia.send("PUT", path, { members })).status).toBe(409);
    await cloud.release();
    await octavia.put(path, { members });
    await cloud.settled(id);
    expect((await octavia.get(path)).members).toHaveLength(2);
    const found = (await octavia.list(path)).map((each) => `${each.address} ${each.provisioning_status}`);
    expect(found.sort()).toEqual(["10.0.0.12 ACTIVE", "10.0.0.13 ACTIVE", "10.0.0.14 ACTIVE"]);

    await cloud.failNext();
    await octavia.put(`/pools/${loadbalancer.pools[0].id}`, { pool: { lb_algorithm: "SOURCE_IP" } });
    expect((await cloud.settled(id)).provisioning_status).toBe("ACTIVE");
    expect((await octavia.list("/pools"))[0].provisioning_status).toBe("ERROR");

    await cloud.setError(id);
    expect((await cloud.settled(id)).provisioning_status).toBe("ERROR");
    await octavia.delete(`/loadbalancers/${id}?cascade=true`);
    expect(await cloud.settled(id)).toBeUndefined();
    expect(await cloud.inventory()).toEqual(before);
  });

  test("calls back after a write, before the client has its answer", async () => {
    const events: string[] = [];
    cloud.traffic.afterWrite(2, async ({ body }) => {
      const made = await cloud.member.neutron.list(`/security-groups?name=${body.security_group.name}`);
      events.push(`made ${made[0].name}`);
    });
    for (const name of ["a", "b", "c"]) {
      await asClient("neutron", "POST", "/v2.0/security-groups", { security_group: { name } });
      events.push(`answered ${name}`);
    }
    expect(events).toEqual(["answered a", "made b", "answered b", "answered c"]);
    expect(cloud.neutron.requests().at(-1)).toMatchObject({
      method: "POST",
      path: "/v2.0/security-groups",
      status: 201,
    });
  });
});
