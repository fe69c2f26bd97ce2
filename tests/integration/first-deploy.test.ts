import { rootCertificates } from "node:tls";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { writeOldIntegrator } from "../support/former-owners.ts";
import * as rig from "../support/index.ts";
import { remains } from "../support/lifecycle.ts";
import { CONTROLLER, line, READY, rollsOf, writesOf } from "../support/objects.ts";
import { holdLease } from "../support/programs/lease.ts";
import { CHARM_FILE, Reader } from "../support/reader.ts";

const { waitFor } = rig;
const BY_RELATION = { config: { kubeconfig: null }, settle: false };

let w: rig.World;
beforeAll(async () => {
  w = await rig.world({ deploy: false });
});
afterAll(() => w?.stop());

const registry = async () =>
  (await w.api.get("DaemonSet", CONTROLLER)).spec.template.spec.containers[0].image.split("/provider-os")[0];
const allGone = () => expect.poll(() => remains(w), { timeout: 60_000 }).toEqual([]);

describe.each(rig.JUJU_VERSIONS)("on Juju %s", (version) => {
  test("a deployment with no cluster access says what it lacks, and can be removed", async () => {
    await w.reset({ deploy: { config: { kubeconfig: null }, units: 2 }, juju: { version } });
    expect(line(w.app.status)).toMatch(/^blocked: no cluster access/);
    await w.app.remove();
    expect(w.app.units).toEqual([]);
  });
});

test("with --trust the model's own credential is enough, and wait-ready.sh waits for the first leader", async () => {
  await w.reset({ deploy: false });
  w.juju.cloud = w.tenant.cloudSpec;
  const { shell } = new Reader(w, { kubeconfig: w.cluster.kubeconfig });
  expect(await shell(`juju deploy ./${CHARM_FILE} --trust; "${rig.ROOT}/tools/wait-ready.sh"`)).toBe(`${READY}\n`);
});

describe("kube-control", () => {
  test("Canonical Kubernetes that is related late sends no CA, and the status has the cure that works there", async () => {
    await w.reset({ deploy: BY_RELATION });
    await rig.relateCanonicalKubernetes(w.app, w.cluster, { bootstrapped: true });
    expect(line(w.app.status)).toBe(
      `blocked: kube-control sent a token but no CA; set kubeconfig-secret to the kubeconfig from: juju run k8s/leader get-kubeconfig server=${w.cluster.url}`,
    );
  });

  test("Canonical's default mirror is no hint, and the secrets' ids outlive the leader that sent them", async () => {
    await w.reset({ deploy: BY_RELATION });
    const k8s = await rig.relateCanonicalKubernetes(w.app, w.cluster);
    await w.until("active", READY);
    expect(await registry()).toBe("registry.k8s.io");
    await k8s.replaceLeader();
    expect(JSON.stringify(k8s.control.bag("k8s/1"))).not.toContain("secret:");
    expect(line(await w.app.updateStatus())).toBe(`active: ${READY}`);
  });

  test("Charmed Kubernetes changes its leader, and a relation that is removed by force hides no new one", async () => {
    await w.reset({ deploy: BY_RELATION });
    const plane = await rig.relateCharmedKubernetes(w.app, w.cluster);
    await w.until("active", READY);
    expect(await registry()).toBe("registry.k8s.io");
    await plane.changeLeader();
    expect(line(await w.app.updateStatus())).toBe(`active: ${READY}`);

    await plane.control.unrelateByForce();
    expect(line(await w.app.updateStatus())).toMatch(/^blocked: no cluster access/);
    await rig.relateCharmedKubernetes(w.app, w.cluster, { certificates: false });
    expect(line(w.app.status)).toBe(`active: ${READY}`);
  });

  test("any other registry is honoured, and with a kubeconfig the loss of the relation changes no pod", async () => {
    await w.reset({ deploy: { settle: false } });
    const data = { "registry-location": "mirror.example.com/k8s", taints: '["dedicated=infra:NoSchedule"]' };
    const { control } = await rig.relateCharmedKubernetes(w.app, w.cluster, { data });
    await w.until("active", READY);
    expect(await registry()).toBe("mirror.example.com/k8s");
    expect(await writesOf(w, () => control.unrelate().then(() => w.app.updateStatus()))).toEqual([]);
  });

  test("pods that run from a distribution's mirror are not moved", async () => {
    const mirror = "rocks.canonical.com:443/cdk";
    await w.reset({ deploy: { config: { "image-registry": mirror }, settle: false } });
    await rig.relateCharmedKubernetes(w.app, w.cluster);
    await w.until("active", READY);
    expect(await rollsOf(w.api, () => w.app.config({ "image-registry": null }))).toEqual([0, 0, 0]);
    await w.app.config({ "image-registry": "registry.k8s.io" });
    await w.app.config({ "image-registry": null });
    expect(await registry()).toBe("registry.k8s.io");
  });
});

describe("the peer relation", () => {
  const old = writeOldIntegrator(rig.scratch("old").path);

  test("after a refresh on Juju 4.0 there is none: the leader works, and a follower says what to do", async () => {
    await w.reset({ deploy: false, juju: { version: "4.0.5" } });
    w.app = await w.juju.deploy({ charm: old, units: 2 });
    await w.app.refresh(undefined, { settle: false });
    await w.app.config({ ...w.tenant.options, kubeconfig: w.cluster.kubeconfig });
    await w.until("active", READY);
    expect(line(w.app.units[1].status)).toMatch(
      /^blocked: Juju 4 adds no peer relation .* run: juju remove-unit openstack-integrator\/1/,
    );
  });

  test("after going back and forward on Juju 3.6 there are two, and the newest counts", async () => {
    await w.reset({ deploy: { units: 2 } });
    await w.app.config({ watch: false });
    await w.app.refresh(old);
    await w.app.refresh();
    expect((await w.app.leader.exec("relation-ids peers")).stdout).toBe("peers:0\npeers:1\n");
    await w.changePassword("a-newer-password");
    await w.until("active", READY);
    expect(w.app.units[1].status.name).toBe("active");
    expect(w.app.peers.bag(w.app.name).outcomes).toBeDefined();
  });
});

describe("one deployment", () => {
  beforeAll(async () => {
    const bundle = btoa([w.cluster.ca, ...rootCertificates].join("\n"));
    const kubeconfig = w.cluster.kubeconfig.replace(btoa(w.cluster.ca), bundle);
    await w.reset({ deploy: { config: { kubeconfig }, units: 2 } });
    await w.until("active");
  });

  test("works with a whole system bundle as its CA", async () => {
    await w.until("active", READY);
  });

  test("wait-ready asks for another try when leadership moves", async () => {
    const release = w.kubelet.holdDeletions();
    await w.changePassword("a-newer-password", { settle: false });
    const elect = () => void w.app.elect(w.app.units[1], { settle: false });
    expect(await w.app.run("wait-ready", {}, { onLog: elect })).toMatchObject({
      code: 0,
      status: "failed",
      results: { retry: "true" },
    });
    release();
    await w.juju.settle();
    await w.until("active", READY);
  });

  test("diagnose says where it could not look", async () => {
    await w.app.config({ kubeconfig: w.proxy.kubeconfig });
    const lift = w.proxy.rule(({ path }) => path.includes("/services") && { status: 503 });
    expect((await w.app.run("diagnose", { all: true })).results["left-after-removal"]).toMatch(
      /^unknown: API server .* answers 503/,
    );
    lift();
  });

  test("removal deletes our Leases, and leaves one that another controller holds", async () => {
    await w.app.config({
      kubeconfig: w.cluster.kubeconfig.replace(
        btoa(w.cluster.ca),
        btoa([w.cluster.ca, ...rootCertificates].join("\n")),
      ),
    });
    const name = "cloud-controller-manager";
    w.kubelet.elections.boycotted.add(name);
    await w.kubelet.idle();
    await waitFor(() => holdLease(w.api, name, "another-cloud"));
    const renewing = setInterval(() => holdLease(w.api, name, "another-cloud"), 500);
    await w.app.remove().finally(() => clearInterval(renewing));
    await allGone();
    const leases = (await w.api.list("Lease")).map(({ metadata }) => metadata.name);
    expect(leases.filter((it) => !it.startsWith("apiserver-"))).toEqual([name]);
  });
});
