import type { Finding } from "../../base/finding.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isNeededByPods } from "../../kube/converge.ts";
import { type ChangeSet, diff } from "../../kube/diff.ts";
import { isLastApplied } from "../../kube/match.ts";
import { findObject, isWorkload } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { zoneOf } from "../cloud-check/needs.ts";
import type { Component } from "../components/component.ts";
import type { Inventory } from "../components/inventory.ts";
import { COMPONENTS } from "../components/list.ts";
import { APPLICATION_LABEL } from "../names.ts";
import { identify, storedIdentity } from "../render/cluster-identity.ts";
import { desiredObjects } from "../render/desired.ts";
import { type Naming, objectsOf } from "../render/objects.ts";
import { kubeControlDefaults, runningRegistries } from "../render/registry.ts";
import type { TokenRecord } from "../render/removal-token.ts";
import { nextTokenRecord } from "../render/removal-token.ts";
import { cloudConfigSecret, type RenderInput, settingsInCluster, wantedRevision } from "../render/render.ts";
import type { Revision } from "../render/revision.ts";
import { isProven, isRolledBack, promoted, withWanted } from "../revisions/decide.ts";
import { rollbackFinding } from "../revisions/finding.ts";
import { revisionInCluster } from "../revisions/from-cluster.ts";
import { hasSameTemplate } from "../revisions/judge.ts";
import { type RevisionRecord, recordSecret } from "../revisions/record.ts";
import type { Inputs, Spec } from "../spec/read.ts";
import type { State } from "../state/state.ts";
import { hmac } from "../state/state.ts";
import type { Observation } from "./observe.ts";

export type Records = ReadonlyMap<Component, RevisionRecord>;

/** What the cluster should hold, and all that this follows from. */
export interface Plan extends RenderInput {
  readonly records: Records;
  readonly rendered: readonly KubeObject[];
  /** The optional kinds whose objects are left out since we may not list them. */
  readonly forbiddenKinds: readonly string[];
  /** Whether some component stays on its current revision instead of following the spec. Nothing is pruned meanwhile. */
  readonly isHeld: boolean;
  readonly tokenRecord?: TokenRecord;
  /** The changes that are rolled back. */
  readonly findings: readonly Finding[];
}

export interface PlanInput {
  readonly spec: Spec;
  readonly inputs: Pick<Inputs, "kubeControl" | "clusterAccess">;
  readonly inventory: Inventory;
  readonly observation: Observation;
  readonly state: State;
  readonly records?: Records;
  /** The components that stay on their current revision. Each of them that is enabled has a record. */
  readonly held?: readonly Component[];
  /** The components that keep their settings and take only a new login. One that does not run yet is left out. */
  readonly refused?: readonly Component[];
  readonly projectId?: string;
  /** Set for a leader that will write, which then replaces the removal token if that is due. */
  readonly leads?: { readonly stayingUnits: readonly string[] | undefined };
  /** Another owner's objects that are about to be adopted. Their cluster name and registry are kept. */
  readonly adopted?: readonly KubeObject[];
}

export function planCluster(given: PlanInput): Plan {
  const { spec, observation, state, held = [], refused = [] } = given;
  const input = renderInputOf(given);
  const naming = { owner: input.owner, digestKey: input.identity["digest-key"], live: observation.objects };
  const records = new Map(
    COMPONENTS.flatMap((component) => {
      const [stored, configured] = [given.records?.get(component), spec.components.get(component)];
      if (held.includes(component)) return stored ? [[component, stored] as const] : [];
      if (!configured) return [];
      const wanted = wantedRevision(input, component, configured);
      const revision = refused.includes(component)
        ? withLoginOf(wanted, stored?.current ?? revisionInCluster(observation.objects, component))
        : wanted;
      if (!revision) return [];
      const record = withWanted(stored, revision);
      return [[component, startsNoNewPod(record, component, naming) ? promoted(record) : record] as const];
    }),
  );
  const ofComponents = [...records].flatMap(([component, record]) => [
    recordSecret(record, component, { ...naming, state }),
    ...objectsOfRecord(record, component, naming),
  ]);
  const keptSettings = refused.length > 0 ? settingsInCluster(observation.objects, spec) : undefined;
  const application = input.owner.labels[APPLICATION_LABEL] ?? "";
  const objects = [...(held.length > 0 ? [] : cloudConfigSecret(input, keptSettings)), ...ofComponents];
  return {
    ...input,
    records,
    rendered: objects.filter(({ kind }) => !(kind in observation.unavailable)),
    forbiddenKinds: [...new Set(objects.map(({ kind }) => kind))].filter(
      (kind) => observation.unavailable[kind] === "forbidden",
    ),
    isHeld: held.length > 0,
    tokenRecord: given.leads
      ? nextTokenRecord(
          state.outcomes.removalToken,
          given.leads.stayingUnits,
          held.length > 0 ? undefined : hmac(state, Object.entries(spec.credentials.login).sort()),
        )
      : state.outcomes.removalToken,
    findings: [...records.values()].flatMap((it) =>
      it.failure && isRolledBack(it) ? rollbackFinding(it.failure, application) : [],
    ),
  };
}

export function renderInputOf({
  spec,
  inputs,
  inventory,
  observation,
  state,
  projectId,
  adopted = [],
}: PlanInput): RenderInput {
  const { kubeControl = {}, clusterAccess } = inputs;
  const objects = [...observation.objects, ...adopted];
  const identity = identify(
    state,
    { ...observation, objects },
    {
      chosen: spec.options.clusterName,
      clusterTag: kubeControl.clusterTag,
      expectsTag: clusterAccess[0]?.source === "kube-control",
    },
  );
  const lastOffered = storedIdentity(state, observation.clusterId)?.["kube-control"];
  const defaults = kubeControlDefaults(kubeControl, lastOffered, runningRegistries(objects, inventory.workloads));
  const nodeZones = [...new Set(observation.snapshot.nodes.flatMap((node) => zoneOf(node) ?? []))];
  return {
    owner: inventory.owner,
    spec,
    defaults,
    identity,
    projectId,
    nodeZones,
    withLoginUsers: observation.withLoginUsers,
  };
}

function withLoginOf({ access }: Revision, running: Revision | undefined): Revision | undefined {
  return running && { ...running, access };
}

/** A revision with the proven one's pod templates needs no proof of its own. */
function startsNoNewPod(record: RevisionRecord, component: Component, naming: Naming): boolean {
  if (!record.proven || isProven(record)) return record.proven !== undefined;
  const proven = objectsOf(record.proven, component, naming);
  const workloads = objectsOf(record.current, component, naming).filter(isWorkload);
  return workloads.every((workload) => hasSameTemplate(workload, findObject(proven, workload)));
}

/** The current revision's objects, and what the proven one's pods need until that is replaced. */
function objectsOfRecord(record: RevisionRecord, component: Component, naming: Naming): KubeObject[] {
  const current = objectsOf(record.current, component, naming);
  const proven = record.proven && !isProven(record) ? objectsOf(record.proven, component, naming) : [];
  return [...proven.filter((object) => isNeededByPods(object) && !findObject(current, object)), ...current];
}

/** The component's live workloads that the plan would give another rendering. Repairing an edit is no such change. */
export function changingWorkloads(
  { rendered }: Pick<Plan, "rendered">,
  { workloads }: Component,
  live: readonly KubeObject[],
): KubeObject[] {
  return rendered
    .filter((object) => isWorkload(object) && workloads.some(({ name }) => name === object.metadata.name))
    .filter((wanted) => !isLastApplied(wanted, findObject(live, wanted) ?? wanted));
}

export async function diffCluster(
  client: KubeClient,
  { rendered, owner, isHeld, tokenRecord }: Plan,
  observation: Observation,
): Promise<ChangeSet> {
  const changes = await diff(
    client,
    desiredObjects(rendered, observation, owner, tokenRecord?.generation),
    observation.objects,
    owner,
  );
  return isHeld ? changes.filter(({ sync }) => sync !== "extra") : changes;
}
