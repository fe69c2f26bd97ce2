import { afterAll, beforeAll, expect, test } from "vitest";
import { cloudConfig, HOUR, leaked, timePasses } from "../support/credentials/observe.ts";
import { type World, world } from "../support/index.ts";
import { type Account, type Keystone, startKeystone } from "../support/openstack/index.ts";
import { tellsOneStory } from "../support/story.ts";

// One deployment goes through an account's life, so these tests run in order.

let w: World;
let keystone: Keystone;
let account: Account;
let counted = 0;
const results: unknown[] = [];

const REFUSED = "password: Keystone refused the login for k8s (401)";
const KEPT = `${REFUSED}; the cluster keeps its previous credentials`;
const DOWN = "provisioning is down: Keystone refused the login for k8s (401); correct password";
const blocked = (start: string) => ({
  name: "blocked",
  message: expect.toSatisfy((it) => it.startsWith(start), start),
});
const password = async () => (await cloudConfig(w)).global?.password;

/** How many logins Keystone has seen since this was last asked. */
function logins() {
  const before = counted;
  counted = keystone.loginAttempts();
  return counted - before;
}

let refused = 0;

/** The same for the logins that it refused, which count towards locking the account. */
function refusals() {
  const before = refused;
  refused = keystone.requests().filter(({ status }) => status === 401).length;
  return refused - before;
}

async function run(action: string, unit = w.app.leader) {
  const result = await unit.run(action);
  results.push(result);
  await w.juju.settle();
  return result;
}

tellsOneStory();
beforeAll(async () => {
  [w, keystone] = await Promise.all([world({ deploy: false }), startKeystone()]);
  account = keystone.member;
});
afterAll(() => Promise.all([w?.stop(), keystone?.close()]));

test("a deployment with a wrong password tries it once and applies nothing", async () => {
  await w.deploy({ config: { ...account.options, password: "first-wrong-one" } });
  expect(w.app.status).toMatchObject(blocked(`${REFUSED}; also check the username, project, domains and role`));
  expect([logins(), await password()]).toEqual([1, undefined]);
});

test("the right password is tried at once, then once an hour", async () => {
  await w.app.config({ password: account.options.password });
  await w.until("active");
  expect(logins()).toBe(1);
  await timePasses(w, HOUR / 2);
  expect(logins()).toBe(0);
  expect((await timePasses(w, HOUR / 2)).name).toBe("active");
  expect(logins()).toBe(1);
});

test("an outage during the hourly check is named, and a change waits for Keystone", async () => {
  await keystone.stop();
  const { host } = new URL(keystone.url);
  const down = {
    name: "waiting",
    message: expect.stringContaining(`down (Keystone ${host}: connection refused)`),
  };
  expect(await timePasses(w, HOUR)).toMatchObject(down);
  await w.app.config({ password: "set-in-an-outage" });
  expect([w.app.status, await password()]).toMatchObject([down, account.options.password]);

  await w.app.config({ password: account.options.password });
  expect(await run("refresh-credentials")).toMatchObject({ status: "failed", message: expect.stringContaining(host) });
  await keystone.start();
  await timePasses(w, HOUR);
  expect(logins()).toBe(1);
});

test("a wrong password never reaches the cluster, and is retried only hourly or on request", async () => {
  const audit = await w.cluster.audit();
  refusals();
  await w.app.config({ password: "the-next-password" });
  await w.app.config({ "cluster-name": "unrelated" });
  expect(await timePasses(w, HOUR / 2)).toMatchObject(blocked(`${KEPT}; correct it, or run refresh-credentials`));
  expect(refusals()).toBe(1);
  await timePasses(w, HOUR / 2);
  expect(refusals()).toBe(1);
  expect(await run("wait-ready")).toMatchObject({ status: "failed", results: { reason: "LoginRefused" } });
  expect(refusals()).toBe(1);
  expect(await audit.writes({ userAgent: "openstack-integrator" })).toEqual([]);
  await w.app.config({ "cluster-name": null });
});

test("once Keystone has that password too, the next hook says that the old one is dead, and how to go on", async () => {
  account = await keystone.setPassword(account, "the-next-password");
  const down = DOWN.replace("correct password", "run refresh-credentials, or correct password");
  for (const _ of [1, 2]) expect(await w.app.updateStatus()).toMatchObject(blocked(down));
  expect(refusals()).toBe(1);
  expect((await run("refresh-credentials")).results).toMatchObject({ login: "accepted by Keystone" });
  expect(await password()).toBe("the-next-password");
  await w.until("active");
});

test("diagnose finds the running password dead, and tries the pending one at once", async () => {
  await w.app.config({ password: "the-third-password" });
  account = await keystone.setPassword(account, "the-third-password");
  refusals();
  const { results } = await run("diagnose");
  expect(results.message).toContain(DOWN);
  expect(results.checked).toContain("configured login: accepted by Keystone");
  expect([refusals(), await password()]).toEqual([1, "the-third-password"]);
  await w.until("active");
  logins();
});

test("the hourly check catches a changed password, even while an option is wrong", async () => {
  account = await keystone.setPassword(account, "changed-behind-our-back");
  await w.app.config({ "lb-port": 0 });
  expect(await timePasses(w, HOUR)).toMatchObject(blocked(DOWN.replace("correct password", "set working credentials")));
  await w.app.config({ "lb-port": null });
  expect(w.app.status).toMatchObject(blocked(DOWN));
  expect(logins()).toBe(1);
});

test("the hook that applies a working password no longer says that provisioning is down", async () => {
  const seen = w.app.history.length;
  await w.app.config({ password: account.options.password });
  await w.until("active");
  expect(w.app.history.slice(seen).filter(({ name }) => name === "blocked")).toEqual([]);
  expect(logins()).toBe(1);
});

test("a wrong region is named, with those that exist", async () => {
  await w.app.config({ region: "regionone" });
  expect(w.app.status).toMatchObject({
    name: "blocked",
    message: "region: the catalog has no region regionone; use RegionOne",
  });
  expect((await cloudConfig(w)).global.region).toBe("RegionOne");
});

test("what is known of the running login outlives several held-back changes", async () => {
  await w.app.config({ region: "RegionOne", password: "another-wrong-one" });
  await keystone.setEnabled(account, false);
  expect(await timePasses(w, HOUR)).toMatchObject(blocked(DOWN.replace("correct password", "")));
  await keystone.setEnabled(account, true);
  await w.app.config({ password: account.options.password });
  expect(w.app.status.name).toBe("active");
});

test("a service that the catalog lacks blocks only what needs it, and is looked for hourly", async () => {
  await keystone.removeService("load-balancer");
  await run("refresh-credentials");
  const gap = "lb-enabled: the catalog has no Octavia (load-balancer) in RegionOne; set lb-enabled=false";
  expect(w.app.status).toMatchObject({ name: "blocked", message: gap });
  logins();
  await keystone.addService("load-balancer");
  expect((await w.app.updateStatus()).message).toBe(gap);
  await keystone.stop();
  expect((await timePasses(w, HOUR)).message).toBe(`${gap} (+1 more)`);
  await keystone.start();
  expect((await timePasses(w, HOUR)).name).toBe("active");
  expect(logins()).toBe(1);
});

test("an expired application credential is caught, and a new one replaces it", async () => {
  const use = async () => {
    const credential = await keystone.createApplicationCredential(account, { secret: "an-application-secret" });
    await w.app.config({
      "application-credential-id": credential.id,
      "application-credential-secret": credential.secret,
    });
    await w.until("active");
    return credential;
  };
  const first = await use();
  await keystone.expireApplicationCredential(first);
  expect(await timePasses(w, HOUR)).toMatchObject({
    name: "blocked",
    message: `provisioning is down: Keystone refused the login for application credential ${first.id} (401); correct application-credential-secret`,
  });
  const second = await use();
  expect((await cloudConfig(w)).global["application-credential-id"]).toBe(second.id);
  await w.app.config({ "application-credential-id": null, "application-credential-secret": null });
  await w.until("active");
});

test("a follower never logs in, agrees with the leader, and as a new leader repeats no refused login", async () => {
  logins();
  await w.app.addUnit();
  const follower = w.app.units.find((unit) => unit !== w.app.leader);
  expect([follower.status.name, logins()]).toEqual(["active", 0]);

  refusals();
  await w.app.config({ password: "wrong-for-two" }, { settle: false });
  await follower.step();
  expect(follower.status).toMatchObject({ name: "waiting", message: "waiting for the leader to try the credentials" });
  await w.juju.settle();
  expect(follower.status).toMatchObject(blocked(KEPT));
  await run("diagnose", follower);
  await run("refresh-credentials", follower);
  await w.app.elect(follower);
  expect([w.app.status, refusals()]).toMatchObject([blocked(KEPT), 1]);
  logins();
});

test("with verify-credentials off, the password is applied and nothing logs in", async () => {
  await w.app.config({ "verify-credentials": false });
  await w.until("active");
  await run("diagnose");
  await run("refresh-credentials");
  expect([await password(), logins()]).toEqual(["wrong-for-two", 0]);
});

test("a load balancer logs in even then, so refresh-credentials retries its refused login", async () => {
  await w.app.relate("loadbalancer", { name: "master", units: [{ "ingress-address": "192.0.2.1" }] });
  expect([w.app.status.message, logins()]).toEqual([expect.stringContaining(REFUSED), 0]);
  await run("refresh-credentials");
  expect(logins()).toBe(1);
});

test("no password or token was ever shown", () => {
  const sent = JSON.stringify(keystone.requests()).matchAll(/"(?:password|secret)":"([^"]+)"/g);
  const secrets = [...new Set([...sent].map(([, secret]) => secret))];
  expect(secrets.length).toBeGreaterThan(5);
  expect(leaked(w, [...secrets, "gAAAAA"], results)).toEqual([]);
});
