import { join } from "node:path";
import type { Notice } from "../base/notice.ts";
import type { Namespaces, Observed } from "../health/read.ts";
import type { AssessOptions } from "../health/snapshot.ts";
import type { ClusterAccess } from "../kube/access.ts";
import type { KubeClient, Query } from "../kube/client.ts";
import type { Kind } from "../kube/kinds.ts";
import type { Owner } from "../kube/owner.ts";
import type { KubeObject } from "../kube/types.ts";

export const METRIC_PREFIX = "openstack_integrator_";
export const METRICS_HOST = "127.0.0.1";

/** What to follow in a cluster, and what to hold it against. */
export interface WatchTarget {
  readonly access: ClusterAccess;
  readonly queries: readonly Query[];
  /** The kinds of those queries, since a component may define its own. */
  readonly kinds: readonly Kind[];
  /** What the queries find of another owner's, such as copies, is ignored. */
  readonly owner: Owner;
  readonly namespace: Namespaces;
  /** Events about objects whose names start otherwise are dropped. */
  readonly namePrefixes: readonly string[];
  readonly assessOptions: Omit<AssessOptions, "explain">;
  /** For the charm's own `FollowMore`. */
  readonly more?: unknown;
  /** Unset while the input is bad, as nothing would repair drift then. */
  readonly desired?: readonly KubeObject[];
}

/**
 * Starts following what only one charm cares about. The function that it returns gives the notices that the status
 * should show, or undefined until it has read what they rest on.
 */
export type FollowMore = (
  client: KubeClient,
  more: unknown,
  onChange: () => void,
) => (observed: Observed) => readonly Notice[] | undefined;

/** All that the watcher knows. It comes on stdin, since it holds secrets. */
export interface WatcherConfig {
  readonly unit: string;
  readonly target?: WatchTarget;
  readonly metricsPort?: number;
  /** The values that must never reach the log. */
  readonly secrets: readonly string[];
}

/** What the last hook made of the cluster. Every hook writes it, and it holds nothing secret. */
export interface LastReported {
  readonly verdict: Verdict;
  /** The hook left work that no change in the cluster will announce. */
  readonly unfinished: boolean;
  /** When the next hook has work to do by the clock, such as the hourly login. */
  readonly wakeAt?: number;
  /** How long the hook held the machine lock. */
  readonly busyMs: number;
  readonly at: number;
  /** The figures to serve, and when a hook last read the cluster for them. */
  readonly metrics?: { readonly text: string; readonly readAt?: number };
}

export interface Verdict {
  readonly state: "healthy" | "waiting" | "blocked" | "unreadable";
  /** Changes whenever the status or our objects would. */
  readonly fingerprint: string;
  /** Set on a healthy verdict that time alone can change. */
  readonly isProvisional?: boolean;
}

export function watcherFiles(unitDir: string): Record<"pid" | "shown" | "port" | "log" | "oldLog", string> {
  const file = (ending: string): string => join(unitDir, `watcher.${ending}`);
  return { pid: file("pid"), shown: file("shown"), port: file("port"), log: file("log"), oldLog: file("log.1") };
}
