// The sections on a large cluster. They share it, as filling it takes longer than measuring.

import { crashLoop } from "../../tests/support/index.ts";
import { type Bench, PATIENCE_MS } from "./bench.ts";
import { MEGABITS, ROUND_TRIP_MS, startSlowLink } from "./link.ts";
import { type Cost, interleave } from "./meter.ts";
import { addNodes, addOthers, EVENTS_PER_NODE, PODS_PER_NODE } from "./population.ts";
import { sum } from "./statistics.ts";
import { counted, printRow, printTitle } from "./table.ts";
import { watcherUsage } from "./usage.ts";

const GROWTH = 5;
const FATAL_LINE = "E0101 00:00:00.000000 1 main.go:1] x509: certificate signed by unknown authority\n";

export class LargeCluster {
  readonly #bench: Bench;
  readonly #nodes: number;
  #filled = false;
  #idleCost: Cost | undefined;

  constructor(bench: Bench, nodes: number) {
    this.#bench = bench;
    this.#nodes = nodes;
  }

  async idle(runs: number): Promise<void> {
    const others = `${counted(this.#nodes * PODS_PER_NODE)} other pods, ${counted(this.#nodes * EVENTS_PER_NODE)} events`;
    printTitle(`${counted(this.#nodes)} nodes, ${others}`);
    await this.#fill();
    const bench = this.#bench;
    [this.#idleCost] = await bench.compare([bench.idleHook("update-status", "Idle `update-status`")], runs);
  }

  async distant(runs: number): Promise<void> {
    printTitle(`${counted(this.#nodes)} nodes, ${ROUND_TRIP_MS} ms away at ${MEGABITS} Mbit/s`);
    await this.#fill();
    const bench = this.#bench;
    const { w } = bench;
    const link = await startSlowLink(w.proxy.url);
    await w.app.config({ kubeconfig: w.cluster.kubeconfigFor({ token: w.cluster.token }, link.url), watch: false });
    const hook = bench.idleHook("update-status", "Idle `update-status`");
    printRow({ name: hook.name, ...(await interleave([hook], runs)).get(hook) });
    await w.app.config({ kubeconfig: w.proxy.kubeconfig, watch: true });
    link.stop();
    await bench.rest();
  }

  /** Pods take their real time to settle, so the rollout has ten waves and wakes the charm for each. */
  async rollout(): Promise<void> {
    printTitle(`${counted(this.#nodes)} nodes, a rollout of the node plugin`);
    await this.#fill();
    const { w } = this.#bench;
    w.kubelet.realTime = true;
    const cpuBefore = watcherUsage(w.app.leader).cpuMs;
    const { status, message } = await w.app.run("rollout", { component: "csi-node", wait: false });
    if (status !== "completed") throw new Error(`rollout failed: ${message}`);
    const began = Date.now();
    await w.until("waiting", "", { fire: false });
    await w.until("active", "", { fire: false, timeoutMs: PATIENCE_MS });
    await w.juju.settle();
    const wallMs = Date.now() - began;
    w.kubelet.realTime = false;
    const locking = w.juju.operations.filter((operation) => operation.began >= began && operation.machineLock);
    const percent = (100 * sum(locking.map(({ ms = 0 }) => ms))) / wallMs;
    const wakes = locking.filter(({ kind }) => kind === "exec").length;
    const { cpuMs, peakMb } = watcherUsage(w.app.leader);
    const note = `machine lock held ${percent.toFixed(1)} % of the time; wakes: ${wakes}`;
    printRow({ name: "The watcher", cpuMs: cpuMs - cpuBefore, wallMs, peakMb, note });
  }

  async failing(runs: number): Promise<void> {
    printTitle(`${counted(this.#nodes)} nodes, every pod of ours failing`);
    await this.#fill();
    const bench = this.#bench;
    const { w } = bench;
    const lifts = ["cinder-csi-plugin", "openstack-cloud-controller-manager"].map((container) =>
      w.kubelet.set({ container }, crashLoop({ log: FATAL_LINE })),
    );
    await bench.rest("blocked", "CrashLoopBackOff");
    const hook = bench.idleHook("update-status", "`update-status`", "blocked");
    const diagnose = bench.diagnose();
    const costs = await interleave([hook, diagnose], runs);
    printRow({ name: hook.name, ...costs.get(hook), note: `a status of ${w.app.status.message.length} characters` });
    const { results } = await w.app.run("diagnose");
    const note = `${results.count} findings in ${counted(JSON.stringify(results).length)} characters of JSON`;
    printRow({ name: diagnose.name, ...costs.get(diagnose), note });
    for (const lift of lifts) lift();
    await bench.rest();
  }

  /** It leaves the cluster larger, so it comes last. */
  async largest(runs: number): Promise<void> {
    const bench = this.#bench;
    printTitle(`${counted(this.#nodes * GROWTH)} nodes`);
    await this.#fill();
    const hook = bench.idleHook("update-status", "Idle `update-status`");
    const before = this.#idleCost ?? ((await interleave([hook], runs)).get(hook) as Cost);
    await this.#quietly(() => addNodes(bench.w, this.#nodes * GROWTH));
    const [after = before] = await bench.compare([hook], runs);
    const growth = (key: keyof Cost): string => (after[key] / before[key]).toFixed(1);
    const note = `${growth("cpuMs")} times the CPU, ${growth("wallMs")} times the wall time, ${growth("peakMb")} times the memory`;
    printRow({ name: `Against ${counted(this.#nodes)} nodes`, note });
  }

  async #fill(): Promise<void> {
    if (this.#filled) return;
    this.#filled = true;
    const { w } = this.#bench;
    await this.#bench.deployAfresh({ watch: false });
    await this.#quietly(async () => {
      await addNodes(w, this.#nodes);
      await addOthers(w, this.#nodes);
    });
  }

  /** With the watcher off meanwhile, since its wakes would only slow the work down. */
  async #quietly(work: () => Promise<void>): Promise<void> {
    const { w } = this.#bench;
    await w.app.config({ watch: false });
    await work();
    await w.app.config({ watch: true });
    await this.#bench.rest();
  }
}
