import { blocked, type Finding } from "../../base/finding.ts";
import { attempt } from "../../base/result.ts";
import { findObject, mountedSecrets, reference, secretValue } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { type Credentials, mergeCredentials } from "../../openstack/credentials.ts";
import { fieldsFrom } from "../../openstack/fields.ts";
import { fromCloudConf } from "../../openstack/forms/file.ts";
import { readGcfg } from "../../openstack/gcfg.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { WORKLOADS } from "../components/footprint.ts";
import { COMPONENTS } from "../components/list.ts";
import { findWorkload } from "../components/workloads.ts";
import { CLOUD_CONFIG, NAMESPACE } from "../names.ts";
import type { Login } from "./login.ts";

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
  const own = COMPONENTS.flatMap(({ name, ownLogin }) => {
    const fields = ownLogin?.read(objects);
    const source = fields && { origin: name, fields: fieldsFrom(name, Object.entries(fields)) };
    return (source && attempt(() => mergeCredentials([source])).value) ?? [];
  });
  return [...new Map([...found, ...own].map((it) => [JSON.stringify(Object.entries(it.login).sort()), it])).values()];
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
