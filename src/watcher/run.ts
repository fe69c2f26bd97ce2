import { spawn } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { registerSecret } from "../base/redact.ts";
import { hasCode } from "../kube/errors.ts";
import { FollowedCluster } from "./follow.ts";
import { logger } from "./log.ts";
import { MetricsServer } from "./metrics-server.ts";
import type { FollowMore } from "./protocol.ts";
import { type LastReported, type WatcherConfig, watcherFiles } from "./protocol.ts";
import { Schedule } from "./schedule.ts";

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
function readLastReported(): LastReported | undefined {
  try {
    return Number(readFileSync(files.pid, "utf8")) === process.pid
      ? JSON.parse(readFileSync(files.shown, "utf8"))
      : undefined;
  } catch {
    return undefined;
  }
}

async function watch(followMore: FollowMore): Promise<void> {
  const { unit, target, metricsPort, secrets } = (await json(process.stdin)) as WatcherConfig;
  secrets.forEach(registerSecret);
  log(`started as process ${process.pid}`);
  const cluster = target && (await FollowedCluster.follow(target, followMore));
  const metrics = metricsPort === undefined ? undefined : new MetricsServer(metricsPort, files.port);
  const schedule = new Schedule();
  for (let reported = readLastReported(); reported; await sleep(TICK_MS), reported = readLastReported()) {
    const fault = cluster?.fault;
    if (fault && hasCode(fault, 401)) {
      // Only a hook can fetch new access. Without the pid file it starts a new watcher, even if the 401 has passed.
      rmSync(files.pid, { force: true });
      return wake(unit, fault.message);
    }
    const verdict = cluster?.verdict();
    metrics?.update(reported, verdict);
    const began = Date.now();
    const due = schedule.due(verdict, reported, began);
    if (!due) continue;
    const change = verdict?.state === reported.verdict.state ? "has changed" : `is now ${verdict?.state}`;
    await wake(unit, due === "retry" ? "it has unfinished work" : (fault?.message ?? `the cluster ${change}`));
    schedule.woke(verdict, began, Date.now());
  }
  log("ending: the unit no longer names this process");
}

/** The whole of a watcher's program. */
export function runWatcher(followMore: FollowMore = () => () => []): void {
  process.on("uncaughtException", (error) => {
    log(`failed: ${error.stack}`);
    process.exit(1);
  });
  void watch(followMore).then(() => process.exit(0));
}
