import type { Model } from "../../framework/index.ts";
import type { State } from "./state.ts";
import { peersOf } from "./store.ts";

// Each unit tells its peers which of the removal account's tokens it holds, so that the leader knows when an old one may go.

const KEY = "removal-token";

export function announceHeldToken(model: Model, { removal }: State): void {
  peersOf(model)?.write("unit", { [KEY]: `${removal.generation ?? ""}` });
}

/** What an action has stored is lost if it is killed, so only a hook can say yes. */
export function doAllHold(model: Model, { removal }: State, generation: number | undefined): boolean {
  const { unit, event } = model.environment;
  const heldBy = (name: string): number =>
    Number((name === unit ? removal.generation : peersOf(model)?.read(name)[KEY]) ?? 0);
  return event.kind === "hook" && (model.stayingUnits?.every((name) => heldBy(name) === generation) ?? false);
}
