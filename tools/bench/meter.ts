import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { binary, type FaultProxy, type Juju, scratch } from "../../tests/support/index.ts";
import { median, sum } from "./statistics.ts";

/** What one hook or action cost. CPU time includes that of its hook tools. */
export interface Cost {
  readonly cpuMs: number;
  readonly wallMs: number;
  readonly peakMb: number;
  readonly requests: number;
  readonly bytes: number;
  readonly toolCalls: number;
}

/** Something that can be measured again and again. */
export interface Subject {
  readonly name: string;
  readonly measure: () => Promise<Cost>;
}

export interface Ended {
  readonly code: number;
  readonly stderr: string;
}

const REPORT = join(scratch("meter").path, "cost");

/** Give it to a model as `wrapper`, and its hooks can be measured. */
export const METER: string[] = [binary("python"), "-I", "-S", join(import.meta.dirname, "measure.py"), REPORT];

/** `dispatch` must run exactly one hook or action, whose requests go through `proxy`. */
export async function costOf(
  { juju, proxy }: { juju: Juju; proxy: FaultProxy },
  dispatch: () => Promise<Ended | undefined>,
): Promise<Cost> {
  const before = { requests: proxy.requests.length, calls: juju.calls.length, operations: juju.operations.length };
  rmSync(REPORT, { force: true });
  const ended = await dispatch();
  if (ended?.code !== 0) throw new Error(`A measured hook failed: ${ended?.stderr}`);
  const ran = juju.operations.slice(before.operations).map(({ kind, name }) => `${kind} ${name}`);
  if (ran.length !== 1) throw new Error(`One hook was to be measured, but these ran: ${ran.join(", ")}`);
  const [cpuMs = NaN, wallMs = NaN, peakMb = NaN] = readFileSync(REPORT, "utf8").split(" ").map(Number);
  const requests = proxy.requests.slice(before.requests).filter(({ watch }) => !watch);
  const bytes = sum(requests.map((request) => request.bytes));
  return { cpuMs, wallMs, peakMb, requests: requests.length, bytes, toolCalls: juju.calls.length - before.calls };
}

export function medianCost(costs: readonly Cost[]): Cost {
  const of = (key: keyof Cost): number => median(costs.map((cost) => cost[key]));
  return {
    cpuMs: of("cpuMs"),
    wallMs: of("wallMs"),
    peakMb: of("peakMb"),
    requests: of("requests"),
    bytes: of("bytes"),
    toolCalls: of("toolCalls"),
  };
}

/** The subjects take turns, so that a busy moment costs them all alike. The first round only warms the caches. */
export async function interleave(subjects: readonly Subject[], runs: number): Promise<Map<Subject, Cost>> {
  const costs = new Map(subjects.map((subject): [Subject, Cost[]] => [subject, []]));
  for (let round = 0; round <= runs; round++) {
    for (const [subject, all] of costs) all.push(await subject.measure());
  }
  return new Map([...costs].map(([subject, all]) => [subject, medianCost(all.slice(1))]));
}
