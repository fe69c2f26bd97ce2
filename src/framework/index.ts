export { Problem, type ProblemOptions } from "../base/problem.ts";
export { type Action, ActionFailure, type Results } from "./action.ts";
export { type ActionHandler, Charm, main } from "./charm.ts";
export type { Environment } from "./environment.ts";
export type { Model } from "./model.ts";
export type { Relation } from "./relation.ts";
export { HookToolError } from "./runner.ts";
export type { Status } from "./status.ts";
export type { Databag } from "./tools.ts";
