// The status is true of the cloud: its services answer and take the login, and what will run out is said in time.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { configure, confsOf } from "../support/changes.ts";
import { HOUR, timePasses } from "../support/credentials/observe.ts";
import { type Gateway, nextRound, startGateway } from "../support/gateway.ts";
import { crashLoop, type Json, run, type World, waitFor, world } from "../support/index.ts";
import { startLaterClock } from "../support/lifecycle.ts";
import { makeCa } from "../support/net/certificates.ts";
import { CONTROLLER, line, READY, rollsOf, writesOf } from "../support/objects.ts";
import { postEvent } from "../support/programs/controllers.ts";
import { DRIVER } from "../support/programs/lease.ts";
import { RECORDED_EVENTS } from "../support/recorded/index.ts";
import { BALANCER_ID, createAll, service, volume } from "../support/users.ts";

const BARE = new RegExp(`^${READY}$`);
let w: World;
let gateway: Gateway;

beforeAll(async () => {
  w = await world({ deploy: false });
  gateway = await startGateway(w);
  await w.deploy({ units: 2, config: { ...gateway.options, watch: false } });
  // A service that is slow to start would be asked again only after five minutes.
  await waitFor(async () => (await refresh()) === `active: ${READY}`);
});
beforeEach(async () => {
  await gateway.heal();
  await w.until("active", BARE);
});
afterAll(async () => {
  await gateway?.close();
  await w?.stop();
});

const refresh = async () => {
  await w.app.run("refresh-credentials");
  await w.juju.settle();
  return line(w.app.status);
};
const notices = async () => Object.values<Json>((await w.app.run("diagnose")).results.notices ?? {});
const logins = () => gateway.requests.filter((it) => it.startsWith("keystone POST")).length;
const claim = (name: string, spec: Json = {}, annotations: Json = {}) => ({
  kind: "PersistentVolumeClaim",
  metadata: { name, namespace: "default", annotations },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...spec },
});
const usersHave = async (...objects: Json[]) => onTestFinished(await createAll(w.api, ...objects));

async function credential(fields: Json) {
  const { id, secret } = await w.tenant.createApplicationCredential(fields);
  return { "application-credential-id": id, "application-credential-secret": secret };
}

async function withOnlyRole(name: string) {
  const { admin, account } = w.tenant;
  const [known] = (await admin.keystone.get(`/roles?name=${name}`)).roles;
  const role = known ?? (await admin.keystone.post("/roles", { role: { name } })).role;
  await admin.keystone.put(`/projects/${account.projectId}/users/${account.userId}/roles/${role.id}`);
  await w.tenant.setPassword(w.tenant.options.password);
  return credential({ roles: [{ name }] });
}

test("services that go down are named on every unit, without a login, hold nothing back, and leave unaided", async () => {
  await nextRound(w);
  const [asked, tried] = [gateway.requests.length, logins()];
  await w.app.updateStatus();
  expect(gateway.requests.slice(asked)).toEqual([]);

  await Promise.all([gateway.cinder.stop(), gateway.octavia.stop()]);
  expect(await writesOf(w, () => nextRound(w))).toEqual([]);
  await w.juju.settle();
  const down = `waiting: Octavia and Cinder are down (Octavia ${new URL(gateway.octavia.url).host}: connection refused)`;
  expect([w.app.units.map(({ status }) => line(status)), logins()]).toEqual([[down, down], tried]);
  expect((await w.app.run("plan", { config: "lb-method: SOURCE_IP" })).results.refused).toBe("false");
  expect((await rollsOf(w.api, () => configure(w, { "lb-method": "SOURCE_IP" })))[0]).toBe(1);

  await gateway.heal();
  await w.until("active", BARE);
});

test("Keystone's outage comes before the crashes that it causes, with no advice to stop verifying", async () => {
  await gateway.keystone.stop();
  const log = `F0101 09:00:00.000000 1 main.go:71] Post "${gateway.keystone.url}/v3/auth/tokens": dial tcp 127.0.0.1:5000: connect: connection refused\n`;
  onTestFinished(w.kubelet.set({ container: CONTROLLER }, crashLoop({ log })));
  await w.kubelet.idle();
  expect(line(await nextRound(w))).toMatch(/^waiting: Keystone is down \(.*connection refused\) \(\+1 more\)$/);
  await configure(w, { password: "new" });
  expect(JSON.stringify((await w.app.run("diagnose")).results)).not.toMatch(/verify-credentials|web-proxy-enable/);
});

test("a login that can only read waits for consent, and the pods keep theirs", async () => {
  const reader = await withOnlyRole("reader");
  expect(await writesOf(w, () => configure(w, reader))).toEqual([]);
  expect(line(w.app.status)).toMatch(
    /^blocked: application-credential-secret: the login has only the role reader.*confirm-change$/,
  );
  await w.app.run("confirm-change");
  await w.until("active");
  expect(await confsOf(w, CONTROLLER)).toEqual([expect.stringContaining(reader["application-credential-id"])]);
});

test.each([
  [
    "a role that may list nothing",
    () => withOnlyRole("guest"),
    /^blocked: .* lets guest list nothing \(403\); give the login the role /,
  ],
  [
    "access rules",
    () => credential({ access_rules: [{ service: "compute", method: "GET", path: "/v2.1/flavors" }] }),
    /^blocked: .* refuses a fresh token \(401\); use an application credential without access rules/,
  ],
])("a login with %s is blocked, reaches no pod, and is not tried again and again", async (_, make, message) => {
  const login = await make();
  expect(await writesOf(w, () => configure(w, login))).toEqual([]);
  expect(line(w.app.status)).toMatch(message);
  const tried = logins();
  expect([line(await timePasses(w, HOUR / 6)), logins()]).toEqual([expect.stringMatching(message), tried]);
});

test("a catalog URL that the programs cannot use is blocked", async () => {
  gateway.edit.url = (name, url) => (name === "neutron" ? `${url}/v2.0` : url);
  expect(await refresh()).toMatch(/^blocked: the programs cannot use Neutron's URL in the catalog \(404\)/);
  gateway.edit.url = (_, url) => url;
  expect(await refresh()).toBe(`active: ${READY}`);
});

test("a list of servers that a dead cell has cut short says nothing about the nodes", async () => {
  gateway.edit.body = (name, url, body) => (name === "nova" && /servers(\?|$)/.test(url) ? '{"servers": []}' : body);
  onTestFinished(() => {
    gateway.edit.body = (_, __, body) => body;
  });
  expect(await refresh()).toBe(`active: ${READY}`);
});

test("quotas that are nearly used up, and a balancer whose members all fail, come with the hourly check", async () => {
  const { member, admin, account } = w.tenant;
  const { subnet } = await w.tenant.createNetwork();
  const pool = { name: "web", protocol: "TCP", lb_algorithm: "ROUND_ROBIN" };
  const loadbalancer = {
    vip_subnet_id: subnet.id,
    listeners: [{ protocol: "TCP", protocol_port: 80, default_pool: pool }],
  };
  const { id } = (await member.octavia.post("/loadbalancers", { loadbalancer })).loadbalancer;
  await usersHave(service("web", { [BALANCER_ID]: id }));
  await member.cinder.post("/volumes", { volume: { size: 1 } });
  await w.tenant.setVolumeQuota(1);
  await w.tenant.setQuotas({ neutron: { security_group: 1 }, octavia: { load_balancer: 1 } });
  await waitFor(
    async () => (await member.octavia.get(`/loadbalancers/${id}`)).loadbalancer.provisioning_status === "ACTIVE",
  );
  const pools = (await member.octavia.list(`/pools?project_id=${account.projectId}`)).map((it) => ({
    id: it.id,
    operating_status: "ERROR",
  }));
  await fetch(`${w.cloud.address.backends.octavia}/rig/report`, {
    method: "POST",
    body: JSON.stringify({ status: { pools } }),
  });
  expect((await w.app.updateStatus()).message).toBe(READY);

  expect((await timePasses(w, HOUR)).message).toContain(
    "no node answers the balancer of 1 Service; open the node ports, or set manage-security-groups",
  );
  expect((await notices()).flatMap((it) => (it.reason === "QuotaLow" ? it.message : []))).toEqual([
    "Cinder's quota of volumes is at 1/1",
    "Neutron's quota of security_group is at 1/1",
    "Octavia's quota of loadbalancer is at 1/1",
  ]);
  await w.tenant.setVolumeQuota(10);
  await w.tenant.setQuotas({ neutron: { security_group: 10 }, octavia: { load_balancer: -1 } });
  await admin.octavia.delete(`/loadbalancers/${id}?cascade=true`);
  await waitFor(async () => (await refresh()) === `active: ${READY}`);
});

test("a failure outlives its event, until it heals", async () => {
  const made = await w.api.create(
    claim("data", { storageClassName: "csi-cinder-default" }, { "volume.kubernetes.io/storage-provisioner": DRIVER }),
  );
  onTestFinished(() => w.api.delete("PersistentVolumeClaim", "default/data"));
  const { metadata } = await postEvent(w.api, made, "ProvisioningFailed", RECORDED_EVENTS["cinder-quota"].message);
  await w.until("active", "1 claim failing: Cinder's quota is full");
  await w.api.delete("Event", `default/${metadata.name}`);
  expect((await w.app.updateStatus()).message).toContain("1 claim failing");
  expect(await notices()).toMatchObject([{ "openstack-says": expect.stringContaining("Requested 1G, quota is 0G") }]);
});

test("a claim without a class, a pod that its volume keeps from every node, and an unmonitored Local Service are counted", async () => {
  await configure(w, { "extra-cloud-conf": "[LoadBalancer]\ncreate-monitor = false" });
  const nowhere = {
    required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "zone", operator: "In", values: ["far"] }] }] },
  };
  const pod = {
    kind: "Pod",
    metadata: { name: "db", namespace: "default" },
    spec: {
      containers: [{ name: "db", image: "db" }],
      volumes: [{ name: "data", persistentVolumeClaim: { claimName: "far" } }],
    },
  };
  await usersHave(
    claim("classless"),
    volume("far", { nodeAffinity: nowhere }),
    claim("far", { storageClassName: "csi-cinder-default", volumeName: "far" }),
    pod,
    service("local", {}, { externalTrafficPolicy: "Local" }),
  );
  const found = async () => (await notices()).map(({ message, objects }) => `${message}: ${objects}`);
  await expect
    .poll(found, { timeout: 90_000, interval: 1000 })
    .toEqual([
      "1 pod kept from every node by a volume: pod/default/db",
      "1 claim without a class; set storage-class-default=true: persistentvolumeclaim/default/classless",
      "1 Service with the traffic policy Local and no health monitor: service/default/local",
    ]);
});

test("a node that the cloud controller cannot initialise gets the leader's line about it", async () => {
  const cause =
    'provided node ip for node "odd" is not valid: failed to get node address from cloud provider that matches ip: 10.9.9.9';
  const log = `E0101 09:00:00.000000 1 node_controller.go:244] "Unhandled Error" err=${JSON.stringify(`error syncing 'odd': ${cause}, requeuing`)}\n`;
  onTestFinished(w.kubelet.set({ container: CONTROLLER }, run({ log })));
  w.kubelet.initializeNodes = false;
  onTestFinished(async () => {
    await w.kubelet.removeNode("odd");
    w.kubelet.initializeNodes = true;
  });
  await w.kubelet.addNodes([{ name: "odd" }]);
  const clock = await startLaterClock(w, 180_000);
  onTestFinished(clock.stop);
  await configure(w, { kubeconfig: clock.kubeconfig });
  await w.until("blocked", /^odd is not initialised: ".*matches ip: 10\.9\.9\.9"/);
});

test("a service's certificate that is not trusted is blocked, and those that will expire are said", async () => {
  const [ca, other] = [makeCa("cloud", undefined, 20), makeCa("other")];
  const own = await startGateway(w, { keystone: ca.issue(), cinder: other.issue() });
  onTestFinished(own.close);
  const kubeconfig = w.cluster.kubeconfigFor(
    w.cluster.authority.issue({ name: "a", groups: ["system:masters"], hosts: [], days: 10 }),
  );
  await w.reset({ deploy: false });
  await own.nova.stop();
  await w.deploy({ config: { ...own.options, "endpoint-tls-ca": ca.cert, kubeconfig } });
  await w.until("blocked", /^endpoint-tls-ca: Cinder \S+: certificate is not trusted/, { fire: false });
  await w.app.config({ "endpoint-tls-ca": ca.cert + other.cert });
  await w.until("active", "", { fire: false });
  expect((await notices()).map(({ message }) => message)).toEqual([
    expect.stringContaining("the certificate in endpoint-tls-ca expires on 20"),
    expect.stringContaining("the certificate in kubeconfig expires on 20"),
    "Nova has never answered this machine",
    expect.stringContaining("cloud not checked: Nova"),
  ]);
  const { wakeAt } = JSON.parse(readFileSync(`${w.app.leader.dir}/watcher.shown`, "utf8"));
  expect(wakeAt - Date.now()).toBeLessThanOrEqual(240_000);
});
