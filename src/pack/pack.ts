import { chmodSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { ZipFile } from "yazl";
import { copiedFiles, DECLARATIONS, readText } from "../base/charm-folder.ts";
import { bundle } from "./bundle.ts";
import { checkTypes } from "./check-types.ts";
import { type CharmFile, type CharmFiles, textFile } from "./files.ts";
import { generate } from "./generate.ts";
import { licenceFiles } from "./licences.ts";
import type { Project } from "./project.ts";
import { findRuntime, runtimeFiles } from "./runtime.ts";

const UBUNTU_RELEASES = ["22.04", "24.04"];
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;

/** Everything in the charm but its manifest. */
export async function buildCharm(project: Project): Promise<CharmFiles> {
  const runtime = findRuntime();
  await generate(project);
  if (project.checkTypes) checkTypes(project);
  const { files, inputs } = await bundle(project);
  const built = { ...files, ...runtimeFiles(runtime), ...licenceFiles(project.root, inputs, runtime) };
  return withCopies(built, project.root);
}

/** Adds the project's own files. None may take the place of one that the packer writes. */
export function withCopies(built: CharmFiles, root: string): CharmFiles {
  const copies = copiedFiles(root).map((path): [string, CharmFile] => {
    if (Object.hasOwn(built, path) || path === "manifest.yaml")
      throw new Error(`package.json: charm.files takes in ${path}, which the packer writes itself; leave it out`);
    const file = join(root, path);
    if (DECLARATIONS.includes(path)) return [path, textFile(readText(file))];
    return [path, { content: readFileSync(file), executable: (statSync(file).mode & 0o100) !== 0 }];
  });
  return { ...built, ...Object.fromEntries(copies) };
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
