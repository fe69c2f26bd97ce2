import type { Explanation } from "../../base/explanation.ts";
import { explainBy } from "../../base/explanation.ts";
import type { Environment } from "../../framework/index.ts";
import type { AssessOptions, Election } from "../../health/snapshot.ts";
import type { Query } from "../../kube/client.ts";
import { isWorkload } from "../../kube/objects.ts";
import { APPLICATION_LABEL, applicationLabels, type Owner, selectorOf } from "../../kube/owner.ts";
import type { KubeObject, Requirement, Resource } from "../../kube/types.ts";
import type { Sections } from "../../openstack/known-settings.ts";
import { LOG_LINES } from "../../openstack/log-lines.ts";
import { CLOUD_CONFIG, NAMESPACE } from "../names.ts";
import type { Component, WorkloadDefinition } from "./component.ts";
import { COMPONENTS } from "./list.ts";
import { findWorkload } from "./workloads.ts";

/** Those of `cloud-config` and the removal account. */
const SHARED_KINDS = ["Secret", "ServiceAccount", "ClusterRole", "ClusterRoleBinding"];

/** Every kind that we may own, workloads last. */
export const OWNED_KINDS = [...new Set([...SHARED_KINDS, ...COMPONENTS.flatMap(({ kinds }) => kinds)])].sort(
  (a, b) => Number(isWorkload({ kind: a })) - Number(isWorkload({ kind: b })),
);
export const WORKLOADS = COMPONENTS.flatMap(({ workloads }) => workloads);
export const LEASES = electionsOf(WORKLOADS)
  .map(({ lease }) => lease)
  .sort();
export const ALL_SECTIONS: Sections = Object.assign({}, ...COMPONENTS.map(({ confSections }) => confSections));

export const NODES: Query = { kind: "Node" };

/** The part of a cluster that concerns this application, and the queries that find it. */
export interface Footprint {
  readonly owner: Owner;
  /** Those that are enabled, and their workloads. */
  readonly components: readonly Component[];
  readonly workloads: readonly WorkloadDefinition[];
  readonly objectQueries: readonly Query[];
  readonly podQueries: readonly Query[];
  /** For the ReplicaSets and ControllerRevisions of our workloads. */
  readonly templateQueries: readonly Query[];
  /** For the Leases and CSINodes, which show that the programs serve. */
  readonly proofQueries: readonly Query[];
  readonly assessOptions: Omit<AssessOptions, "explain">;
}

export function footprintOf(
  { application, modelUuid }: Pick<Environment, "application" | "modelUuid">,
  components: readonly Component[],
  nodes: readonly Requirement[] = [],
): Footprint {
  const labels = applicationLabels({ application, modelUuid });
  const workloads = components.flatMap((component) => component.workloads);
  const isWithEnabled = (it: WorkloadDefinition): boolean =>
    workloads.includes(it) || (it.isOursAlone === true && workloads.some(({ podLabel }) => podLabel === it.podLabel));
  const disabled = WORKLOADS.filter((it) => !isWithEnabled(it));
  const restoredSecrets = [CLOUD_CONFIG, ...WORKLOADS.map((workload) => configSecretName(workload, "*"))];
  const ofKind = (kind: string): WorkloadDefinition[] => WORKLOADS.filter((workload) => workload.kind === kind);
  const elections = electionsOf(workloads);
  const drivers = components.flatMap(({ storage }) =>
    storage ? { workload: storage.nodePlugin.name, name: storage.driver, option: "kubelet-dir" } : [],
  );
  const provider = components.find((it) => it.provider)?.provider;
  const assessOptions = {
    restoredSecrets,
    providerNodes: nodes,
    sparesJoiningNodes: true,
    elections,
    provider,
    driver: drivers,
  };
  return {
    owner: { labels, rivalLabels: ["cdk-addons", "juju.io/manifest"] },
    components,
    workloads,
    objectQueries: OWNED_KINDS.map((kind) => ({ kind, namespace: NAMESPACE, labelSelector: selectorOf(labels) })),
    // Of a disabled component, only our own pods matter: someone else may well run theirs.
    podQueries: [
      ...queriesFor("Pod", WORKLOADS.filter(isWithEnabled)),
      ...queriesFor("Pod", disabled, `,${APPLICATION_LABEL}=${application}`),
    ],
    templateQueries: [
      ...queriesFor("ControllerRevision", ofKind("DaemonSet")),
      ...queriesFor("ReplicaSet", ofKind("Deployment")),
    ],
    proofQueries: [
      ...(elections.length > 0 ? [{ kind: "Lease", namespace: NAMESPACE }] : []),
      ...(drivers.length > 0 ? [{ kind: "CSINode" }] : []),
    ],
    assessOptions,
  };
}

function electionsOf(workloads: readonly WorkloadDefinition[]): Election[] {
  return workloads.flatMap(({ name, leases = {} }) =>
    Object.entries(leases).map(([container, lease]) => ({ workload: name, container, lease })),
  );
}

function queriesFor(kind: string, workloads: readonly WorkloadDefinition[], furtherSelector = ""): Query[] {
  return [...Map.groupBy(workloads, ({ podLabel }) => podLabel)].map(([label, group]) => ({
    kind,
    namespace: NAMESPACE,
    labelSelector: `${label} in (${group.map(({ name }) => name).join(",")})${furtherSelector}`,
  }));
}

export function configSecretName({ name }: WorkloadDefinition, digest: string): string {
  return `${name}-config-${digest}`;
}

export function isPodOf({ podLabel, name }: WorkloadDefinition, { metadata }: Pick<Resource, "metadata">): boolean {
  return metadata.labels?.[podLabel] === name;
}

export function isDeployed({ workloads }: Component, objects: readonly KubeObject[]): boolean {
  return workloads.some((workload) => findWorkload(objects, workload));
}

const ALL_LOG_LINES = [...COMPONENTS.flatMap(({ logLines = [] }) => logLines), ...LOG_LINES];

/** What a fatal line of one of the programs means, and which option cures it. */
export function explain(line: string): Explanation | undefined {
  return explainBy(ALL_LOG_LINES, line);
}
