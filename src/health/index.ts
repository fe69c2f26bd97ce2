export type { Finding } from "../base/finding.ts";
export { type Assessment, assess } from "./assess.ts";
export { type Cluster, type ReadOptions, readSnapshot } from "./read-snapshot.ts";
export type { AssessOptions, AssessOptions as Knowledge, Snapshot } from "./snapshot.ts";
