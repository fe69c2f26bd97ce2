// A worker thread that runs one hook after another. Each gets a new evaluation of the packed bundle, and so no module state.
import childProcess, { type ChildProcess, type SpawnSyncOptions } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { compileFunction } from "node:vm";
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import type { Job, Report, ThreadData } from "./threads.ts";

/** Well below Linux's limit for one argument. */
const LARGEST_DIRECT_CALL = 30_000;

const { bundle, tools, answered } = workerData as ThreadData;
const port = parentPort as MessagePort;
const report = (message: Report) => port.postMessage(message);
const evaluate = compileFunction(
  readFileSync(bundle, "utf8"),
  ["require", "module", "exports", "process", "setImmediate"],
  {
    filename: bundle,
  },
);
const sockets: Socket[] = [];
const children: ChildProcess[] = [];
subscribe("net.client.socket", (message) => sockets.push((message as { socket: Socket }).socket));
subscribe("child_process", (message) => children.push((message as { process: ChildProcess }).process));

/** A call that `exec` might refuse or change starts the real tool. */
function spawnSync({ cwd, env }: Job, tool: string, args: string[], options: SpawnSyncOptions) {
  const text = args.join(" ");
  if (!tools.includes(tool) || text.length > LARGEST_DIRECT_CALL || /[\0\p{Cs}]/u.test(text + options.input))
    return childProcess.spawnSync(tool, args, { cwd, env, ...options });
  Atomics.store(answered, 0, 0);
  report({ call: { tool, args, input: String(options.input ?? "") } });
  // The last answer's notification can come late, and wake this wait too early.
  while (Atomics.wait(answered, 0, 0) !== "not-equal");
  const { code, stdout, stderr } = receiveMessageOnPort(port)?.message ?? {};
  return { status: code, signal: null, stdout, stderr };
}

const holdsOnly = (kinds: RegExp) => process.getActiveResourcesInfo().every((name) => kinds.test(name));

/** A thread serves another hook only if this one has left no work, and once all that it had open is closed. */
async function finish(code: number) {
  // Node's own tidying after the last request and after the watcher's start can still be under way.
  if (!holdsOnly(/^(MessagePort|Immediate|PipeWrap|SimpleShutdownWrap)$/)) process.exit(code);
  for (const socket of sockets.splice(0)) socket.destroy();
  for (const child of children.splice(0)) for (const pipe of child.stdio) pipe?.destroy();
  for (let turn = 0; !holdsOnly(/^MessagePort$/); turn++) {
    if (turn > 10) process.exit(code);
    await nextTurn();
  }
  report({ code });
  port.once("message", run);
}

function run(job: Job) {
  const began = performance.now();
  let hasExited = false;
  const own = {
    env: job.env,
    execPath: join(job.cwd, "bin/node"),
    cwd: () => job.cwd,
    uptime: () => (performance.now() - began) / 1000,
    stdout: { write: (stdout: string) => report({ stdout }) },
    stderr: { write: (stderr: string) => report({ stderr }) },
    exit(code = 0) {
      if (!hasExited) void finish(code);
      hasExited = true;
    },
  };
  const spawning = { ...childProcess, spawnSync: spawnSync.bind(undefined, job) };
  const load = createRequire(bundle);
  const require = (name: string) => (/^(node:)?child_process$/.test(name) ? spawning : load(name));
  const soon = (work: (...args: unknown[]) => void, ...args: unknown[]) =>
    setImmediate(() => hasExited || work(...args));
  const module = { exports: {} };
  evaluate(require, module, module.exports, Object.setPrototypeOf(own, process), soon);
}

port.once("message", run);
