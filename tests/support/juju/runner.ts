import { once } from "node:events";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { start, stop } from "../processes.ts";
import type { Context } from "./context.ts";
import type { Output } from "./socket.ts";

export interface Outcome extends Output {
  killed: boolean;
  ms: number;
}

/** Runs a command as Juju runs `dispatch`, or the text of a juju-exec. */
export async function runProcess(
  context: Context,
  [command, ...args]: string[],
  signal: AbortSignal,
): Promise<Outcome> {
  const { unit, juju } = context;
  const isExec = !context.hook && !context.action;
  const began = performance.now();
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
    if (!isExec) {
      for (const line of output.stdout.match(/.+/g) ?? []) juju.log(context, "DEBUG", line);
      for (const line of output.stderr.match(/.+/g) ?? []) juju.log(context, "WARNING", line);
    }
    return { ...output, code: code ?? 137, killed: code === null, ms: performance.now() - began };
  } finally {
    signal.removeEventListener("abort", kill);
  }
}
