import type { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { attemptAsync, type Result, unwrap } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import { cloudOf } from "../../openstack/balancer/api.ts";
import { convergeBalancer } from "../../openstack/balancer/converge.ts";
import type { Session } from "../../openstack/keystone.ts";
import { configuredLogin } from "../login/login.ts";
import type { BalancerPlan } from "../provides/load-balancers/apply.ts";
import { needsCloud } from "../provides/load-balancers/apply.ts";
import type { Ensure } from "../provides/load-balancers/plan.ts";
import { markOf, type RequestedBalancer } from "../provides/load-balancers/requests.ts";
import { planBalancers } from "../provides/load-balancers/serve.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Spec } from "../spec/read.ts";

export interface BalancerPreview {
  readonly name: string;
  readonly action: "none" | "create" | "change" | "delete" | "keep" | "refused";
  /** The first request that it would take. Later ones depend on the cloud's answer to that. */
  readonly firstStep?: string;
  readonly refusal?: Finding;
}

/** What would happen to each load balancer that we serve. */
export async function previewOfBalancers(
  { model, inputs, state, logins }: Pick<Hook, "model" | "inputs" | "state" | "logins">,
  spec: Spec | undefined,
  deadline: Deadline,
): Promise<BalancerPreview[]> {
  const login = configuredLogin(logins.known);
  if (!spec || !login) return [];
  const plan = planBalancers(model, { spec, controls: inputs.controls, login, state });
  const session = needsCloud(plan) ? await logins.confirm(login.credentials, deadline) : undefined;
  return previewBalancers(model, plan, session, deadline);
}

function previewBalancers(
  model: Model,
  { requests, releases }: BalancerPlan,
  session: Result<Session> | undefined,
  deadline: Deadline,
): Promise<BalancerPreview[]> {
  const requested = requests.map(async ({ requested, step }): Promise<BalancerPreview> => {
    if (step.action === "ensure" && session) return rehearse(model, requested, step, session, deadline);
    const refusal = step.balancer.finding?.severity === "blocked" ? step.balancer.finding : undefined;
    return { name: requested.name, action: refusal ? "refused" : "none", refusal };
  });
  const released = releases.map(
    ({ name, action }): BalancerPreview => ({ name, action: action === "look" ? "keep" : action }),
  );
  return Promise.all([...requested, ...released]);
}

/** Converges the balancer against a cloud that stops at the first write. All refusals come before that. */
async function rehearse(
  model: Model,
  { name, consumer }: RequestedBalancer,
  { layout, balancer }: Ensure,
  session: Result<Session>,
  deadline: Deadline,
): Promise<BalancerPreview> {
  const spec = { ...layout, name, consumer, mark: markOf(model.environment) };
  const { finding } = await attemptAsync(() =>
    convergeBalancer(cloudOf(unwrap(session), deadline, { isDryRun: true }), spec, balancer.address),
  );
  if (!finding) return { name, action: "none" };
  if (finding.cause === "DryRun")
    return { name, action: balancer.address ? "change" : "create", firstStep: finding.message };
  return { name, action: "refused", refusal: { ...finding, message: `load balancer ${name}: ${finding.message}` } };
}
