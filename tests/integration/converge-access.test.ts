import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import {
  CONTROL_PLANE,
  closedPort,
  crashLoop,
  type Json,
  ROOT,
  relateCanonicalKubernetes,
  relateCharmedKubernetes,
  type World,
  waitFor,
  world,
} from "../support/index.ts";
import {
  CONTROLLER,
  cloudConf,
  clusterRelease,
  line,
  ourObjects,
  READY,
  rollsOf,
  writesOf,
} from "../support/objects.ts";
import { tellsOneStory } from "../support/story.ts";

const byRelation = { config: { kubeconfig: null }, settle: false };
let w: World;

beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

const controller = async () => (await w.api.get("DaemonSet", CONTROLLER)).spec.template.spec.containers[0];
const clusterName = async () => (await controller()).env.find(({ name }: Json) => name === "CLUSTER_NAME").value;
const release = async () => (await controller()).image.split(":").at(-1);

describe("Charmed Kubernetes", () => {
  tellsOneStory();
  let related: Awaited<ReturnType<typeof relateCharmedKubernetes>>;

  test("a token with no CA is blocked, and nothing is sent", async () => {
    await w.reset({ deploy: byRelation });
    const options = { token: "inline", certificates: false } as const;
    related = await relateCharmedKubernetes(w.app, w.cluster, { ...options, endpoints: [w.proxy.url] });
    expect(related.control.bag(w.app.leader.name)).toMatchObject({
      kubelet_user: "openstack-integrator/0",
      auth_group: "system:masters",
      schema_vers: "[0, 1]",
    });
    expect(line(w.app.status)).toBe(
      "blocked: kube-control sent a token but no CA; relate certificates to the cluster's CA charm, or set kubeconfig-secret",
    );
    expect(w.proxy.requests).toEqual([]);
  });

  test("it waits for the cluster's tag, then deploys under that name", async () => {
    for (const unit of [0, 1]) await related.control.setUnit(unit, { "cluster-tag": "" }, { settle: false });
    const authority = await w.app.relate("certificates", { name: "easyrsa", units: [{ ca: w.cluster.ca }] });
    expect(authority.bag(w.app.leader.name).unit_name).toBe("openstack-integrator_0");
    // The other finding is the nodes, which no controller has initialised yet.
    expect(line(w.app.status)).toBe("waiting: kube-control has not yet sent the cluster-tag (+1 more)");
    expect(await ourObjects(w.api)).toEqual({});
    await related.control.setUnit(0, { "cluster-tag": "kubernetes-abc" });
    await w.until("active", READY);
    expect(await clusterName()).toBe("kubernetes-abc");
    expect((await controller()).image).toBe(`registry.k8s.io/provider-os/${CONTROLLER}:${await clusterRelease(w.api)}`);
    expect(w.juju.visibleText).not.toContain(w.cluster.token);
  });

  test("dead, silent and wrongly certified endpoints are skipped", async () => {
    const lift = w.proxy.rule(() => "stall-before-headers");
    // In their sorted order. The proxy's certificate is not for the second.
    const endpoints = [
      `https://127.0.0.1:${await closedPort()}`,
      w.proxy.url,
      w.proxy.url.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
      w.cluster.url.replace("127.0.0.1", "localhost"),
    ];
    await related.control.setUnit(0, { "api-endpoints": JSON.stringify(endpoints) });
    lift();
    expect(line(w.app.status)).toBe(`active: ${READY}`);
  });

  test("malformed data and the loss of the relation change nothing", async () => {
    const writes = await writesOf(w, async () => {
      await related.control.setUnit(0, { "api-endpoints": "[broken" });
      expect(line(w.app.status)).toBe(
        "blocked: kube-control: kubernetes-control-plane/0 sent bad data: api-endpoints is malformed; check that charm, or relate it again",
      );
      await related.control.unrelate();
    });
    expect(writes).toEqual([]);
    expect(line(w.app.status)).toBe(
      "blocked: no cluster access: relate kube-control, or set kubeconfig-secret or kubeconfig",
    );
  });

  test("related again, with the token in a secret and another tag, it keeps its name and rolls nothing", async () => {
    expect(await writesOf(w, () => relateCharmedKubernetes(w.app, w.cluster, { certificates: false }))).toEqual([]);
    expect(line(w.app.status)).toBe(`active: ${READY}`);
  });
});

describe("Canonical Kubernetes, with several units", () => {
  tellsOneStory();
  let related: Awaited<ReturnType<typeof relateCanonicalKubernetes>>;
  const verdicts = () => new Set(w.app.units.map(({ status }) => line(status)));
  const active = new Set([`active: ${READY}`]);

  test("only the leader writes, and all agree", async () => {
    await w.reset({ deploy: { ...byRelation, units: 3 } });
    const audit = w.cluster.audit();
    related = await relateCanonicalKubernetes(w.app, w.cluster);
    await w.until("active", READY);
    expect(verdicts()).toEqual(active);
    const writers = new Set((await audit.writes()).map(({ user }) => user));
    expect(writers).toEqual(new Set([related.users.get(w.app.leader.name)?.user]));
    expect(await clusterName()).toBe("k8s-5f0c1d2e3a4b49c8a7d6e5f403122130");
  });

  test("a follower that hears of a change first waits for the leader", async () => {
    const follower = w.app.units[1];
    await w.app.config({ "internal-lb": true }, { settle: false });
    expect(await writesOf(w, () => follower.step())).toEqual([]);
    expect(line(follower.status)).toMatch(/^waiting: waiting for the leader/);
    expect(await rollsOf(w.api, () => w.juju.settle().then(() => w.until("active")))).toEqual([1, 0, 0]);
    expect(verdicts()).toEqual(active);
  });

  test("followers report a refusal that only the leader met", async () => {
    const hard = { "count/deployments.apps": "0" };
    await w.api.create({ kind: "ResourceQuota", metadata: { name: "tight" }, spec: { hard } });
    await waitFor(async () => (await w.api.get("ResourceQuota", "tight")).status.used);
    await w.api.delete("Deployment", "csi-cinder-controllerplugin");
    await w.until("blocked", /quota tight is exceeded \(403\)$/);
    expect(verdicts().size).toBe(1);
    await w.api.delete("ResourceQuota", "tight");
    await w.until("active");
  });

  test("a new leader and a refresh write nothing", async () => {
    expect(await writesOf(w, () => w.app.elect(w.app.units[1]).then(() => w.app.refresh()))).toEqual([]);
    expect(verdicts()).toEqual(active);
  });

  test("removing a follower, then the leader, only replaces the removal token, and the last unit carries on", async () => {
    const [follower, leader, last] = w.app.units;
    expect(await writesOf(w, () => w.app.removeUnit(follower).then(() => w.app.removeUnit(leader)))).toEqual([
      ...["", "-1"].map((suffix) => `delete secrets/openstack-integrator-removal${suffix}`),
      ...["-1", "-2"].map((suffix) => `patch secrets/openstack-integrator-removal${suffix}`),
    ]);
    expect([w.app.leader, verdicts()]).toEqual([last, active]);
    expect(await rollsOf(w.api, () => w.changePassword("changed-by-the-last"))).toEqual([1, 1, 0]);
    await w.until("active");
  });

  test("a rotated token is used at once, and a former leader's stale data does no harm", async () => {
    const { control } = related;
    const unit = w.app.leader.name;
    const current = control.bag("k8s/0");
    const secret = JSON.parse(current.creds)[unit]["secret-id"];
    await w.juju.updateSecret(secret, { "client-token": "revoked" });
    expect(line(w.app.status)).toBe("blocked: kube-control: the API server refused our login (401); renew it");

    const fresh = control.addSecret({ "client-token": (await w.cluster.tokenUser("fresh")).token }, unit);
    const creds = JSON.stringify({ [unit]: { client_token: "", "secret-id": fresh } });
    const writes = await writesOf(w, async () => {
      await control.addUnit({ ...current, creds }, { settle: false });
      await control.setUnit(0, { "api-endpoints": `["https://127.0.0.1:1"]` });
    });
    expect([writes, verdicts()]).toEqual([[], active]);
  });
});

describe("a kubeconfig with the documented role", () => {
  tellsOneStory();
  const page = readFileSync(join(ROOT, "docs/how-to/cluster-access.md"), "utf8");
  const { rules } = parse(/```yaml\n(.*?)```/s.exec(page)?.[1] ?? "");
  const grant = (granted: Json[]) => w.api.patch("ClusterRole", "rig:limited", { rules: granted });
  let audit: ReturnType<World["cluster"]["audit"]>;
  let user: Awaited<ReturnType<World["cluster"]["tokenUser"]>>;

  test("a right that is lacking is named", async () => {
    await w.reset({ deploy: false });
    user = await w.cluster.tokenUser("limited", []);
    await w.deploy({ config: { kubeconfig: user.kubeconfig } });
    const cure = "(403); give the user of kubeconfig that right";
    expect(line(w.app.status)).toBe(
      `blocked: the API server refused a request: RBAC does not let us list nodes ${cure}`,
    );
    const readOnly = { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list"] };
    await grant([readOnly, { ...rules[0], resources: ["serviceaccounts"] }, ...rules.slice(1)]);
    await w.until("blocked", "cannot be applied: RBAC does not let us patch secrets (403)");
    await grant(rules);
    await w.until("active", READY);
    audit = w.cluster.audit();
  });

  test("the name comes from the cluster's identity, and one that was set outlives its option", async () => {
    const { uid } = (await w.api.get("Namespace", "kube-system")).metadata;
    expect(await clusterName()).toBe(`k8s-${uid.replaceAll("-", "")}`);
    expect(await rollsOf(w.api, () => w.app.config({ "cluster-name": "blue" }))).toEqual([1, 1, 0]);
    await w.api.delete("DaemonSet", CONTROLLER);
    await w.app.config({ "cluster-name": "" });
    expect(await clusterName()).toBe("blue");
  });

  test("the release follows the oldest control-plane node, never down, and a mismatch is reported", async () => {
    const runs = async (node: string, kubeletVersion: string) => {
      await w.api.patchStatus("Node", node, { status: { nodeInfo: { kubeletVersion } } });
      await w.app.updateStatus();
      return release();
    };
    await w.kubelet.addNodes([{ name: "control-1", labels: { [CONTROL_PLANE]: "true" } }]);
    expect(await runs("control-0", "v1.35.2")).toBe(await clusterRelease(w.api));
    expect(await runs("control-1", "v1.40.0")).toBe("v1.35.0");
    expect(await runs("control-0", "v1.33.0")).toBe("v1.35.0");
    expect(await runs("control-0", "v1.40.0")).toBe("v1.36.0");
    await w.until("active", /; v1\.36\.0 is the nearest release to Kubernetes 1\.40$/);
    await w.app.config({ "manager-release": "1.30" });
    await w.until("active", "; manager-release v1.30.3 on Kubernetes 1.40");
  });

  test("it is enough for the watcher, the actions, a replacement and removal", async () => {
    await w.app.config({ "availability-zone": "nova" });
    await w.api.patch("Secret", "cloud-config", { stringData: { "cloud.conf": "edited" } });
    await waitFor(async () => (await cloudConf(w.api)) !== "edited", { timeoutMs: 90_000 });
    expect((await w.app.run("rollout", { component: "csi-controller" })).status).toBe("completed");
    w.kubelet.set({ container: CONTROLLER }, crashLoop({ exitCode: 0, log: "last words\n" }));
    await w.until("blocked", "CrashLoopBackOff");
    expect(JSON.stringify((await w.app.run("diagnose")).results)).toContain("last words");
    await w.app.remove();
    await waitFor(async () => Object.keys(await ourObjects(w.api)).length === 0);
    expect((await audit.requests({ user: user.user })).filter(({ status }) => status === 403)).toEqual([]);
  });

  test("the first release's role still works, and notices name the rights that it lacks", async () => {
    await w.reset({ deploy: false });
    // The page lists those rules first.
    const { kubeconfig } = await w.cluster.tokenUser("first", rules.slice(0, 10));
    await w.deploy({ config: { kubeconfig, "csi-controller-replicas": 2 } });
    await w.until("active", "CSI controller 2/2");
    const { notices } = (await w.app.run("diagnose")).results;
    expect(Object.values<Json>(notices).map(({ message }) => message)).toEqual([
      "left out: RBAC does not let us create events",
      "left out: RBAC does not let us list poddisruptionbudgets",
      "not checked: RBAC does not let us list csinodes, leases",
    ]);
    expect((await w.app.run("self-test")).message).toContain("RBAC does not let us patch persistentvolumeclaims");
    w.kubelet.set({ container: CONTROLLER }, crashLoop());
    await w.until("blocked", "CrashLoopBackOff", { fire: false });
    await w.app.remove();
    await waitFor(async () => Object.keys(await ourObjects(w.api)).length === 0);
  });
});
