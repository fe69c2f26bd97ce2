import { digest } from "../../base/digest.ts";
import { invalidOption } from "../../base/finding.ts";
import { attempt } from "../../base/result.ts";
import { toBase64 } from "../../base/text.ts";
import { SETTLE_MS } from "../../health/crash.ts";
import { findObject, podSpecOf, reference, secretValue } from "../../kube/objects.ts";
import type { Owner } from "../../kube/owner.ts";
import { APPLICATION_LABEL } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import { isGlobal, readGcfg, type Setting, writeGcfg } from "../../openstack/gcfg.ts";
import { keyOfNeed } from "../../openstack/needs.ts";
import type { Component, ComponentSpec, RenderContext, WorkloadDefinition } from "../components/component.ts";
import { isAtLeast, type Release, releaseFor } from "../components/releases.ts";
import { fromTemplate } from "../components/templates.ts";
import { mainContainer } from "../components/workloads.ts";
import { templates } from "../generated/templates.ts";
import { CLOUD_CONFIG, CONTROL_PLANE_LABEL, NAMESPACE } from "../names.ts";
import { optionsOf, type Spec } from "../spec/read.ts";
import type { KubeControlDefaults } from "../state/generated/schemas.ts";
import { tuned } from "../tuning/tune.ts";
import type { ClusterIdentity } from "./cluster-identity.ts";
import { asOurs } from "./ownership.ts";
import type { Access } from "./revision.ts";
import { type ProgramConfig, type Revision, sortedSettings } from "./revision.ts";

export const DEFAULT_REGISTRY = "registry.k8s.io";
/** What kubeadm, RKE, RKE2, k3s, k0s and Talos put on control nodes, with one effect or another. */
const CONTROL_NODE_TAINTS = [
  CONTROL_PLANE_LABEL,
  ...["master", "controlplane", "etcd"].map((role) => `node-role.kubernetes.io/${role}`),
  "CriticalAddonsOnly",
];
const TEMPLATES_DIGEST = digest(templates);

/** All that the rendered objects depend on. */
export interface RenderInput {
  readonly owner: Owner;
  readonly spec: Spec;
  readonly defaults: KubeControlDefaults;
  readonly identity: ClusterIdentity;
  /** The login's project, if Keystone has named it. */
  readonly projectId?: string;
  /** The zones that the nodes are labelled with. They stand in for Nova's where the cloud is not checked. */
  readonly nodeZones?: readonly string[];
  /** The names of the components whose `loginUsers` need the login. */
  readonly withLoginUsers?: readonly string[];
}

export function releaseOf({ spec, identity }: RenderInput, component: Component): Release {
  return spec.components.get(component)?.release ?? releaseFor(Number(identity.release));
}

export function registryFor({ spec, defaults }: RenderInput): string {
  return spec.options.registry || defaults.registry || DEFAULT_REGISTRY;
}

/** The whole, current copy of the configuration, for people and tools. No pod of ours mounts it. */
export function cloudConfigSecret({ owner, spec, identity }: RenderInput, settings = spec.settings): KubeObject[] {
  const ca = spec.credentials.login["endpoint-tls-ca"];
  const values = {
    digestKey: identity["digest-key"],
    cloudConf: toBase64(writeGcfg(settings)),
    ca: ca && toBase64(ca),
  };
  return fromTemplate("shared/cloud-config", values).map((object) => asOurs(object, owner));
}

/** The spec's login, with the other settings as `cloud-config` has them now. */
export function settingsInCluster(live: readonly KubeObject[], spec: Spec): Setting[] | undefined {
  const conf = secretValue(findObject(live, reference("Secret", CLOUD_CONFIG, NAMESPACE)), "cloud.conf");
  const settings = conf === undefined ? undefined : attempt(() => readGcfg(CLOUD_CONFIG, conf)).value;
  return settings && [...spec.settings.filter(isGlobal), ...settings.filter((it) => !isGlobal(it))];
}

/** An enabled component as the spec asks for it. */
export function wantedRevision(input: RenderInput, component: Component, configured: ComponentSpec): Revision {
  const { owner, spec, defaults, identity } = input;
  const { controllerNodes, nodes, tuning } = spec.options;
  const release = releaseOf(input, component);
  const settings = settingsFor(component, release, spec.settings);
  const origin = {
    options: Object.fromEntries(optionsOf(component).map((name) => [name, spec.typed[name] ?? null])),
    release: release.tag,
    clusterName: identity["cluster-name"],
    registry: registryFor(input),
    taints: digest(defaults.taints),
    templates: TEMPLATES_DIGEST,
  };
  const podValues = {
    application: owner.labels[APPLICATION_LABEL],
    registry: origin.registry,
    release: release.tag,
    clusterName: origin.clusterName,
    settleSeconds: SETTLE_MS / 1000,
    configSecret: CLOUD_CONFIG,
    tolerations: [
      ...CONTROL_NODE_TAINTS.map((key) => ({ key, operator: "Exists" })),
      ...defaults.taints
        .filter(({ key }) => !CONTROL_NODE_TAINTS.includes(key))
        .map(({ key, effect }) => ({ key, effect, operator: "Exists" })),
      ...tuning.tolerations,
    ],
  };
  const serverZones = spec.serverZones ?? input.nodeZones ?? [];
  const hasLoginUsers = input.withLoginUsers?.includes(component.name);
  const idOf: RenderContext["idOf"] = (need) => spec.cloudIds?.[keyOfNeed(need)];
  const context = { release, controllerNodes, nodes, serverZones, settings, hasLoginUsers, idOf, podValues };
  const objects = withFurtherRights(tuned(configured.render(context), tuning), component);
  component.validate?.(settings, objects, release);
  component.ownLogin?.validate?.(spec.credentials, release);
  return {
    objects,
    programs: Object.fromEntries(
      component.workloads.map((it) => [it.name, programConfig(it, release, settings, objects)]),
    ),
    proxy: spec.proxy,
    access: accessOf(input),
    origin,
  };
}

export function accessOf({ spec: { credentials }, projectId }: RenderInput): Access {
  return { login: credentials.login, secretOption: credentials.secretOption, projectId };
}

function withFurtherRights(objects: readonly KubeObject[], { furtherRights = [] }: Component): KubeObject[] {
  const containers = objects.flatMap((object) => podSpecOf(object).containers ?? []);
  const needed = furtherRights.filter((right) =>
    containers.some((it) => it.name === right.container && right.isNeeded(it)),
  );
  return objects.map((object) => {
    const rules = needed.flatMap(({ role, rule }) =>
      object.kind === "ClusterRole" && object.metadata.name === role ? rule : [],
    );
    return rules.length > 0 ? { ...object, rules: [object.rules ?? [], rules].flat() } : object;
  });
}

function settingsFor({ confSections = {} }: Component, release: Release, all: readonly Setting[]): Setting[] {
  const settings = all.filter(({ section }) => section in confSections);
  for (const { section, key } of settings) {
    const since = confSections[section]?.since?.[key];
    if (since && !isAtLeast(release, since))
      throw invalidOption("extra-cloud-conf", `${release.tag} ignores ${key}`, `remove it, or use ${since} or later`);
  }
  return settings;
}

function programConfig(
  workload: WorkloadDefinition,
  release: Release,
  settings: readonly Setting[],
  objects: readonly KubeObject[],
): ProgramConfig {
  const { withoutLogin } = workload;
  const reads = withoutLogin?.applies(release, mainContainer(objects, workload)) ? withoutLogin.reads : undefined;
  const read = settings.filter(({ section, key }) => !reads || reads.includes(section) || reads.includes(key));
  return { settings: sortedSettings(read.filter((it) => !isGlobal(it))), logsIn: read.some(isGlobal) };
}
