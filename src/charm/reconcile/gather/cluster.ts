import { allInOrder } from "../../../base/concurrency.ts";
import type { Finding } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { contextOf, failureNotices, standingWarnings } from "../../../dependents/notices.ts";
import type { ReadDependents } from "../../../dependents/read.ts";
import { readDependents } from "../../../dependents/read.ts";
import type { Warning } from "../../../dependents/warnings.ts";
import {
  type Listing,
  type Observed,
  observedOf,
  onlyOurs,
  readAll,
  withEvidence,
  withObjects,
} from "../../../health/read.ts";
import type { Snapshot } from "../../../health/snapshot.ts";
import type { KubeClient, Query } from "../../../kube/client.ts";
import { ignoring } from "../../../kube/errors.ts";
import { kindNamed } from "../../../kube/kinds.ts";
import { findObject, idOf, isWorkload, mountedSecrets, reference } from "../../../kube/objects.ts";
import type { KubeObject, Node, Resource } from "../../../kube/types.ts";
import type { Credentials } from "../../../openstack/credentials.ts";
import { readFreshStarts, readLoginUsers, servedBy } from "../../components/dependents.ts";
import { type Footprint, NODES } from "../../components/footprint.ts";
import { minorOf, RELEASES } from "../../components/releases.ts";
import { referenceTo } from "../../components/workloads.ts";
import { runningCredentials } from "../../login/running.ts";
import { CONTROL_PLANE_LABEL, FORMAT_ANNOTATION, NAMESPACE } from "../../names.ts";
import { recordReference } from "../../revisions/record.ts";
import type { Spec } from "../../spec/read.ts";
import { requireKnownFormat } from "../../state/format.ts";
import { maskFreeText } from "../../tuning/free-text.ts";

const DEPENDENTS_MS = 8000;

/** One reading of the cluster. */
export interface Observation extends Observed, Pick<Listing, "unavailable"> {
  readonly clusterId: string;
  /** The minor version of Kubernetes. */
  readonly minor: number;
  /** The credentials that the cluster runs on. */
  readonly credentials: readonly Credentials[];
  /** Queries for those of our objects whose labels a policy has stripped. */
  readonly unlabelled: readonly Query[];
  /** The users' objects that fail, and why some could not be read. */
  readonly failing: readonly Notice[];
  readonly dependentsFault?: Finding;
  /** The warnings behind them, and those of these whose events are gone. */
  readonly warnings: Pick<ReadDependents, "expired" | "isPartial"> & { readonly standing: readonly Warning[] };
  /** If a class of ours is the default, all that are. */
  readonly defaultClasses: readonly string[];
  /** The components that must keep the login on the nodes for users' pods. */
  readonly withLoginUsers?: readonly string[];
  /** The components that get their `freshDefault`. */
  readonly freshStarts?: readonly string[];
}

export async function observe(
  client: KubeClient,
  footprint: Footprint,
  spec: Spec | undefined,
  remembered?: readonly Warning[],
): Promise<Observation> {
  const { objectQueries, podQueries, templateQueries, proofQueries } = footprint;
  const served = servedBy(footprint.components, spec?.settings);
  const [{ found, unavailable }, namespace, dependents] = await allInOrder([
    readAll(client, [NODES, ...podQueries, ...objectQueries, ...templateQueries, ...proofQueries]),
    client.get(reference("Namespace", NAMESPACE)),
    readDependents(client.until(client.deadline.within(DEPENDENTS_MS)), served, remembered),
  ]);
  const unlabelled = await readUnlabelled(client, footprint, found);
  const observed = observedOf(
    onlyOurs([...found, ...unlabelled], footprint.owner),
    client.now,
    Object.keys(unavailable),
  );
  // The pods may still run with free text that the options no longer have.
  maskFreeText(observed.snapshot.workloads.map(({ spec }) => spec.template));
  for (const object of observed.objects)
    requireKnownFormat(idOf(object), object.metadata.annotations?.[FORMAT_ANNOTATION]);
  const { nodes, workloads, pods } = observed.snapshot;
  const minor = await readMinor(client, nodes);
  const context = contextOf(observed.objects, nodes, served, client.now);
  // What could not be read has not been seen to heal.
  const standing = dependents.fault ? (remembered ?? []) : standingWarnings(dependents, context);
  return {
    ...observed,
    unavailable: await withUnservedKinds(client, unavailable),
    defaultClasses: observed.objects.some(isDefaultClass) ? await readDefaultClasses(client) : [],
    failing: failureNotices(dependents, context),
    warnings: {
      standing,
      expired: dependents.expired.filter((it) => standing.includes(it)),
      isPartial: dependents.isPartial,
    },
    dependentsFault: dependents.fault,
    unlabelled: unlabelled.map(({ kind, metadata }) => ({
      kind,
      namespace: NAMESPACE,
      fieldSelector: `metadata.name=${metadata.name}`,
    })),
    // Kubernetes gives a cluster no id, but the uid of its own namespace lasts as long as the cluster does.
    clusterId: namespace?.metadata.uid ?? "unknown",
    minor,
    withLoginUsers: spec && (await readLoginUsers(client, spec.components, minor, [...workloads, ...pods])),
    freshStarts: spec && (await readFreshStarts(client, footprint.components, observed.objects)),
    credentials: runningCredentials(observed.objects),
  };
}

/** The snapshot, with the events and logs that could explain its faults. */
export function readEvidence(client: KubeClient, { snapshot }: Observation): Promise<Snapshot> {
  return withEvidence(client, NAMESPACE, { ...snapshot, now: client.now });
}

/** The server checks our rights first, so a refusal does not say that it serves the kind at all. */
async function withUnservedKinds(
  client: KubeClient,
  unavailable: Listing["unavailable"],
): Promise<Listing["unavailable"]> {
  const entries = Object.entries(unavailable).map(async ([kind, why]) => {
    const { isCustom, apiVersion } = kindNamed(kind);
    const isUnserved =
      why === "forbidden" && isCustom && !(await client.request(`/apis/${apiVersion}`).catch(ignoring(403, 404)));
    return [kind, isUnserved ? "not-served" : why];
  });
  return Object.fromEntries(await allInOrder(entries));
}

function isDefaultClass({ kind, metadata }: KubeObject): boolean {
  return kind === "StorageClass" && metadata.annotations?.["storageclass.kubernetes.io/is-default-class"] === "true";
}

async function readDefaultClasses(client: KubeClient): Promise<string[]> {
  return (await client.list({ kind: "StorageClass" }, (it) => (isDefaultClass(it) ? it.metadata.name : undefined)))
    .items;
}

export async function withFreshObjects(
  client: KubeClient,
  footprint: Footprint,
  before: Observation,
): Promise<Observation> {
  const { found } = await readAll(client, footprint.objectQueries);
  const objects = onlyOurs([...found, ...(await readUnlabelled(client, footprint, found))], footprint.owner);
  return { ...before, ...withObjects(before.snapshot, objects), credentials: runningCredentials(objects) };
}

/** The objects that the proof rests on are also looked for by name, in case they have lost our labels. */
async function readUnlabelled(
  client: KubeClient,
  footprint: Footprint,
  listed: readonly KubeObject[],
): Promise<KubeObject[]> {
  const read = async (wanted: readonly Resource[]): Promise<KubeObject[]> => {
    const found = await allInOrder(wanted.filter((it) => !findObject(listed, it)).map((it) => client.get(it)));
    return onlyOurs(
      found.filter((it) => it !== undefined),
      footprint.owner,
    );
  };
  const named = await read([...footprint.workloads.map(referenceTo), ...footprint.components.map(recordReference)]);
  const mounted = onlyOurs([...listed, ...named], footprint.owner)
    .filter(isWorkload)
    .flatMap(mountedSecrets);
  return [...named, ...(await read([...new Set(mounted)].map((name) => reference("Secret", name, NAMESPACE))))];
}

export async function withFreshPods(
  client: KubeClient,
  footprint: Footprint,
  before: Observation,
): Promise<Observation> {
  const { found } = await readAll(client, [...footprint.podQueries, ...footprint.templateQueries]);
  const { pods, replicaSets, revisions, now } = observedOf(found, client.now).snapshot;
  return { ...before, snapshot: { ...before.snapshot, pods, replicaSets, revisions, now } };
}

async function readMinor(client: KubeClient, nodes: readonly Node[]): Promise<number> {
  const controlPlane = nodes.filter(({ metadata }) => CONTROL_PLANE_LABEL in (metadata.labels ?? {}));
  const minors = controlPlane.flatMap(({ status }) => minorOf(status?.nodeInfo?.kubeletVersion) ?? []);
  if (minors.length > 0) return Math.min(...minors);
  return minorOf((await client.request<{ gitVersion?: string }>("/version")).gitVersion) ?? RELEASES.at(-1)?.minor ?? 0;
}
