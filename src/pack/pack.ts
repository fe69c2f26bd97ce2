import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Zippable, zipSync } from "fflate";
import { dump } from "js-yaml";
import { bundle } from "./bundle.ts";
import { type CharmFiles, textFile } from "./files.ts";
import { generate } from "./generate.ts";
import { licenceFiles } from "./licences.ts";
import type { Project } from "./project.ts";
import { runtimeFiles } from "./runtime.ts";

const COPIED = ["metadata.yaml", "config.yaml", "actions.yaml", "dispatch", "README.md", "LICENSE", "icon.svg"];
const DISPATCH = "#!/bin/sh\nexec ./bin/node ./charm.cjs\n";
const UBUNTU_RELEASES = ["22.04", "24.04"];
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;
const UNIX = 3;

/** Everything in the charm but its manifest. */
export async function buildCharm(project: Project): Promise<CharmFiles> {
  await generate(project);
  const { files, inputs } = await bundle(project);
  files.dispatch = textFile(DISPATCH, true);
  for (const name of COPIED.filter((name) => existsSync(join(project.root, name)))) {
    files[name] = { content: readFileSync(join(project.root, name)), executable: name === "dispatch" };
  }
  return { ...files, ...runtimeFiles(), ...licenceFiles(inputs) };
}

/** For charmcraft, which adds the manifest and zips the folder itself. */
export function writeFolder(files: CharmFiles, folder: string): void {
  for (const [path, { content, executable }] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode: executable ? 0o755 : 0o644 });
  }
}

/** Returns the path of the `.charm`. */
export function writeArchive(files: CharmFiles, name: string, folder: string): string {
  const bases = UBUNTU_RELEASES.map((channel) => ({ name: "ubuntu", channel, architectures: [ARCHITECTURE] }));
  const entries: Zippable = {};
  for (const [path, { content, executable }] of Object.entries({
    ...files,
    "manifest.yaml": textFile(dump({ bases })),
  })) {
    // Juju takes each file's mode from the zip.
    entries[path] = [content, { os: UNIX, attrs: (executable ? 0o100755 : 0o100644) * 0x10000, level: 3 }];
  }
  const archive = join(folder, `${name}_${ARCHITECTURE}.charm`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${archive}.${process.pid}`, zipSync(entries));
  renameSync(`${archive}.${process.pid}`, archive);
  return archive;
}
