import type { Finding } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import type { Model } from "../framework/model.ts";
import { type Cloud, cloudOf } from "../openstack/balancer/api.ts";
import type { Context } from "./context.ts";
import type { Login } from "./login.ts";

/** What the leader needs to work on balancers in one hook. */
export interface Work {
  readonly model: Model;
  /** Logs in at first use, so a hook with nothing to do costs the cloud nothing. */
  readonly cloud: () => Promise<Cloud>;
  /** Whether this hook has logged in anyway. */
  readonly isCheckDue: boolean;
  /** Each try changes the peer data, and that gives the leader a peer hook, which must not try again. */
  readonly mayRetry: boolean;
}

export function workOf({ model, deadline }: Context, login: Login): Work {
  const isEcho = model.environment.event.name === "peers-relation-changed";
  return {
    model,
    cloud: async () => cloudOf(await login.session(), deadline),
    isCheckDue: login.wasAsked && !isEcho,
    mayRetry: !isEcho,
  };
}

export function titleOf(request: string): string {
  return `load balancer ${cite(request, 60)}`;
}

export function titled(title: string, finding: Finding): Finding {
  return { ...finding, message: `${title}: ${finding.message}` };
}
