// Runs the watcher through pod churn and API restarts, and checks that what it uses stays flat.
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { crashLoop, type Unit, type World, world } from "../../tests/support/index.ts";
import { median, sum } from "./statistics.ts";
import { type Usage, watcherUsage } from "./usage.ts";

const WORKERS = Array.from({ length: 7 }, (_, index) => ({ name: `soak-${index}` }));
const NODE_PODS = { labels: "app=csi-cinder-nodeplugin" };
const CHURN_EVERY_MS = 1000;
const ROWS = 30;
/** The heap is still finding its size in the first third, so the last third is held against the second. */
const MOST_GROWTH = 1.1;
/** The watcher keeps two log files, and turns to a new one after 128 KiB. */
const MOST_LOG_KB = 2 * 130;

interface Sample extends Usage {
  readonly logKb: number;
}

interface Chore {
  readonly name: string;
  readonly everyMs: number;
  readonly work: (w: World, turn: number) => Promise<unknown>;
}

async function nodePod(w: World, turn: number): Promise<{ name: string; node: string }> {
  const pods = await w.api.list("Pod", NODE_PODS);
  const { metadata, spec } = pods[turn % pods.length];
  return { name: metadata.name, node: spec.nodeName };
}

/** Reaches the watcher's watches on pods, nodes and events, and changes no verdict. */
async function churn(w: World, turn: number): Promise<void> {
  const pod = await nodePod(w, turn);
  const metadata = { annotations: { "example.com/turn": String(turn) } };
  await w.api.patch("Pod", pod.name, { metadata });
  await w.api.patch("Node", pod.node, { metadata });
  await w.api.create({
    kind: "Event",
    metadata: { name: `churn-${turn}` },
    involvedObject: { kind: "Pod", namespace: "kube-system", name: turn % 2 ? pod.name : `other-${turn}` },
    type: "Warning",
    reason: "DNSConfigForming",
    message: "Nameserver limits were exceeded, some nameservers have been omitted",
  });
  // The API server would expire them too, but only after an hour.
  await w.api.delete("Event", `churn-${turn - 30}`);
}

async function replacePod(w: World, turn: number): Promise<void> {
  await w.api.delete("Pod", (await nodePod(w, turn)).name);
}

/** No hook is fired, so both statuses prove that the watcher still works. */
async function crashAndRecover(w: World): Promise<void> {
  const lift = w.kubelet.set({ container: "cinder-csi-plugin", node: "worker-0" }, crashLoop({ log: "no Cinder\n" }));
  await w.until("blocked", "CrashLoopBackOff", { fire: false });
  // A hook that the wake has caused would otherwise see the recovery first.
  await w.juju.settle();
  lift();
  await w.until("active", "", { fire: false });
}

async function restartApi(w: World): Promise<void> {
  await w.cluster.stopApi();
  await w.cluster.startApi();
  await w.until("active", "", { fire: false });
}

function sample(unit: Unit): Sample {
  const size = (name: string): number => statSync(join(unit.dir, name), { throwIfNoEntry: false })?.size ?? 0;
  return { ...watcherUsage(unit), logKb: sum(["watcher.log", "watcher.log.1"].map(size)) / 1024 };
}

async function soak(w: World, lengthMs: number): Promise<Sample[]> {
  const began = Date.now();
  const samples: Sample[] = [];
  const report = async (): Promise<void> => {
    const now = sample(w.app.leader);
    samples.push(now);
    const wakes = w.juju.operations.filter(({ kind }) => kind === "exec").length;
    const figures = [(Date.now() - began) / 60_000, now.rssMb, now.logKb, now.cpuMs / 1000].map((it) => it.toFixed(1));
    console.log(`| ${[...figures, now.sockets, wakes, now.pid].join(" | ")} |`);
  };
  const chores = [
    { name: "samples", everyMs: lengthMs / ROWS, work: report },
    { name: "rounds of churn", everyMs: CHURN_EVERY_MS, work: churn },
    { name: "pods replaced", everyMs: 15_000, work: replacePod },
    { name: "crash loops", everyMs: Math.min(120_000, lengthMs / 4), work: crashAndRecover },
    { name: "API restarts", everyMs: Math.min(300_000, lengthMs / 2.5), work: restartApi },
  ].map((chore: Chore) => ({ ...chore, turns: 0, dueAt: began + chore.everyMs }));

  console.log("| Minute | RSS, MB | Log, KiB | CPU, s | Sockets | Wakes | Process |");
  console.log(`|${" ---: |".repeat(7)}`);
  await report();
  while (Date.now() < began + lengthMs) {
    for (const chore of chores.filter(({ dueAt }) => dueAt <= Date.now())) {
      chore.dueAt = Date.now() + chore.everyMs;
      await chore.work(w, chore.turns++);
    }
    await sleep(Math.max(0, Math.min(...chores.map(({ dueAt }) => dueAt)) - Date.now()));
  }
  await crashAndRecover(w);
  await report();
  const done = chores.slice(1).map(({ name, turns }) => `${turns} ${name}`);
  console.log(`\nIt went through ${done.join(", ")}, and then still reported a crash loop and its end.\n`);
  return samples;
}

function judge(samples: readonly Sample[]): [holds: boolean, claim: string][] {
  const third = Math.ceil(samples.length / 3);
  const [middle, last] = [samples.slice(-2 * third, -third), samples.slice(-third)];
  const typical = (some: readonly Sample[], key: keyof Sample): number => median(some.map((it) => it[key]));
  const most = (key: keyof Sample): number => Math.max(...samples.map((it) => it[key]));
  const trend = (key: keyof Sample): string =>
    `${typical(middle, key).toFixed(0)} in the second third, ${typical(last, key).toFixed(0)} in the last`;
  return [
    [new Set(samples.map(({ pid }) => pid)).size === 1, "one process from start to end"],
    [
      typical(last, "rssMb") <= typical(middle, "rssMb") * MOST_GROWTH,
      `RSS is flat (MB): ${trend("rssMb")}, ${most("peakMb").toFixed(0)} at its peak`,
    ],
    [typical(last, "sockets") <= typical(middle, "sockets"), `sockets are flat: ${trend("sockets")}`],
    [most("logKb") < MOST_LOG_KB, `the log stays under ${MOST_LOG_KB} KiB: ${most("logKb").toFixed(0)} at most`],
  ];
}

const minutes = Number(process.env.SOAK_MINUTES || 60);
if (!(minutes >= 1 && Number.isFinite(minutes))) {
  console.error(`SOAK_MINUTES is "${process.env.SOAK_MINUTES}"; set it to a number of minutes, 1 or more`);
  process.exit(2);
}
const w = await world({ deploy: false });
try {
  await w.kubelet.addNodes(WORKERS);
  await w.deploy();
  await w.until("active");
  const verdicts = judge(await soak(w, minutes * 60_000));
  for (const [holds, claim] of verdicts) console.log(`${holds ? "ok    " : "FAILED"} ${claim}`);
  if (verdicts.some(([holds]) => !holds)) process.exitCode = 1;
} finally {
  await w.stop();
}
