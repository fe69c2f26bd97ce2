import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { ROOT } from "../paths.ts";
import { folderWith } from "./folders.ts";

const ACTIONS = `
call: &call
  additionalProperties: false
  params:
    code: { type: string }
    text: { type: string }
    count: { type: integer }
    flag: { type: boolean }
    map: { type: [string, object], properties: {} }
    bare: { type: object }
ops: *call
large: {}`;

const OPTIONS = `options:
  text: { type: string, default: "" }
  count: { type: int, default: 0 }
  ratio: { type: float, default: 0.5 }
  flag: { type: boolean, default: false }
  login: { type: secret }
  unset: { type: string }`;

/** A charm's folder, in which the action `ops` runs probe_ops.py and all else runs probe.ts. */
export function probeCharm() {
  const charm = folderWith({
    "metadata.yaml": "name: probe\nrequires: { db: { interface: db } }\npeers: { peers: { interface: peers } }",
    "actions.yaml": ACTIONS,
    "config.yaml": OPTIONS,
    "probe_ops.py": readFileSync(join(import.meta.dirname, "probe_ops.py"), "utf8"),
    dispatch: `#!/bin/sh
[ "$JUJU_ACTION_NAME" = ops ] && exec "${join(ROOT, ".tools/checkers/bin/python")}" ./probe_ops.py
exec "${process.execPath}" ./probe.cjs
`,
  });
  const entryPoints = [join(import.meta.dirname, "probe.ts")];
  buildSync({ entryPoints, outfile: join(charm, "probe.cjs"), bundle: true, platform: "node" });
  return charm;
}
