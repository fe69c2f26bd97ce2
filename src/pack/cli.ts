import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../base/text.ts";
import { checkTypes } from "./check-types.ts";
import { generate } from "./generate.ts";
import { init } from "./init.ts";
import { buildCharm, writeArchive, writeFolder } from "./pack.ts";
import { readProject } from "./project.ts";

const USAGE = `usage: charm-pack [CHARM-FOLDER] [--out FOLDER] [--unpacked] [--generate] [--check]
       charm-pack init [NAME]
  init          write a new charm, with its tests, into the current folder
  --out FOLDER  where to write (default: the current folder)
  --unpacked    write the charm's files into that folder instead of a .charm
  --generate    only write the types and checks that follow from the YAML files
  --check       write them, and check the charm's types`;
const NO_PEBBLE = "metadata.yaml has containers, but the framework has no Pebble client, so nothing will run in them";

async function run(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      out: { type: "string" },
      unpacked: { type: "boolean" },
      generate: { type: "boolean" },
      check: { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);
  if (positionals[0] === "init") {
    if (positionals.length > 2 || Object.keys(values).length > 0) throw new Error(USAGE);
    return console.log(init(resolve("."), positionals[1]).join("\n"));
  }
  if (positionals.length > 1 || (values.unpacked && !values.out)) throw new Error(USAGE);
  const project = readProject(resolve(positionals[0] ?? "."));
  if (values.check) return generate(project).then(() => checkTypes(project));
  if (values.generate) return generate(project);
  if (project.hasContainers) console.error(`charm-pack: warning: ${NO_PEBBLE}`);
  const files = await buildCharm(project);
  const out = values.out ?? ".";
  if (values.unpacked) writeFolder(files, out);
  else console.log(await writeArchive(files, project.name, out));
}

run().catch((error: unknown) => {
  console.error(`charm-pack: ${messageOf(error)}`);
  process.exitCode = 1;
});
