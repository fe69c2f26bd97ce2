export { Harness, type HarnessOptions, type Outcome } from "./harness.ts";
export type { RelationState, SecretState, State } from "./state.ts";
