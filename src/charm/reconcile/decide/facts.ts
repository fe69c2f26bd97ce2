import type { Finding } from "../../../base/finding.ts";
import type { Result } from "../../../base/result.ts";
import type { ChangeSetEntry } from "../../../kube/diff.ts";
import type { KubeObject } from "../../../kube/types.ts";
import type { Invalidity } from "../../../kube/validity.ts";
import type { Credentials } from "../../../openstack/credentials.ts";
import type { Need } from "../../../openstack/needs.ts";
import type { Component } from "../../components/component.ts";
import type { Footprint } from "../../components/footprint.ts";
import type { UserKind } from "../../components/hazards.ts";
import type { KnownLogins } from "../../login/login.ts";
import type { LoginPolicy } from "../../login/policy.ts";
import { digestKeyOf } from "../../render/cluster-identity.ts";
import type { Naming } from "../../render/objects.ts";
import type { Health } from "../../revisions/proof.ts";
import type { Records } from "../../revisions/record.ts";
import type { Controls, Inputs } from "../../spec/read.ts";
import type { State } from "../../state/state.ts";
import type { Observation } from "../gather/cluster.ts";
import type { Plan } from "./plan.ts";
import type { Wanted } from "./wanted.ts";

/** What this unit is allowed to do just now. */
export interface Role {
  /** It leads and is not being removed, so it is the one that logs in. */
  readonly isLeader: boolean;
  /** It is that leader and is not paused, so it may change the cluster and the cloud. */
  readonly mayWrite: boolean;
}

export function roleOf(
  unit: { readonly isLeader: boolean; readonly isLeaving: boolean },
  { isPaused }: Pick<Controls, "isPaused">,
): Role {
  const isLeader = unit.isLeader && !unit.isLeaving;
  return { isLeader, mayWrite: isLeader && !isPaused };
}

/** What the caller wants of a reconcile. */
export interface Task {
  /**
   * `write` is what a hook does, and `look` only reports. `rehearse` decides as a hook would, and writes nothing.
   * `follow` is for an action that waits, and so holds up the hooks: it writes only what keeps a rollout going.
   */
  readonly intent: "write" | "look" | "rehearse" | "follow";
  /** Limits a write to some of the cluster's objects. */
  readonly only?: (entry: ChangeSetEntry, plan: Plan) => boolean;
  /** When the leader logs in. Without it, only where a change needs that. `both` is `Logins.verifyBoth`. */
  readonly login?: LoginPolicy | "both";
  /** A follower in an action cannot see the leader's outcomes change. With this it goes by the cluster instead. */
  readonly trustsCluster?: boolean;
  /** The components whose failed change is tried again. */
  readonly retries?: readonly Component[];
}

/** All that a reconcile decides on. */
export interface Facts {
  readonly task: Task;
  readonly role: Role;
  /** Undefined if Juju cannot say. */
  readonly stayingUnits: readonly string[] | undefined;
  /** Its spec has the ids that the cloud has given for names. */
  readonly inputs: Inputs;
  readonly footprint: Footprint;
  readonly state: State;
  readonly logins: KnownLogins;
  readonly now: number;
  /** Unset without cluster access, and if the cluster cannot be read. */
  readonly cluster?: ClusterFacts;
  /** Why it cannot be read. */
  readonly fault?: Finding;
}

export interface ClusterFacts {
  readonly observation: Observation;
  /** As they are stored. */
  readonly records: Records;
  /** What the spec asks for in this cluster, or why that cannot be rendered. Unset without a spec. */
  readonly wanted?: Result<Wanted>;
  /** What each enabled component needs of the cloud, as the options name it. Unset if the cloud is not checked. */
  readonly needs?: ReadonlyMap<Component, readonly Need[]>;
  /** The answer to the question `health`. */
  readonly health?: Health;
  /** The answers to the question `users`. */
  readonly users?: Partial<Record<UserKind, Result<readonly KubeObject[]>>>;
  /** The answer to the question `dry-run`. */
  readonly dryRun?: { readonly invalid?: Invalidity };
}

/** A fact that is too dear to gather until a decision turns on it. */
export type Question =
  | { readonly asks: "health" }
  | { readonly asks: "login"; readonly credentials: Credentials }
  | { readonly asks: "users"; readonly kind: UserKind }
  | { readonly asks: "dry-run"; readonly objects: readonly KubeObject[] };

export function isQuestion(value: object | undefined): value is Question {
  return value !== undefined && "asks" in value;
}

/** Whether the unit moves the records on. Any other goes by them as they are stored. */
export function mayReview({ task: { intent }, role }: Pick<Facts, "task" | "role">): boolean {
  return intent === "rehearse" ? role.isLeader : intent !== "look" && role.mayWrite;
}

export function namingOf({ footprint, state }: Facts, { observation }: Pick<ClusterFacts, "observation">): Naming {
  return { owner: footprint.owner, digestKey: digestKeyOf(state, observation), live: observation.objects };
}
