import { keyedDigest } from "../../base/digest.ts";
import { type ProxySettings, proxyVariables } from "../../base/proxy.ts";
import { toBase64 } from "../../base/text.ts";
import { hasOurConfiguration } from "../../kube/match.ts";
import { findObject, isWorkload, podSpecOf, withPodSpec } from "../../kube/objects.ts";
import { hasOurManager, type Owner } from "../../kube/owner.ts";
import { literal } from "../../kube/template.ts";
import type { Container, KubeObject } from "../../kube/types.ts";
import { loginSettings } from "../../openstack/cloud-conf.ts";
import { writeGcfg } from "../../openstack/gcfg.ts";
import type { Component, WorkloadDefinition } from "../components/component.ts";
import { configSecretName } from "../components/footprint.ts";
import { fromTemplate } from "../components/templates.ts";
import { findWorkload } from "../components/workloads.ts";
import { CLOUD_CONFIG } from "../names.ts";
import { asOurs } from "./ownership.ts";
import { type ProgramConfig, type Revision, sortedSettings } from "./revision.ts";

const NAME_DIGEST_LENGTH = 10;
const NEVER_PROXIED = ["127.0.0.1", "localhost", "::1", "svc", "svc.cluster", "svc.cluster.local"];
/** The kubelet fills this in, so that the pods reach their own API server directly. */
export const API_SERVER_HOST = "$(KUBERNETES_SERVICE_HOST)";
/** By scheme, the variable that takes the proxy's URL from the Secret, and its key there. */
export const PROXY_SOURCES = {
  http: { variable: "HTTP_PROXY_URL", key: "http-proxy" },
  https: { variable: "HTTPS_PROXY_URL", key: "https-proxy" },
} as const;

type Variable = NonNullable<Container["env"]>[number];

export interface Naming {
  readonly owner: Owner;
  /** Keys the digest in a Secret's name, or whoever can list pods could test guesses at the password. */
  readonly digestKey: string;
  /** Our objects in the cluster. */
  readonly live: readonly KubeObject[];
}

/** A revision as objects. Each workload gets an immutable Secret, so that a pod's spec fixes all that it reads. */
export function objectsOf(revision: Revision, component: Component, naming: Naming): KubeObject[] {
  const configured = component.workloads.flatMap((definition) => {
    const workload = findWorkload(revision.objects, definition);
    const program = revision.programs[definition.name];
    if (!workload || !program) return [];
    // A program that is handed its login with each call needs the proxy too.
    const proxy = program.logsIn || component.ownLogin ? revision.proxy : undefined;
    const secret = configSecret(definition, program, { ...revision, proxy }, naming);
    const { name } = secret.metadata;
    const variables = proxy ? proxyEnvironment(proxy, name, component) : [];
    const isMounted = podSpecOf(workload).volumes?.some((it) => it.secret?.secretName === CLOUD_CONFIG);
    const sparing = (revision.access.sparedNodes && component.nodeDeletion?.turnedOff(workload)) ?? workload;
    return [...(isMounted || proxy ? [secret] : []), withConfig(sparing, definition, name, variables)];
  });
  const others = revision.objects.filter((object) => !isWorkload(object));
  const secrets = component.ownLogin?.secrets(revision.access.login) ?? [];
  return [...others, ...secrets, ...configured].map((object) => asOurs(object, naming.owner, component.name));
}

function configSecret(
  definition: WorkloadDefinition,
  { settings, logsIn }: ProgramConfig,
  { access: { login }, proxy }: Revision,
  { digestKey, live }: Naming,
): KubeObject {
  const secretly = (text: string | undefined): string | undefined => (text ? toBase64(text) : undefined);
  const data = {
    cloudConf: toBase64(writeGcfg([...(logsIn ? sortedSettings(loginSettings(login)) : []), ...settings])),
    ca: logsIn ? secretly(login["endpoint-tls-ca"]) : undefined,
    httpProxy: secretly(proxy?.http),
    httpsProxy: secretly(proxy?.https),
  };
  for (let taken = 0; ; taken++) {
    const name = configSecretName(definition, keyedDigest(digestKey, [data, taken]).slice(0, NAME_DIGEST_LENGTH));
    const secret = fromTemplate("shared/workload-config", { ...data, name })[0] as KubeObject;
    // Someone may have made the Secret again with other data. Pods that read it must roll, so its name is given up.
    const namesake = findObject(live, secret);
    if (!namesake || hasOurManager(namesake) || hasOurConfiguration(secret, namesake)) return secret;
  }
}

function withConfig(
  workload: KubeObject,
  { container: main }: WorkloadDefinition,
  secretName: string,
  variables: readonly Variable[],
): KubeObject {
  const pod = podSpecOf(workload);
  const containers = pod.containers?.map((container) => ({
    ...container,
    // An empty command is the image's own. Applying one makes a command that someone adds drift.
    command: container.command ?? [],
    ...(container.name === main && variables.length > 0 && { env: [...(container.env ?? []), ...variables] }),
  }));
  const volumes = pod.volumes?.map((volume) =>
    volume.secret?.secretName === CLOUD_CONFIG ? { ...volume, secret: { ...volume.secret, secretName } } : volume,
  );
  return withPodSpec(workload, { ...pod, containers, volumes });
}

/**
 * A proxy's URL may hold a login, so it comes from the Secret. It comes through a variable of its own, because the
 * charms that we replace set the usual ones by value when they take a workload back.
 */
function proxyEnvironment(proxy: ProxySettings, secretName: string, { directHosts = [] }: Component): Variable[] {
  const sources = (["http", "https"] as const).flatMap((scheme) => {
    const { variable, key } = PROXY_SOURCES[scheme];
    return proxy[scheme]
      ? { name: variable, valueFrom: { secretKeyRef: { name: secretName, key, optional: true } } }
      : [];
  });
  const fromModel = proxy.noProxy.split(",").map((entry) => literal(entry.trim()));
  const direct = [...NEVER_PROXIED, ...directHosts, ...fromModel, API_SERVER_HOST];
  const variables = proxyVariables({
    http: proxy.http && `$(${PROXY_SOURCES.http.variable})`,
    https: proxy.https && `$(${PROXY_SOURCES.https.variable})`,
    noProxy: [...new Set(direct)].filter(Boolean).join(","),
  });
  return [...sources, ...Object.entries(variables).flatMap(([name, value]) => (value ? { name, value } : []))];
}
