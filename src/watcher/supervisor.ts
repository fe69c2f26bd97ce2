import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Deadline } from "../base/deadline.ts";
import { digest } from "../base/digest.ts";
import { type LastReported, METRICS_HOST, type WatcherConfig, watcherFiles } from "./protocol.ts";

const HANDOVER_MS = 3000;

interface Unit {
  readonly unitDir: string;
  readonly charmDir: string;
}

/** Makes sure that exactly one watcher runs, on this code and this config, and tells it what the status now shows. */
export async function ensureWatcher(unit: Unit, config: WatcherConfig, reported: LastReported): Promise<void> {
  const files = watcherFiles(unit.unitDir);
  const program = programOf(unit);
  const code = statSync(program, { throwIfNoEntry: false });
  // Only the packed charm has the program.
  if (!code) return;
  replaceFile(files.shown, JSON.stringify(reported));
  const { desired, ...following } = config.target ?? {};
  // These digests are public, but each covers a token or a private key, so they help nobody guess a password.
  const withoutObjects = [config.unit, config.metricsPort, following, code.ino, code.mtimeMs, code.size];
  const identity = `${digest(withoutObjects)}.${digest([withoutObjects, desired])}`;
  // A hook that could not read the cluster has not rendered either, so the watcher's objects are the better ones.
  const required = reported.verdict.state === "unreadable" && !desired ? digest(withoutObjects) : identity;
  const pid = Number(readOrEmpty(files.pid));
  if (identityOf(pid, unit)?.startsWith(required) && !isSuspended(pid)) return;
  await killWatchers(unit);
  await start(unit, identity, config);
}

export async function stopWatcher(unit: Unit): Promise<void> {
  const { pid, shown, port } = watcherFiles(unit.unitDir);
  // A watcher ends by itself once either file is gone, so with neither there is none to look for.
  if (!existsSync(pid) && !existsSync(shown)) return;
  await killWatchers(unit);
  for (const file of [pid, shown, port]) rmSync(file, { force: true });
}

/** Whether some process other than this unit's watcher listens on the port. */
export async function isPortTaken(unit: Unit, port: number): Promise<boolean> {
  const isOurs = (): boolean => {
    const [pid, served] = readOrEmpty(watcherFiles(unit.unitDir).port).split(" ").map(Number);
    return served === port && identityOf(pid ?? 0, unit) !== undefined;
  };
  if (isOurs()) return false;
  const probe = createServer().listen(port, METRICS_HOST);
  const isFree = await once(probe, "listening").then(
    () => true,
    () => false,
  );
  if (isFree) await once(probe.close(), "close");
  return !isFree && !isOurs();
}

async function start(unit: Unit, identity: string, config: WatcherConfig): Promise<void> {
  // The watcher gets its own session and stdio, or the juju-exec that runs this hook would wait for it.
  // It gets no JUJU_CONTEXT_ID, since juju-exec refuses to run with one.
  const child = spawn(process.execPath, ["--max-semi-space-size=4", programOf(unit), unit.unitDir, identity], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: { PATH: process.env.PATH },
  });
  await once(child, "spawn");
  replaceFile(watcherFiles(unit.unitDir).pid, `${child.pid}\n`);
  child.unref();
  await once(child.stdin.end(JSON.stringify(config)), "finish", { signal: AbortSignal.timeout(HANDOVER_MS) });
}

function programOf({ charmDir }: Unit): string {
  return join(charmDir, "watcher.cjs");
}

/** A pid alone proves nothing, as pids are reused. Undefined unless that process is this unit's watcher. */
function identityOf(pid: number, unit: Unit): string | undefined {
  const [program, unitDir, identity] = readOrEmpty(`/proc/${pid}/cmdline`).split("\0").slice(-4);
  return program === programOf(unit) && unitDir === unit.unitDir ? identity : undefined;
}

function isSuspended(pid: number): boolean {
  return /\) [Tt] /.test(readOrEmpty(`/proc/${pid}/stat`));
}

async function killWatchers(unit: Unit): Promise<void> {
  const isWatcher = (pid: number): boolean => pid > 0 && identityOf(pid, unit) !== undefined;
  const pids = readdirSync("/proc").map(Number).filter(isWatcher);
  for (const pid of pids) {
    try {
      // The whole process group goes, so that no juju-exec of the watcher's is left waiting.
      process.kill(-pid, "SIGKILL");
    } catch {
      // It ended by itself just now.
    }
  }
  const deadline = new Deadline(1000);
  while (pids.some(isWatcher) && (await deadline.pause(10)));
}

function readOrEmpty(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** The watcher never sees half a file. */
function replaceFile(file: string, text: string): void {
  writeFileSync(`${file}.new`, text, { mode: 0o600 });
  renameSync(`${file}.new`, file);
}
