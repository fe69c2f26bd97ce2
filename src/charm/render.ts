import { keyedDigest } from "../base/digest.ts";
import { invalidOption } from "../base/finding.ts";
import type { Mapping } from "../base/json.ts";
import { type ProxySettings, proxyVariables } from "../base/proxy.ts";
import { toBase64 } from "../base/text.ts";
import { SETTLE_MS } from "../health/crash.ts";
import type { KubeObject } from "../kube/objects.ts";
import { literal } from "../kube/template.ts";
import { readBy } from "../openstack/cloud-conf.ts";
import { writeGcfg } from "../openstack/gcfg.ts";
import { KEYS_SINCE } from "../openstack/known-settings.ts";
import type { KubeControlDefaults } from "./generated/schemas.ts";
import { type ClusterIdentity, CONTROL_PLANE_LABEL } from "./identity.ts";
import type { Wishes } from "./inputs.ts";
import { manifests } from "./manifests.ts";
import { isAtLeast, type Release, releaseFor } from "./releases.ts";
import { APPLICATION_LABEL, type Part, type Scope } from "./scope.ts";

export const DEFAULT_REGISTRY = "registry.k8s.io";
const NEVER_PROXIED = ["127.0.0.1", "localhost", "::1", "svc", "svc.cluster", "svc.cluster.local"];
const METADATA_SERVICE = "169.254.169.254";

export interface Blueprint {
  readonly scope: Pick<Scope, "owner" | "components">;
  readonly wishes: Wishes;
  readonly hints: KubeControlDefaults;
  readonly identity: ClusterIdentity;
}

export function partsOf({ scope }: Pick<Blueprint, "scope">): Part[] {
  return [...new Set(scope.components.map(({ part }) => part))];
}

export function releaseOf({ wishes, identity }: Blueprint, part: Part): Release {
  return wishes.options.releases[part] ?? releaseFor(Number(identity.release));
}

export function registryFor({ wishes, hints }: Blueprint): string {
  return wishes.options.registry || hints.registry || DEFAULT_REGISTRY;
}

/** The objects of the enabled components. */
export function render(blueprint: Blueprint): KubeObject[] {
  const { scope, wishes, identity } = blueprint;
  const parts = partsOf(blueprint);
  if (parts.length === 0) return [];
  const ca = wishes.credentials.login["endpoint-tls-ca"];
  const values = {
    digestKey: identity["digest-key"],
    cloudConf: toBase64(writeGcfg(wishes.settings)),
    ca: ca && toBase64(ca),
  };
  const renderers = { "cloud-controller": cloudController, "cinder-csi": cinderCsi };
  return [
    ...manifests("shared/cloud-config.yaml", values, scope.owner),
    ...parts.flatMap((part) => renderers[part](blueprint)),
  ];
}

function cloudController(blueprint: Blueprint): KubeObject[] {
  const part = "cloud-controller";
  const { controllerNodes } = blueprint.wishes.options;
  const values = {
    ...podValues(blueprint, part),
    // The label's value is empty on some clusters and "true" on others.
    nodeRequirements: controllerNodes.length > 0 ? controllerNodes : [{ key: CONTROL_PLANE_LABEL, operator: "Exists" }],
  };
  return ["rbac", "daemonset"].flatMap((file) =>
    manifests(`${part}/${file}.yaml`, values, blueprint.scope.owner, part),
  );
}

function cinderCsi(blueprint: Blueprint): KubeObject[] {
  const part = "cinder-csi";
  const { owner } = blueprint.scope;
  const { controllerNodes, kubeletDir, topology, storageClasses } = blueprint.wishes.options;
  const release = releaseOf(blueprint, part);
  // A flag that a release does not know stops its program.
  const since = (tag: string, text: string): string | undefined => (isAtLeast(release, tag) ? text : undefined);
  const values = {
    ...podValues(blueprint, part),
    ...release.sidecars,
    kubeletDir,
    topology,
    requiredNodes:
      controllerNodes.length > 0 ? { nodeSelectorTerms: [{ matchExpressions: controllerNodes }] } : undefined,
    noTopologyFlag: topology ? undefined : since("v1.31.3", "--with-topology=false"),
    pvcAnnotationsFlag: since("v1.32.0", "--pvc-annotations"),
    nodeOnlyFlag: since("v1.32.0", "--provide-controller-service=false"),
    provisionerPatch: since("v1.32.0", "patch"),
  };
  const classes = storageClasses.flatMap((it) => {
    const texts = { isDefault: `${it.isDefault}`, zone: it.zone || undefined, volumeType: it.volumeType || undefined };
    return manifests(`${part}/storage-class.yaml`, { ...it, ...texts }, owner, part);
  });
  return [
    ...["rbac", "driver", "controller", "node"].flatMap((file) =>
      manifests(`${part}/${file}.yaml`, values, owner, part),
    ),
    ...classes,
  ];
}

function podValues(blueprint: Blueprint, part: Part): Mapping {
  const { scope, wishes, hints, identity } = blueprint;
  const release = releaseOf(blueprint, part);
  const settings = readBy(part, wishes.settings);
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
    application: scope.owner.labels[APPLICATION_LABEL],
    registry: registryFor(blueprint),
    release: release.tag,
    clusterName: identity["cluster-name"],
    settleSeconds: SETTLE_MS / 1000,
    configDigest: keyedDigest(identity["digest-key"], [read, wishes.credentials.login["endpoint-tls-ca"]]),
    tolerations: hints.taints
      .filter(({ key, effect }) => key !== CONTROL_PLANE_LABEL || effect !== "NoSchedule")
      .map((taint) => ({ ...taint, operator: "Exists" })),
    proxyVariables: wishes.proxy && proxyEnvironment(wishes.proxy, part),
  };
}

function proxyEnvironment({ http, https, noProxy }: ProxySettings, part: Part): Mapping[] {
  const fromModel = noProxy.split(",").map((entry) => literal(entry.trim()));
  // The kubelet fills in the last one, so that the pods reach their own API server directly.
  const direct = [
    ...NEVER_PROXIED,
    part === "cinder-csi" && METADATA_SERVICE,
    ...fromModel,
    "$(KUBERNETES_SERVICE_HOST)",
  ];
  const variables = proxyVariables({
    http: literal(http),
    https: literal(https),
    noProxy: [...new Set(direct)].filter(Boolean).join(","),
  });
  return Object.entries(variables).flatMap(([name, value]) => (value ? { name, value } : []));
}
