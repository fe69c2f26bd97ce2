import { attempt, blocked, type Finding } from "../base/finding.ts";
import { findObject, type KubeObject, reference, secretValue } from "../kube/objects.ts";
import { type Credentials, mergeCredentials } from "../openstack/credentials.ts";
import { fromCloudConf } from "../openstack/forms/file.ts";
import { readGcfg } from "../openstack/gcfg.ts";
import type { Context } from "./context.ts";
import { Login } from "./login.ts";
import { proxyOf } from "./options.ts";
import { CLOUD_CONFIG, NAMESPACE } from "./scope.ts";

/** The credentials in the cluster's own Secret. Reading them also conceals them. */
export function runningCredentials(objects: readonly KubeObject[]): Promise<Credentials | undefined> {
  const secret = findObject(objects, reference("Secret", CLOUD_CONFIG, NAMESPACE));
  return attempt([], () => {
    const source = fromCloudConf(CLOUD_CONFIG, readGcfg(CLOUD_CONFIG, secretValue(secret, "cloud.conf") ?? ""));
    const ca = secretValue(secret, "endpoint-ca.cert");
    return mergeCredentials([source, { origin: CLOUD_CONFIG, fields: ca ? { "endpoint-tls-ca": ca } : {} }]);
  });
}

/** The login that the cluster runs on: `configured` itself when that is the same. */
export async function runningLogin(
  context: Context,
  credentials: Credentials,
  configured: Login | undefined,
): Promise<Login> {
  const proxy = await attempt([], () => proxyOf(context.config, context.model.environment.proxy));
  const login = new Login(context, "runningLogin", { credentials, proxy });
  if (configured?.digest === login.digest) {
    if (context.leads && configured.outcome) context.memory.outcomes.runningLogin = undefined;
    return configured;
  }
  if (configured?.replaced?.digest === login.digest) context.memory.outcomes.runningLogin = configured.replaced;
  return login;
}

/** Says what a refusal means for the cluster: nothing yet, or that it is down. */
export function withConsequences(
  objection: Finding | undefined,
  configured: Login | undefined,
  running: Login | undefined,
): Finding[] {
  const refusal = running?.outcome?.state === "refused" ? running.outcome.finding : undefined;
  if (!refusal) {
    if (!objection) return [];
    const isHeldBack = running && running !== configured && objection.reason === "LoginRefused";
    return [
      isHeldBack
        ? { ...objection, message: `${objection.message}; the cluster keeps its previous credentials` }
        : objection,
    ];
  }
  const cause = refusal.message.replace(/^.*?: Keystone/, "Keystone");
  const cure = configured ? `correct ${configured.secretOption}` : "set working credentials";
  const down = blocked("ProvisioningDown", `provisioning is down: ${cause}; ${cure}`, { cure: refusal.cure });
  return objection && running !== configured ? [down, objection] : [down];
}
