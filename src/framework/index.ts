export { type Action, ActionFailure, type Results } from "./action.ts";
export { type ActionHandler, Charm, main } from "./charm.ts";
export type { Model } from "./model.ts";
export type { Relation } from "./relation.ts";
export type { Status } from "./status.ts";
