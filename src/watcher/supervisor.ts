import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Deadline } from "../base/deadline.ts";
import { digest } from "../base/digest.ts";
import { type Brief, type Shown, watcherFiles } from "./brief.ts";

interface Unit {
  readonly unitDir: string;
  readonly charmDir: string;
}

/** Makes sure that exactly one watcher runs, on this code and this brief, and tells it what the status now shows. */
export async function ensureWatcher(unit: Unit, brief: Brief, shown: Shown): Promise<void> {
  const files = watcherFiles(unit.unitDir);
  const program = programOf(unit);
  const code = statSync(program, { throwIfNoEntry: false });
  // Only the packed charm has the program.
  if (!code) return;
  replaceFile(files.shown, JSON.stringify(shown));
  // The digest is public, but what goes into it holds a token or a private key, so it helps nobody guess.
  const { desired, ...following } = brief.subject ?? {};
  const base = digest([brief.unit, following, code.ino, code.mtimeMs, code.size]);
  const identity = `${base}.${digest([base, desired])}`;
  const pid = Number(readOrEmpty(files.pid));
  // A hook that could not read the cluster has not rendered either, so the watcher's objects are the better ones.
  const isCurrent = identityOf(pid, unit)?.startsWith(shown.verdict.state === "unreadable" ? base : identity);
  const isSuspended = /\) [Tt] /.test(readOrEmpty(`/proc/${pid}/stat`));
  if (isCurrent && !isSuspended) return;
  await killWatchers(unit);
  // Its own session and stdio, or juju-exec would wait for it. No JUJU_CONTEXT_ID, or juju-exec would refuse it.
  const child = spawn(process.execPath, ["--max-semi-space-size=4", program, unit.unitDir, identity], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: { PATH: process.env.PATH },
  });
  await once(child, "spawn");
  replaceFile(files.pid, `${child.pid}\n`);
  child.unref();
  await once(child.stdin.end(JSON.stringify(brief)), "finish");
}

export async function stopWatcher(unit: Unit): Promise<void> {
  const { pid, shown } = watcherFiles(unit.unitDir);
  // A watcher ends by itself when its pid file is gone.
  if (!readOrEmpty(pid)) return;
  await killWatchers(unit);
  for (const file of [pid, shown]) rmSync(file, { force: true });
}

function programOf({ charmDir }: Unit): string {
  return join(charmDir, "watcher.cjs");
}

/** A pid alone proves nothing, as pids are reused. Undefined unless that process is this unit's watcher. */
function identityOf(pid: number, unit: Unit): string | undefined {
  const [program, unitDir, identity] = readOrEmpty(`/proc/${pid}/cmdline`).split("\0").slice(-4);
  return program === programOf(unit) && unitDir === unit.unitDir ? identity : undefined;
}

async function killWatchers(unit: Unit): Promise<void> {
  const isWatcher = (pid: number): boolean => pid > 0 && identityOf(pid, unit) !== undefined;
  const pids = readdirSync("/proc").map(Number).filter(isWatcher);
  for (const pid of pids) {
    try {
      // Its whole group, so that no juju-exec of its is left waiting.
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
