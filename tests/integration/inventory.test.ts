// What a cluster has in the cloud, made here with the marks that the programs give it. tests/e2e has the programs themselves.

import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../support/balancers/cloud.ts";
import { EXTERNAL, type Library, relateConsumer, startLibrary } from "../support/balancers/consumer.ts";
import { configure } from "../support/changes.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { type Json, shellBlocks, type World, waitFor, world } from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { READY, writesOf } from "../support/objects.ts";
import { defineSnapshots, startControllers } from "../support/programs/controllers.ts";
import { DRIVER } from "../support/programs/lease.ts";
import { Reader } from "../support/reader.ts";
import { BALANCER_ID, createAll, service, volume } from "../support/users.ts";

let w: World;
let gateway: Gateway;
let library: Library;
let net: Json;
let name: string;
const ids: Json = {};

const inventory = async () => (await w.app.run("inventory")).results;
const rows = (items: Json = {}, ...fields: string[]) =>
  Object.values<Json>(items)
    .map((it) => fields.map((field) => it[field]).join(" "))
    .sort();

async function makeVolume(cluster: string | undefined, claim: string) {
  const metadata = cluster
    ? {
        [`${DRIVER}/cluster`]: cluster,
        "csi.storage.k8s.io/pvc/namespace": "default",
        "csi.storage.k8s.io/pvc/name": claim,
      }
    : {};
  const { cinder } = w.tenant.member;
  const { id } = (await cinder.post("/volumes", { volume: { size: 1, name: claim, metadata } })).volume;
  await waitFor(async () => (await cinder.get(`/volumes/${id}`)).volume.status === "available");
  return id;
}

async function makeBalancer(cluster: string, serviceName: string, uid = randomUUID()) {
  const { octavia, neutron } = w.tenant.member;
  const own = `kube_service_${cluster}_default_${serviceName}`;
  const { loadbalancer } = await octavia.post("/loadbalancers", {
    loadbalancer: { name: own, tags: [own], vip_subnet_id: net.subnet.id },
  });
  const description = `Floating IP for Kubernetes external service default/${serviceName} from cluster ${cluster}`;
  const { floatingip } = await neutron.post("/floatingips", {
    floatingip: { floating_network_id: net.external.id, port_id: loadbalancer.vip_port_id, description },
  });
  const group = {
    name: `lb-sg-${uid}-default-${serviceName}`,
    description: `Security Group for default/${serviceName} Service LoadBalancer in cluster ${cluster}`,
  };
  const { security_group } = await neutron.post("/security-groups", { security_group: group });
  return { balancer: loadbalancer.id, address: floatingip.id, group: security_group.id };
}

beforeAll(async () => {
  w = await world({ deploy: false });
  gateway = await startGateway(w);
  await defineSnapshots(w.api);
  net = await w.tenant.createNetwork();
  await w.tenant.createMachines(net, MACHINES);
  await w.deploy({ config: { ...gateway.options, watch: false, "lb-floating-network": "public" } });
  library = startLibrary();
  await (await relateConsumer(w.app, library, "kubernetes-control-plane", MACHINES)).request({ api: EXTERNAL });
  await w.until("active", `${READY}; 1 load balancer`);
  name = (await w.app.run("diagnose")).results["cluster-name"];

  for (const [key, cluster] of Object.entries({
    used: name,
    "$(kept)": name,
    imported: undefined,
    theirs: `${name}_2`,
  }))
    ids[key] = await makeVolume(cluster, key);
  const snapshot = { volume_id: ids["$(kept)"], metadata: { [`${DRIVER}/cluster`]: name } };
  ids.snapshot = (await w.tenant.member.cinder.post("/snapshots", { snapshot })).snapshot.id;
  const pv = (key: string, handle = ids[key]) =>
    volume(key, { csi: { driver: DRIVER, volumeHandle: handle }, persistentVolumeReclaimPolicy: "Retain" });
  await createAll(
    w.api,
    pv("used"),
    pv("imported"),
    pv("lost", randomUUID()),
    service("web"),
    service("lost", { [BALANCER_ID]: randomUUID() }),
  );
  ids.web = await makeBalancer(name, "web", (await w.api.get("Service", "default/web")).metadata.uid);
  ids.gone = await makeBalancer(name, "gone");
  ids.other = await makeBalancer(`${name}_2`, "web");
});
afterAll(async () => {
  library?.stop();
  await gateway?.close();
  await w?.stop();
});

test("it lists what is the cluster's and nothing else, with exactly the orphans, and writes nothing", async () => {
  let results: Json;
  const from = gateway.requests.length;
  expect(await writesOf(w, async () => (results = await inventory()))).toEqual([]);
  expect(gateway.requests.slice(from).filter((it) => !/^keystone|^\w+ GET/.test(it))).toEqual([]);
  expect(results.summary).toBe(
    "The cluster has 3 load balancers, 3 floating IPs, 3 security groups, 3 volumes and 1 snapshot in OpenStack. " +
      "Nothing refers to 5 of these: read orphans before you delete any. 2 Kubernetes objects under missing refer to something that is gone.",
  );
  expect(rows(results.volumes, "owner", "size")).toEqual([
    "none 1 GiB",
    "persistentvolume/imported 1 GiB",
    "persistentvolume/used 1 GiB",
  ]);
  for (const kind of ["load-balancers", "floating-ips", "security-groups"])
    expect(rows(results[kind], "owner")).toEqual([
      "none",
      "service/default/web",
      "the Juju application kubernetes-control-plane",
    ]);
  expect(Object.values<Json>(results.orphans).map(({ command }) => command)).toEqual([
    `openstack volume snapshot delete ${ids.snapshot}`,
    `openstack loadbalancer delete --cascade ${ids.gone.balancer}`,
    `openstack floating ip delete ${ids.gone.address}`,
    `openstack security group delete ${ids.gone.group}`,
    `openstack volume delete ${ids["$(kept)"]}`,
  ]);
  expect(results.orphans[5]).toMatchObject({
    "made-for": "persistentvolumeclaim/default/$(kept)",
    "may-be-kept-because": expect.stringContaining("Retain"),
  });
  expect(rows(results.missing, "object")).toEqual(["persistentvolume/lost", "service/default/lost"]);
  expect([results.quotas.cinder, results.caution, results.unread]).toEqual([
    expect.stringContaining("volumes: 4 of 10"),
    undefined,
    undefined,
  ]);
});

test("it says what it could not read", async () => {
  await gateway.cinder.stop();
  const { summary, unread, volumes, missing } = await inventory();
  await gateway.heal();
  expect([summary, unread, volumes]).toEqual([
    expect.stringContaining("as far as that could be read"),
    expect.stringMatching(/^volumes: Cinder \S+: connection refused/),
    undefined,
  ]);
  expect(rows(missing, "object")).toEqual(["service/default/lost"]);
});

test("under a common name it lists only what the cluster refers to", async () => {
  const stranger = await makeVolume("kubernetes", "stranger");
  await w.api.patch("Service", "default/web", { metadata: { annotations: { [BALANCER_ID]: ids.web.balancer } } });
  await configure(w, { "cluster-name": "kubernetes" });
  const results = await inventory();
  expect([results.orphans, results.caution]).toEqual([
    undefined,
    expect.stringContaining("too common to be sure, so 1 thing"),
  ]);
  expect(JSON.stringify(results)).not.toContain(stranger);
  await w.tenant.member.cinder.delete(`/volumes/${stranger}`);
});

test("the runbook for decommissioning leaves nothing of the cluster in the project", async () => {
  // The check of the cloud would refuse to go back to a name that an orphaned balancer has.
  await configure(w, { "cluster-name": name, "verify-credentials": false });
  await w.until("active");
  await configure(w, { "verify-credentials": true });
  const controllers = startControllers(w.api, w.tenant);
  const reader = new Reader(w);
  onTestFinished(controllers.stop);
  const [clear, list, run, remove] = shellBlocks("docs/how-to/removal.md", "Decommission a cluster");
  await reader.shell(clear);
  // The test notes each command of `openstack`, and then makes its request.
  writeFileSync(join(w.juju.root, "client/openstack"), '#!/bin/sh\necho "$*" >> asked\n', { mode: 0o755 });
  const { cinder, octavia, neutron } = w.tenant.member;
  const requests = {
    "volume delete": (id: string) => cinder.send("DELETE", `/volumes/${id}`),
    "volume snapshot delete": (id: string) => cinder.send("DELETE", `/snapshots/${id}`),
    "loadbalancer delete --cascade": (id: string) => octavia.send("DELETE", `/loadbalancers/${id}?cascade=true`),
    "floating ip delete": (id: string) => neutron.send("DELETE", `/floatingips/${id}`),
    "security group delete": (id: string) => neutron.send("DELETE", `/security-groups/${id}`),
  };
  await waitFor(async () => {
    const asked = [...(await reader.shell(`: > asked\n${list}\n${run}\ncat asked`)).matchAll(/^(.*) (\S+)$/gm)];
    for (const [, command, id] of asked) await requests[command](id);
    return asked.length === 0;
  });
  await reader.shell(remove);
  const { member } = w.tenant;
  const left = async () => {
    const { loadBalancers, floatingIps, securityGroups } = await w.tenant.inventory();
    const groups = securityGroups.filter(
      (it) => it.name !== "default" && !loadBalancers.some(({ id }) => it.name === `lb-${id}`),
    );
    return [
      ...(await member.cinder.get("/volumes")).volumes,
      ...(await member.cinder.get("/snapshots")).snapshots,
      ...loadBalancers,
      ...floatingIps,
      ...groups,
    ]
      .map(({ id }) => id)
      .sort();
  };
  // The imported volume never had the cluster's mark.
  await expect
    .poll(left, { timeout: 60_000, interval: 1000 })
    .toEqual([ids.theirs, ids.imported, ...Object.values(ids.other)].sort());
  expect(await remains(w)).toEqual([]);
  expect(w.juju.debugLog.map(({ message }) => message)).toContainEqual(
    expect.stringContaining(`marked with the cluster name ${name}`),
  );
});
