import { type ProxySettings, proxyVariables } from "../../base/proxy.ts";
import { attempt } from "../../base/result.ts";
import { extractOurs } from "../../kube/managed-fields.ts";
import { withMaxUnavailable } from "../../kube/match.ts";
import { isWorkload, mountedSecrets, podSpecOf, secretValue, tagOf, withPodSpec } from "../../kube/objects.ts";
import { RENDERED_HASH } from "../../kube/owner.ts";
import type { Container, KubeObject, Labels } from "../../kube/types.ts";
import { knownSettings } from "../../openstack/extra-settings.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import { isGlobal, readGcfg } from "../../openstack/gcfg.ts";
import type { Component } from "../components/component.ts";
import { findWorkload, mainContainer } from "../components/workloads.ts";
import { credentialsIn, mountedConfig } from "../login/running.ts";
import { CLOUD_CONFIG, COMPONENT_LABEL } from "../names.ts";
import { runningName } from "../render/cluster-identity.ts";
import { API_SERVER_HOST, PROXY_SOURCES } from "../render/objects.ts";
import { type Revision, sortedSettings } from "../render/revision.ts";

const PROXY_VARIABLES = [
  ...Object.keys(proxyVariables({ http: "", https: "", noProxy: "" })),
  ...Object.values(PROXY_SOURCES).map(({ variable }) => variable),
];

/**
 * What a component runs where it has no record, as after a refresh from the first release. Undefined unless we applied
 * all its workloads and they are whole, so an adoption has nothing to return to.
 */
export function revisionInCluster(live: readonly KubeObject[], component: Component): Revision | undefined {
  const running = component.workloads.flatMap((definition) => {
    const workload = findWorkload(live, definition);
    const secret = mountedConfig(live, definition);
    const conf = attempt(() => readGcfg(CLOUD_CONFIG, secretValue(secret, "cloud.conf") ?? "")).value;
    const isApplied = workload?.metadata.annotations?.[RENDERED_HASH] && isWhole(extractOurs(workload));
    return isApplied && secret && conf ? { definition, secret, conf } : [];
  });
  const withLogin = running.find(({ conf }) => conf.some(isGlobal));
  const credentials = credentialsIn(withLogin?.secret);
  if (running.length < component.workloads.length || !withLogin || !credentials) return undefined;
  const main = mainContainer(live, withLogin.definition);
  const secretNames = running.map(({ secret }) => secret.metadata.name);
  const programs = running.map(({ definition, conf }) => {
    const settings = sortedSettings(conf.filter((it) => !isGlobal(it) && it.section in (component.confSections ?? {})));
    return [definition.name, { settings, logsIn: conf.some(isGlobal) }];
  });
  return {
    objects: live
      .filter(({ kind, metadata }) => kind !== "Secret" && metadata.labels?.[COMPONENT_LABEL] === component.name)
      .flatMap((object) => extractOurs(object) ?? [])
      .map((object) => (isWorkload(object) ? withoutConfig(unmarked(object), secretNames) : unmarked(object))),
    programs: Object.fromEntries(programs),
    proxy: proxyOf(main, withLogin.secret),
    access: { login: credentials.login, secretOption: credentials.secretOption },
    origin: {
      release: main && /^v[\d.]+$/.exec(tagOf(main) ?? "")?.[0],
      clusterName: runningName(live, component.workloads),
      // The first release kept no records, and its pods mounted cloud-config itself.
      isLost: !secretNames.includes(CLOUD_CONFIG) || undefined,
    },
  };
}

/** A field that someone has edited is no longer ours, and so is missing here. */
function isWhole(workload: KubeObject | undefined): boolean {
  const { containers = [] } = podSpecOf(workload);
  return (
    containers.length > 0 &&
    containers.every(({ image, args }) => image && args) &&
    mountedSecrets({ spec: podSpecOf(workload) }).length > 0
  );
}

function unmarked(object: KubeObject): KubeObject {
  const entries = Object.entries(object.metadata.annotations ?? {});
  const annotations: Labels = Object.fromEntries(
    entries.filter(([key]) => !key.startsWith("openstack-integrator.juju.io/")),
  );
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The workload as a template gives it, before it gets its own Secret, the proxy and room for dead nodes. */
function withoutConfig(workload: KubeObject, secretNames: readonly string[]): KubeObject {
  const pod = podSpecOf(workload);
  const containers = pod.containers?.map((container) => ({
    ...container,
    env: container.env?.filter(({ name }) => !PROXY_VARIABLES.includes(name)),
  }));
  const volumes = pod.volumes?.map((volume) =>
    secretNames.includes(volume.secret?.secretName ?? "")
      ? { ...volume, secret: { secretName: CLOUD_CONFIG } }
      : volume,
  );
  return withMaxUnavailable(withPodSpec(workload, { ...pod, containers, volumes }), "10%");
}

/** The first release put the URLs themselves into the variables. */
function proxyOf(container: Container | undefined, secret: KubeObject): ProxySettings | undefined {
  const variableValue = (variable: string): string =>
    container?.env?.find(({ name }) => name === variable)?.value?.replaceAll("$$", "$") ?? "";
  const http = secretValue(secret, PROXY_SOURCES.http.key) ?? variableValue("HTTP_PROXY");
  const https = secretValue(secret, PROXY_SOURCES.https.key) ?? variableValue("HTTPS_PROXY");
  return http || https ? { http, https, noProxy: variableValue("NO_PROXY").replace(API_SERVER_HOST, "") } : undefined;
}

/** What a component's programs read, whoever deployed them. Undefined if they mount no cloud.conf among these objects. */
export function settingsInPods(objects: readonly KubeObject[], component: Component): Setting[] | undefined {
  const confs = component.workloads.flatMap((it) => secretValue(mountedConfig(objects, it), "cloud.conf") ?? []);
  return confs.length > 0 ? confs.flatMap((conf) => knownSettings(conf, component.confSections ?? {})) : undefined;
}
