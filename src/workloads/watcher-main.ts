import { runWatcher } from "../watcher/run.ts";

// The packer bundles this program as the watcher of every charm that uses `Workloads`.

runWatcher();
