import { join } from "node:path";
import type { Knowledge } from "../health/snapshot.ts";
import type { ClusterAccess } from "../kube/access.ts";
import type { Query } from "../kube/client.ts";
import type { KubeObject } from "../kube/objects.ts";

/** What to follow in a cluster, and what to hold it against. */
export interface Subject {
  readonly access: ClusterAccess;
  readonly queries: readonly Query[];
  readonly namespace: string;
  /** Events about objects whose names start otherwise are dropped. */
  readonly namePrefixes: readonly string[];
  readonly knowledge: Omit<Knowledge, "explain">;
  /** Unset while the input is bad, as nothing would repair drift then. */
  readonly desired?: readonly KubeObject[];
}

/** All that the watcher knows. It comes on stdin, since it holds secrets. */
export interface Brief {
  readonly unit: string;
  readonly subject?: Subject;
  readonly concealed: readonly string[];
}

/** What the last hook made of the cluster. Every hook writes it, and it holds nothing secret. */
export interface Shown {
  readonly verdict: Verdict;
  /** The hook left work that no change in the cluster will announce. */
  readonly unfinished: boolean;
  /** How long the hook held the machine lock. */
  readonly busyMs: number;
  readonly at: number;
}

export interface Verdict {
  readonly state: "healthy" | "waiting" | "blocked" | "unreadable";
  /** Changes whenever the status or our objects would. */
  readonly fingerprint: string;
}

export function watcherFiles(unitDir: string): Record<"pid" | "shown" | "log" | "oldLog", string> {
  const file = (ending: string): string => join(unitDir, `watcher.${ending}`);
  return { pid: file("pid"), shown: file("shown"), log: file("log"), oldLog: file("log.1") };
}
