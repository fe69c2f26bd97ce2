// The sections on a cluster of three nodes.

import { setTimeout as sleep } from "node:timers/promises";
import { BAD_SETTING, confsOf, crashOnBadSetting } from "../../tests/support/changes.ts";
import { crashLoop, relateCharmedKubernetes, stuckCreating, waitFor } from "../../tests/support/index.ts";
import { CONTROLLER } from "../../tests/support/objects.ts";
import type { Bench } from "./bench.ts";
import { type Cost, costOf, medianCost } from "./meter.ts";
import { median } from "./statistics.ts";
import { printRow, printTitle } from "./table.ts";
import { watcherUsage } from "./usage.ts";

const IDLE_SECONDS = 30;

export async function idle(bench: Bench, runs: number): Promise<void> {
  printTitle("3 nodes, with a kubeconfig");
  await bench.deployAfresh({ watch: true });
  await bench.rest();
  await bench.compare(
    [
      bench.idleHook("update-status", "Idle `update-status`"),
      bench.idleHook("config-changed", "No-op `config-changed`"),
      bench.diagnose(),
    ],
    runs,
  );
}

export async function kubeControl(bench: Bench, runs: number): Promise<void> {
  printTitle("3 nodes, with `kube-control`");
  const { w } = bench;
  await bench.deployAfresh({ watch: true });
  await w.app.config({ kubeconfig: null }, { settle: false });
  await relateCharmedKubernetes(w.app, w.cluster, { endpoints: [w.proxy.url] });
  await bench.rest();
  await bench.compare([bench.idleHook("update-status", "Idle `update-status`")], runs);
}

export async function firstApply(bench: Bench, runs: number): Promise<void> {
  printTitle("3 nodes, a new deployment");
  const { w } = bench;
  const costs: Cost[] = [];
  while (costs.length < runs) {
    // A watcher's first lists would be counted as the hook's.
    await bench.deployAfresh({ watch: false });
    let cost: Cost;
    do cost = await costOf(w, () => w.app.leader.step());
    while (!(await w.api.get("DaemonSet", "csi-cinder-nodeplugin")));
    costs.push(cost);
  }
  const note = `in \`${w.juju.operations.at(-1)?.name}\`, with the login to Keystone`;
  printRow({ name: "First apply", ...medianCost(costs), note });
}

export async function watcher(bench: Bench, runs: number): Promise<void> {
  printTitle("3 nodes, the watcher");
  const { w } = bench;
  await bench.deployAfresh({ watch: true });
  await bench.rest();
  const delays: number[] = [];
  while (delays.length < runs) {
    const began = Date.now();
    const lift = w.kubelet.set({ container: "cinder-csi-plugin" }, crashLoop({ log: "no Cinder\n" }));
    delays.push((await w.until("blocked", "CrashLoopBackOff", { fire: false })).at.getTime() - began);
    await w.juju.settle();
    lift();
    await w.until("active", "", { fire: false });
    await w.juju.settle();
  }
  const note = `${Math.max(...delays)} ms at worst`;
  printRow({ name: "From a crash loop to `blocked`", wallMs: median(delays), note });

  await waitFor(() => w.proxy.openWatches > 0);
  const before = { ...watcherUsage(w.app.leader), requests: w.proxy.requests.length, calls: w.juju.calls.length };
  await sleep(IDLE_SECONDS * 1000);
  const after = watcherUsage(w.app.leader);
  printRow({
    name: `Idle for ${IDLE_SECONDS} s`,
    cpuMs: after.cpuMs - before.cpuMs,
    peakMb: after.peakMb,
    requests: w.proxy.requests.length - before.requests,
    toolCalls: w.juju.calls.length - before.calls,
    note: `${after.sockets} sockets`,
  });
}

export async function rollback(bench: Bench, runs: number): Promise<void> {
  printTitle("3 nodes, a change that crashes the cloud controller");
  const { w } = bench;
  await bench.deployAfresh({ watch: true });
  await bench.rest();
  const template = async (): Promise<string> =>
    JSON.stringify((await w.api.get("DaemonSet", CONTROLLER)).spec.template);
  const proven = await template();
  const delays: number[] = [];
  while (delays.length < runs) {
    const release = w.kubelet.set({ container: CONTROLLER }, stuckCreating());
    await w.app.config(BAD_SETTING);
    await waitFor(async () => (await confsOf(w, CONTROLLER)).join().includes("gone"));
    const began = Date.now();
    const lift = w.kubelet.rule(crashOnBadSetting);
    release();
    await waitFor(async () => (await template()) === proven);
    delays.push(Date.now() - began);
    await w.app.config({ "extra-cloud-conf": null });
    await bench.rest();
    lift();
  }
  const note = `${Math.max(...delays)} ms at worst`;
  printRow({ name: "From the crash loop to the proven template", wallMs: median(delays), note });
}
