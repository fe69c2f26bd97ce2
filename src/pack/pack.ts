import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { ZipFile } from "yazl";
import { bundle } from "./bundle.ts";
import { type CharmFiles, textFile } from "./files.ts";
import { generate } from "./generate.ts";
import { licenceFiles } from "./licences.ts";
import type { Project } from "./project.ts";
import { findRuntime, runtimeFiles } from "./runtime.ts";

const COPIED = ["metadata.yaml", "config.yaml", "actions.yaml", "README.md", "LICENSE", "icon.svg"];
const UBUNTU_RELEASES = ["22.04", "24.04"];
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;

/** Everything in the charm but its manifest. */
export async function buildCharm(project: Project): Promise<CharmFiles> {
  const runtime = findRuntime();
  await generate(project);
  const { files, inputs } = await bundle(project);
  for (const name of COPIED.filter((name) => existsSync(join(project.root, name)))) {
    files[name] = { content: readFileSync(join(project.root, name)) };
  }
  return { ...files, ...runtimeFiles(runtime), ...licenceFiles(project.root, inputs, runtime) };
}

/** For charmcraft, which adds the manifest and zips the folder itself. */
export function writeFolder(files: CharmFiles, folder: string): void {
  for (const [path, { content, executable }] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
    chmodSync(join(folder, path), executable ? 0o755 : 0o644);
  }
}

/** Returns the path of the `.charm`. The same files give the same bytes. */
export async function writeArchive(files: CharmFiles, name: string, folder: string): Promise<string> {
  const bases = UBUNTU_RELEASES.map((channel) => ({ name: "ubuntu", channel, architectures: [ARCHITECTURE] }));
  const all: CharmFiles = { ...files, "manifest.yaml": textFile(stringify({ bases })) };
  const zip = new ZipFile();
  for (const [path, { content, executable }] of Object.entries(all)) {
    // Juju takes each file's mode from the zip.
    const mode = executable ? 0o100755 : 0o100644;
    const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
    zip.addBuffer(bytes, path, { mode, mtime: new Date(2000, 0), forceDosTimestamp: true, compressionLevel: 3 });
  }
  zip.end();
  const archive = join(folder, `${name}_${ARCHITECTURE}.charm`);
  mkdirSync(folder, { recursive: true });
  await writeFile(`${archive}.${process.pid}`, zip.outputStream);
  renameSync(`${archive}.${process.pid}`, archive);
  return archive;
}
