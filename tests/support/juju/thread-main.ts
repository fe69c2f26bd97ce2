// A worker thread that runs one hook after another. Each gets a new evaluation of the packed bundle, and so no module state.
import childProcess, { type SpawnSyncOptions } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import type { Job, Report, ThreadData } from "./threads.ts";

/** Well below Linux's limit for one argument. */
const LARGEST_DIRECT_CALL = 30_000;

const { bundle, tools, answered } = workerData as ThreadData;
const port = parentPort as MessagePort;
const report = (message: Report) => port.postMessage(message);
const evaluate = compileFunction(readFileSync(bundle, "utf8"), ["require", "module", "exports", "process"], {
  filename: bundle,
});
const sockets = new Set<Socket>();
subscribe("net.client.socket", (message) => sockets.add((message as { socket: Socket }).socket));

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

/** Only a thread on which the hook has left nothing but idle sockets serves another. */
function finish(code: number) {
  const isIdle = process.getActiveResourcesInfo().every((name) => name === "MessagePort");
  report({ exit: { code, isIdle } });
  if (!isIdle) process.exit(code);
  for (const socket of sockets) socket.destroy();
  sockets.clear();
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
      if (!hasExited) finish(code);
      hasExited = true;
    },
  };
  const children = { ...childProcess, spawnSync: spawnSync.bind(undefined, job) };
  const load = createRequire(bundle);
  const require = (name: string) => (/^(node:)?child_process$/.test(name) ? children : load(name));
  const module = { exports: {} };
  evaluate(require, module, module.exports, Object.setPrototypeOf(own, process));
}

port.once("message", run);
