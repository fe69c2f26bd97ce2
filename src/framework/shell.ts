import { spawn } from "node:child_process";
import { once } from "node:events";
import { readSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import type { Stream } from "node:stream";
import { messageOf, shellWord } from "../base/text.ts";
import { HookToolError, type Runner } from "./runner.ts";

/** An answer is the tool's output, its exit status and its errors, each ended by a NUL. No hook tool prints one. */
const ANSWER = /^([^\0]*)\0(\d+)\0([^\0]*)\0$/;

/**
 * Starts the hook tools from one small shell, since Node copies its whole memory map for each program that it starts.
 * Calls are synchronous, because the agent serves one at a time anyway.
 */
export class ToolShell {
  readonly #shell = spawn("/bin/sh", { stdio: ["pipe", "pipe", "ignore"] });
  readonly #chunk = Buffer.alloc(65_536);

  constructor() {
    this.#shell.unref();
  }

  readonly run: Runner = (tool, args, input) => {
    const [, output, status, errors] = this.#ask(tool, commandLine([tool, ...args], input));
    if (status === "0") return output ?? "";
    throw new HookToolError(tool, errors || `exit status ${status}`);
  };

  async close(): Promise<void> {
    this.#shell.ref();
    if (this.#shell.kill()) await once(this.#shell, "exit");
  }

  #ask(tool: string, command: string): RegExpExecArray {
    try {
      writeFileSync(blockingDescriptor(this.#shell.stdin), command);
      const answers = blockingDescriptor(this.#shell.stdout);
      const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
      for (let text = ""; ; ) {
        const length = readSync(answers, this.#chunk);
        if (length === 0) throw new Error("it has ended");
        text += decoder.decode(this.#chunk.subarray(0, length), { stream: true });
        const answer = this.#chunk[length - 1] === 0 && ANSWER.exec(text);
        if (answer) return answer;
      }
    } catch (error) {
      throw new HookToolError(tool, `the shell that starts the hook tools failed: ${messageOf(error)}`);
    }
  }
}

/** `printf` is built into the shell, so the input reaches no argv. */
function commandLine(words: readonly string[], input: string | undefined): string {
  const source = input === undefined ? "</dev/null" : `printf %s ${shellWord(input)} |`;
  const call = `${source} exec ${words.map(shellWord).join(" ")} 2>&1 >&3 3>&-`;
  return `{ errors=$(${call}); } 3>&1; printf '\\0%s\\0%s\\0' $? "$errors"\n`;
}

/** Node has no public way to use a child's pipe synchronously. */
function blockingDescriptor(pipe: Stream): number {
  const { _handle: handle } = (pipe as Socket).unref() as Socket & {
    _handle: { fd: number; setBlocking(on: boolean): void };
  };
  handle.setBlocking(true);
  return handle.fd;
}
