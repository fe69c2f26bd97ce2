import type { Finding } from "../../../base/finding.ts";
import { attemptAsync } from "../../../base/result.ts";
import { isFinished } from "../../../health/pod.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { ConvergeOptions } from "../../../kube/converge.ts";
import { type ChangeSet, type ChangeSetEntry, desiredIn, diff } from "../../../kube/diff.ts";
import { idOf, isWorkload, mountedSecrets, reference } from "../../../kube/objects.ts";
import { convergeInRounds, hasForeign, isPending } from "../../../kube/rounds.ts";
import type { KubeObject, Resource } from "../../../kube/types.ts";
import type { KubeWriter } from "../../../kube/writer.ts";
import type { Component } from "../../components/component.ts";
import type { Footprint } from "../../components/footprint.ts";
import { announce } from "../../monitoring/events.ts";
import { CLOUD_CONFIG, COMPONENT_LABEL } from "../../names.ts";
import { desiredObjects } from "../../render/desired.ts";
import { removalAccountName, removalToken, tokenGenerations } from "../../render/removal-account.ts";
import { isSameRevision } from "../../render/revision.ts";
import { readRecord, recordReference } from "../../revisions/record.ts";
import type { State, Step } from "../../state/state.ts";
import type { Plan } from "../decide/plan.ts";
import { type Observation, withFreshObjects, withFreshPods } from "../gather/cluster.ts";
import { applyOutcome, lastApply } from "../report/sync-findings.ts";
import { announcementsOf, whyWritten } from "./reasons-to-write.ts";

/** A plan, and how the cluster compares with it. */
export interface Compared {
  readonly observation: Observation;
  readonly plan: Plan;
  readonly changes: ChangeSet;
}

export interface Applied extends Compared, Step {
  /** The failed request that ended the apply early. */
  readonly fault?: Finding;
}

export async function compare(client: KubeClient, plan: Plan, observation: Observation): Promise<ChangeSet> {
  const { rendered, owner, input, removalToken: token } = plan;
  const changes = await diff(
    client,
    desiredObjects(rendered, observation, owner, token?.generation),
    observation.objects,
    owner,
  );
  return input ? changes : changes.filter(({ sync }) => sync !== "extra");
}

export interface ApplyOptions {
  /** Limits the writes to some entries. */
  readonly only?: (entry: ChangeSetEntry) => boolean;
  /** Called with the workloads whose pods are about to be replaced. */
  readonly onRollout?: (workloads: readonly KubeObject[]) => void;
}

/** Writes until each object is as planned or has been refused. Beside another owner's object, it writes nothing. */
export async function apply(
  writer: KubeWriter,
  compared: Compared,
  footprint: Footprint,
  state: State,
  { only = () => true, onRollout }: ApplyOptions = {},
): Promise<Applied> {
  const { client } = writer;
  const { plan } = compared;
  let { observation, changes } = compared;
  if (hasForeign(changes)) return { ...compared, change: {} };
  const moving = isPending(changes) ? movingComponents(plan, observation, state).map(({ name }) => name) : [];
  const why = (entry: ChangeSetEntry): ReturnType<typeof whyWritten> => whyWritten(entry, plan, moving);
  const options = (): ConvergeOptions => ({
    why: (entry: ChangeSetEntry) => why(entry).text,
    only: (entry: ChangeSetEntry) => only(entry) && !isInUse(entry, observation),
    ...writeOrder(plan, observation, state),
    // A workload that was refused last time is not announced, or the status would flicker at each try.
    beforeRollout: (workloads: readonly KubeObject[]) =>
      onRollout?.(workloads.filter((workload) => !lastApply(changes, state)?.refusals[idOf(workload)])),
  });
  const compareAgain = async (): Promise<ChangeSet> => {
    observation = await withFreshObjects(client, footprint, observation);
    changes = await compare(client, plan, observation);
    return changes;
  };
  const { value: converged, finding: fault } = await attemptAsync(async () => {
    const rounds = await convergeInRounds(writer, changes, options, compareAgain);
    if (observation === compared.observation) return rounds;
    if (rounds.refusals.size === 0) observation = await withRemovalToken(client, footprint, observation, changes);
    observation = await withFreshPods(client, footprint, observation);
    return rounds;
  });
  // A plan without an input has not followed the spec, so that spec's name and release are not yet the cluster's.
  const identity = plan.input &&
    state.identity && {
      ...state.identity,
      ...plan.input.identity,
      "kube-control": JSON.stringify(plan.input.defaults),
    };
  const untried = changes.filter((entry) => !only(entry));
  const announcements = fault ? [] : announcementsOf(converged.written, why, observation.objects);
  const outcomes = {
    removalToken: plan.removalToken,
    isClusterEmpty: (!fault && observation.objects.length === 0) || undefined,
    ...(!fault && { apply: applyOutcome(converged.refusals, changes, untried, state, client.now) }),
    ...(announcements.length > 0 && { mayNotPostEvents: (await announce(writer, announcements)) || undefined }),
  };
  return { observation, plan, changes, fault, change: { identity, outcomes } };
}

/**
 * The removal role names each object before it exists. A component's record comes next, and its workloads wait for it,
 * or a failed change could not be told from a proven one. The first release's cloud-config is copied into the records.
 */
function writeOrder(plan: Plan, observation: Observation, state: State): Pick<ConvergeOptions, "first" | "needs"> {
  const { objects } = observation;
  const moving = movingComponents(plan, observation, state);
  const isMounted = objects.some((object) => mountedSecrets(object).includes(CLOUD_CONFIG));
  const needs = (object: KubeObject): Resource[] => {
    if (isWorkload(object))
      return moving.filter(({ name }) => name === object.metadata.labels?.[COMPONENT_LABEL]).map(recordReference);
    return isMounted && object.metadata.name === CLOUD_CONFIG ? moving.map(recordReference) : [];
  };
  return { first: bookkeeping(plan), needs };
}

/** The components whose record in the cluster does not yet name the planned revision. */
function movingComponents(plan: Plan, { objects }: Observation, state: State): Component[] {
  return [...plan.records].flatMap(([component, { current }]) => {
    const stored = readRecord(objects, component, state);
    return stored && isSameRevision(stored.current, current) ? [] : component;
  });
}

/** The removal role and the records, which an apply of any other object may have to write first. */
export function bookkeeping({ owner, records }: Plan): Resource[][] {
  return [[reference("ClusterRole", removalAccountName(owner))], [...records.keys()].map(recordReference)];
}

/** A Secret that one of our own pods or templates mounts stays, without a search through all pods. */
function isInUse({ sync, object }: ChangeSetEntry, { snapshot }: Observation): boolean {
  if (sync !== "extra" || object.kind !== "Secret") return false;
  const users = [...snapshot.workloads, ...snapshot.pods.filter((pod) => !isFinished(pod))];
  return users.some((user) => mountedSecrets(user).includes(object.metadata.name));
}

/** Kubernetes fills in the removal account's token a moment after its Secret is made, so this waits briefly. */
async function withRemovalToken(
  client: KubeClient,
  footprint: Footprint,
  before: Observation,
  changes: ChangeSet,
): Promise<Observation> {
  const [generation] = tokenGenerations(desiredIn(changes), footprint.owner);
  if (generation === undefined) return before;
  const patience = client.deadline.within(1000);
  let observation = before;
  while (removalToken(observation.objects, footprint.owner)?.generation !== generation && (await patience.pause(100)))
    observation = await withFreshObjects(client, footprint, observation);
  return observation;
}
