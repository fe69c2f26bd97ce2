export { Harness, type Outcome } from "./harness.ts";
export type { State } from "./state.ts";
