// The record, the metrics and the alerts, with the real Prometheus, promtool and cosl.

import { execFileSync } from "node:child_process";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { BAD_SETTING, configure, crashOnBadSetting, rotate } from "../support/changes.ts";
import { type Gateway, nextRound, startGateway } from "../support/gateway.ts";
import { crashLoop, type Json, ROOT, type World, waitFor, world } from "../support/index.ts";
import { freePort, listen } from "../support/net/ports.ts";
import { CONTROLLER, CSI_NODES, READY, writesOf } from "../support/objects.ts";
import { HAS_PROMETHEUS, promtool, startPrometheus } from "../support/prometheus.ts";
import { tellsOneStory } from "../support/story.ts";
import { quiet } from "../support/watcher.ts";

const DECODE = `import json, sys, cosl
from cosl.rules import AlertRules
config = json.load(sys.stdin)
AlertRules(query_type="promql").add(config["metrics_alert_rules"])
print(cosl.LZMABase64.decompress(config["dashboards"][0]))`;

let w: World;
let gateway: Gateway;
let port: number;
let sent: Json;
let topology: Json;

const shows = (name: string, message: string | RegExp) => w.until(name, message, { fire: false });
const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
const entries = async (since = "") => (await w.app.run("history", { since })).results.entries.replace(/^\S+Z /gm, "");
const dashboard = () =>
  JSON.parse(
    `${execFileSync(join(ROOT, ".tools/interfaces/bin/python"), ["-c", DECODE], { input: JSON.stringify(sent) })}`,
  );

beforeAll(async () => {
  [w, port] = await Promise.all([world({ deploy: false }), freePort()]);
  gateway = await startGateway(w);
  await w.deploy({ config: { ...gateway.options, kubeconfig: w.proxy.kubeconfig, "metrics-port": port } });
  const collector = await w.app.relate("cos-agent", { name: "grafana-agent" });
  sent = JSON.parse(collector.bag(w.app.leader.name).config);
  topology = { juju_model: w.juju.model, juju_model_uuid: w.juju.uuid, juju_application: w.app.name };
  await shows("active", new RegExp(`${READY}$`));
});
afterAll(async () => {
  await gateway?.close();
  await w?.stop();
});

test("cosl reads the rules and the dashboard", () => {
  expect(dashboard()).toMatchObject({ title: "OpenStack Integrator", uid: expect.stringMatching(/^[\da-f]{40}$/) });
  expect(sent.metrics_scrape_jobs[0].static_configs).toEqual([{ targets: [`127.0.0.1:${port}`] }]);
});

test("a scrape asks the cluster nothing, and an idle hook logs nothing", async () => {
  await quiet(w);
  const [requests, lines] = [w.proxy.requests.length, w.juju.debugLog.length];
  expect(await scrape()).toContain(`openstack_integrator_pods_settled{workload="${CSI_NODES}"} 3\n`);
  expect(w.proxy.requests.length).toBe(requests);
  await w.app.updateStatus();
  expect(w.juju.debugLog.slice(lines)).toEqual([]);
});

describe.runIf(HAS_PROMETHEUS)("Prometheus", () => {
  test("finds no fault in the format or in the rules", async () => {
    const text = await scrape();
    expect(() => promtool(["check", "metrics"], {}, text)).not.toThrow();
    expect(() => promtool(["check", "rules", "rules"], { rules: sent.metrics_alert_rules })).not.toThrow();
  });

  const status = (name: string, values: string, more = "") => [`status{status="${name}",${more}`, values];
  const finding = (reason: string) => [`findings{reason="${reason}",severity="blocked",`, "1x60"];
  const quota = (used: number, limit: number, resource = "volumes") =>
    Object.entries({ used, limit }).map(([name, value]) => [
      `quota_${name}{service="cinder",resource="${resource}",`,
      `${value}x60`,
    ]);
  // An exclamation mark stands for a critical alert.
  const ACTIVE = status("active", "1x60");
  const FAILING = ['failing_objects{reason="ClaimFailing",cause="quota",fault="cloud",', "2x60"];
  test.each([
    ["all is well", [ACTIVE], []],
    ["a normal rollout", [status("waiting", "0x40 1x10 0x9"), status("active", "1x40 0x10 1x9")], []],
    ["a rollout that never ends", [status("waiting", "1x60")], ["Waiting"]],
    [
      "a crash loop, and the claims that it fails",
      [status("blocked", "1x60", 'reason="CrashLoop",'), finding("CrashLoop"), FAILING],
      ["Blocked!"],
    ],
    ["a rollback", [status("blocked", "1x60", 'reason="RolledBack",'), finding("RolledBack")], ["Blocked"]],
    [
      "a hot-fix",
      [status("blocked", "1x60", 'reason="Drifted",'), finding("Drifted"), ["paused{", "1x60"]],
      ["Blocked"],
    ],
    [
      "an outage, and the claims that it fails",
      [status("waiting", "1x60"), ['cloud_service_up{service="cinder",', "0x60"], FAILING],
      ["CloudServiceDown!"],
    ],
    ["a quota that is nearly used up", [ACTIVE, ...quota(9, 10)], ["QuotaLow"]],
    ["a quota with no limit, or with room", [ACTIVE, ...quota(9, -1), ...quota(8, 10, "snapshots")], []],
    [
      "a certificate's expiry",
      [ACTIVE, ['certificate_expiry_timestamp_seconds{certificate="kubeconfig",', "86400x60"]],
      ["CertificateExpiring"],
    ],
    ["a forgotten pause", [status("active", "1x800"), ["paused{", "1x800"]], ["Paused"]],
    ["a full quota", [ACTIVE, FAILING], ["ObjectsFailing"]],
    ["a user's own mistake", [ACTIVE, [FAILING[0].replace("cloud", "user"), "2x60"]], []],
    ["an expiry", [ACTIVE, ["credential_expiry_timestamp_seconds{", "86400x60"]], ["CredentialExpiring"]],
    ["stale figures", [ACTIVE, ["cluster_read_timestamp_seconds{", "0x60"]], ["Stale"]],
    ["no metrics", [], ["MetricsMissing"]],
  ])("gives three units one alert or none for %s", (_, series, alerts) => {
    const input_series = ["leader", "follower", "follower"].flatMap((role, unit) => {
      const labels = Object.entries({ ...topology, role, juju_unit: unit }).map(([key, value]) => `${key}="${value}"`);
      return series.map(([start, values]) => ({ series: `openstack_integrator_${start}${labels}}`, values }));
    });
    const exp_samples = alerts.map((name) => ({
      labels: `{alertname="OpenStackIntegrator${name.replace("!", "")}",severity="${name.endsWith("!") ? "critical" : "warning"}"}`,
      value: 1,
    }));
    const expr = 'count by (alertname, severity) (ALERTS{alertstate="firing"})';
    const tests = [
      {
        interval: "1m",
        input_series,
        promql_expr_test: [{ expr, eval_time: alerts.includes("Paused") ? "13h" : "50m", exp_samples }],
      },
    ];
    const files = { rules: sent.metrics_alert_rules, tests: { rule_files: ["rules"], tests } };
    expect(() => promtool(["test", "rules", "tests"], files)).not.toThrow();
  });

  test("fires on a crash loop and on Cinder's outage, answers the dashboard's queries, and resolves", async () => {
    const prometheus = await startPrometheus(sent, topology);
    onTestFinished(prometheus.stop);
    const lift = w.kubelet.set({ workload: CSI_NODES }, crashLoop());
    onTestFinished(lift);
    await gateway.cinder.stop();
    onTestFinished(gateway.heal);
    await nextRound(w);
    await waitFor(async () => (await prometheus.firing()).length > 1, { everyMs: 1000, timeoutMs: 180_000 });
    expect(
      (await prometheus.firing()).map(({ labels, annotations }) => `${labels.severity}: ${annotations.summary}`).sort(),
    ).toEqual([
      "critical: OpenStack's cinder does not answer openstack-integrator",
      "critical: openstack-integrator is blocked: CrashLoop",
    ]);
    const answered = [];
    for (const { title, targets } of dashboard().panels) {
      const query = targets[0].expr.replace("$__range", "5m").replace(/\$(juju_\w+)/g, (_, name) => topology[name]);
      if ((await prometheus.query(query)).length > 0) answered.push(title);
    }
    expect(answered).toEqual([
      "Status",
      "Cluster last read",
      "Rollbacks in this period",
      "Findings",
      "Pods that have not settled",
      "Cloud services that answer",
      "Quotas used",
    ]);
    lift();
    await gateway.heal();
    await waitFor(async () => (await prometheus.firing()).length === 0, { everyMs: 500 });
    expect(await entries()).toMatch(/^blocked: CrashLoop: .*\n(.*\n)*cleared after \w+: CrashLoop: /m);
  });
});

test("the figures stop being fresh while the cluster cannot be read", async () => {
  await shows("active", READY);
  const readAt = async () => Number(/^\w+cluster_read_timestamp_seconds (\d+)/m.exec(await scrape())?.[1]);
  w.proxy.refuse();
  onTestFinished(() => w.proxy.heal());
  await shows("waiting", "unreachable");
  const stale = await readAt();
  await waitFor(() => Date.now() / 1000 > stale + 4);
  expect(await readAt()).toBe(stale);
});

describe("the record", () => {
  tellsOneStory();

  test("each write has a line, and a repair, a rollout and a rollback have an event", async () => {
    await shows("active", READY);
    const from = w.juju.debugLog.length;
    const lift = w.kubelet.rule(crashOnBadSetting);
    const writes = await writesOf(w, async () => {
      await w.cluster.kubectl(["-n", "kube-system", "set", "env", `daemonset/${CONTROLLER}`, "CLUSTER_NAME=edited"]);
      await waitFor(() => w.juju.debugLog.slice(from).some(({ message }) => message.includes("repair")));
      await shows("active", READY);
      await w.app.config(BAD_SETTING);
      await shows("blocked", /^rolled back .*[^)]$/);
      await w.app.config({ "extra-cloud-conf": null });
      await shows("active", READY);
      await quiet(w);
    });
    lift();
    const lines = w.juju.debugLog.slice(from).filter(({ message }) => /^\w+ [a-z]+\/\S+: /.test(message));
    expect(lines).toHaveLength(writes.length);
    const events = await w.api.list("Event", {
      fields: `source=openstack-integrator,involvedObject.name=${CONTROLLER}`,
    });
    expect(new Set(events.map(({ reason }) => reason))).toEqual(new Set(["Rollout", "Repair", "Rollback"]));
    expect(await scrape()).toContain("openstack_integrator_rollbacks_total 1\n");
  });

  test("the history tells all that without a secret, and survives a refresh and a new leader", async () => {
    await rotate(w);
    await shows("active", READY);
    await w.app.config({ watch: false });
    expect(w.app.status.message).toBe(`${READY}; no metrics while watch=false`);
    const before = await entries();
    for (const entry of [
      `write: repair of an edit by kubectl-set: daemonset/${CONTROLLER}`,
      "options: extra-cloud-conf set",
      "rollback: RolledBack: rolled back extra-cloud-conf",
      "options: login changed; password changed",
      "options: watch: true -> false",
      "settled after ",
    ])
      expect(before).toContain(entry);
    await w.app.addUnit();
    await w.app.elect(w.app.units[1]);
    await w.app.refresh();
    expect((await entries("1H 30m")).startsWith(before)).toBe(true);
    expect(w.juju.visibleText).not.toContain(w.tenant.options.password);
    expect((await w.app.run("history", { since: "2999-01-01" })).results.count).toBe("0");
    expect((await w.app.run("history", { since: "yesterday" })).message).toMatch(/^since: "yesterday" is not a time/);
    await w.app.removeUnit(w.app.units[0]);
  });
});

test("a port that is taken is a notice", async () => {
  const squatter = createServer();
  const taken = await listen(squatter, await freePort());
  onTestFinished(() => void squatter.close());
  await configure(w, { watch: true, "metrics-port": taken });
  await w.until("active", `no metrics: port ${taken} is taken`);
  expect((await w.app.run("diagnose")).results).toMatchObject({
    "cluster-name": expect.stringMatching(/^k8s-/),
    releases: expect.stringMatching(/^Kubernetes 1\.(\d+), OpenStack programs v1\.\1\./),
  });
});
