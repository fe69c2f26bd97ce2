import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import * as rig from "../support/index.ts";
import { runsFrom } from "../support/processes.ts";

const { Api, pathOf, waitFor } = rig;
const NAME = "openstack-cloud-controller-manager";

// Each hook runs the option `script`, and the action runs its parameter.
const CHARM = {
  dispatch: `#!/bin/bash
    [[ $JUJU_ACTION_NAME ]] && script=$(action-get script) || script=$(config-get script)
    eval "$script"`,
  "metadata.yaml": "{name: tiny, peers: {peers: {}}, requires: {kube-control: {}, certificates: {}}}",
  "config.yaml": "options: {script: {type: string, default: ''}, size: {type: int}}",
  "actions.yaml": "sh: {parallel: true, params: {script: {type: string}, times: {type: integer, default: 2}}}",
};
const DAEMON = "setsid sleep 600 >/dev/null 2>&1 & echo $! >../watcher.pid";

const folder = rig.scratch("tiny");
const charm = join(folder.path, "tiny.charm");
let w: rig.World;

beforeAll(async () => {
  const files = Object.entries(CHARM).map(([name, text]) => [name, strToU8(text)]);
  writeFileSync(charm, zipSync(Object.fromEntries(files), { os: 3, attrs: 0o755 << 16 }));
  w = await rig.world({ deploy: false });
});
beforeEach(async () => void (await w.reset({ deploy: false })));
afterAll(() => w?.stop());

describe("cluster and kubelet", () => {
  const pods = () => w.api.list("Pod");
  const podOn = async (node) => (await pods()).find(({ spec }) => spec.nodeName === node);
  const available = (count) =>
    waitFor(async () => (await w.api.get("DaemonSet", NAME)).status.numberAvailable === count);

  async function applyDaemonSet() {
    const labels = { app: NAME };
    const spec = {
      tolerations: [{ operator: "Exists" }],
      volumes: [{ name: "config", secret: { secretName: "config" } }],
      containers: [{ name: "main", image: "example.com/main:1", terminationMessagePolicy: "FallbackToLogsOnError" }],
    };
    await w.api.apply({ kind: "Secret", metadata: { name: "config" }, stringData: { "cloud.conf": "bad" } });
    await w.api.apply({
      kind: "DaemonSet",
      metadata: { name: NAME },
      spec: { minReadySeconds: 10, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
  }

  test("a crash loop shows in status and logs, and nodes are initialised once it ends", async () => {
    const lift = w.kubelet.rule(({ cloudConf }) => cloudConf === "bad" && rig.crashLoop({ log: "one\ntwo\n" }));
    await applyDaemonSet();
    const status = await waitFor(async () => (await podOn("worker-0")).status.containerStatuses[0]);
    expect(status).toMatchObject({
      restartCount: 5,
      state: { waiting: { reason: "CrashLoopBackOff" } },
      lastState: { terminated: { exitCode: 1, message: "one\ntwo\n" } },
    });
    const { name } = (await podOn("worker-0")).metadata;
    expect(await w.cluster.kubectl(["-n", "kube-system", "logs", name, "--previous", "--tail=1"])).toBe("two\n");
    expect((await w.api.get("Node", "worker-0")).spec.taints[0].key).toBe(rig.UNINITIALIZED);

    lift();
    await available(3);
    await waitFor(async () => (await w.api.list("Node")).every(({ spec }) => spec.providerID && !spec.taints));
  });

  test("pods fail, flap, freeze on a dead node and linger when held", async () => {
    w.kubelet.set({ node: "worker-0" }, rig.imagePullFailure());
    w.kubelet.set({ node: "worker-1" }, rig.stuckCreating({ reason: "FailedMount", message: "no such path" }));
    w.kubelet.set({ node: "control-0" }, rig.flap({ upMs: 50, downMs: 50 }));
    await applyDaemonSet();
    await waitFor(async () => (await podOn("control-0")).status.containerStatuses[0].restartCount > 1);
    await waitFor(async () => (await w.api.list("Event", { fields: "reason=FailedMount" })).length === 1);
    await waitFor(async () => /Back-off pulling/.test(JSON.stringify((await podOn("worker-0")).status)));
    w.kubelet.heal();
    await available(3);

    await w.kubelet.killNode("worker-1");
    await available(2);
    const release = w.kubelet.holdDeletions({ node: "worker-0" });
    await w.api.delete("DaemonSet", NAME);
    await waitFor(async () => (await pods()).length === 2);
    release();
    await waitFor(async () => (await pods()).length === 1);
    expect((await pods())[0].spec.nodeName).toBe("worker-1");
  });

  test("users are limited and audited, data survives a restart, and a reset clears it", async () => {
    const audit = w.cluster.audit();
    const reader = await w.cluster.tokenUser("reader", [{ apiGroups: [""], resources: ["nodes"], verbs: ["list"] }]);
    expect(await waitFor(() => reader.api.list("Node"))).toHaveLength(3);
    await expect(reader.api.list("Secret")).rejects.toMatchObject({ status: 403 });
    await w.cluster.certificateUser("alice").api.create({ kind: "Namespace", metadata: { name: "extra" } });
    expect(await audit.writes()).toMatchObject([{ user: "alice", verb: "create", resource: "namespaces" }]);

    await w.cluster.stopApi();
    await expect(w.api.list("Node")).rejects.toMatchObject({ code: "ECONNREFUSED" });
    await w.cluster.startApi();
    await applyDaemonSet();
    await available(3);
    expect(await w.api.get("Namespace", "extra")).toBeDefined();
    await w.reset({ deploy: false });
    expect([await w.api.get("Namespace", "extra"), await pods()]).toEqual([undefined, []]);
  });
});

describe("proxies", () => {
  test("the fault proxy breaks requests and watches by rule", async () => {
    const { proxy, cluster } = w;
    const api = new Api(proxy.url, cluster.ca, { token: cluster.token });
    for (const [fault, error] of [
      [{ status: 429 }, { status: 429 }],
      ["reset", { code: "ECONNRESET" }],
      ["refuse", { code: "ECONNRESET" }],
    ]) {
      proxy.nth(1, fault);
      await expect(api.list("Node")).rejects.toMatchObject(error);
    }
    await expect(api.list("Node")).rejects.toMatchObject({ code: "ECONNREFUSED" });
    await proxy.heal();

    const stored = [];
    proxy.afterWrite(1, async () => stored.push(await w.api.get("ConfigMap", "one")));
    await api.create({ kind: "ConfigMap", metadata: { name: "one" } });
    expect(stored).toMatchObject([{ metadata: { name: "one" } }]);

    const watching = api.request("GET", `${pathOf("Node")}?watch=true&fieldSelector=metadata.name=x`);
    await waitFor(() => proxy.openWatches);
    proxy.expireWatches();
    expect(await watching).toMatchObject({ type: "ERROR", object: { code: 410 } });
  });

  test("the CONNECT proxy tunnels to loopback", async () => {
    const proxy = await rig.startConnectProxy();
    const targets = [`api.example.com:${new URL(w.cluster.url).port}`, `api.example.com:${await rig.closedPort()}`];
    const statuses = [];
    for (const path of targets) {
      const [response, socket] = await once(request(proxy.url, { method: "CONNECT", path }).end(), "connect");
      statuses.push(response.statusCode);
      socket.destroy();
    }
    await proxy.stop();
    expect([statuses, proxy.tunnels]).toEqual([[200, 502], targets]);
  });
});

describe("Juju", () => {
  const hooksOf = (unit) => w.juju.operations.filter((run) => run.unit === unit.name).map(({ name }) => name);

  test("hooks come in Juju's order, from deployment to removal", async () => {
    const app = await w.juju.deploy({ charm });
    const { leader } = app;
    await app.relate("certificates", { name: "ca" });
    await app.config({ script: "" });
    await app.refresh(charm);
    await app.remove();
    const hooks = hooksOf(leader).join(" ").replaceAll("certificates-relation-", "");
    // Juju keeps no order among relations.
    expect(hooks.replace(/(departed(?: broken)?) (peers-relation-broken)/, "$2 $1")).toBe(
      "install peers-relation-created leader-elected config-changed start created joined changed " +
        "upgrade-charm config-changed peers-relation-broken departed broken stop remove",
    );
  });

  test("the seed chooses which unit runs next, and whether news of the peers comes before another relation's", async () => {
    const app = await w.juju.deploy({ charm, units: 2 });
    const remote = await app.relate("certificates", { name: "ca" });
    const firsts = new Set<string>();
    for (let round = 0; round < 20 && firsts.size < 4; round++) {
      w.juju.operations.length = 0;
      app.peers.write("tiny", { round: `${round}` });
      await remote.setApp({ round: `${round}` });
      firsts.add(`${w.juju.operations[0].unit} ${w.juju.operations[0].name}`);
    }
    expect([...firsts].sort()).toEqual(
      app.units.flatMap(({ name }) => [`${name} certificates-relation-changed`, `${name} peers-relation-changed`]),
    );
  });

  test("tools are as strict and as odd as Juju's", async () => {
    const app = await w.juju.deploy({ charm, units: 2 });
    const cases = {
      "state-get --format=json": [0, "null"],
      "config-get --all --format=json": [0, '{"script":"","size":null}'],
      "relation-list -r peers:0 --format json": [0, '["tiny/0"]'],
      "echo '{a: 1, b: é}' | state-set --file -; state-get --format=json": [0, '{"a":"1","b":"é"}'],
      'echo "[$HOME]"; command -v node': [1, "[]"],
      "status-set --app active": [2, "option provided but not defined: --app"],
      "status-set --application active": [1, "this unit is not the leader"],
      "relation-set -r 0 --app a=b": [1, "cannot write relation settings"],
      "relation-get -r 9 - a/0": [2, "relation not found"],
      "secret-add --owner unit ca=x": [2, 'key "ca" not valid'],
      "credential-get": [1, "permission denied"],
      "action-get": [1, "not running an action"],
      "juju-exec -u tiny/1 true": [2, "cannot be called from within a hook"],
    };
    for (const [script, [code, text]] of Object.entries(cases)) {
      const outcome = await app.units[1].exec(script);
      expect([outcome.code, outcome.stdout + outcome.stderr], script).toEqual([code, expect.stringContaining(text)]);
    }
    await expect(app.config({ size: "big" })).rejects.toThrow("expected int");
    await expect(app.run("sh", { times: "x" })).rejects.toThrow("validation failed");
  });

  test("writes land only on success, and peers hear of them", async () => {
    const app = await w.juju.deploy({ charm, units: 2 });
    const script = "relation-set -r 0 --app a=b; action-set x.y=$(action-get times); action-log hi; action-fail no";
    expect(await app.run("sh", { script: `${script}; exit 3` })).toMatchObject({ message: "exit status 3" });
    expect(app.peers.bag("tiny")).toEqual({});
    w.juju.operations.length = 0;
    expect(await app.run("sh", { script })).toMatchObject({ message: "no", results: { x: { y: "2" } }, logs: ["hi"] });
    expect([app.peers.bag("tiny"), hooksOf(app.units[1])]).toEqual([{ a: "b" }, ["peers-relation-changed"]]);

    await app.config({ script: "state-set a=b; status-set waiting; sleep 600" }, { settle: false });
    const kill = new AbortController();
    const running = app.fire("config-changed", { signal: kill.signal });
    await waitFor(() => app.leader.status.name === "waiting");
    kill.abort();
    expect([(await running).killed, app.leader.state, app.leader.status.name]).toEqual([true, {}, "error"]);
  });

  test("a secret stays pinned until it is refreshed", async () => {
    const app = await w.juju.deploy({ charm });
    const uri = w.juju.addSecret({ password: "one" });
    const read = async (flag = "") => (await app.leader.exec(`secret-get ${uri} password ${flag} 2>&1`)).stdout.trim();
    expect(await read()).toBe("ERROR permission denied");
    w.juju.grantSecret(uri, app);
    expect(await read()).toBe("one");
    await w.juju.updateSecret(uri, { password: "two" });
    expect(hooksOf(app.leader).at(-1)).toBe("secret-changed");
    expect([await read("--peek"), await read(), await read("--refresh"), await read()].join()).toBe("two,one,two,two");
  });

  test("a detached process wakes the charm through juju-exec", async () => {
    const script = `(unset JUJU_CONTEXT_ID; juju-exec -u tiny/0 'status-set active woken') >/dev/null 2>&1 &`;
    const app = await w.juju.deploy({ charm });
    await app.run("sh", { script });
    await waitFor(() => app.status.name === "active");
    expect(app.status).toMatchObject({ message: "woken", during: "juju-exec" });
  });

  test("both kinds of Kubernetes hand out a token, and Canonical's is revoked on leaving", async () => {
    const script = `[[ $JUJU_HOOK_NAME != kube-control-relation-created ]] ||
      relation-set kubelet_user=$JUJU_UNIT_NAME auth_group=system:masters 'schema_vers=[0, 1]'`;
    const app = await w.juju.deploy({ charm, config: { script } });
    const charmed = await rig.relateCharmedKubernetes(app, w.cluster, { token: "inline" });
    const credsIn = (remote, unit) => JSON.parse(remote.bag(`${remote.name}/${unit}`).creds)["tiny/0"];
    expect(credsIn(charmed.control, 1).client_token).toBe(w.cluster.token);
    await charmed.control.unrelate();

    const { control } = await rig.relateCanonicalKubernetes(app, w.cluster);
    const { stdout } = await app.leader.exec(`secret-get ${credsIn(control, 0)["secret-id"]} --format=json`);
    const api = new Api(w.cluster.url, w.cluster.ca, { token: JSON.parse(stdout)["client-token"] });
    expect(await api.list("Node")).toHaveLength(3);
    await app.remove();
    await expect(api.list("Node")).rejects.toMatchObject({ status: 401 });
  });

  test("a killed test process leaves no daemon and no folder", async () => {
    const program = `
      import { Juju, waitFor } from ${JSON.stringify(join(rig.ROOT, "tests/support/index.ts"))};
      const app = await (await Juju.start()).deploy({ charm: ${JSON.stringify(charm)} });
      await app.run("sh", { script: ${JSON.stringify(DAEMON)} });
      console.log(JSON.stringify([await waitFor(() => app.leader.watcherPid), app.leader.dir]));`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", program], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const [pid, dir] = JSON.parse((await once(child.stdout, "data"))[0]);
    expect(runsFrom(pid, dir)).toBe(true);
    child.kill("SIGKILL");
    await waitFor(() => !runsFrom(pid, dir) && !existsSync(dir));
  });
});
