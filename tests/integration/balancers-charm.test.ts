import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import {
  balancerCalled,
  buildAsEarlierCharm,
  MACHINES,
  NO_TRACE,
  newSite,
  type Site,
} from "../support/balancers/cloud.ts";
import { EXTERNAL, INTERNAL, type Library, relateConsumer, startLibrary } from "../support/balancers/consumer.ts";
import { type Application, closedPort, Juju, waitFor, world } from "../support/index.ts";
import { type Cloud, isLogin, isWrite, startCloud } from "../support/openstack/index.ts";
import { tellsOneStory } from "../support/story.ts";

const UUID = "11111111-2222-4333-8444-0123456789ab";
const PREFIX = "openstack-integrator-0123456789ab";
const API = `${PREFIX}-api-server-external`;
const READY = "Ready: no cluster access, so only serving relations";
const ONE = `${READY}; 1 load balancer`;
const [A, B, C] = MACHINES;
const ASK = { "api-server-external": EXTERNAL };
const apiListener = (name: string, port: number, ...members: string[]) =>
  `${name}: HTTPS ${port} ROUND_ROBIN TLS-HELLO 5/10/4 ${members.map((it) => `${it}:6443`).join(" ")}`;
const served = (address: string) => ({ address, error: null, message: null, fields: {}, current: true });

vi.setConfig({ testTimeout: 600_000 });

let cloud: Cloud;
let library: Library;
let juju: Juju;
let site: Site;
let app: Application;

beforeAll(async () => {
  library = startLibrary();
  cloud = await startCloud();
});
afterAll(async () => {
  library?.stop();
  await juju?.stop();
  await cloud?.close();
});
afterEach(() => cloud.release());

async function deploy(config = {}, options = {}) {
  await juju?.stop();
  juju = await Juju.start({ uuid: UUID });
  site = await newSite(cloud);
  // The tests count requests to the cloud, which a watcher's retries would add to.
  const defaults = { ...site.options, watch: false, "lb-floating-network": "public" };
  app = await juju.deploy({ config: { ...defaults, ...config }, ...options });
}

const shown = ({ status }: Pick<Application, "status"> = app) => `${status.name}: ${status.message}`;

/** On a slow machine a change outlasts its hook, and later hooks finish it. */
async function finish(isDone: () => unknown = () => app.status.name !== "waiting") {
  const step = async () => (await isDone()) || void (await app.updateStatus());
  await waitFor(step, { timeoutMs: 400_000, explain: shown });
  return shown();
}

async function consumer(name: string, addresses: string[], requests: object = ASK) {
  const remote = await relateConsumer(app, library, name, addresses);
  await remote.request(requests);
  await finish();
  return remote;
}

function traffic() {
  const mark = cloud.traffic.requests.length;
  return () => cloud.traffic.requests.slice(mark);
}

/** Without the line for each finding. */
const logged = (level: string) =>
  juju.debugLog.filter((it) => it.level === level && !it.message.startsWith("blocked: ")).map(({ message }) => message);

/** Makes every time in the leader's outcomes due. */
async function aDayPasses() {
  const { outcomes } = app.peers.bag(app.name);
  app.peers.bags.set(app.name, { outcomes: outcomes.replace(/"dueAt":\d+/g, '"dueAt":1') });
  await app.updateStatus();
}

describe("a control plane's balancers", () => {
  tellsOneStory();
  const INNER = `${PREFIX}-api-server-internal`;
  let control: Awaited<ReturnType<typeof consumer>>;
  let addresses: object;

  test("are built from the library's requests, which accepts our answers", async () => {
    await deploy();
    control = await consumer("control", [A, B], { ...ASK, "api-server-internal": INTERNAL });
    expect(shown()).toBe(`active: ${READY}; 2 load balancers`);
    expect(await site.picture()).toEqual({
      balancers: [API, INNER],
      listeners: [apiListener(API, 443, A, B), apiListener(INNER, 6443, A, B)],
      pools: [API, INNER],
      groups: [API, INNER].map((name) => `${name}-members: tcp 6443 from 10.0.0.0/24 on ${A} ${B}`),
      floatingIps: [API],
      ports: true,
    });
    addresses = {
      "api-server-external": served((await balancerCalled(site, API)).floating.floating_ip_address),
      "api-server-internal": served((await balancerCalled(site, INNER)).vip_address),
    };
    expect(await control.responses()).toEqual(addresses);
  });

  test("cost the cloud nothing in idle hooks, or when a follower joins and takes over", async () => {
    const sent = traffic();
    const follower = await app.addUnit();
    expect(shown(follower)).toBe(`active: ${READY}; 2 load balancers`);
    const first = app.leader;
    await app.elect(follower);
    await app.removeUnit(first);
    const hooks = juju.operations.length;
    await app.updateStatus();
    expect(juju.operations.slice(hooks).map(({ name }) => name)).toEqual(["update-status"]);
    expect(sent()).toEqual([]);
  });

  test("follow a change of members", async () => {
    await control.addUnit({ "ingress-address": C }, { settle: false });
    await control.removeUnit(0);
    expect(await finish()).toBe(`active: ${READY}; 2 load balancers`);
    expect(await site.picture()).toMatchObject({
      listeners: [apiListener(API, 443, B, C), apiListener(INNER, 6443, B, C)],
      groups: [API, INNER].map((name) => `${name}-members: tcp 6443 from 10.0.0.0/24 on ${B} ${C}`),
    });
    expect(await control.responses()).toEqual(addresses);
  });

  test("lose only the one that is withdrawn", async () => {
    const { id } = await balancerCalled(site, API);
    const [listener] = await site.member.octavia.list(`/listeners?load_balancer_id=${id}`);
    expect([listener.timeout_client_data, listener.timeout_member_data]).toEqual([14_400_000, 14_400_000]);
    await control.request({ "api-server-internal": null });
    expect(await finish()).toBe(`active: ${ONE}`);
    expect(await site.picture()).toMatchObject({
      balancers: [API],
      groups: [`${API}-members: tcp 6443 from 10.0.0.0/24 on ${B} ${C}`],
    });
    expect(Object.keys(await control.responses())).toEqual(["api-server-external"]);
  });

  test("are checked and repaired with the daily login", async () => {
    const { id, pools } = await balancerCalled(site, API);
    await site.member.octavia.put(`/pools/${pools[0].id}`, { pool: { lb_algorithm: "SOURCE_IP" } });
    await cloud.settled(id);
    const sent = traffic();
    await aDayPasses();
    expect(sent().filter(isLogin)).toHaveLength(1);
    expect(await finish()).toBe(`active: ${ONE}`);
    expect(sent().filter(isWrite)).toMatchObject([{ method: "PUT", body: { pool: { lb_algorithm: "ROUND_ROBIN" } } }]);
  });

  test("are not taken for none by list-resources while Octavia is away", async () => {
    await cloud.octavia.stop();
    const { results } = await app.run("list-resources").finally(cloud.octavia.start);
    expect(results["load-balancers-unknown"]).toMatch(/^could not look: Octavia .*: connection refused$/);
  });

  test("stay active through an outage of Octavia", async () => {
    await cloud.octavia.stop();
    await aDayPasses().finally(cloud.octavia.start);
    expect(shown()).toBe(`active: ${ONE}`);
  });

  test("keep their address when a request or an option would change it", async () => {
    const before = await control.responses();
    const { address } = before["api-server-external"];
    const sent = traffic();
    await control.request({ "api-server-external": { ...EXTERNAL, tls_termination: true } });
    const fault = "TLS termination is not supported";
    expect(shown()).toBe(`blocked: load balancer api-server-external: ${fault}; change what control asks for`);
    expect(await control.responses()).toEqual({
      "api-server-external": {
        ...served(address),
        error: "unsupported",
        message: fault,
        fields: { tls_termination: fault },
      },
    });
    await app.config({ "lb-floating-network": "" }, { settle: false });
    await control.request({ "api-server-external": { ...EXTERNAL, tls_termination: false } });
    expect(await finish()).toBe(
      `blocked: load balancer api-server-external: lb-floating-network or the request would change its address ${address}; undo that change`,
    );
    expect(await control.responses()).toEqual(before);
    await app.config({ "lb-floating-network": "public" });
    expect(await finish()).toBe(`active: ${ONE}`);
    expect(sent().filter(isWrite)).toEqual([]);
  });

  test("wait while the charm is paused", async () => {
    const sent = traffic();
    await app.config({ paused: true, "lb-method": "LEAST_CONNECTIONS" });
    expect(shown()).toBe(
      "blocked: load balancer api-server-external is not as requested; it stays so until paused=false (paused)",
    );
    await control.remove();
    expect(sent()).toEqual([]);
  });

  test("go when the control plane is removed, and their address stays until scrub-resources", async () => {
    await app.config({ paused: false });
    await finish(() => logged("INFO").includes(`deleted load balancer ${API}`));
    expect(await site.picture()).toEqual({ ...NO_TRACE, floatingIps: ["loose"] });
    expect(JSON.parse(app.peers.bag(app.name).outcomes).balancers).toBeUndefined();
    expect(logged("WARNING")).toEqual([
      expect.stringMatching(/^its floating IP [\d.]+ stays; to release it, run scrub-resources/),
    ]);
    await app.run("scrub-resources");
    expect(await site.picture()).toEqual(NO_TRACE);
    expect(juju.visibleText).not.toContain(site.options.password);
  });
});

describe("a balancer that nothing asks for", () => {
  tellsOneStory();
  const SECOND = `${API}-second`;
  const stays = (name: string) =>
    `load balancer ${name} stays though nothing asks for it; the scrub-resources action deletes it`;
  let first: Awaited<ReturnType<typeof consumer>>;
  let second: typeof first;
  let whole: Awaited<ReturnType<Site["picture"]>>;

  test("two consumers with one request name get one each", async () => {
    await deploy();
    first = await consumer("first", [A, B]);
    second = await consumer("second", [C]);
    whole = await site.picture();
    expect(whole.listeners).toEqual([apiListener(SECOND, 443, C), apiListener(API, 443, A, B)]);
    const { floating } = await balancerCalled(site, SECOND);
    expect(await second.responses()).toEqual({ "api-server-external": served(floating.floating_ip_address) });
  });

  test("stays whole after an unrelate, and is named", async () => {
    const sent = traffic();
    await first.unrelate();
    expect(await finish()).toBe(`active: ${ONE}`);
    expect(logged("WARNING")).toEqual([stays(API)]);
    expect((await app.run("list-resources")).results).toEqual({ "load-balancers-extra": `LoadBalancer/${API}` });
    expect(sent().filter(isWrite)).toEqual([]);
  });

  test("stays after our own removal, and each consumer finds its own again", async () => {
    const before = await second.responses();
    const sent = traffic();
    await app.remove();
    expect(logged("WARNING").slice(1).sort()).toEqual(
      [API, SECOND].map(
        (name) =>
          `load balancer ${name} stays, as it may be a cluster's address; to delete it, run: openstack loadbalancer delete --cascade ${name}`,
      ),
    );
    app = await juju.deploy({ config: { ...site.options, watch: false, "lb-floating-network": "public" } });
    second = await consumer("second", [C]);
    expect(await second.responses()).toEqual(before);
    expect(sent().filter(isWrite)).toEqual([]);
  });

  test("is deleted by scrub-resources, which spares the one in use", async () => {
    const { status, logs, results } = await app.run("scrub-resources");
    expect({ status, logs, results }).toEqual({
      status: "completed",
      logs: [`deleted load balancer ${API}`],
      results: {},
    });
    expect(await site.picture()).toMatchObject({
      listeners: [apiListener(SECOND, 443, C)],
      groups: [`${SECOND}-members: tcp 6443 from 10.0.0.0/24 on ${C}`],
      floatingIps: [SECOND],
    });
  });

  test("is not emptied when its consumer loses its last unit, nor deleted by the unrelate that follows", async () => {
    const sent = traffic();
    second.relation.remoteDying = true;
    await app.fire("config-changed");
    await second.removeUnit(0);
    await app.updateStatus();
    expect(await finish()).toBe(
      "blocked: load balancer api-server-external: the request would empty its pool; add a unit to second",
    );
    await second.unrelate();
    expect(logged("WARNING").at(-1)).toBe(stays(SECOND));
    expect(sent().filter(isWrite)).toEqual([]);
  });

  test("outlives a withdrawal and its consumer under on-remove=keep", async () => {
    await app.config({ "on-remove": "keep" }, { settle: false });
    const sent = traffic();
    second = await consumer("second", [C]);
    await second.request({ "api-server-external": null });
    expect(await second.responses()).toEqual({});
    await second.request(ASK);
    expect(await finish()).toBe(`active: ${ONE}`);
    await second.remove();
    expect(logged("WARNING").slice(-2)).toEqual([stays(SECOND), stays(SECOND)]);
    expect(sent().filter(isWrite)).toEqual([]);
  });
});

test("a balancer of the earlier charm is kept as it is, and every unit answers on the legacy endpoint", async () => {
  await deploy({}, { units: 2, settle: false });
  juju.usesThreads = false;
  const name = `${PREFIX}-master`;
  const { floatingip } = await buildAsEarlierCharm(cloud, site, name, [A, B]);
  const answer = { "public-address": floatingip.floating_ip_address, port: "443" };
  const units = [{ "ingress-address": A }, { "ingress-address": "", "private-address": B, port: "6443" }];
  const master = await app.relate("loadbalancer", { name: "master", units }, { settle: false });
  master.relation.write(app.leader.name, answer);
  const sent = traffic();
  await juju.settle();
  await finish();
  expect(app.units.map(shown)).toEqual([`active: ${ONE}`, `active: ${ONE}`]);
  expect(app.units.map((unit) => master.bag(unit.name))).toMatchObject([answer, answer]);
  // One write marks it as this consumer's, and one lets quiet watches live.
  expect(sent().filter(isWrite)).toMatchObject([
    { method: "PUT", path: expect.stringMatching(/loadbalancers\/[\w-]+$/) },
    { method: "PUT", body: { listener: { timeout_client_data: 14_400_000, timeout_member_data: 14_400_000 } } },
  ]);
  expect((await balancerCalled(site, name)).description).toMatch(/^Managed by Juju application .* for master$/);

  await app.config({ "lb-port": 8443 });
  await finish();
  expect((await site.picture()).listeners).toEqual([apiListener(name, 8443, A, B)]);
  expect(app.units.map((unit) => master.bag(unit.name).port)).toEqual(["8443", "8443"]);

  await master.remove();
  await finish(() => logged("INFO").includes(`deleted load balancer ${name}`));
  // Nothing tells the earlier charm's floating IP from an operator's.
  expect(await site.picture()).toEqual({ ...NO_TRACE, floatingIps: ["loose"] });
});

describe("a balancer in trouble", () => {
  tellsOneStory();
  let control: Awaited<ReturnType<typeof consumer>>;

  test("is blocked by a full quota, with a valid error response and no loop of peer hooks", async () => {
    await deploy();
    await site.setQuotas({ octavia: { load_balancer: 0 } });
    control = await consumer("control", [A]);
    const message = "Octavia: Quota has been met for resources: Load Balancer";
    expect(shown()).toBe(`blocked: load balancer api-server-external: ${message}; raise the project's quota`);
    expect(await control.responses()).toEqual({
      "api-server-external": { address: null, error: "provider_error", message, fields: {}, current: true },
    });
    const sent = traffic();
    await app.updateStatus();
    await juju.settle();
    expect(sent().filter(isWrite)).toHaveLength(1);
  });

  test("is made once by a hook that is killed, waits while it is pending, and is finished by the watcher", async () => {
    await site.setQuotas({ octavia: { load_balancer: -1 } });
    await cloud.hold();
    const kill = new AbortController();
    cloud.traffic.afterWrite(1, () => kill.abort());
    await app.config({ watch: true }, { settle: false });
    expect(await app.leader.step({ signal: kill.signal })).toMatchObject({ killed: true });
    await app.leader.step();
    expect(shown()).toBe("waiting: load balancer api-server-external: Octavia has it in PENDING_CREATE");
    expect(await control.responses()).toEqual({});
    await juju.settle();
    await cloud.release();
    await waitFor(() => app.status.name === "active", { timeoutMs: 200_000, explain: shown });
    expect(app.history.at(-1)?.during).toMatch(/juju-exec|peers-relation-changed/);
    await waitFor(() => !app.leader.watcherPid && app.leader.pending.size === 0);
    expect(await site.picture()).toMatchObject({ listeners: [apiListener(API, 443, A)], floatingIps: [API] });
  });

  test("is blocked in ERROR, and keeps its answer", async () => {
    await juju.settle();
    const { id, floating } = await balancerCalled(site, API);
    await cloud.setError(id);
    expect((await app.run("diagnose")).results).toMatchObject({
      "notice-count": "1",
      notices: { 1: { reason: "BalancerUnhealthy", message: expect.stringContaining("Octavia has it in ERROR") } },
    });
    await aDayPasses();
    expect(shown()).toBe(
      "blocked: load balancer api-server-external: Octavia has it in ERROR; ask the cloud's operator to fail it over",
    );
    expect(await control.responses()).toEqual({ "api-server-external": served(floating.floating_ip_address) });
  });
});

test("a balancer never waits for the cluster, and goes after the cluster's objects if both go", async () => {
  const w = await world({ deploy: false, juju: { uuid: UUID } });
  try {
    site = await newSite(cloud);
    const away = w.cluster.kubeconfigFor({ token: w.cluster.token }, `https://127.0.0.1:${await closedPort()}`);
    const config = { ...site.options, "verify-credentials": true, "lb-floating-network": "public" };
    app = await w.deploy({ config: { ...config, kubeconfig: away }, settle: false });
    const control = await relateConsumer(app, library, "control", [A]);
    await control.request(ASK);
    await finish(async () => (await control.responses())["api-server-external"]);
    expect(app.status.name).not.toBe("active");

    await app.config({ kubeconfig: w.cluster.kubeconfig });
    await w.until("active", "1 load balancer");
    let left: unknown;
    cloud.traffic.afterWrite(1, async () => {
      left = await w.api.list("DaemonSet");
    });
    await control.remove({ settle: false });
    await app.remove();
    expect(left).toEqual([]);
    expect(await site.picture()).toEqual({ ...NO_TRACE, floatingIps: ["loose"] });
  } finally {
    await w.stop();
  }
});

test("every unit serves its clients, with credentials that Keystone has accepted and no others", async () => {
  await deploy({}, { units: 2, settle: false });
  const { projectId, options } = site.account;
  await app.config({ "project-name": "", "project-domain-name": "", "project-id": projectId }, { settle: false });
  const client = await app.relate("clients", { name: "client" });
  const sent = () => app.units.map((unit) => client.bag(unit.name));
  const first = sent();
  const expected = {
    password: JSON.stringify(options.password),
    project_id: `"${projectId}"`,
    project_name: `"${options["project-name"]}"`,
    project_domain_name: '"Default"',
    has_octavia: "true",
  };
  expect(first).toMatchObject([expected, expected]);
  expect(app.units.map(shown)).toEqual([`active: ${READY}; 1 client`, `active: ${READY}; 1 client`]);

  await app.config({ password: "not-yet-the-password" });
  expect(app.units.map(({ status }) => status.name)).toEqual(["blocked", "blocked"]);
  expect(sent()).toEqual(first);

  await cloud.keystone.setPassword(site.account, "now-the-password");
  await app.config({ password: "now-the-password" });
  expect(sent()).toEqual(first.map((bag) => ({ ...bag, password: '"now-the-password"' })));
});
