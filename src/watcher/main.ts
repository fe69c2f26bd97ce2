import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { conceal } from "../base/redact.ts";
import { type Brief, type Shown, watcherFiles } from "./brief.ts";
import { follow } from "./follow.ts";
import { logger } from "./log.ts";
import { type LastWake, nextWakeAt } from "./schedule.ts";

const TICK_MS = 500;
const WAKE = "JUJU_DISPATCH_PATH=hooks/watcher-wake ./dispatch";

const unitDir = process.argv[2] ?? ".";
const files = watcherFiles(unitDir);
const log = logger(unitDir);

/** Resolves when the hook has ended, so there is never more than one juju-exec. */
function wake(unit: string, why: string): Promise<void> {
  log(`waking the charm: ${why}`);
  return new Promise((resolve) => {
    const done = (failure: unknown): void => resolve(failure ? log(`juju-exec failed: ${failure}`) : undefined);
    spawn("juju-exec", ["-u", unit, WAKE], { stdio: "ignore" }).on("error", done).on("exit", done);
  });
}

/** Undefined once the unit no longer names this process as its watcher. */
function readShown(): Shown | undefined {
  try {
    return Number(readFileSync(files.pid, "utf8")) === process.pid
      ? JSON.parse(readFileSync(files.shown, "utf8"))
      : undefined;
  } catch {
    return undefined;
  }
}

async function watch(): Promise<void> {
  const { unit, subject, concealed } = (await json(process.stdin)) as Brief;
  concealed.forEach(conceal);
  log(`started as process ${process.pid}`);
  const cluster = subject && (await follow(subject));
  let last: LastWake | undefined;
  let differsSince: number | undefined;
  for (let shown = readShown(); shown; await sleep(TICK_MS), shown = readShown()) {
    const fault = cluster?.fault();
    // Only a hook can fetch new access, and it starts a new watcher with it.
    if (fault?.status.code === 401) return wake(unit, fault.message);
    const verdict = cluster?.verdict();
    const differs = verdict !== undefined && verdict.fingerprint !== shown.verdict.fingerprint;
    differsSince = differs ? (differsSince ?? Date.now()) : undefined;
    if (!differs && !shown.unfinished && last) last = { ...last, repeats: 0 };
    const began = Date.now();
    if (began < nextWakeAt({ verdict, differsSince, shown, last })) continue;
    await wake(unit, differs ? (fault?.message ?? `the cluster is now ${verdict.state}`) : "it has unfinished work");
    const fingerprint = verdict?.fingerprint;
    const repeats = (last && last.fingerprint === fingerprint ? last.repeats : 0) + 1;
    last = { endedAt: Date.now(), tookMs: Date.now() - began, fingerprint, repeats };
    differsSince = undefined;
  }
}

process.on("uncaughtException", (error) => {
  log(`failed: ${error.stack}`);
  process.exit(1);
});
void watch().then(() => process.exit(0));
