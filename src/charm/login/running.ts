import type { Deadline } from "../../base/deadline.ts";
import { blocked, type Finding } from "../../base/finding.ts";
import { attempt } from "../../base/result.ts";
import { findObject, mountedSecrets, reference, secretValue } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { type Credentials, mergeCredentials } from "../../openstack/credentials.ts";
import { fromCloudConf } from "../../openstack/forms/file.ts";
import { readGcfg } from "../../openstack/gcfg.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { findWorkload, WORKLOADS } from "../components/inventory.ts";
import { CLOUD_CONFIG, NAMESPACE } from "../names.ts";
import type { CloudAccess } from "../spec/read.ts";
import type { State, Step } from "../state/state.ts";
import { withChange } from "../state/state.ts";
import { confirmLogin, type Login, loginOf, tryLogin } from "./login.ts";
import { isDue, type LoginPolicy, retaining } from "./policy.ts";

const REFRESH = "run refresh-credentials";

/** The Secret that a workload's template mounts, if it is ours. */
export function mountedConfig(objects: readonly KubeObject[], definition: WorkloadDefinition): KubeObject | undefined {
  const workload = findWorkload(objects, definition);
  const secrets = (workload ? mountedSecrets(workload) : []).map((name) =>
    findObject(objects, reference("Secret", name, NAMESPACE)),
  );
  return secrets.find((secret) => secret !== undefined);
}

/** Undefined if the Secret holds no whole login that could be tried. Reading a password also masks it in all output. */
export function credentialsIn(secret: KubeObject | undefined): Credentials | undefined {
  return attempt(() => {
    const source = fromCloudConf(CLOUD_CONFIG, readGcfg(CLOUD_CONFIG, secretValue(secret, "cloud.conf") ?? ""));
    const ca = secretValue(secret, "endpoint-ca.cert");
    return mergeCredentials([source, { origin: CLOUD_CONFIG, fields: ca ? { "endpoint-tls-ca": ca } : {} }]);
  }).value;
}

/** The logins in the Secrets that the workloads mount. It reads the other Secrets too, as old pods may quote their password. */
export function runningCredentials(objects: readonly KubeObject[]): Credentials[] {
  const mounted = WORKLOADS.map((definition) => mountedConfig(objects, definition));
  const secrets = objects.filter((object) => object.kind === "Secret" && secretValue(object, "cloud.conf"));
  const found = secrets.flatMap((secret) => {
    const credentials = credentialsIn(secret);
    return credentials && mounted.includes(secret) ? credentials : [];
  });
  return [...new Map(found.map((it) => [JSON.stringify(Object.entries(it.login).sort()), it])).values()];
}

/**
 * The login that the cluster runs on. While changed credentials are held back, it is checked as they would be.
 * Where a rollback has left the components on two logins, it is the one that is not configured.
 */
export async function verifyRunning(
  running: readonly CloudAccess[],
  configured: Login | undefined,
  state: State,
  policy: LoginPolicy | undefined,
  deadline: Deadline,
): Promise<Step & { readonly login?: Login }> {
  const logins = running.map((access) => loginOf(access, state, false));
  const kept = retaining(
    state.outcomes,
    logins.map(({ digest }) => digest),
    Date.now(),
  );
  const login = logins.find(({ digest }) => digest !== configured?.digest);
  if (!login) return { login: logins.length > 0 ? configured : undefined, change: { outcomes: kept } };
  const unchanged = { login, change: { outcomes: kept } };
  if (!policy || !login.outcome) return unchanged;
  const before = withChange(state, unchanged.change);
  if (isDue(login.outcome, policy, Date.now())) return tryLogin(login, before, deadline);
  if (configured?.outcome?.state !== "refused") return unchanged;
  // A new password that Keystone does not have yet is about to replace this one, at any moment.
  const confirmed = await confirmLogin(login, before, deadline);
  return { login: confirmed.login, change: { ...unchanged.change, ...confirmed.change } };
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
    const message = `${objection.message}; the cluster keeps its previous credentials; correct it, or ${REFRESH}`;
    return [{ ...objection, message }];
  }
  const isNewAndRefused = runsOnOthers && objection?.reason === "LoginRefused";
  const correct = configured ? `correct ${configured.credentials.secretOption}` : "set working credentials";
  const cure = isNewAndRefused ? `${REFRESH}, or ${correct}` : correct;
  const message = `provisioning is down: ${refusal.detail ?? refusal.message}; ${cure}`;
  const down = blocked("ProvisioningDown", message, { cure: refusal.cure });
  return objection && runsOnOthers ? [down, objection] : [down];
}
