import { keyedDigest } from "../../base/digest.ts";
import { invalidOption } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import { type ProxySettings, proxyVariables } from "../../base/proxy.ts";
import { toBase64 } from "../../base/text.ts";
import { SETTLE_MS } from "../../health/crash.ts";
import type { Owner } from "../../kube/owner.ts";
import { literal } from "../../kube/template.ts";
import type { KubeObject } from "../../kube/types.ts";
import { writeGcfg } from "../../openstack/gcfg.ts";
import { KEYS_SINCE } from "../../openstack/known-settings.ts";
import type { Component } from "../components/component.ts";
import { isAtLeast, type Release, releaseFor } from "../components/releases.ts";
import { fromTemplate } from "../components/templates.ts";
import { APPLICATION_LABEL, CONTROL_PLANE_LABEL } from "../names.ts";
import type { Spec } from "../spec/read.ts";
import type { KubeControlDefaults } from "../state/generated/schemas.ts";
import type { ClusterIdentity } from "./cluster-identity.ts";
import { asOurs } from "./ownership.ts";

export const DEFAULT_REGISTRY = "registry.k8s.io";
const NEVER_PROXIED = ["127.0.0.1", "localhost", "::1", "svc", "svc.cluster", "svc.cluster.local"];

/** All that the rendered objects depend on. */
export interface RenderInput {
  readonly owner: Owner;
  readonly spec: Spec;
  readonly defaults: KubeControlDefaults;
  readonly identity: ClusterIdentity;
}

export function releaseOf({ spec, identity }: RenderInput, component: Component): Release {
  return spec.components.get(component)?.release ?? releaseFor(Number(identity.release));
}

export function registryFor({ spec, defaults }: RenderInput): string {
  return spec.options.registry || defaults.registry || DEFAULT_REGISTRY;
}

/** The objects of the enabled components. */
export function render(input: RenderInput): KubeObject[] {
  const { owner, spec, identity } = input;
  if (spec.components.size === 0) return [];
  const ca = spec.credentials.login["endpoint-tls-ca"];
  const shared = fromTemplate("shared/cloud-config", {
    digestKey: identity["digest-key"],
    cloudConf: toBase64(writeGcfg(spec.settings)),
    ca: ca && toBase64(ca),
  });
  const { controllerNodes } = spec.options;
  const ofComponents = [...spec.components].flatMap(([component, configured]) =>
    configured
      .render({ release: releaseOf(input, component), controllerNodes, podValues: podValues(input, component) })
      .map((object) => asOurs(object, owner, component.name)),
  );
  return [...shared.map((object) => asOurs(object, owner)), ...ofComponents];
}

function podValues(input: RenderInput, component: Component): Mapping {
  const { owner, spec, defaults, identity } = input;
  const release = releaseOf(input, component);
  const settings = spec.settings.filter(({ section }) => component.confSections.includes(section));
  const tooNew = settings.find(({ key }) => KEYS_SINCE[key] && !isAtLeast(release, KEYS_SINCE[key]));
  if (tooNew)
    throw invalidOption(
      "extra-cloud-conf",
      `${release.tag} ignores ${tooNew.key}`,
      `remove it, or use ${KEYS_SINCE[tooNew.key]} or later`,
    );
  // Editing a Secret restarts nothing; only a changed pod template does. Keyed, or whoever can list pods could guess the password.
  const read = settings.map((it) => JSON.stringify([it.section, it.subsection, it.key, it.value])).sort();
  return {
    application: owner.labels[APPLICATION_LABEL],
    registry: registryFor(input),
    release: release.tag,
    clusterName: identity["cluster-name"],
    settleSeconds: SETTLE_MS / 1000,
    configDigest: keyedDigest(identity["digest-key"], [read, spec.credentials.login["endpoint-tls-ca"]]),
    tolerations: defaults.taints
      .filter(({ key, effect }) => key !== CONTROL_PLANE_LABEL || effect !== "NoSchedule")
      .map((taint) => ({ ...taint, operator: "Exists" })),
    proxyVariables: spec.proxy && proxyEnvironment(spec.proxy, component),
  };
}

function proxyEnvironment({ http, https, noProxy }: ProxySettings, { directHosts = [] }: Component): Mapping[] {
  const fromModel = noProxy.split(",").map((entry) => literal(entry.trim()));
  // The kubelet fills in the last entry, so that the pods reach their own API server directly.
  const direct = [...NEVER_PROXIED, ...directHosts, ...fromModel, "$(KUBERNETES_SERVICE_HOST)"];
  const variables = proxyVariables({
    http: literal(http),
    https: literal(https),
    noProxy: [...new Set(direct)].filter(Boolean).join(","),
  });
  return Object.entries(variables).flatMap(([name, value]) => (value ? { name, value } : []));
}
