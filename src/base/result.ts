import { type Finding, FindingError } from "./finding.ts";

/** A step's value, or the finding that ended the step. */
export type Result<T> =
  { readonly value: T; readonly finding?: undefined } | { readonly value?: undefined; readonly finding: Finding };

/** Runs a step and returns its finding as a value. Any other error is a bug, and is thrown on. */
export function attempt<T>(step: () => T): Result<T> {
  try {
    return { value: step() };
  } catch (error) {
    return failed(error);
  }
}

export async function attemptAsync<T>(step: () => Promise<T>): Promise<Result<T>> {
  try {
    return { value: await step() };
  } catch (error) {
    return failed(error);
  }
}

function failed(error: unknown): { readonly finding: Finding } {
  if (error instanceof FindingError) return { finding: error.finding };
  throw error;
}

/** The result's value. Its finding is thrown. */
export function unwrap<T>(result: Result<T>): T {
  if (result.finding) throw new FindingError(result.finding);
  return result.value;
}

export function findingsOf(...results: readonly (Result<unknown> | undefined)[]): Finding[] {
  return results.flatMap((result) => result?.finding ?? []);
}
