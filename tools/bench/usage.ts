import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Unit } from "../../tests/support/index.ts";

/** What a running process uses, as Linux reports it. */
export interface Usage {
  readonly pid: number;
  readonly rssMb: number;
  readonly peakMb: number;
  readonly cpuMs: number;
  readonly sockets: number;
}

/** Linux counts CPU time in hundredths of a second. */
const TICK_MS = 10;

export function watcherUsage({ watcherPid: pid }: Unit): Usage {
  if (!pid) throw new Error("The watcher is not running");
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (field: string): number => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) / 1024;
  const [userTicks, systemTicks] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11) ?? [];
  return {
    pid,
    rssMb: megabytes("VmRSS"),
    peakMb: megabytes("VmHWM"),
    cpuMs: (Number(userTicks) + Number(systemTicks)) * TICK_MS,
    sockets: readdirSync(`/proc/${pid}/fd`).filter((fd) => isSocket(`/proc/${pid}/fd/${fd}`)).length,
  };
}

function isSocket(link: string): boolean {
  try {
    return readlinkSync(link).startsWith("socket:");
  } catch {
    // It was closed after the folder was listed.
    return false;
  }
}
