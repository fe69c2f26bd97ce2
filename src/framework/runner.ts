/** Runs one hook tool and returns what it printed. The test harness replaces this and nothing else. */
export type Runner = (tool: string, args: readonly string[], input?: string) => string;

export class HookToolError extends Error {
  constructor(tool: string, stderr: string) {
    super(`${tool}: ${stderr.replace(/^ERROR /, "").trim()}`);
  }
}

/** For calls whose refusal is an answer, such as a secret that was never granted. */
export function unlessRefused<T>(refusal: RegExp, call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (error instanceof HookToolError && refusal.test(error.message)) return undefined;
    throw error;
  }
}
