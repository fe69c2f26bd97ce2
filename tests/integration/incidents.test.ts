// What each action prints in five incidents. The files in incidents/ are for reading: `vitest -u` rewrites them.
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { configure } from "../support/changes.ts";
import { type Gateway, nextRound, startGateway } from "../support/gateway.ts";
import { crashLoop, type Json, type World, waitFor, world } from "../support/index.ts";
import { CONTROLLER, CSI_NODES, line, READY } from "../support/objects.ts";
import { postEvent } from "../support/programs/controllers.ts";
import { DRIVER } from "../support/programs/lease.ts";
import { RECORDED_EVENTS, recordedLog } from "../support/recorded/index.ts";
import { tellsOneStory } from "../support/story.ts";
import { createAll, service } from "../support/users.ts";

/** What differs from run to run, and the lines of the history that depend on when a hook happened to run. */
const VARYING: [RegExp, string][] = [
  [/^ *\S+Z (rollout|settled|waiting(?!: CloudUnreachable)|cleared|write)\b.*\n/gm, ""],
  [/^ *\S+Z notice: NotChecked.*\n/gm, ""],
  [/^ *\S+Z blocked: CrashLoop.*\n(?=.* rollback: )/gm, ""],
  [/^ *events: "BackOff.*\n/gm, ""],
  [/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME"],
  [/127\.0\.0\.1:\d+/g, "HOST"],
  [/k8s-[\da-f]{32}/g, "CLUSTER"],
  [/k8s-[\da-f]{8}/g, "USER"],
  [/(nodeplugin|manager)-[a-z\d]{5}(?![a-z\d])/g, "$1-POD"],
  [/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "UID"],
  [/^restarts:.*\n( .*\n)*/gm, ""],
  [/\b(for|was) \d+[smh]\w*/g, "$1 AGE"],
  [/v?1\.3\d(\.\d+)?/g, "VERSION"],
  [/objects: (\d+)\/\1 /g, "objects: N/N "],
];

let w: World;
let gateway: Gateway;
let since: string;

tellsOneStory();
beforeAll(async () => {
  w = await world({ deploy: false });
  gateway = await startGateway(w);
  await w.deploy({ config: { ...gateway.options, watch: false } });
});
beforeEach(async () => {
  await w.until("active", new RegExp(`^${READY}$`));
  since = new Date().toISOString();
});
afterAll(async () => {
  await gateway?.close();
  await w?.stop();
});

/** As `juju run` prints it: the log, then the failure, then the results by the alphabet. */
async function outputOf(action: string, params?: Json) {
  const { logs, message, results } = await w.app.run(action, params);
  const { count, ...ofHistory } = results;
  const style = { lineWidth: 0, sortMapEntries: true, blockQuote: "literal" } as const;
  const printed = stringify(
    action === "history" ? { ...ofHistory, entries: steady([`${results.entries}\n`]) } : results,
    style,
  );
  const lines = [...logs, message && `Action failed: ${message}`, printed].filter(Boolean);
  return `$ juju run openstack-integrator/leader ${action}\n${lines.join("\n")}`;
}

const steady = (parts: string[]) =>
  VARYING.reduce((all, [pattern, word]) => all.replace(pattern, word), parts.join("\n"));

async function expectOutput(name: string, ...more: [string, Json?][]) {
  // On a busy machine a service can be late, which is no part of the incident.
  const parts = await waitFor(async () => {
    const read = [
      `$ juju status\n${line(w.app.status)}\n`,
      await outputOf("diagnose"),
      await outputOf("history", { since }),
      await outputOf("plan"),
      await outputOf("inventory"),
      await outputOf("wait-ready", { timeout: 0 }),
    ];
    if (!/no answer in time|ran out of time/.test(steady(read))) return read;
    await w.checkAgainIfSlow();
  });
  for (const [action, params] of more) parts.push(await outputOf(action, params));
  await expect(steady(parts)).toMatchFileSnapshot(`incidents/${name}.txt`);
}

test("a node's plugin crashes", async () => {
  const crash = crashLoop({
    exitCode: 0,
    log: recordedLog("wrong-password", "cinder-csi-plugin").replace(/^.*\n(?=.)/gm, ""),
  });
  onTestFinished(w.kubelet.set({ workload: CSI_NODES, node: "worker-1", container: "cinder-csi-plugin" }, crash));
  await w.until("blocked", "CrashLoopBackOff");
  await expectOutput("crash");
});

test("a new password is refused", async () => {
  await configure(w, { password: "mistyped" });
  await expectOutput("refused-password", ["refresh-credentials"]);
});

test("Cinder is down, and a claim fails", async () => {
  await gateway.cinder.stop();
  const annotations = { "volume.kubernetes.io/storage-provisioner": DRIVER };
  const spec = {
    storageClassName: "csi-cinder-default",
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1Gi" } },
  };
  const claim = await w.api.create({
    kind: "PersistentVolumeClaim",
    metadata: { name: "data", namespace: "default", annotations },
    spec,
  });
  await postEvent(w.api, claim, "ProvisioningFailed", RECORDED_EVENTS["cinder-closed"].message);
  await nextRound(w);
  onTestFinished(async () => {
    await w.api.delete("PersistentVolumeClaim", "default/data");
    await gateway.heal();
  });
  await expectOutput("outage");
});

test("a change is rolled back", async () => {
  onTestFinished(
    w.kubelet.rule(
      ({ pod }) => pod.spec.containers[0].args.includes("--bad") && crashLoop({ log: "Error: unknown flag: --bad\n" }),
    ),
  );
  await configure(w, { "extra-args": `${CONTROLLER}: [--bad]` });
  await w.until("blocked", /^rolled back .*[^)]$/);
  await expectOutput("rollback");
});

test("a change would release a public address", async () => {
  await createAll(w.api, service("web"));
  await configure(w, { "internal-lb": true });
  await expectOutput("held-change", ["confirm-change"]);
});
