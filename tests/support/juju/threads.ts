import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Context } from "./context.ts";
import type { Bag } from "./relation.ts";
import type { Ending } from "./runner.ts";
import { TOOLS } from "./tools/index.ts";

export interface ThreadData {
  bundle: string;
  tools: string[];
  /** 1 once the answer to a hook tool's call has been sent. */
  answered: Int32Array;
}

export interface Job {
  cwd: string;
  env: Bag;
}

export interface Report {
  call?: { tool: string; args: string[]; input: string };
  stdout?: string;
  stderr?: string;
  /** The hook has exited, and the thread can serve another. */
  code?: number;
}

const MOST_IDLE = 3;
const idle: (ThreadData & { worker: Worker })[] = [];

function take(bundle: string) {
  const index = idle.findLastIndex((thread) => thread.bundle === bundle);
  if (index >= 0) return idle.splice(index, 1)[0];
  const workerData = { bundle, tools: Object.keys(TOOLS), answered: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(join(import.meta.dirname, "thread-main.ts"), { workerData, execArgv: [], env: {} });
  return { ...workerData, worker };
}

/** Runs the unit's bundle as `dispatch` would, but starts no process for it or for its hook tools. */
export function runInThread(context: Context, variables: Bag, signal: AbortSignal) {
  const { unit, juju } = context;
  const thread = take(join(unit.installed.folder, "main.cjs"));
  const { worker, answered } = thread;
  const { promise, resolve } = Promise.withResolvers<Ending>();
  const ending: Ending = { code: 0, stdout: "", stderr: "", killed: false };
  const kill = () => {
    Object.assign(ending, { code: 137, killed: true });
    void worker.terminate();
  };
  const onMessage = async ({ call, stdout = "", stderr = "", code }: Report) => {
    if (ending.killed) return;
    ending.stdout += stdout;
    ending.stderr += stderr;
    if (call) {
      const stdin = async () => call.input;
      worker.postMessage(await juju.answer({ ...call, contextId: context.id, cwd: unit.charmDir, stdin }));
      Atomics.store(answered, 0, 1);
      Atomics.notify(answered, 0);
    }
    if (code === undefined) return;
    worker.off("message", onMessage).off("error", onError).off("exit", onExit).unref();
    if (idle.push(thread) > MOST_IDLE) void idle.shift()?.worker.terminate();
    onExit(code);
  };
  const onError = (error: Error) => {
    ending.stderr += `${error.stack}\n`;
  };
  const onExit = (code: number) => {
    signal.removeEventListener("abort", kill);
    resolve(ending.killed ? ending : { ...ending, code });
  };
  worker.on("message", onMessage).on("error", onError).on("exit", onExit).ref();
  signal.addEventListener("abort", kill);
  if (signal.aborted) kill();
  else worker.postMessage({ cwd: unit.charmDir, env: { ...context.environment, ...variables } } satisfies Job);
  return promise;
}
