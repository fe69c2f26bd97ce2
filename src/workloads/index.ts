export { fill } from "../kube/template.ts";
export type { Cluster } from "./cluster.ts";
export { Workloads, type WorkloadsOptions } from "./workloads.ts";
