export interface Member {
  readonly address: string;
  readonly port: number;
}

/** As Octavia takes it. */
export interface Monitor {
  readonly type: string;
  readonly delay: number;
  readonly timeout: number;
  readonly max_retries: number;
  readonly url_path?: string;
}

/** One front port, with its pool. */
export interface Frontend {
  readonly name: string;
  readonly port: number;
  readonly protocol: "TCP" | "UDP" | "HTTP" | "HTTPS";
  readonly monitor: Monitor;
  readonly members: readonly Member[];
}

/** The load balancer that a consumer should have. */
export interface BalancerSpec {
  readonly name: string;
  /** The description of all that we make. It tells ours from what an operator made. */
  readonly mark: string;
  /** A name or an id. Empty: the subnet that holds the first member. */
  readonly subnet: string;
  /** A name or an id. Empty: no floating IP. */
  readonly floatingNetwork: string;
  readonly manageGroups: boolean;
  readonly algorithm: string;
  readonly sticky: boolean;
  readonly frontends: readonly Frontend[];
  /** The members given may be only some of them, so none is removed. */
  readonly addOnly: boolean;
}

export const MARK_PREFIX = "Managed by Juju application ";

export function floatingMark({ name, mark }: Pick<BalancerSpec, "name" | "mark">): string {
  return `${mark} for ${name}`.slice(0, 255);
}
