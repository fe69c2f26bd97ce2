import { spawnSync } from "node:child_process";

/** Runs one hook tool and returns what it printed. The test harness replaces this and nothing else. */
export type Runner = (tool: string, args: readonly string[], input?: string) => string;

/** The exit status of a hook tool that cannot parse its arguments. */
const WRONG_ARGUMENTS = 2;

export class HookToolError extends Error {
  /** The call itself was wrong, so that it would fail again on every retry. */
  readonly isMisuse: boolean;

  constructor(tool: string, stderr: string, isMisuse = false) {
    super(`${tool}: ${stderr.replace(/^ERROR /, "").trim()}`);
    this.isMisuse = isMisuse;
  }
}

/** Synchronous, because the agent serves one call at a time anyway. */
export const runHookTool: Runner = (tool, args, input) => {
  const { error, status, signal, stdout, stderr } = spawnSync(tool, args, {
    input,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status === 0) return stdout;
  const why = stderr || error?.message || (signal ? `killed by ${signal}` : `exit status ${status}`);
  throw new HookToolError(tool, why, status === WRONG_ARGUMENTS);
};

/** For calls whose refusal is an answer, such as a secret that was never granted. */
export function unlessRefused<T>(refusal: RegExp, call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (error instanceof HookToolError && refusal.test(error.message)) return undefined;
    throw error;
  }
}
