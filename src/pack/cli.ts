import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../base/text.ts";
import { generate } from "./generate.ts";
import { buildCharm, writeArchive, writeFolder } from "./pack.ts";
import { readProject } from "./project.ts";

const USAGE = `usage: charm-pack [CHARM-FOLDER] [--out FOLDER] [--unpacked] [--generate]
  --out FOLDER  where to write (default: the current folder)
  --unpacked    write the charm's files into that folder instead of a .charm
  --generate    only write the types and checks that follow from the YAML files`;

async function run(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      out: { type: "string" },
      unpacked: { type: "boolean" },
      generate: { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);
  if (positionals.length > 1 || (values.unpacked && !values.out)) throw new Error(USAGE);
  const project = readProject(resolve(positionals[0] ?? "."));
  if (values.generate) return generate(project);
  const files = await buildCharm(project);
  const out = values.out ?? ".";
  if (values.unpacked) writeFolder(files, out);
  else console.log(await writeArchive(files, project.name, out));
}

run().catch((error: unknown) => {
  console.error(`charm-pack: ${messageOf(error)}`);
  process.exitCode = 1;
});
