export type { Finding } from "../base/finding.ts";
export { type Assessment, assess } from "./assess.ts";
export type { Knowledge, Snapshot } from "./snapshot.ts";
