// Measures the packed charm on a real control plane, and prints one Markdown table. See README.md in this folder.

import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { Bench } from "./bench.ts";
import { dependents } from "./dependents.ts";
import { LargeCluster } from "./large.ts";
import { newCharm } from "./new-charm.ts";
import * as small from "./small.ts";
import { printHead } from "./table.ts";
import { users } from "./users.ts";

interface Section {
  /** The default of --runs. */
  readonly runs: number;
  readonly measure: (bench: Bench, runs: number, large: LargeCluster) => Promise<void>;
}

/** They run in this order, since the small ones empty the cluster that the large ones share. */
const SECTIONS: Record<string, Section> = {
  idle: { runs: 11, measure: small.idle },
  "kube-control": { runs: 11, measure: small.kubeControl },
  "new-charm": { runs: 11, measure: newCharm },
  "first-apply": { runs: 3, measure: small.firstApply },
  watcher: { runs: 5, measure: small.watcher },
  rollback: { runs: 3, measure: small.rollback },
  dependents: { runs: 5, measure: dependents },
  users: { runs: 3, measure: users },
  large: { runs: 5, measure: (_, runs, large) => large.idle(runs) },
  distant: { runs: 3, measure: (_, runs, large) => large.distant(runs) },
  rollout: { runs: 1, measure: (_, __, large) => large.rollout() },
  failing: { runs: 3, measure: (_, runs, large) => large.failing(runs) },
  largest: { runs: 3, measure: (_, runs, large) => large.largest(runs) },
};

function readArguments(): { names: string[]; nodes: number; runs: number | undefined } {
  const options = { nodes: { type: "string", default: "1000" }, runs: { type: "string" } } as const;
  try {
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !Object.hasOwn(SECTIONS, name));
    if (unknown !== undefined) throw new Error(`There is no section "${unknown}"`);
    const names = Object.keys(SECTIONS).filter((name) => positionals.length === 0 || positionals.includes(name));
    const runs = values.runs === undefined ? undefined : wholeNumber("--runs", values.runs, 1);
    return { names, nodes: wholeNumber("--nodes", values.nodes, 3), runs };
  } catch (error) {
    console.error(`${(error as Error).message}\nUsage: main.ts [--nodes N] [--runs N] [SECTION...]`);
    console.error(`Sections: ${Object.keys(SECTIONS).join(", ")}`);
    process.exit(2);
  }
}

function wholeNumber(option: string, text: string, least: number): number {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new Error(`${option} takes a whole number, ${least} or more`);
  return Number(text);
}

const { names, nodes, runs } = readArguments();
const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, load ${loadavg()[0]?.toFixed(1)}`;
const bench = await Bench.start();
try {
  const { gitVersion } = await bench.w.api.request("GET", "/version");
  console.log(`${machine} at the start. Node ${process.version}, Kubernetes ${gitVersion}.\n`);
  printHead();
  const large = new LargeCluster(bench, nodes);
  for (const [name, section] of Object.entries(SECTIONS)) {
    if (names.includes(name)) await section.measure(bench, runs ?? section.runs, large);
  }
  console.log(`\nIt took ${(process.uptime() / 60).toFixed(1)} minutes.`);
} finally {
  await bench.stop();
}
