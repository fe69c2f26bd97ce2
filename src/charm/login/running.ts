import type { Deadline } from "../../base/deadline.ts";
import { blocked, type Finding } from "../../base/finding.ts";
import { attempt } from "../../base/result.ts";
import { findObject, reference, secretValue } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { type Credentials, mergeCredentials } from "../../openstack/credentials.ts";
import { fromCloudConf } from "../../openstack/forms/file.ts";
import { readGcfg } from "../../openstack/gcfg.ts";
import { CLOUD_CONFIG, NAMESPACE } from "../names.ts";
import type { CloudAccess } from "../spec/read.ts";
import type { State, Step } from "../state/state.ts";
import { withChange } from "../state/state.ts";
import { type Login, loginOf, tryLogin } from "./login.ts";
import { isDue, type LoginPolicy, retaining } from "./policy.ts";

/** The credentials in the cluster's own Secret. Undefined if it is missing, or holds no whole login that could be tried. */
export function runningCredentials(objects: readonly KubeObject[]): Credentials | undefined {
  const secret = findObject(objects, reference("Secret", CLOUD_CONFIG, NAMESPACE));
  return attempt(() => {
    const source = fromCloudConf(CLOUD_CONFIG, readGcfg(CLOUD_CONFIG, secretValue(secret, "cloud.conf") ?? ""));
    const ca = secretValue(secret, "endpoint-ca.cert");
    return mergeCredentials([source, { origin: CLOUD_CONFIG, fields: ca ? { "endpoint-tls-ca": ca } : {} }]);
  }).value;
}

/** The login that the cluster runs on. While changed credentials are held back, it is checked as they would be. */
export async function verifyRunning(
  running: CloudAccess,
  configured: Login | undefined,
  state: State,
  policy: LoginPolicy | undefined,
  deadline: Deadline,
): Promise<Step & { readonly login: Login }> {
  const login = loginOf(running, state, false);
  const kept = retaining(state.outcomes, [login.digest]);
  if (configured?.digest === login.digest) return { login: configured, change: { outcomes: kept } };
  const isTried = policy && login.outcome && isDue(login.outcome, policy, Date.now());
  return isTried
    ? tryLogin(login, withChange(state, { outcomes: kept }), deadline)
    : { login, change: { outcomes: kept } };
}

/** Says what a refused login means for the cluster: nothing yet, or that provisioning is down. */
export function loginFindings(
  objection: Finding | undefined,
  configured: Login | undefined,
  running: Login | undefined,
): Finding[] {
  const refusal = running?.outcome?.state === "refused" ? running.outcome.finding : undefined;
  const runsOnOthers = running !== undefined && !running.isConfigured;
  if (!refusal) {
    if (objection?.reason !== "LoginRefused" || !runsOnOthers) return objection ? [objection] : [];
    return [{ ...objection, message: `${objection.message}; the cluster keeps its previous credentials` }];
  }
  const cure = configured ? `correct ${configured.credentials.secretOption}` : "set working credentials";
  const message = `provisioning is down: ${refusal.detail ?? refusal.message}; ${cure}`;
  const down = blocked("ProvisioningDown", message, { cure: refusal.cure });
  return objection && runsOnOthers ? [down, objection] : [down];
}
