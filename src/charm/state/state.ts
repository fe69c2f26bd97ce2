import { randomBytes } from "node:crypto";
import { keyedDigest } from "../../base/digest.ts";
import { FORMAT } from "./format.ts";
import type { Identity, Outcomes, RemovalPlan, UnitNotes } from "./generated/schemas.ts";

/** The little that cannot be read again from the cluster or the cloud. `schemas.yaml` has the shapes. */
export interface State {
  /** In a Juju secret. A follower has none until the leader has run. */
  readonly identity: Identity | undefined;
  /** In the peer data. Only the leader's changes are saved. */
  readonly outcomes: Outcomes;
  /** These two are in the unit's own state. */
  readonly removal: RemovalPlan;
  readonly notes: UnitNotes;
}

/** What a step changes. `outcomes` and `notes` are merged key by key, and the others are replaced. */
export interface StateChange {
  readonly identity?: Identity;
  readonly outcomes?: Partial<Outcomes>;
  readonly removal?: Omit<RemovalPlan, "format">;
  readonly notes?: Partial<UnitNotes>;
}

/** The result of a step that changes the state. */
export interface Step {
  readonly change: StateChange;
}

export function withChange(state: State, { identity, outcomes, removal, notes }: StateChange): State {
  return {
    identity: identity ?? state.identity,
    outcomes: { ...state.outcomes, ...outcomes },
    removal: removal ? { format: FORMAT, ...removal } : state.removal,
    notes: { ...state.notes, ...notes },
  };
}

export function newIdentity(): Identity {
  return { format: `${FORMAT}`, "outcome-key": randomBytes(32).toString("hex") };
}

/** Ties an outcome to its inputs without giving them away. */
export function hmac({ identity }: Pick<State, "identity">, inputs: unknown): string {
  return identity ? keyedDigest(identity["outcome-key"], inputs) : "";
}
