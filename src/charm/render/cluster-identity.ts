import { FindingError, waiting } from "../../base/finding.ts";
import { findObject, reference } from "../../kube/objects.ts";
import { RENDERED_HASH } from "../../kube/owner.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { WORKLOADS } from "../components/footprint.ts";
import { findWorkload, mainContainer } from "../components/workloads.ts";
import { ADOPTED_NAME_ANNOTATION, CLOUD_CONFIG, DIGEST_KEY_ANNOTATION, NAMESPACE } from "../names.ts";
import type { Identity } from "../state/generated/schemas.ts";
import { hmac, type State } from "../state/state.ts";

/** What must stay the same from hook to hook, or pods would roll and load balancers be orphaned. */
export type ClusterIdentity = Required<Pick<Identity, "digest-key" | "cluster-id" | "cluster-name" | "release">>;

const NAMING_WORKLOADS = WORKLOADS.filter(({ defaultClusterName }) => defaultClusterName);

interface Reading {
  readonly clusterId: string;
  /** The minor version of Kubernetes. */
  readonly minor: number;
  readonly objects: readonly KubeObject[];
}

interface NameSources {
  /** The cluster-name option, or empty. */
  readonly chosen: string;
  readonly clusterTag: string | undefined;
  /** Whether kube-control will send a tag, if it has not yet. */
  readonly expectsTag: boolean;
}

/** The stored identity, unless it is of another cluster. */
export function storedIdentity({ identity }: Pick<State, "identity">, clusterId: string): Identity | undefined {
  return identity?.["cluster-id"] === clusterId ? identity : undefined;
}

export function identify(
  state: Pick<State, "identity">,
  { clusterId, minor, objects }: Reading,
  { chosen, clusterTag, expectsTag }: NameSources,
): ClusterIdentity {
  const stored = storedIdentity(state, clusterId);
  const name = chosen || (existingName(objects, stored?.["cluster-name"]) ?? clusterTag);
  // The first name stays for good, so it must not be a stopgap.
  if (!name && expectsTag)
    throw new FindingError(waiting("AwaitingRelation", "kube-control has not yet sent the cluster-tag"));
  return {
    "digest-key": digestKeyOf(state, { clusterId, objects }),
    "cluster-id": clusterId,
    "cluster-name": name ?? `k8s-${clusterId.replaceAll("-", "")}`,
    // API servers differ during an upgrade, so the release never moves down.
    release: `${Math.max(minor, Number(stored?.release ?? 0))}`,
  };
}

export function digestKeyOf(state: Pick<State, "identity">, { clusterId, objects }: Omit<Reading, "minor">): string {
  const copy = findObject(objects, reference("Secret", CLOUD_CONFIG, NAMESPACE))?.metadata.annotations?.[
    DIGEST_KEY_ANNOTATION
  ];
  return storedIdentity(state, clusterId)?.["digest-key"] ?? copy ?? hmac(state, "pod templates");
}

/** A controller that we took over keeps its cluster name. Any other difference from the stored one is only drift. */
function existingName(objects: readonly KubeObject[], stored: string | undefined): string | undefined {
  const notes = NAMING_WORKLOADS.map((it) => findWorkload(objects, it)).find(Boolean)?.metadata.annotations ?? {};
  const running = runningName(objects, NAMING_WORKLOADS);
  const adopted = !notes[RENDERED_HASH] || notes[ADOPTED_NAME_ANNOTATION] === running ? running : undefined;
  return adopted ?? stored ?? runningName(objects, WORKLOADS);
}

/** The cluster name that the first of these workloads was started with. */
export function runningName(
  objects: readonly KubeObject[],
  workloads: readonly WorkloadDefinition[],
): string | undefined {
  const names = workloads.map((workload) => {
    const container = mainContainer(objects, workload);
    if (!container) return undefined;
    const words = [...(container.command ?? []), ...(container.args ?? [])].join("\n");
    const flag = /^--cluster(?:-name)?[=\n](.+)/m.exec(words)?.[1];
    if (flag === undefined) return workload.defaultClusterName;
    const variable = /^\$\((\w+)\)$/.exec(flag)?.[1];
    return variable ? container.env?.find(({ name }) => name === variable)?.value : flag;
  });
  return names.find(Boolean);
}
