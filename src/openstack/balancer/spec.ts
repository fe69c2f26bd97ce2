export interface Member {
  readonly address: string;
  readonly port: number;
}

/** The health monitor's settings, as Octavia takes them. */
export interface Monitor {
  readonly type: string;
  readonly delay: number;
  readonly timeout: number;
  readonly max_retries: number;
  readonly url_path?: string;
}

/** One front port, with its pool. */
export interface Frontend {
  /** Follows the balancer's name in the names of its listener, pool and monitor. */
  readonly suffix: string;
  readonly port: number;
  readonly protocol: "TCP" | "UDP" | "HTTP" | "HTTPS";
  readonly monitor: Monitor;
  /** Unset: each member is checked on its own port. */
  readonly monitorPort?: number;
  readonly members: readonly Member[];
}

/** What a consumer and the options ask of a balancer. */
export interface Layout {
  /** A name or an id. Empty: the subnet that holds the first member. */
  readonly subnet: string;
  /** A name or an id. Empty: no floating IP. */
  readonly floatingNetwork: string;
  readonly manageGroups: boolean;
  /** The CIDRs that the operator admits. Unset, `chooseSources` decides. */
  readonly allowedSources?: readonly string[];
  /** For a new balancer. Unset, it gets the cloud's default. */
  readonly provider?: string;
  readonly algorithm: string;
  readonly sticky: boolean;
  readonly frontends: readonly Frontend[];
}

export interface Identity {
  readonly name: string;
  /** Starts the description of all that we make. It tells ours from what an operator made. */
  readonly mark: string;
}

/** The load balancer that a consumer should have. */
export interface BalancerSpec extends Identity, Layout {
  readonly consumer: string;
  /** The members given may be only some of them, so none is removed. */
  readonly addOnly: boolean;
}

export const MARK_PREFIX = "Managed by Juju application ";

/** A balancer is marked for its consumer, and a floating IP for its balancer. */
export function markedFor(mark: string, whom: string): string {
  return `${mark} for ${whom}`.slice(0, 255);
}

/** What has no mark at all was made by an earlier charm, and is ours by its name. */
export function isAnothers(description: string | undefined, mark: string): boolean {
  return description?.startsWith(MARK_PREFIX) === true && !description.startsWith(mark);
}
