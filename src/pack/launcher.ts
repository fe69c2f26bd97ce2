import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { type CharmFiles, textFile } from "./files.ts";

// A hook ends before machine code, helper threads or a full garbage collection would pay for themselves.
// Stored bytecode is valid only under the same flags.
const FLAGS = [
  ...["--no-opt", "--no-maglev", "--no-sparkplug"],
  ...["--single-threaded-gc", "--v8-pool-size=1", "--disable-sigusr1"],
  ...["--max-semi-space-size=1", "--initial-old-space-size=32", "--no-memory-reducer"],
];
const FROM_SNAPSHOT = [...FLAGS, "--snapshot-blob", "./node.snapshot"];
const DISPATCH = `#!/bin/sh\nexec ./bin/node ${FROM_SNAPSHOT.join(" ")} ./charm.cjs\n`;

// The snapshot holds none of the charm, only Node's own start-up. conda-forge's build lacks that snapshot, and takes twice as long to start.
const SNAPSHOT_SCRIPT = `require("node:v8").startupSnapshot.setDeserializeMainFunction(() => {
  const program = process.getBuiltinModule("node:path").resolve(process.argv[1]);
  process.getBuiltinModule("node:module").createRequire(program)(program);
});
`;

const PRELUDE = `const { readFileSync, writeFileSync } = require("node:fs");
const { Script } = require("node:vm");
const filename = __dirname + "/main.cjs";
const bundle = readFileSync(filename);
const source = require("node:module").wrap(bundle.toString().replace(/^#!/, "//"));
`;

// Node's own compile cache holds only a file's top level, so every hook would compile each function that it calls.
const BYTECODE_SCRIPT = `${PRELUDE}const { setFlagsFromString } = require("node:v8");
setFlagsFromString("--no-lazy");
const script = new Script(source, { filename });
setFlagsFromString("--lazy");
writeFileSync("main.bytecode", script.createCachedData());
`;

/** V8 tells sources apart only by their length, so the checksum keeps an edited bundle from running as the old one. */
function launcher(bundle: Uint8Array): string {
  return `${PRELUDE}const isAsPacked = require("node:zlib").crc32(bundle) === ${crc32(bundle)};
const cachedData = isAsPacked ? readFileSync(__dirname + "/main.bytecode") : undefined;
new Script(source, { filename, cachedData }).runInThisContext()(exports, require, module, filename, __dirname);
`;
}

/** What leads from Juju's call of `dispatch` to the bundle. */
export function launcherFiles(bundle: Uint8Array): CharmFiles {
  const cwd = mkdtempSync(join(tmpdir(), "charm-launcher-"));
  const run = (flags: readonly string[], script: string): void => {
    writeFileSync(join(cwd, "script.cjs"), script);
    execFileSync(process.execPath, [...flags, "script.cjs"], { cwd, env: {} });
  };
  try {
    writeFileSync(join(cwd, "main.cjs"), bundle);
    run([...FROM_SNAPSHOT, "--build-snapshot"], SNAPSHOT_SCRIPT);
    run(FROM_SNAPSHOT, BYTECODE_SCRIPT);
    return {
      dispatch: textFile(DISPATCH, true),
      "charm.cjs": textFile(launcher(bundle), true),
      "node.snapshot": { content: readFileSync(join(cwd, "node.snapshot")) },
      "main.bytecode": { content: readFileSync(join(cwd, "main.bytecode")) },
    };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
