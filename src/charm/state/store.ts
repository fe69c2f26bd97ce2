import { isDeepStrictEqual } from "node:util";
import { blocked, FindingError } from "../../base/finding.ts";
import { parseJson } from "../../base/json.ts";
import { registerSecret } from "../../base/redact.ts";
import type { Model, Relation } from "../../framework/index.ts";
import { decodeStored, FORMAT, type Shape } from "./format.ts";
import { type Identity, isIdentity, isOutcomes, isRemovalPlan, isUnitNotes } from "./generated/schemas.ts";
import type { State } from "./state.ts";

const SECRET = "openstack-integrator-state";
const IDENTITY = { title: `secret ${SECRET}`, isValid: isIdentity };
const OUTCOMES = { key: "outcomes", title: "the peer data", isValid: isOutcomes };
/** Each unit keeps a copy, since the peer relation comes after `install` and can end before `stop`. */
const OUTCOMES_COPY = { ...OUTCOMES, title: "the unit's state" };
const REMOVAL = { key: "removal", title: "the unit's state", isValid: isRemovalPlan };
const NOTES = { key: "notes", title: "the unit's state", isValid: isUnitNotes };

/** A damaged identity is an error, except for removal, which needs none. */
export function loadState(model: Model, { forRemoval = false } = {}): State {
  const blank = { format: FORMAT };
  const fromUnit = <T>(shape: Shape<T> & { key: string }): T | undefined =>
    decodeText(model, shape, model.state.get(shape.key));
  // Before the secret: a follower that paired new peer data with an old secret would skip the hook that mends that.
  const shared = peerData(model);
  const state: State = {
    identity: loadIdentity(model, forRemoval),
    outcomes: decodeText(model, OUTCOMES, shared) ?? fromUnit(OUTCOMES_COPY) ?? blank,
    removal: fromUnit(REMOVAL) ?? blank,
    notes: fromUnit(NOTES) ?? blank,
  };
  registerSecret(state.removal.access?.token);
  return state;
}

/** Writes what differs from the state that was loaded. */
export function saveState(model: Model, loaded: State, { identity, outcomes, removal, notes }: State): void {
  if (model.isLeader) {
    if (identity && !isDeepStrictEqual(identity, loaded.identity)) model.secrets.saveOwn(SECRET, { ...identity });
    peersOf(model)?.write("application", { [OUTCOMES.key]: JSON.stringify(outcomes) });
  }
  const copy = model.isLeader ? outcomes : loaded.outcomes;
  // An action need not end by publishing, so the hook that follows its change does that.
  const awaitsHook =
    model.environment.event.kind === "action" && JSON.stringify(copy) !== model.state.get(OUTCOMES.key);
  const ofUnit = [
    [OUTCOMES.key, copy],
    [REMOVAL.key, removal],
    [NOTES.key, awaitsHook ? { ...notes, finished: undefined } : notes],
  ] as const;
  for (const [key, value] of ofUnit) {
    const text = JSON.stringify(value);
    if (text === JSON.stringify({ format: FORMAT })) model.state.delete(key);
    else model.state.set(key, text);
  }
}

/** Whether this unit's last reconcile left no work, and read or wrote the peer data as it now stands. */
export function hasFinishedWithPeerData(model: Model): boolean {
  const notes = parseJson(model.state.get(NOTES.key));
  const isFinished = isUnitNotes(notes) && notes.format === FORMAT && notes.finished === true;
  return isFinished && peerData(model) === model.state.get(OUTCOMES.key);
}

function peerData(model: Model): string | undefined {
  return peersOf(model)?.read(model.environment.application)[OUTCOMES.key];
}

function loadIdentity(model: Model, forRemoval: boolean): Identity | undefined {
  const { value, isDamaged } = decodeStored(IDENTITY, model.secrets.own(SECRET));
  if (!isDamaged || forRemoval) return value;
  // A new identity could give the cluster another name, and so orphan its load balancers. That is the operator's choice.
  const cure = "restore its content, or remove it with secret-remove to have it made again from the cluster";
  throw new FindingError(blocked("DamagedState", `${IDENTITY.title} is damaged; ${cure}`));
}

function decodeText<T>(model: Model, shape: Shape<T> & { key: string }, text: string | undefined): T | undefined {
  const { value, isDamaged } = decodeStored(shape, text && (parseJson(text) ?? text));
  if (isDamaged) model.log("WARNING", `${shape.title} is damaged (key ${shape.key}), so the charm rebuilds it`);
  return value;
}

/** After a refresh to a charm without the peer relation and back, Juju 3.6 lists two, of which the newest is live. */
export function peersOf(model: Model): Relation | undefined {
  return model.relations("peers").at(-1);
}
