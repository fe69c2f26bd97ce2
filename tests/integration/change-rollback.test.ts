// A change whose pods all fail is undone. Each test leaves the deployment active, with the options that it found.
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  BAD_SETTING,
  configSecrets,
  configure,
  confsOf,
  crashOnBadSetting,
  crashOnPassword,
  EMPTY_REGISTRY,
  newPassword,
  podUids,
  rotate,
} from "../support/changes.ts";
import {
  CONTROL_PLANE,
  crashLoop,
  imagePullFailure,
  stuckCreating,
  type World,
  waitFor,
  world,
} from "../support/index.ts";
import { DEFAULT_NODES } from "../support/kubelet/nodes.ts";
import { startLaterClock } from "../support/lifecycle.ts";
import {
  CONTROLLER,
  CSI_CONTROLLER,
  CSI_NODES,
  cloudConf,
  line,
  READY,
  rollsOf,
  writesOf,
} from "../support/objects.ts";
import { recordedLog } from "../support/recorded/index.ts";

const ROLLED_BACK = /^rolled back extra-cloud-conf: .* in CrashLoopBackOff on control-0: .*network gone/;
let w: World;

beforeAll(async () => {
  w = await world({ deploy: false });
  await w.deploy({ units: 2, config: { kubeconfig: w.proxy.kubeconfig, watch: false } });
  await w.until("active", READY);
});
afterAll(() => w?.stop());
afterEach(() => void w.proxy.heal());

const hook = () => w.app.updateStatus();
const failWhen = (rule: Parameters<World["kubelet"]["rule"]>[0]) => {
  const lift = w.kubelet.rule(rule);
  onTestFinished(async () => {
    lift();
    await w.until("active", READY);
  });
  return lift;
};
const failPulls = (prefix: string) =>
  failWhen(({ pod }) => pod.spec.containers.some(({ image }) => image.startsWith(prefix)) && imagePullFailure());
const controllerReads = (test: (conf: string) => boolean) =>
  waitFor(async () => {
    const confs = await confsOf(w, CONTROLLER);
    return confs.length > 0 && confs.every(test);
  });
/** Until the rollback is all that is left to say. */
async function restored(message: RegExp = ROLLED_BACK) {
  await w.until("blocked", message);
  await waitFor(async () => {
    await hook();
    const { findings } = (await w.app.run("diagnose")).results;
    return Object.values(findings).every(({ reason }) => reason === "RolledBack");
  });
}

test("an option that crashes the cloud controller is undone, explained, and never tried again unasked", async () => {
  failWhen(crashOnBadSetting);
  const [[before], csi] = [await confsOf(w, CONTROLLER), await podUids(w, "csi-")];
  expect(await rollsOf(w.api, () => configure(w, BAD_SETTING).then(() => restored()))).toEqual([2, 0, 0]);
  expect([await confsOf(w, CONTROLLER), await podUids(w, "csi-")]).toEqual([[before], csi]);
  expect(await configSecrets(w, CONTROLLER)).toHaveLength(1);
  expect(w.app.units.map(({ status }) => status.message)).toEqual(Array(2).fill(expect.stringMatching(ROLLED_BACK)));
  expect((await w.app.run("diagnose")).results.findings[1]).toMatchObject({
    reason: "RolledBack",
    log: expect.stringContaining("network gone is not there"),
    next: "juju config openstack-integrator extra-cloud-conf=",
  });
  for (const unit of w.app.units)
    expect(await unit.run("wait-ready")).toMatchObject({ status: "failed", results: { reason: "RolledBack" } });

  const underNewLeader = async () => {
    await w.app.elect(w.app.units.find((unit) => unit !== w.app.leader));
    for (const name of ["config-changed", "update-status"]) await w.app.fire(name);
  };
  expect(await writesOf(w, underNewLeader)).toEqual([]);
  expect(w.app.status.message).toMatch(ROLLED_BACK);
  expect(await rollsOf(w.api, () => w.app.config({ "extra-cloud-conf": "" }))).toEqual([0, 0, 0]);
  await w.app.removeUnit(w.app.units.find((unit) => !unit.isLeader));
  await w.until("active", READY);
});

test("while rolled back, a password is rotated under the proven settings, and rollout tries again", async () => {
  const lift = failWhen(crashOnBadSetting);
  await configure(w, BAD_SETTING);
  await restored();
  await rotate(w);
  await restored();
  await controllerReads((conf) => conf.includes(w.tenant.options.password) && !conf.includes("gone"));
  const again = await w.app.run("rollout", { component: "cloud-controller" });
  expect(again).toMatchObject({ status: "failed", message: expect.stringContaining("network gone") });
  await restored();
  lift();
  expect((await w.app.run("rollout", { component: "cloud-controller" })).status).toBe("completed");
  await w.until("active", READY);
  await controllerReads((conf) => conf.includes("gone"));
});

test("a bad option that comes with a new password returns to the old option alone", async () => {
  failWhen(crashOnBadSetting);
  onTestFinished(() => w.app.config({ "extra-cloud-conf": "" }));
  const password = await newPassword(w);
  await w.app.config({ ...BAD_SETTING, password });
  await restored(/^rolled back extra-cloud-conf: /);
  await controllerReads((conf) => conf.includes(password) && !conf.includes("gone"));
  expect(w.juju.visibleText).not.toContain(password);
});

test("a login that alone fails returns to the old one, if that still works", async () => {
  const { password } = w.tenant.options;
  const { id, secret } = await w.tenant.createApplicationCredential({});
  failWhen(crashOnPassword(secret));
  await configure(w, { "application-credential-id": id, "application-credential-secret": secret });
  await restored(/^rolled back .*application-credential.*: /);
  await controllerReads((conf) => conf.includes(password));
  expect(w.juju.visibleText).not.toContain(secret);
});

test("a new password whose pods fail does not return to one that Keystone refuses", async () => {
  const password = await newPassword(w);
  failWhen(crashOnPassword(password));
  await w.app.config({ password });
  await w.until("blocked", /^[\w-]+ in CrashLoopBackOff/);
  expect(await writesOf(w, hook)).toEqual([]);
  await controllerReads((conf) => conf.includes(password));
});

test("a hook that is killed after any write of a rollback leaves the next one to finish it", async () => {
  failWhen(crashOnBadSetting);
  for (let write = 1, wasKilled = true; wasKilled; write++) {
    await w.app.config({ ...BAD_SETTING, "on-failed-rollout": "hold" });
    await w.until("blocked", /^[\w-]+ in CrashLoopBackOff/);
    await w.app.config({ "on-failed-rollout": null }, { settle: false });
    const killer = new AbortController();
    w.proxy.afterWrite(write, () => killer.abort());
    const rolls = await rollsOf(w.api, async () => {
      wasKilled = (await w.app.fire("config-changed", { signal: killer.signal })).killed;
      await w.proxy.heal();
      await w.juju.settle();
      await restored();
    });
    expect([write, rolls]).toEqual([write, [1, 0, 0]]);
    expect(wasKilled || write > 2).toBeTruthy();
    await w.app.config({ "extra-cloud-conf": "" });
  }
});

describe("nothing is rolled back", () => {
  const staysFailed = async () => {
    await w.until("blocked", /^(?!rolled back).* in CrashLoopBackOff/);
    expect(await writesOf(w, () => hook().then(hook))).toEqual([]);
  };

  test("with on-failed-rollout=hold, and the proven Secret is spared, even by scrub-resources", async () => {
    failWhen(crashOnBadSetting);
    const [proven] = await configSecrets(w, CONTROLLER);
    await configure(w, { ...BAD_SETTING, "on-failed-rollout": " Hold " });
    await staysFailed();
    expect((await w.app.run("scrub-resources")).status).toBe("completed");
    expect(await configSecrets(w, CONTROLLER)).toContain(proven);
  });

  test.each(["octavia-503", "api-outage"])("when the new pods crash in an outage: %s", async (fault) => {
    const crash = crashLoop({ exitCode: 1, log: recordedLog(fault, CONTROLLER) });
    failWhen((subject) => crashOnBadSetting(subject) && crash);
    await configure(w, BAD_SETTING);
    await staysFailed();
  });

  test("when proven pods begin to crash", async () => {
    failWhen(({ container }) => container === CONTROLLER && crashLoop());
    await staysFailed();
  });

  test("while one pod of the new template works", async () => {
    let onWorker = stuckCreating();
    failWhen(({ pod, node }) => node === "worker-1" && JSON.stringify(pod.spec.volumes).includes("/data") && onWorker);
    const before = await podUids(w, "csi-cinder-node");
    await configure(w, { "kubelet-dir": "/data" });
    for (const { metadata } of await w.api.list("Pod"))
      if (before.includes(metadata.uid)) await w.api.delete("Pod", metadata.name);
    await waitFor(
      async () =>
        (await w.api.list("Pod", { labels: "app=csi-cinder-nodeplugin" })).filter(
          ({ metadata, status }) => !before.includes(metadata.uid) && status.containerStatuses,
        ).length === 3,
    );
    onWorker = crashLoop();
    w.kubelet.resync();
    await staysFailed();
  });
});

test("a registry without the images is rolled back for both components, and tried again when its time comes", async () => {
  const lift = failPulls(EMPTY_REGISTRY);
  await configure(w, { "image-registry": EMPTY_REGISTRY });
  await restored(/^rolled back image-registry: .*ImagePullBackOff/);
  const { findings } = (await w.app.run("diagnose")).results;
  expect(findings[1].next).toBe("juju config openstack-integrator --reset image-registry");
  expect(Date.parse(findings[1]["retry-at"]) - Date.parse(findings[1].since)).toBe(300_000);
  lift();
  expect(await writesOf(w, hook)).toEqual([]);
  const later = await startLaterClock(w, 310_000);
  onTestFinished(later.stop);
  await configure(w, { kubeconfig: later.kubeconfig });
  await w.until("active", READY);
  expect((await w.api.get("Deployment", CSI_CONTROLLER)).spec.template.spec.containers[0].image).toContain(
    EMPTY_REGISTRY,
  );
});

test("a dead control node whose pod has gone does not let a bad change take down both live controllers", async () => {
  await w.kubelet.addNodes([1, 2].map((it) => ({ name: `control-${it}`, labels: { [CONTROL_PLANE]: "" } })));
  await w.until("active", "cloud controller 3/3");
  await w.kubelet.killNode("control-2", { ageSeconds: 600 });
  for (const { metadata } of await w.api.list("Pod", { fields: "spec.nodeName=control-2" }))
    await w.api.delete("Pod", metadata.name, { gracePeriodSeconds: 0 });
  const failed = new Set<string>();
  failWhen((subject) => crashOnBadSetting(subject) && failed.add(subject.node) && crashOnBadSetting(subject));
  onTestFinished(async () => {
    for (const name of ["control-1", "control-2"]) await w.kubelet.removeNode(name);
  });
  await w.until("active", "1 node not Ready");
  await configure(w, BAD_SETTING);
  await restored(/^rolled back extra-cloud-conf/);
  expect(failed.size).toBe(1);
});

test("the watcher alone brings the rollback", async () => {
  failWhen(crashOnBadSetting);
  const [before] = await confsOf(w, CONTROLLER);
  await configure(w, { watch: true, ...BAD_SETTING });
  await w.until("blocked", ROLLED_BACK, { fire: false });
  await controllerReads((conf) => conf === before);
  expect(await cloudConf(w.api)).toContain("gone");
});

test("a release that follows the cluster and is not mirrored is rolled back by its name", async () => {
  const minor = Number.parseInt((await w.api.request("GET", "/version")).minor, 10);
  w.kubelet.rule(({ pod }) => JSON.stringify(pod.spec).includes(`:v1.${minor + 1}.`) && imagePullFailure());
  await w.api.patchStatus("Node", "control-0", { status: { nodeInfo: { kubeletVersion: `v1.${minor + 1}.0` } } });
  await restored(new RegExp(`^rolled back release v1\\.${minor + 1}\\.\\d+: .*ImagePullBackOff`));
  const { findings } = (await w.app.run("diagnose")).results;
  expect(findings[1].next).toMatch(new RegExp(`^juju config openstack-integrator \\w+-release=v1\\.${minor}\\.\\d+$`));
});

test("a first deployment has nothing to return to", async () => {
  await w.reset({ deploy: false });
  w.kubelet.rule(crashOnBadSetting);
  await w.deploy({ config: BAD_SETTING });
  expect(line(await w.until("blocked"))).toMatch(/^blocked: [\w-]+ in CrashLoopBackOff/);
  expect(await rollsOf(w.api, hook)).toEqual([0, 0, 0]);
});

test("an older fault on one node is blamed on no change, and does not keep one from being proven", async () => {
  await w.reset({
    deploy: { config: { watch: false } },
    kubelet: { nodes: [...DEFAULT_NODES, ...Array.from({ length: 9 }, (_, n) => ({ name: `more-${n}` }))] },
  });
  await w.until("active");
  const heal = w.kubelet.rule(
    ({ workload, node, container }) =>
      workload === CSI_NODES && node === "worker-1" && container === "cinder-csi-plugin" && crashLoop(),
  );
  await w.until("blocked", "in CrashLoopBackOff on worker-1");
  await w.app.config({ "log-verbosity": 4, "reclaim-policy": "Retain" });
  const verbosities = async () => new Set((await w.api.list("Pod")).map(({ spec }) => spec.containers[0].args.at(-1)));
  await waitFor(async () => (await hook()) && (await verbosities()).size === 1);
  await w.until("blocked", /^csi-cinder-nodeplugin: .* on worker-1[^(]*$/);

  w.kubelet.rule(
    ({ pod }) => JSON.stringify(pod.spec).includes("--bad") && crashLoop({ log: "unknown flag: --bad\n" }),
  );
  await w.app.config({ "extra-args": "{csi-attacher: [--bad]}" });
  await w.until("blocked", /^rolled back extra-args: /);
  expect((await w.app.run("plan", { config: "{log-verbosity: 2}" })).results.summary).toContain(
    "This also applies extra-args",
  );
  heal();
  await w.app.config({ "extra-args": null });
  await w.until("active");
  expect([...(await verbosities())]).toEqual(["--v=4"]);
});

test("a wrong kubelet-dir is rolled back at its first pod, in real time", async () => {
  await w.reset({ deploy: {} });
  await w.until("active", READY);
  const before = await podUids(w, CSI_NODES);
  w.kubelet.realTime = true;
  await w.app.config({ "kubelet-dir": "/var/lib/other" });
  await w.until("blocked", /^rolled back kubelet-dir: .*not registered/, { fire: false });
  expect((await podUids(w, CSI_NODES)).filter((uid) => before.includes(uid))).toHaveLength(2);
});

test("plan says that a selector fits no node, and a lost record is said", async () => {
  await w.reset({ deploy: { config: { watch: false } } });
  await w.until("active", READY);
  const { summary } = (await w.app.run("plan", { config: "{controller-node-selector: none=here}" })).results;
  expect(summary).toContain(`stop 1 pod. No node fits DaemonSet/kube-system/${CONTROLLER}`);
  w.kubelet.rule(crashOnBadSetting);
  await w.api.delete("Secret", "cloud-controller-revisions");
  await w.app.config(BAD_SETTING);
  await w.until("blocked", /^rolled back a change whose record is lost: /);
});

test("the login that a rollback has returned to is still checked", async () => {
  await w.reset({ deploy: false });
  const [old, next] = [await w.tenant.createApplicationCredential(), await w.tenant.createApplicationCredential()];
  const login = ({ id, secret }) => ({ "application-credential-id": id, "application-credential-secret": secret });
  await w.deploy({ config: { watch: false, password: null, ...login(old) } });
  await w.until("active", READY);
  await w.app.config(login(next));
  await w.until("active", READY);
  w.kubelet.rule(crashOnPassword(next.secret));
  await w.until("blocked", /^rolled back application-credential/);
  await w.tenant.admin.keystone.send("DELETE", `/users/${old.user_id}/application_credentials/${old.id}`);
  await w.app.run("refresh-credentials");
  await w.until("blocked", /^provisioning is down/);
});
