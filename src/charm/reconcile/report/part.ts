import type { Finding } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";

/** For `runAgainAt`: as soon as the watcher's pace allows. */
export const SOON = 0;

/** What one part of the charm has to report. */
export interface Part {
  readonly findings?: readonly Finding[];
  readonly notices?: readonly Notice[];
  /** When it has work for another hook, even if nothing in the cluster changes. The watcher then wakes the charm. */
  readonly runAgainAt?: readonly (number | false | undefined)[];
}

/** For a fault that only another try can end. */
export function nextTryOf({ severity, retryAt }: Finding): number | undefined {
  return retryAt ?? (severity === "waiting" ? SOON : undefined);
}
