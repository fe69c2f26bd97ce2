import { appendFileSync, renameSync, statSync } from "node:fs";
import { sanitize } from "../base/redact.ts";
import { watcherFiles } from "./protocol.ts";

const LARGEST_LOG = 128 * 1024;

/** Writes the watcher's log, which is two files at most, each of a bounded size. */
export function logger(unitDir: string): (text: string) => void {
  const { log, oldLog } = watcherFiles(unitDir);
  return (text) => {
    try {
      if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > LARGEST_LOG) renameSync(log, oldLog);
      appendFileSync(log, `${new Date().toISOString()} ${sanitize(text, 1000)}\n`, { mode: 0o600 });
    } catch {
      // A full disk is no reason to stop watching.
    }
  };
}
