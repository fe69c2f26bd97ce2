import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { Deadline } from "../../src/base/deadline.ts";
import { FindingError } from "../../src/base/finding.ts";
import type { Reply } from "../../src/base/http.ts";
import { releaseFloatingIps } from "../../src/openstack/balancer/address.ts";
import { type Cloud as Client, cloudOf } from "../../src/openstack/balancer/api.ts";
import { convergeBalancer, deleteBalancer } from "../../src/openstack/balancer/converge.ts";
import type { BalancerSpec, Frontend } from "../../src/openstack/balancer/spec.ts";
import { logIn, type Session } from "../../src/openstack/keystone.ts";
import type { Transport } from "../../src/openstack/transport.ts";
import { statusOf } from "../../src/workloads/status.ts";
import {
  balancerCalled,
  buildAsEarlierCharm,
  MACHINES,
  NO_TRACE,
  newSite,
  type Site,
} from "../support/balancers/cloud.ts";
import { type Cloud, isWrite, startCloud } from "../support/openstack/index.ts";
import { tellsOneStory } from "../support/story.ts";

const [A, B, C] = MACHINES;
const LONG_MS = 240_000;
const CIDR = "from 10.0.0.0/24";
const HELLO = "TLS-HELLO 5/10/4";
const at = (port: number, ...addresses: string[]) => addresses.map((address) => ({ address, port }));
const api: Frontend = {
  suffix: "",
  port: 443,
  protocol: "HTTPS",
  monitor: { type: "TLS-HELLO", delay: 5, timeout: 10, max_retries: 4 },
  members: at(6443, A, B),
};
const SPEC: BalancerSpec = {
  name: "lb",
  mark: "Managed by Juju application ours in model 1",
  consumer: "control",
  subnet: "",
  floatingNetwork: "public",
  manageGroups: false,
  algorithm: "ROUND_ROBIN",
  sticky: false,
  addOnly: false,
  frontends: [api],
};
const BUILT = {
  balancers: ["lb"],
  listeners: [`lb: HTTPS 443 ROUND_ROBIN ${HELLO} ${A}:6443 ${B}:6443`],
  pools: ["lb"],
  groups: [`lb-members: tcp 6443 ${CIDR} on ${A} ${B}`],
  floatingIps: ["lb"],
  ports: true,
};

let cloud: Cloud;
let site: Site;
let session: Session;

beforeAll(async () => {
  cloud = await startCloud();
  await cloud.setLag(0);
});
afterAll(() => cloud?.close());
afterEach(() => cloud.release());

async function enterNewSite() {
  site = await newSite(cloud);
  const credentials = { login: site.options, given: site.options, secretOption: "password" };
  session = await logIn(credentials, undefined, new Deadline(60_000));
}

type Request = () => Promise<Reply>;

/** A client whose every request passes through `around`. The deadline is for its decisions, never for a request. */
function clientWith(around: (method: string, send: Request) => Promise<Reply>, deadline = new Deadline(LONG_MS)) {
  const send: Transport["send"] = (method, url, _, ...rest) =>
    around(method, () => session.transport.send(method, url, new Deadline(LONG_MS), ...rest));
  return cloudOf({ ...session, transport: { send } as Transport }, deadline);
}

/** One hook's work. With `writes`, it is cut off once the cloud has taken that many, and before it hears of the last. */
function hook<T>(work: (client: Client) => Promise<T>, writes = Infinity): Promise<T | FindingError> {
  let left = writes;
  const client = clientWith(async (method, send) => {
    const reply = left > 0 ? await send() : undefined;
    if (reply && method !== "GET" && reply.status < 300) left--;
    if (!reply || left === 0) throw new Error("killed");
    // This returns when Octavia's worker is done, so no test depends on how fast it is.
    if (method !== "GET") await cloud.release();
    return reply;
  });
  return work(client).catch((error) => (error instanceof FindingError ? error : Promise.reject(error)));
}

/** Runs hooks until one has nothing to wait for. Gives its result or its status. */
async function hooks<T>(work: (client: Client) => Promise<T>, writes = Infinity) {
  for (let count = 1; count <= 60; count++) {
    const result = await hook(work, writes);
    if (!(result instanceof FindingError)) return result;
    if (result.finding.severity === "blocked") return `blocked: ${statusOf([result.finding]).message}`;
  }
  throw new Error("it never ends");
}

const converging = (changes: Partial<BalancerSpec>, published?: string) => (client: Client) =>
  convergeBalancer(client, { ...SPEC, ...changes }, published).then(({ address }) => address);
const converge = (changes: Partial<BalancerSpec> = {}, published?: string) => hooks(converging(changes, published));
const remove = (name = "lb", mark = SPEC.mark) =>
  hooks((client) => deleteBalancer(client, { name, mark }).then(() => releaseFloatingIps(client, { name, mark })));

function writes() {
  const mark = cloud.traffic.requests.length;
  return () => cloud.traffic.requests.slice(mark).filter(isWrite);
}

describe("with every hook killed after its first write", () => {
  tellsOneStory();
  let address: string;
  const managed = { manageGroups: true };

  test("a balancer is built once", async () => {
    await enterNewSite();
    const sent = writes();
    address = await hooks(converging(managed), 1);
    expect(await site.picture()).toEqual({ ...BUILT, groups: [...BUILT.groups, `lb: tcp 443 ${CIDR} on nothing`] });
    const { floating, vip_port_id: port, description } = await balancerCalled(site, "lb");
    expect(address).toBe(floating.floating_ip_address);
    expect(description).toBe("Managed by Juju application ours in model 1 for control");
    expect(sent().filter(({ status }) => status < 300)).toHaveLength(8);
    // Octavia's own group, without which no packet would reach the listeners.
    expect((await cloud.admin.neutron.get(`/ports/${port}`)).port.security_groups).toHaveLength(1);
  });

  test("members, ports, algorithm and checks change under the same address", async () => {
    const web: Frontend = {
      suffix: "-443",
      port: 443,
      protocol: "HTTP",
      monitor: { type: "HTTP", delay: 7, timeout: 7, max_retries: 2, url_path: "/up" },
      monitorPort: 10256,
      members: at(8080, A, B, C),
    };
    const frontends = [{ ...api, port: 6443, members: at(6443, B, C) }, web];
    const changed = converging({ ...managed, algorithm: "LEAST_CONNECTIONS", sticky: true, frontends }, address);
    expect(await hooks(changed, 1)).toBe(address);
    expect(await site.picture()).toEqual({
      ...BUILT,
      listeners: [
        `lb-443: HTTP 443 LEAST_CONNECTIONS sticky HTTP/up 7/7/2 ${MACHINES.map((it) => `${it}:8080/10256`).join(" ")}`,
        `lb: HTTPS 6443 LEAST_CONNECTIONS sticky ${HELLO} ${B}:6443 ${C}:6443`,
      ],
      pools: ["lb", "lb-443"],
      groups: [
        `lb-members: tcp 10256 ${CIDR}, tcp 6443 ${CIDR}, tcp 8080 ${CIDR} on ${A} ${B} ${C}`,
        `lb: tcp 443 ${CIDR}, tcp 6443 ${CIDR} on nothing`,
      ],
    });
    const sent = writes();
    expect(await hook(changed)).toBe(address);
    expect(sent().filter(({ status }) => status < 300)).toEqual([]);
    expect(cloud.traffic.requests.some(({ path }) => /members\?marker=/.test(path))).toBe(true);
  });

  test("a listener turns to UDP, and those that are no longer asked for go", async () => {
    const monitor = { type: "UDP-CONNECT", delay: 30, timeout: 10, max_retries: 3 };
    const frontends: Frontend[] = [{ suffix: "", port: 443, protocol: "UDP", monitor, members: at(53, A) }];
    expect(await hooks(converging({ frontends }, address), 1)).toBe(address);
    expect(await site.picture()).toEqual({
      ...BUILT,
      listeners: [`lb: UDP 443 ROUND_ROBIN UDP-CONNECT 30/10/3 ${A}:53`],
      groups: [`lb-members: udp 53 ${CIDR} on ${A}`],
    });
  });

  test("it is deleted without a trace", async () => {
    await hooks((client) => deleteBalancer(client, SPEC), 1);
    await hooks((client) => releaseFloatingIps(client, SPEC), 1);
    expect(await site.picture()).toEqual(NO_TRACE);
  });
});

const STOPS = process.env.EXHAUSTIVE ? [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11] : [3];
test.for(STOPS)("a balancer that the earlier charm left after step %i is finished", async (steps) => {
  await enterNewSite();
  const { loadbalancer, floatingip } = await buildAsEarlierCharm(cloud, site, "lb", [A, B], steps);
  const address = await converge();
  expect(await site.picture()).toEqual(BUILT);
  const { id, floating } = await balancerCalled(site, "lb");
  expect([id, address]).toEqual([loadbalancer.id, (floatingip ?? floating).floating_ip_address]);
  // The test cloud has room for about nine balancers.
  await remove();
});

describe("a balancer in use", () => {
  let address: string;
  let balancer: Awaited<ReturnType<typeof balancerCalled>>;

  beforeAll(async () => {
    await enterNewSite();
    await site.createNetwork({ name: "twin", external: "other-public" });
    address = await converge();
    balancer = await balancerCalled(site, "lb");
  });

  test("survives the withdrawal of another consumer's request of the same name", async () => {
    const written = writes();
    await hooks((client) => deleteBalancer(client, SPEC, "another-cluster"));
    expect(written()).toEqual([]);
    expect((await balancerCalled(site, "lb")).id).toBe(balancer.id);
  });

  test("is on its members' subnet, though another has the same range", () => {
    expect(balancer.vip_subnet_id).toBe(site.net.subnet.id);
  });

  test.for([
    [{ subnet: "twin-subnet" }, "lb-subnet would recreate it on another subnet; set the option back"],
    [{ subnet: "none" }, "lb-subnet: the project sees none of its subnets called none; give a name or an id"],
    [{ floatingNetwork: "other-public" }, "lb-floating-network would change its address ADDRESS; set the option back"],
    [{ floatingNetwork: "" }, "lb-floating-network or the request would change its address ADDRESS; undo that change"],
    [{ frontends: [{ ...api, members: [] }] }, "the request would empty its pool; add a unit to control"],
    [{ name: "gone" }, "it is gone from the cloud, and with it ADDRESS; relate again for a new address"],
    [
      { mark: "Managed by Juju application other in model 1" },
      "another application made it; if that one is gone, clear the balancer's description",
    ],
  ] as const)("refuses %j and writes nothing", async ([changes, message]) => {
    const sent = writes();
    expect(await converge(changes, address)).toBe(`blocked: ${message.replace("ADDRESS", address)}`);
    expect(sent()).toEqual([]);
  });

  test("loses no member while only some are known, and is not another application's to delete", async () => {
    const sent = writes();
    const some = { addOnly: true, subnet: site.net.subnet.id, frontends: [{ ...api, members: [] }] };
    expect(await converge(some, address)).toBe(address);
    await remove("lb", "Managed by Juju application other in model 1");
    expect(sent()).toEqual([]);
  });

  test("has a change retried after a 409", async () => {
    const sent = writes();
    const client = clientWith(async (method, send) => {
      if (method === "GET") return send();
      if (sent().length === 0) await cloud.hold(balancer.id);
      return send().finally(cloud.release);
    });
    expect(await converging({ algorithm: "SOURCE_IP" }, address)(client)).toBe(address);
    expect(sent().map(({ status }) => status)).toEqual([409, 200]);
  });

  test("is blocked by a change that Octavia rolls back, and mended by the next hook", async () => {
    await converge({ algorithm: "SOURCE_IP" }, address);
    await cloud.failNext();
    expect(await converge({}, address)).toBe(
      "blocked: Octavia has a pool in ERROR; ask the cloud's operator to fail it over",
    );
    expect(await converge({}, address)).toBe(address);
    expect(await site.picture()).toEqual(BUILT);
  });

  test("gets our floating IP back, but not one that has found another use", async () => {
    const move = (port_id: string | null) =>
      site.member.neutron.put(`/floatingips/${balancer.floating.id}`, { floatingip: { port_id } });
    await move(null);
    expect(await converge({}, address)).toBe(address);
    expect((await site.picture()).floatingIps).toEqual(["lb"]);
    await move(null);
    await move(site.machines[2].id);
    expect(await converge({}, address)).toBe(
      `blocked: its floating IP ${address} was taken off it; attach it to ${balancer.vip_address}, or relate again for a new address`,
    );
  });

  test("takes nothing of an operator's with it, even from ERROR", async () => {
    const { neutron } = site.member;
    const { security_group: group } = await neutron.post("/security-groups", { security_group: { name: "ssh" } });
    const path = `/ports/${site.machines[0].id}`;
    const { security_groups: groups } = (await neutron.get(path)).port;
    await neutron.put(path, { port: { security_groups: [...groups, group.id] } });
    await neutron.put(`/floatingips/${balancer.floating.id}`, { floatingip: { port_id: null } });
    await neutron.put(`/floatingips/${balancer.floating.id}`, { floatingip: { port_id: site.machines[2].id } });
    await cloud.setError(balancer.id);
    expect(await remove()).toBeUndefined();
    expect(await site.picture()).toEqual({ ...NO_TRACE, groups: [`ssh:  on ${A}`], floatingIps: ["loose"] });
    expect((await neutron.get(path)).port.security_groups).toHaveLength(2);
  });
});

describe("a new balancer", () => {
  beforeAll(enterNewSite);

  test("is blocked by a member in no subnet", async () => {
    expect(await converge({ frontends: [{ ...api, members: at(6443, "192.0.2.9") }] })).toBe(
      "blocked: lb-subnet: no subnet holds member 192.0.2.9; set it",
    );
  });

  test("is blocked by a network that its provider refuses", async () => {
    await site.createNetwork({ name: "open", cidr: "10.9.0.0/24", portSecurity: false, external: false });
    expect(await converge({ subnet: "open-subnet" })).toMatch(
      /^blocked: Octavia answers 500: Provider 'amphora' reports/,
    );
  });

  test("is blocked when its amphora fails, and not made again until it is deleted", async () => {
    await cloud.failNext();
    const failed = "blocked: Octavia has it in ERROR; have it failed over, or delete it to get a new one";
    expect(await converge()).toBe(failed);
    const sent = writes();
    expect(await converge()).toBe(failed);
    expect(sent()).toEqual([]);
    await remove();
  });

  test("is blocked by Neutron's quota, and finished when that is raised", async () => {
    await site.setQuotas({ neutron: { floatingip: 0 } });
    expect(await converge()).toBe(
      "blocked: Neutron: Quota exceeded for resources: ['floatingip']; raise the project's quota",
    );
    await site.setQuotas({ neutron: { floatingip: 1 } });
    await converge();
    expect(await site.picture()).toEqual(BUILT);
  });

  test("starts no write that its hook could not see through", async () => {
    const sent = writes();
    const client = clientWith((_, send) => send(), { remainingMs: 3000 } as Deadline);
    await expect(converging({ name: "late" })(client)).rejects.toThrow("more steps follow");
    expect(sent()).toEqual([]);
  });
});

describe("the members' group", () => {
  beforeAll(enterNewSite);

  test("has no egress rule, and joins a port without losing a group that another writer has just added", async () => {
    const { neutron } = site.member;
    const theirs = (await neutron.post("/security-groups", { security_group: { name: "theirs" } })).security_group;
    const [{ id, security_groups: before }] = site.machines;
    let hasRaced = false;
    const send: Transport["send"] = async (method, url, _, ...rest) => {
      if (method === "PUT" && url.pathname.endsWith(id) && !hasRaced) {
        hasRaced = true;
        await neutron.put(`/ports/${id}`, { port: { security_groups: [...before, theirs.id] } });
      }
      const reply = await session.transport.send(method, url, new Deadline(LONG_MS), ...rest);
      await cloud.release();
      return reply;
    };
    await hooks(() => converging({})(cloudOf({ ...session, transport: { send } as Transport }, new Deadline(LONG_MS))));
    const [ours] = await neutron.list("/security-groups?name=lb-members");
    expect(ours.security_group_rules.map(({ direction }) => direction)).toEqual(["ingress"]);
    expect((await neutron.get(`/ports/${id}`)).port.security_groups.sort()).toEqual(
      [...before, theirs.id, ours.id].sort(),
    );
  });
});

const PRIVATE = { floatingNetwork: "" };
const keptBy = async (changes: Partial<BalancerSpec>) =>
  (await convergeBalancer(cloudOf(session, new Deadline(LONG_MS)), { ...SPEC, ...changes }, undefined)).keptSources;

describe("an amphora's sources", () => {
  const admitted = async () =>
    (await site.member.octavia.list("/listeners")).map(({ allowed_cidrs }) => (allowed_cidrs ?? []).sort().join(" "));

  test("are the subnets without a floating IP, and follow the option", async () => {
    await enterNewSite();
    await site.createNetwork({ name: "far", cidr: "10.9.0.0/24", external: false });
    const frontends = [{ ...api, members: at(6443, A, "10.9.0.5") }];
    await converge({ ...PRIVATE, frontends });
    expect([await admitted(), await keptBy({ ...PRIVATE, frontends })]).toEqual([
      ["10.0.0.0/24 10.9.0.0/24"],
      undefined,
    ]);
    await converge({ ...PRIVATE, allowedSources: ["192.0.2.0/24", "2001:db8::/32"] });
    expect(await admitted()).toEqual(["10.0.0.0/24 192.0.2.0/24"]);
    await converge({ ...PRIVATE, allowedSources: ["0.0.0.0/0"] });
    expect(await admitted()).toEqual([""]);
  });

  test("of a balancer that exists are kept, also on a new port, and reported", async () => {
    await enterNewSite();
    await converge({ ...PRIVATE, allowedSources: ["0.0.0.0/0"] });
    const moved = { ...PRIVATE, frontends: [{ ...api, port: 6443 }] };
    await converge(moved);
    expect([await admitted(), await keptBy(moved)]).toEqual([[""], []]);
  });
});

describe("where OVN is the default provider", () => {
  const ON_OVN = (...members: string[]) =>
    `lb: TCP 443 SOURCE_IP_PORT TCP 5/10/4 ${members.map((it) => `${it}:6443`).join(" ")}`;
  beforeAll(async () => {
    await cloud.offerOvn("ovn");
    await enterNewSite();
  });

  test("the balancer passes that driver's checks, admits the clients' own addresses, and follows its members", async () => {
    const address = await converge();
    expect(await balancerCalled(site, "lb")).toMatchObject({
      provider: "ovn",
      floating: { floating_ip_address: address },
    });
    expect(await site.picture()).toMatchObject({
      listeners: [ON_OVN(A, B)],
      groups: [`lb-members: tcp 6443 from 0.0.0.0/0 on ${A} ${B}`],
    });
    await converge({ provider: "amphora", frontends: [{ ...api, members: at(6443, B, C) }] });
    expect((await site.picture()).listeners).toEqual([ON_OVN(B, C)]);
  });

  test("without a floating IP the members admit only their subnet, unless they were open or the option says more", async () => {
    await enterNewSite();
    const group = (rules: string) => [`lb-members: ${rules} on ${A} ${B}`];
    await converge(PRIVATE);
    expect((await site.picture()).groups).toEqual(group(`tcp 6443 ${CIDR}`));
    await converge({ ...PRIVATE, allowedSources: ["192.0.2.0/24"] });
    expect((await site.picture()).groups).toEqual(group(`tcp 6443 ${CIDR}, tcp 6443 from 192.0.2.0/24`));
    await converge({ ...PRIVATE, allowedSources: ["0.0.0.0/0"] });
    expect(await keptBy(PRIVATE)).toEqual([]);
    expect((await site.picture()).groups).toEqual(group("tcp 6443 from 0.0.0.0/0"));
  });

  test("lb-provider chooses amphora for a new one, which gets a method that it has", async () => {
    await enterNewSite();
    await converge({ provider: "amphora", algorithm: "SOURCE_IP_PORT" });
    expect((await site.picture()).listeners).toEqual([`lb: HTTPS 443 SOURCE_IP ${HELLO} ${A}:6443 ${B}:6443`]);
  });
});
