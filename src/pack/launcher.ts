import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type CharmFiles, textFile } from "./files.ts";

// A hook ends before machine code would pay for itself. The snapshot's bytecode is valid only under the same flags.
const FLAGS = ["--no-opt", "--no-maglev", "--no-sparkplug", "--max-semi-space-size=1"];
const DISPATCH = `#!/bin/sh\nexec ./bin/node ${FLAGS.join(" ")} --snapshot-blob ./node.snapshot ./charm.cjs\n`;

// The launcher is a file of its own, because the compile cache covers only what is loaded after it is turned on.
const LAUNCHER = `require("node:module").enableCompileCache(require("node:path").join(__dirname, "..", "compile-cache"));
require("./main.cjs");
`;

// The snapshot holds none of the charm, only Node's own start-up. conda-forge's build lacks that snapshot, and takes twice as long to start.
const SNAPSHOT_SCRIPT = `require("node:v8").startupSnapshot.setDeserializeMainFunction(() => {
  const program = process.getBuiltinModule("node:path").resolve(process.argv[1]);
  process.getBuiltinModule("node:module").createRequire(program)(program);
});
`;

/** What leads from Juju's call of `dispatch` to the bundle. */
export function launcherFiles(): CharmFiles {
  return {
    dispatch: textFile(DISPATCH, true),
    "charm.cjs": textFile(LAUNCHER, true),
    "node.snapshot": { content: startupSnapshot() },
  };
}

function startupSnapshot(): Buffer {
  const cwd = mkdtempSync(join(tmpdir(), "charm-snapshot-"));
  try {
    writeFileSync(join(cwd, "start.cjs"), SNAPSHOT_SCRIPT);
    execFileSync(process.execPath, [...FLAGS, "--build-snapshot", "start.cjs"], { cwd, env: {} });
    return readFileSync(join(cwd, "snapshot.blob"));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
