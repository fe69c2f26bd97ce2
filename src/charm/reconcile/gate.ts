import type { Finding } from "../../base/finding.ts";
import type { Model } from "../../framework/index.ts";
import type { KubeClient } from "../../kube/client.ts";
import { KubeWriter } from "../../kube/writer.ts";
import type { Login } from "../login/login.ts";
import type { Journal } from "../monitoring/journal.ts";
import type { Controls, Inputs, Spec } from "../spec/read.ts";

/** What this unit is allowed to do just now. */
export interface Role {
  /** It leads and is not being removed, so it is the one that logs in. */
  readonly isLeader: boolean;
  /** It is that leader and is not paused, so it may change the cluster and the cloud. */
  readonly mayWrite: boolean;
}

export function roleOf(model: Pick<Model, "isLeader" | "isLeaving">, { isPaused }: Pick<Controls, "isPaused">): Role {
  const isLeader = model.isLeader && !model.isLeaving;
  return { isLeader, mayWrite: isLeader && !isPaused };
}

/** The only source of a writer outside removal. */
export function writerFor(
  { mayWrite }: Pick<Role, "mayWrite">,
  client: KubeClient,
  journal?: Journal,
): KubeWriter | undefined {
  return mayWrite ? new KubeWriter(client, (write) => journal?.wrote(write)) : undefined;
}

export interface GateInput extends Pick<Inputs, "spec" | "hasCluster"> {
  readonly role: Role;
  /** Whether the caller wants writes at all. */
  readonly write: boolean;
  readonly trustsCluster?: boolean;
  readonly login?: Login;
  /** What stands against the configured login. */
  readonly objection?: Finding;
  /** Why the cluster could not be read. */
  readonly clusterFault?: Finding;
}

/** What the rest of one reconcile may do. */
export interface Gate {
  /** The spec, if it is valid and its login has passed. Without it the cluster is only judged. */
  readonly spec: Spec | undefined;
  readonly objection: Finding | undefined;
  /** Whether the options are valid but their login is not, so that the components stay on their current revisions. */
  readonly holdsAll: boolean;
  /** Whether the cluster may be written to. With `holdsAll` that is only to repair and to roll back. */
  readonly mayWriteCluster: boolean;
  /** Whether the cloud may be written to. */
  readonly mayWrite: boolean;
  readonly mayWriteRelations: boolean;
  /** False where the login is only assumed to have passed. */
  readonly maySendCredentials: boolean;
}

export function decideGate(input: GateInput): Gate {
  const isAssumed = Boolean(input.trustsCluster) && input.hasCluster && input.objection?.reason === "AwaitingLeader";
  const objection = isAssumed ? undefined : input.objection;
  const spec = input.login && !objection ? input.spec : undefined;
  const holdsAll = input.spec !== undefined && objection !== undefined && objection.reason !== "AwaitingLeader";
  const writes = input.write && input.clusterFault?.reason !== "NewerFormat";
  const mayWriteRelations = writes && spec !== undefined;
  return {
    holdsAll,
    mayWriteCluster: writes && input.role.mayWrite && (spec !== undefined || holdsAll),
    spec,
    objection,
    mayWriteRelations,
    mayWrite: mayWriteRelations && input.role.mayWrite,
    maySendCredentials: spec !== undefined && !isAssumed,
  };
}
