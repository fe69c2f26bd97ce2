import { closedPort, crashLoop, type Json, Juju, type World, waitFor } from "../../tests/support/index.ts";
import { runsFrom } from "../../tests/support/processes.ts";
import { startControllers } from "../../tests/support/programs/controllers.ts";
import { DRIVER } from "../../tests/support/programs/lease.ts";
import { createAll, service } from "../../tests/support/users.ts";
import { check, command, output, say } from "./narration.ts";
import { APP, type Operator } from "./operator.ts";

const CLOUD_CONTROLLER = "openstack-cloud-controller-manager";
const OURS = `juju.io/application=${APP}`;
const OWNED_KINDS = "DaemonSet Deployment Secret ServiceAccount ClusterRole ClusterRoleBinding CSIDriver StorageClass";
/** A new cloud controller takes half a minute to lead, which the next step can use. */
const NEW_POD_RUNS = /is settling|is waiting to lead/;
const FATAL_LINE =
  "W0101 09:00:00.000000       1 main.go:105] Failed to GetOpenStackProvider: " +
  'Post "https://keystone.example.com:5000/v3/auth/tokens": x509: certificate signed by unknown authority\n';

export interface Scene {
  readonly title: string;
  readonly play: (operator: Operator) => Promise<void>;
  /** Whether the README's picture shows it. */
  readonly isRecorded?: boolean;
}

export const SCENES: readonly Scene[] = [
  { title: "Deploy", play: deploy },
  { title: "Story 1: a crash loop is never shown as active", play: crashingPods },
  { title: "Story 2: a changed option reaches the pods", play: changedOption },
  { title: "Story 3: a script can wait", play: waitingScript },
  { title: "A wrong password is caught while the pods keep running", play: wrongPassword },
  { title: "Story 4: the status names a cause that lies elsewhere", play: brokenWebhook },
  { title: "A change is planned, crashes the cloud controller, and is undone", play: failedChange, isRecorded: true },
  { title: "A change that would release a public address is held", play: heldChange, isRecorded: true },
  { title: "The inventory finds a volume that nothing refers to", play: inventory, isRecorded: true },
  { title: "A stuck claim is explained", play: stuckClaim },
  { title: "Story 5: a deployment waits for what the last one left", play: remains },
  { title: "Story 5: removal ends when all is gone", play: removal },
  { title: "The history of all that", play: history },
];

const ourPods = (w: World): Promise<Json[]> => w.api.list("Pod", { labels: OURS });

/** Equal before and after exactly when no such pod was replaced. */
async function podIds(w: World, prefix = ""): Promise<string> {
  const pods = (await ourPods(w)).filter(({ metadata }) => metadata.name.startsWith(prefix));
  return pods.map(({ metadata }) => metadata.uid).join();
}

async function generation(w: World): Promise<number> {
  return (await w.api.get("DaemonSet", CLOUD_CONTROLLER)).metadata.generation;
}

/** Asks the kubelet what each pod read at its start, as the Secret may have changed since. */
async function cloudControllersRead(w: World, setting: RegExp): Promise<boolean> {
  const confs: string[] = [];
  const lift = w.kubelet.rule(
    ({ workload, cloudConf }) => void (workload === CLOUD_CONTROLLER && confs.push(cloudConf)),
  );
  await w.kubelet.idle();
  lift();
  return confs.length > 0 && confs.every((conf) => setting.test(conf));
}

async function deploy(operator: Operator): Promise<void> {
  await operator.deploy();
  await operator.follow("blocked", /kube-control/);
  say("The charm says what it lacks. Once related, it counts a pod only after that has stayed up for a while.");
  await operator.integrate();
  await operator.follow("active", /^Ready: cloud controller 1\/1, CSI controller 1\/1, CSI nodes 3\/3/);
  await operator.kubectl("-n kube-system get pods");
}

async function crashingPods(operator: Operator): Promise<void> {
  const { w } = operator;
  say("The kubelet stand-in makes Cinder CSI crash, as it does when the cloud gets a new CA. Juju runs no hook.");
  const before = w.juju.operations.length;
  const began = Date.now();
  const lift = w.kubelet.set({ container: "cinder-csi-plugin" }, crashLoop({ exitCode: 0, log: FATAL_LINE }));
  await operator.watchStatus("blocked", /cinder-csi-plugin in CrashLoopBackOff.*unknown authority/);
  const { at, during } = operator.unit.status;
  const seconds = ((at.getTime() - began) / 1000).toFixed(1);
  const wokenByWatcher = during === "juju-exec" && w.juju.operations[before]?.kind === "exec";
  check(`the watcher alone brought this status, after ${seconds} s`, wokenByWatcher);
  await operator.run("diagnose");
  await w.juju.settle();
  say("The pods recover, and nobody tells the charm.");
  lift();
  await operator.follow("active");
}

async function changedOption(operator: Operator): Promise<void> {
  const { w } = operator;
  const before = { generation: await generation(w), csi: await podIds(w, "csi-") };
  await operator.config("manage-security-groups", true);
  await w.juju.settle();
  await operator.follow("waiting", NEW_POD_RUNS);
  const hasSetting = await cloudControllersRead(w, /manage-security-groups = "?true/);
  check("the cloud controller now runs with the setting", hasSetting);
  check("it rolled once", (await generation(w)) === before.generation + 1);
  check("the CSI pods, which do not read the setting, stayed", (await podIds(w, "csi-")) === before.csi);
  say("A restart can also be asked for.");
  const controller = await podIds(w, "csi-cinder-controllerplugin");
  await operator.run("rollout", { component: "csi-controller" });
  check("the old pod is gone", !(await podIds(w, "csi-")).includes(controller));
  await w.juju.settle();
}

async function waitingScript(operator: Operator): Promise<void> {
  const { w } = operator;
  say("The script is quicker than Juju: config-changed has not run yet, so the status is still the old active.");
  const before = { generation: await generation(w), operations: w.juju.operations.length };
  await operator.config("lb-method", "LEAST_CONNECTIONS");
  await operator.run("wait-ready");
  const hooks = w.juju.operations.slice(before.operations).map(({ name }) => name);
  check("config-changed has still not run", !hooks.includes("config-changed"));
  check("yet every cloud controller runs with the new value", await cloudControllersRead(w, /LEAST_CONNECTIONS/));
  await w.juju.settle();
  check("the late config-changed rolls nothing more", (await generation(w)) === before.generation + 1);
}

async function wrongPassword(operator: Operator): Promise<void> {
  const { w } = operator;
  const state = async (): Promise<string> =>
    `${(await w.api.get("Secret", "cloud-config")).data["cloud.conf"]} ${await podIds(w)}`;
  const before = await state();
  await operator.config("password", "mistyped");
  await operator.follow("blocked", /^password: Keystone refused the login/);
  await operator.kubectl("-n kube-system get pods");
  check("the cluster has the same cloud.conf and the same pods", (await state()) === before);
  await operator.config("password", null);
  await operator.follow("active");
}

async function brokenWebhook(operator: Operator): Promise<void> {
  const { w } = operator;
  say("Someone has installed an admission webhook, inject.example.com, whose server is down.");
  const webhook = {
    name: "inject.example.com",
    clientConfig: { url: `https://127.0.0.1:${await closedPort()}/` },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  await w.api.create({ kind: "MutatingWebhookConfiguration", metadata: { name: "inject" }, webhooks: [webhook] });
  await operator.kubectl("-n kube-system delete pod -l app=csi-cinder-controllerplugin");
  const cause = /^replicaset\/csi-cinder-controllerplugin-\w+ cannot create pods: webhook inject\.example\.com/;
  await operator.follow("waiting", cause);
  say("An outage may pass, so this would turn to blocked only after two minutes.");
  await operator.kubectl("delete mutatingwebhookconfiguration inject");
  await operator.follow("active");
}

async function failedChange(operator: Operator): Promise<void> {
  const { w } = operator;
  const value = `{${CLOUD_CONTROLLER}: [--no-such-flag]}`;
  const crash = crashLoop({ log: "Error: unknown flag: --no-such-flag\n" });
  const hasFlag = (pod: Json): boolean => pod.spec.containers[0].args.includes("--no-such-flag");
  const lift = w.kubelet.rule(({ pod }) => hasFlag(pod) && crash);
  await operator.run("plan", { config: `{extra-args: "${value}"}` }, ["pods"]);
  await operator.config("extra-args", value);
  await operator.follow("blocked", /^rolled back extra-args: .*extra-args$/);
  check("the cloud controller runs its proven arguments again, unaided", !(await ourPods(w)).some(hasFlag));
  await operator.config("extra-args", null);
  await operator.follow("active");
  lift();
}

async function heldChange(operator: Operator): Promise<void> {
  const { w } = operator;
  say("A user has a Service with a public address.");
  const remove = await createAll(w.api, service("shop"));
  const before = await generation(w);
  await operator.config("internal-lb", true);
  await operator.follow("blocked", /^internal-lb: 1 Service would lose its public address/);
  check("the cloud controller keeps its settings, and so the Service its address", (await generation(w)) === before);
  await operator.run("confirm-change", {}, ["affected"]);
  await operator.follow("waiting", NEW_POD_RUNS);
  check("only now does it run with the setting", await cloudControllersRead(w, /internal-lb = "?true/));
  await remove();
}

async function inventory(operator: Operator): Promise<void> {
  const { w } = operator;
  say("Someone has deleted a PersistentVolume whose class retains its volumes.");
  const metadata = { [`${DRIVER}/cluster`]: (await w.app.run("diagnose")).results["cluster-name"] };
  const { volume } = await w.tenant.member.cinder.post("/volumes", { volume: { size: 3, name: "pvc-kept", metadata } });
  const { orphans } = await operator.run("inventory", {}, ["volumes", "orphans"]);
  check(
    "that volume is the one orphan",
    Object.values<Json>(orphans)
      .map(({ id }) => id)
      .join() === volume.id,
  );
  await w.juju.settle();
}

async function stuckClaim(operator: Operator): Promise<void> {
  const { w } = operator;
  say("A user asks for a volume, and the project's quota is full.");
  const controllers = startControllers(w.api, w.tenant);
  await w.tenant.setVolumeQuota(0);
  const annotations = { "volume.kubernetes.io/selected-node": "worker-0" };
  const resources = { requests: { storage: "1Gi" } };
  const spec = { storageClassName: "csi-cinder-default", accessModes: ["ReadWriteOnce"], resources };
  const metadata = { name: "data", namespace: "default", annotations };
  await w.api.create({ kind: "PersistentVolumeClaim", metadata, spec });
  await operator.follow("active", /1 claim failing: Cinder's quota is full/);
  await operator.run("diagnose", {}, ["notices"]);
  say("The cloud's operator raises the quota.");
  await w.tenant.setVolumeQuota(10);
  await operator.follow("active", /3\/3$/);
  await controllers.stop();
}

async function history(operator: Operator): Promise<void> {
  say("A history ends with its application, so each was read just before its removal.");
  command(`juju run ${APP}/leader history`);
  const text = operator.histories.join("\n");
  output(text);
  const told = ["CrashLoop", "manage-security-groups", "LoginRefused", "rollback", "consent", "ClaimFailing"];
  check(
    "it tells of the crash, the changes, the refusal, the rollback, the consent and the claim",
    told.every((it) => text.includes(it)),
  );
}

async function remains(operator: Operator): Promise<void> {
  const { w } = operator;
  say(
    "A forced removal skips the charm's clean-up. Someone deletes the workloads by hand, and their pods are slow to end.",
  );
  await operator.keepHistory();
  command(`juju remove-application ${APP} --force --no-wait`);
  await w.juju.stop();
  w.juju = await Juju.start({ uuid: w.juju.uuid });
  const release = w.kubelet.holdDeletions();
  await operator.kubectl(`-n kube-system delete daemonset,deployment -l ${OURS} --cascade=foreground --wait=false`);
  await operator.deploy({ "manage-security-groups": true, "lb-method": "LEAST_CONNECTIONS", "internal-lb": true });
  await operator.integrate();
  await w.juju.settle();
  await operator.follow("waiting", /still terminating/);
  say("The old pods end.");
  release();
  await operator.follow("active");
}

async function removal(operator: Operator): Promise<void> {
  const { w, unit } = operator;
  const watcher = unit.watcherPid;
  await operator.keepHistory();
  say("Again the pods are slow to end.");
  const release = w.kubelet.holdDeletions();
  command(`juju remove-application ${APP}`);
  const removed = w.app.remove();
  await Promise.race([removed, operator.watchStatus("maintenance", /^removing: waiting for pod/)]);
  check("the unit stays while its pods do", unit.life !== "dead" && (await ourPods(w)).length > 0);
  say("The pods end.");
  release();
  await removed;
  await operator.watchStatus("terminated");
  check("no pod was left when the unit went", (await ourPods(w)).length === 0);
  const noneLeft = async (): Promise<boolean> => {
    const lists = await Promise.all(OWNED_KINDS.split(" ").map((kind) => w.api.list(kind, { labels: OURS })));
    return lists.flat().length === 0;
  };
  // The garbage collector takes the account that did the deleting, a moment later.
  check("nor is any other object", await waitFor(noneLeft).catch(() => false));
  check("the watcher has ended", watcher !== undefined && !runsFrom(watcher, unit.dir));
}
