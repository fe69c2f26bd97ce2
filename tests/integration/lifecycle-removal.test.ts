import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { podsRunning } from "../support/former-owners.ts";
import {
  Api,
  type Fault,
  type Json,
  PASSWORD,
  relateCanonicalKubernetes,
  relateCharmedKubernetes,
  type World,
  waitFor,
  world,
} from "../support/index.ts";
import { remains, removalLog, runUntilStop, shell, startLaterClock } from "../support/lifecycle.ts";
import { runsFrom } from "../support/processes.ts";
import { LEASES, SHARE_LEASES } from "../support/programs/lease.ts";

const REMOVER = "openstack-integrator-removal";
const GONE = "INFO all our objects are gone from the cluster";
const PATIENT = { timeoutMs: 120_000 };

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

async function deployed(config: Json = {}, units = 1) {
  await w.reset({ deploy: { config, units } });
  await w.until("active");
}

/** On kube-control and through the proxy, so that only the removal account is left by `stop`. */
async function related(units = 1) {
  await w.reset({ deploy: { config: { kubeconfig: null }, units, settle: false } });
  await relateCharmedKubernetes(w.app, w.cluster, { endpoints: [w.proxy.url] });
  await w.until("active");
}

async function stopIsNext() {
  await w.app.remove({ settle: false });
  for (const unit of w.app.units) await runUntilStop(unit);
  return w.app.leader;
}

/** The garbage collector takes the removal account a moment after its role. */
async function expectAllGone() {
  expect((await remains(w)).filter((name) => !name.endsWith(REMOVER))).toEqual([]);
  await expect.poll(() => remains(w), { timeout: 60_000 }).toEqual([]);
}

const podIds = async () => (await w.api.list("Pod")).map(({ metadata }) => metadata.uid).sort();
const byLabels = () =>
  "kubectl -n kube-system delete secret,serviceaccount,clusterrole,clusterrolebinding,csidriver,storageclass,poddisruptionbudget,daemonset,deployment " +
  `-l juju.io/application=openstack-integrator,juju.io/model-uuid=${w.juju.uuid} --wait=false`;
const loggedCommand = () =>
  removalLog(w)
    .findLast((line) => line.includes("run: "))
    ?.split("run: ")[1] as string;

function timeIsUp() {
  const { state } = w.app.leader;
  state.removal = JSON.stringify({ ...JSON.parse(state.removal), endsAt: Date.now() });
}

async function addUsersObjects() {
  const volume = { capacity: { storage: "1Gi" }, accessModes: ["ReadWriteOnce"] };
  const ports = [{ port: 80 }];
  const objects = [
    ["Service", "web", { type: "LoadBalancer", ports }],
    ["Service", "metal", { type: "LoadBalancer", loadBalancerClass: "example.com/metal", ports }],
    ["PersistentVolumeClaim", "data", { accessModes: volume.accessModes, resources: { requests: volume.capacity } }],
    ["PersistentVolume", "local", { ...volume, hostPath: { path: "/srv" } }],
    [
      "PersistentVolume",
      "pvc-1",
      {
        ...volume,
        csi: { driver: "cinder.csi.openstack.org", volumeHandle: "1" },
        claimRef: { namespace: "default", name: "data" },
      },
    ],
  ] as const;
  for (const [kind, name, spec] of objects)
    await w.api.create({ kind, metadata: { name, namespace: "default" }, spec });
  return () =>
    Promise.all(
      objects.map(async ([kind, name]) => (await w.api.get(kind, `default/${name}`)).metadata.deletionTimestamp),
    );
}

describe("removing the application", () => {
  it("story 5: ends only when the pods are gone, though the cluster has revoked our token", async () => {
    await w.reset({ deploy: { config: { kubeconfig: null }, settle: false } });
    const { users } = await relateCanonicalKubernetes(w.app, w.cluster);
    await w.until("active");
    const unit = w.app.leader;
    const deletionMarks = await addUsersObjects();
    const orphans = ["Service/default/web", "PersistentVolume/pvc-1 (PersistentVolumeClaim/default/data)"];
    expect((await w.app.run("diagnose")).results["left-after-removal"]).toBe(orphans.join("\n"));
    const watcher = await waitFor(() => unit.watcherPid);
    const user = users.get(unit.name) as Json;
    const secrets = [PASSWORD, user.token, atob((await w.api.get("Secret", REMOVER)).data.token)];

    const release = w.kubelet.holdDeletions({ workload: "csi-cinder-nodeplugin", node: "worker-1" });
    await stopIsNext();
    await expect(user.api.request("GET", "/api")).rejects.toMatchObject({ status: 401 });
    const audit = w.cluster.audit();
    const stopping = unit.step();
    await waitFor(() => /^removing: waiting for pod\/csi-cinder-nodeplugin-\w+$/.test(unit.status.message), PATIENT);
    expect(unit.status.name).toBe("maintenance");
    expect(unit.progress.stopped).toBe(false);
    release();
    expect(await stopping).toMatchObject({ code: 0 });
    await expectAllGone();
    await w.juju.settle();

    const writers = (await audit.writes({ userAgent: "openstack-integrator" })).map((write) => write.user);
    expect(new Set(writers)).toEqual(new Set([`system:serviceaccount:kube-system:${REMOVER}`]));
    expect(removalLog(w)).toEqual([
      `WARNING these stay, and are left without a controller: ${orphans.join(", ")}`,
      GONE,
    ]);
    expect(await deletionMarks()).toEqual(Array(5).fill(undefined));
    expect(runsFrom(watcher as number, unit.dir)).toBe(false);
    expect(readdirSync(unit.dir).filter((name) => name.startsWith("watcher"))).toEqual([]);
    const files = readdirSync(unit.dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.parentPath.startsWith(unit.charmDir))
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    const readable = [...files, JSON.stringify(unit.state), w.juju.visibleText].join();
    expect(secrets.filter((secret) => readable.includes(secret))).toEqual([]);
  });

  it("keeps an account that can only get and delete our objects, and list pods, Services, claims and volumes", async () => {
    await related(2);
    await w.api.create({ kind: "Secret", metadata: { name: "anothers" } });
    const tokens = w.app.units.map((unit) => JSON.parse(unit.state.removal).access.token);
    expect(tokens).toEqual(Array(2).fill(atob((await w.api.get("Secret", REMOVER)).data.token)));
    const api = new Api(w.cluster.url, w.cluster.ca, { token: tokens[0] });
    const review = { spec: { namespace: "kube-system" } };
    const { status } = await api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", review);
    const granted = status.resourceRules
      .flatMap(({ verbs, resources, resourceNames = ["*"] }: Json) =>
        resources.flatMap((resource: string) => resourceNames.map((name: string) => `${verbs} ${resource}/${name}`)),
      )
      .filter((rule: string) => !/selfsubject|clustertrustbundles/.test(rule));
    const ours = (await remains(w)).filter((name) => !name.startsWith("Pod/") && !name.endsWith(REMOVER));
    const plural = (name: string) => name.replace(/^\w+/, (kind) => `${kind.toLowerCase().replace(/s$/, "se")}s`);
    expect(granted.sort()).toEqual(
      [
        ...[...ours, `ClusterRole/${REMOVER}`, "ClusterRole/openstack-integrator-self-test"].map(
          (name) => `get,delete ${plural(name)}`,
        ),
        ...["pods", "services", "persistentvolumeclaims", "persistentvolumes"].map((resource) => `list ${resource}/*`),
        ...[...Object.values(LEASES), ...Object.values(SHARE_LEASES)].map((name) => `get,delete leases/${name}`),
      ].sort(),
    );
    for (const attempt of [
      () => api.get("Secret", "anothers"),
      () => api.list("Secret"),
      () => api.delete("Node", "worker-0"),
      () => api.patch("ClusterRole", REMOVER, { rules: [] }),
    ])
      await expect(attempt()).rejects.toMatchObject({ status: 403 });
    api.close();
  });

  it("is safe on two units at once", async () => {
    await related(2);
    await stopIsNext();
    await w.juju.settle({ parallel: true });
    await expectAllGone();
    expect(removalLog(w)).toContain(GONE);
    expect(removalLog(w).filter((line) => line.startsWith("ERROR"))).toEqual([]);
    expect(w.app.units).toEqual([]);
  });

  it("is left to the last unit when the leader goes before it knows of the other's removal", async () => {
    await related(2);
    const before = await podIds();
    await w.app.removeUnit(w.app.leader);
    expect(await podIds()).toEqual(before);
    expect(removalLog(w)).toEqual([]);
    await w.app.remove({ staggered: true });
    await expectAllGone();
    expect(removalLog(w)).toEqual([GONE]);
  });

  it("runs on two units in turn, and again, with a kubeconfig", async () => {
    await deployed({}, 2);
    const [first, second] = w.app.units;
    await w.app.remove({ staggered: true, settle: false });
    for (const unit of [first, second]) await runUntilStop(unit);
    await first.step();
    await expectAllGone();
    const audit = w.cluster.audit();
    expect(await first.fire("stop")).toMatchObject({ code: 0 });
    await w.juju.settle();
    expect(await audit.writes({ userAgent: "openstack-integrator" })).toEqual([]);
    expect(removalLog(w)).toEqual([GONE, GONE]);
  });

  it("waits for the pods even without the removal account", async () => {
    await deployed();
    const unit = await stopIsNext();
    await w.api.delete("ClusterRole", REMOVER);
    const release = w.kubelet.holdDeletions({ workload: "csi-cinder-controllerplugin" });
    const stopping = unit.step();
    await waitFor(
      () => /^removing: waiting for pod\/csi-cinder-controllerplugin-[\w-]+$/.test(unit.status.message),
      PATIENT,
    );
    release();
    await stopping;
    await expectAllGone();
  });

  it("waits out an API server that is down, refuses logins as it starts, and then fails now and then", async () => {
    await related();
    const unit = await stopIsNext();
    w.proxy.refuse();
    const stopping = unit.step();
    await waitFor(
      () => unit.status.message.startsWith(`removing: API server ${new URL(w.proxy.url).host} is unreachable`),
      PATIENT,
    );
    await w.proxy.heal();
    const faults: Fault[] = ["reset", { status: 429 }, { status: 500 }, { status: 503 }];
    let count = 0;
    w.proxy.rule(() => (++count <= 2 ? { status: count === 1 ? 401 : 403 } : count % 7 === 0 && faults[count % 4]));
    expect(await stopping).toMatchObject({ code: 0 });
    await expectAllGone();
    expect(removalLog(w)).toEqual([GONE]);
  });

  it("waits out a real restart of the API server", async () => {
    await w.reset({ deploy: { config: { kubeconfig: null }, settle: false } });
    await relateCharmedKubernetes(w.app, w.cluster);
    await w.until("active");
    const unit = await stopIsNext();
    await w.cluster.stopApi();
    const stopping = unit.step();
    await waitFor(() => unit.status.message.includes("is unreachable"), PATIENT);
    await w.cluster.startApi();
    expect(await stopping).toMatchObject({ code: 0 });
    await expectAllGone();
    expect(removalLog(w)).toEqual([GONE]);
  });

  it("finishes however often stop is killed", async () => {
    await related();
    const unit = await stopIsNext();
    let kills = 0;
    while (!unit.progress.stopped) {
      const killer = new AbortController();
      const lift = w.proxy.afterWrite(1, () => killer.abort());
      if ((await unit.step({ signal: killer.signal }))?.killed) kills++;
      lift();
    }
    await w.juju.settle();
    expect(kills).toBeGreaterThan(2);
    await expectAllGone();
  });
});

describe("a removal that runs out of time", () => {
  it("logs what remains, and one command that clears it", async () => {
    await related();
    await w.api.patch("Secret", "cloud-config", { metadata: { finalizers: ["example.com/hold"] } });
    await w.kubelet.killNode("worker-1");
    const [pod] = await w.api.list("Pod", { labels: "app=csi-cinder-nodeplugin", fields: "spec.nodeName=worker-1" });
    w.kubelet.holdDeletions({ node: "worker-1" });
    const denial = { status: 403, message: 'admission webhook "guard.example.com" denied the request: protected' };
    w.proxy.rule(({ method, path }) => method === "DELETE" && path.includes("/csidrivers/") && denial);
    await stopIsNext();
    timeIsUp();
    await w.juju.settle();

    const command = [
      `kubectl -n kube-system patch secret/cloud-config --type=merge -p '{"metadata":{"finalizers":null}}'`,
      byLabels(),
    ].join("; ");
    const [, left, cause, cure] =
      /^ERROR removal ran out of time; still in the cluster: (.*?); (.*); to clear what is left, run: (.*)$/.exec(
        removalLog(w).at(-1) ?? "",
      ) ?? [removalLog(w)];
    expect(left?.split(", ")).toEqual(
      expect.arrayContaining(["secret/cloud-config", "csidriver/cinder.csi.openstack.org", `pod/${pod.metadata.name}`]),
    );
    expect(cause).toContain("guard.example.com");
    expect(cure).toContain(command);
    expect(await w.api.get("ClusterRole", REMOVER)).toBeUndefined();
    await shell(w, loggedCommand());
    await expectAllGone();
  });

  it("logs the command when the API server never answers", async () => {
    await related();
    await stopIsNext();
    timeIsUp();
    w.proxy.rule(() => "stall-before-headers");
    await w.juju.settle();
    expect(removalLog(w).at(-1)).toMatch(/^ERROR removal ran out of time; API server 127.0.0.1:\d+ is unreachable: /);
    expect(loggedCommand()).toBe(byLabels());
    await shell(w, loggedCommand());
    await expect.poll(() => remains(w), { timeout: 60_000 }).toEqual([]);
  });
});

describe("deploying again", () => {
  it("takes back what on-remove=keep left, and restarts nothing", async () => {
    await deployed({ "on-remove": "keep", "cluster-name": "first-name" });
    const [before, pods] = [await remains(w), await podIds()];
    await w.app.remove();
    expect(removalLog(w)).toEqual(["INFO the workloads stay in the cluster"]);
    await expect.poll(() => remains(w), { timeout: 60_000 }).toEqual(before.filter((name) => !name.endsWith(REMOVER)));

    const audit = w.cluster.audit();
    await w.deploy();
    await w.until("active");
    expect(await podIds()).toEqual(pods);
    expect(await remains(w)).toEqual(before);
    const written = (await audit.writes({ userAgent: "openstack-integrator" })).map(({ name }) => name);
    expect(new Set(written)).toEqual(new Set([REMOVER, "cinder-csi-revisions", "cloud-controller-revisions"]));
  });

  it.each([
    [{ paused: true }, "the charm is paused"],
    [{ "on-remove": "kept" }, "on-remove: "],
  ])("finds the workloads running after a removal with %j", async (config, why) => {
    await deployed();
    const pods = await podIds();
    await w.app.config(config, { settle: false });
    await w.app.remove();
    expect(removalLog(w)[0]).toContain(`WARNING nothing was removed: ${why}`);
    expect(loggedCommand()).toBe(byLabels());
    expect(await podIds()).toEqual(pods);
  });

  it("story 5: names the remains that it waits for, and proceeds unaided", async () => {
    await deployed();
    await w.api.patch("DaemonSet", "csi-cinder-nodeplugin", { metadata: { finalizers: ["example.com/hold"] } });
    await stopIsNext();
    timeIsUp();
    await w.juju.settle();

    await w.deploy();
    expect(await w.until("waiting", /^still terminating: daemonset\/csi-cinder-nodeplugin$/)).toBeTruthy();
    const later = await startLaterClock(w, 180_000);
    await w.app.config({ kubeconfig: later.kubeconfig });
    await later.stop();
    expect(w.app.status).toMatchObject({
      name: "blocked",
      message: "daemonset/csi-cinder-nodeplugin is stuck terminating, held by finalizer example.com/hold",
    });

    await w.app.config({ kubeconfig: w.cluster.kubeconfig });
    await w.api.patch("DaemonSet", "csi-cinder-nodeplugin", { metadata: { finalizers: null } }, "merge");
    await w.until("active", "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 3/3", { fire: false });
    await podsRunning(w);
  });

  it("names the old pods that it waits for, and the dead node that holds one", async () => {
    await deployed();
    w.kubelet.holdDeletions({ workload: "csi-cinder-nodeplugin", node: "worker-1" });
    const [pod] = await w.api.list("Pod", { labels: "app=csi-cinder-nodeplugin", fields: "spec.nodeName=worker-1" });
    await shell(w, byLabels());
    await w.app.config({ paused: true }, { settle: false });
    await w.app.remove();

    await w.deploy();
    await w.until("waiting", `still terminating: pod/${pod.metadata.name}`);
    await w.kubelet.killNode("worker-1");
    const later = await startLaterClock(w, 300_000);
    await w.app.config({ kubeconfig: later.kubeconfig });
    await later.stop();
    expect(w.app.status).toMatchObject({
      name: "blocked",
      message: `pod/${pod.metadata.name} is stuck terminating, held by node worker-1, which is not Ready`,
    });
  });
});
