import { Problem, waiting } from "../base/finding.ts";
import type { Node } from "../health/snapshot.ts";
import type { KubeClient } from "../kube/client.ts";
import { RENDERED_HASH } from "../kube/match.ts";
import { type Container, findObject, type KubeObject, podSpecOf, reference } from "../kube/objects.ts";
import { ADOPTED_NAME } from "./adoption.ts";
import type { Context } from "./context.ts";
import type { Identity } from "./generated/schemas.ts";
import type { Hints } from "./inputs.ts";
import { minorOf, RELEASES } from "./releases.ts";
import { CLOUD_CONFIG, CLOUD_CONTROLLER, COMPONENTS, type Component, NAMESPACE } from "./scope.ts";

export const CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane";
const DIGEST_KEY = "openstack-integrator.juju.io/digest-key";

/** What must stay the same from hook to hook, or pods would roll and load balancers be orphaned. */
export type ClusterIdentity = Required<Pick<Identity, "digest-key" | "cluster-id" | "cluster-name" | "release">>;

interface Seen {
  readonly clusterId: string;
  readonly objects: readonly KubeObject[];
  readonly nodes: readonly Node[];
}

/** Kubernetes gives a cluster no id, but its own namespace's lasts as long as it does. */
export async function readClusterId(client: KubeClient): Promise<string> {
  return (await client.get(reference("Namespace", NAMESPACE)))?.metadata.uid ?? "unknown";
}

export async function identify(
  context: Context,
  client: KubeClient,
  { clusterId, objects, nodes }: Seen,
  chosenName: string,
  hints: Hints,
): Promise<ClusterIdentity> {
  const { identity } = context.memory;
  // What we remember of another cluster must not reach this one.
  const stored = identity?.["cluster-id"] === clusterId ? identity : undefined;
  const secret = findObject(objects, reference("Secret", CLOUD_CONFIG, NAMESPACE));
  const name = chosenName || (existingName(objects, stored?.["cluster-name"]) ?? hints.clusterTag);
  // The first name stays for good, so it must not be a stopgap.
  if (!name && context.access?.source === "kube-control")
    throw new Problem(waiting("AwaitingRelation", "kube-control has not yet sent the cluster-tag"));
  return {
    "digest-key":
      stored?.["digest-key"] ?? secret?.metadata.annotations?.[DIGEST_KEY] ?? context.memory.tag("pod templates"),
    "cluster-id": clusterId,
    "cluster-name": name ?? `k8s-${clusterId.replaceAll("-", "")}`,
    // API servers differ during an upgrade, so the release never moves down.
    release: `${Math.max(await clusterMinor(client, nodes), Number(stored?.release ?? 0))}`,
  };
}

/** A controller that we took over keeps its own name. Any other difference from the stored one is only drift. */
function existingName(objects: readonly KubeObject[], stored: string | undefined): string | undefined {
  const notes = workloadOf(objects, CLOUD_CONTROLLER)?.metadata.annotations ?? {};
  const running = runningName(objects, [CLOUD_CONTROLLER]);
  const adopted = !notes[RENDERED_HASH] || notes[ADOPTED_NAME] === running ? running : undefined;
  return adopted ?? stored ?? runningName(objects, COMPONENTS);
}

async function clusterMinor(client: KubeClient, nodes: readonly Node[]): Promise<number> {
  const controlPlane = nodes.filter(({ metadata }) => CONTROL_PLANE_LABEL in (metadata.labels ?? {}));
  const minors = controlPlane.flatMap(({ status }) => minorOf(status?.nodeInfo?.kubeletVersion) ?? []);
  if (minors.length > 0) return Math.min(...minors);
  return minorOf((await client.request<{ gitVersion?: string }>("/version")).gitVersion) ?? RELEASES.at(-1)?.minor ?? 0;
}

export function workloadOf(objects: readonly KubeObject[], { kind, workload }: Component): KubeObject | undefined {
  return findObject(objects, reference(kind, workload, NAMESPACE));
}

export function mainContainer(objects: readonly KubeObject[], component: Component): Container | undefined {
  return podSpecOf(workloadOf(objects, component)).containers?.find(({ name }) => name === component.container);
}

/** The name that the first of these components was started with. */
export function runningName(objects: readonly KubeObject[], components: readonly Component[]): string | undefined {
  const names = components.map((component) => {
    const container = mainContainer(objects, component);
    if (!container) return undefined;
    const words = [...(container.command ?? []), ...(container.args ?? [])].join("\n");
    const flag = /^--cluster(?:-name)?[=\n](.+)/m.exec(words)?.[1];
    // Without the flag, the cloud controller uses its own default.
    if (flag === undefined) return component === CLOUD_CONTROLLER ? "kubernetes" : undefined;
    const variable = /^\$\((\w+)\)$/.exec(flag)?.[1];
    return variable ? container.env?.find(({ name }) => name === variable)?.value : flag;
  });
  return names.find(Boolean);
}
