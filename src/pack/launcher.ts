import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readText } from "../base/charm-folder.ts";
import { type CharmFiles, textFile } from "./files.ts";

/** This package's own, for a charm that has none. */
const USUAL_DISPATCH = join(import.meta.dirname, "../../dispatch");

// The snapshot holds none of the charm, only Node's own start-up. conda-forge's build lacks that snapshot, and takes twice as long to start.
const SNAPSHOT_SCRIPT = `require("node:v8").startupSnapshot.setDeserializeMainFunction(() => {
  const program = process.getBuiltinModule("node:path").resolve(process.argv[1]);
  process.getBuiltinModule("node:module").createRequire(program)(program);
});
`;

const LAUNCHER = `require("node:module").enableCompileCache(__dirname + "/compile-cache");
require("./main.cjs");
`;

/** What leads from Juju's call of `dispatch` to the bundle. */
export function launcherFiles(root: string): CharmFiles {
  const own = join(root, "dispatch");
  const dispatch = readText(existsSync(own) ? own : USUAL_DISPATCH);
  return {
    dispatch: textFile(dispatch, true),
    "charm.cjs": textFile(LAUNCHER, true),
    // A snapshot is valid only under the flags that it was built with.
    "node.snapshot": { content: snapshotFor(/bin\/node((?: --\S+)*) --snapshot-blob/.exec(dispatch)?.[1] ?? "") },
  };
}

function snapshotFor(flags: string): Buffer {
  const cwd = mkdtempSync(join(tmpdir(), "charm-launcher-"));
  try {
    writeFileSync(join(cwd, "script.cjs"), SNAPSHOT_SCRIPT);
    const words = [...flags.split(" ").filter(Boolean), "--build-snapshot", "script.cjs"];
    execFileSync(process.execPath, words, { cwd, env: {} });
    return readFileSync(join(cwd, "snapshot.blob"));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
