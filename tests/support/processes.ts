import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readlinkSync, realpathSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

let reaper: Socket | undefined;

/** Hands a clean-up duty to a process that outlives us. Returns the function that takes it back. */
export function onExit(kind: "group" | "unit" | "dir", what: string | number) {
  if (!reaper) {
    const script = join(import.meta.dirname, "reaper.sh");
    const child = spawn("bash", [script], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
    child.unref();
    reaper = (child.stdin as Socket).unref();
  }
  reaper.write(`${kind} ${what}\n`);
  return () => void reaper?.write(`forget ${kind} ${what}\n`);
}

/** A private folder that goes with `remove()`, or with this process. */
export function scratch(name: string, parent = tmpdir()) {
  const path = realpathSync(mkdtempSync(join(parent, `rig-${name}-`)));
  const forget = onExit("dir", path);
  const remove = () => {
    rmSync(path, { recursive: true, force: true, maxRetries: 5 });
    forget();
  };
  return { path, remove };
}

/** Starts a process in a group of its own, which cannot outlive this process. */
export function start(command: string, args: string[], options: SpawnOptions): ChildProcess {
  const child = spawn(command, args, { ...options, detached: true });
  if (child.pid) child.once("exit", onExit("group", child.pid));
  return child;
}

export const isRunning = (child: ChildProcess) => child.exitCode === null && child.signalCode === null;

export async function stop(child: ChildProcess | undefined) {
  if (!child?.pid || !isRunning(child)) return;
  const exited = once(child, "exit");
  process.kill(-child.pid, "SIGKILL");
  await exited;
}

/** Whether `pid` is alive and runs from `folder`. A pid alone proves nothing, since pids are reused. */
export function runsFrom(pid: number, folder: string) {
  try {
    const links = ["exe", "cwd"].map((link) => readlinkSync(`/proc/${pid}/${link}`));
    return [...links, readFileSync(`/proc/${pid}/cmdline`, "utf8")].some((text) => text.includes(folder));
  } catch {
    return false;
  }
}
