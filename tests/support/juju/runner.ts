import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { start, stop } from "../processes.ts";
import type { Context } from "./context.ts";
import type { Output } from "./socket.ts";
import { runInThread } from "./threads.ts";

export interface Ending extends Output {
  killed: boolean;
}

export interface Outcome extends Ending {
  ms: number;
}

/** The text of a juju-exec that only runs a hook, as the watcher's does. */
const HOOK_BY_EXEC = /^JUJU_DISPATCH_PATH=([\w/-]+) \.\/dispatch$/;

/** Runs `dispatch`, or the text of a juju-exec. What a test may kill is always a process. */
export async function execute(context: Context, text?: string, killer?: AbortSignal): Promise<Outcome> {
  const { unit, juju } = context;
  const began = performance.now();
  const signal = AbortSignal.any([juju.stopping, killer ?? juju.stopping]);
  const dispatch = join(unit.charmDir, "dispatch");
  const path = text && HOOK_BY_EXEC.exec(text)?.[1];
  const isPlain = unit.installed.isPacked && existsSync(dispatch) && juju.wrapper.length === 0 && !killer;
  const argv = text === undefined ? [...juju.wrapper, dispatch] : ["/bin/bash", "--norc", "-c", text];
  const ending = await (juju.usesThreads && isPlain && (text === undefined || path)
    ? runInThread(context, path ? { JUJU_DISPATCH_PATH: path } : {}, signal)
    : runProcess(context, argv, signal));
  if (text === undefined) {
    for (const line of ending.stdout.match(/.+/g) ?? []) juju.log(context, "DEBUG", line);
    for (const line of ending.stderr.match(/.+/g) ?? []) juju.log(context, "WARNING", line);
  }
  return { ...ending, ms: performance.now() - began };
}

async function runProcess(context: Context, [command, ...args]: string[], signal: AbortSignal): Promise<Ending> {
  const { unit } = context;
  const isExec = !context.hook && !context.action;
  const child = start(command, args, {
    cwd: unit.charmDir,
    env: context.environment,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  const pipes = [child.stdout, child.stderr] as Readable[];
  let over = false;
  for (const [index, name] of (["stdout", "stderr"] as const).entries()) {
    pipes[index].setEncoding("utf8").on("data", (chunk) => {
      // A child that kept the pipe meets EPIPE from here on.
      if (over) pipes[index].destroy();
      else output[name] += chunk;
    });
  }
  const kill = () => {
    void stop(child);
    if (isExec) for (const pipe of pipes) pipe.destroy();
  };
  signal.addEventListener("abort", kill);
  if (signal.aborted) kill();
  try {
    const closed = new Promise((resolve) => child.once("close", resolve));
    const [code] = await once(child, "exit");
    await (isExec ? closed : Promise.race([closed, sleep(200)]));
    over = true;
    return { ...output, code: code ?? 137, killed: code === null };
  } finally {
    signal.removeEventListener("abort", kill);
  }
}
