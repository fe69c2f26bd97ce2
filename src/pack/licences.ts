import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import type { CharmFiles } from "./files.ts";
import { NODE_PREFIX, nodeLibraries } from "./runtime.ts";

interface CondaRecord {
  readonly name: string;
  readonly files: readonly string[];
  readonly extracted_package_dir: string;
}

/** The licence texts of every npm package in the bundles, and of Node and its libraries. */
export function licenceFiles(inputs: readonly string[]): CharmFiles {
  const packages = new Map(
    inputs.flatMap((input) => {
      const [folder, name] = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(input) ?? [];
      return folder && name ? [[name, folder]] : [];
    }),
  );
  const files: CharmFiles = {};
  const add = (name: string, folder: string, pattern: string): void => {
    for (const file of globSync(pattern, { cwd: folder })) {
      const path = join(folder, file);
      if (statSync(path).isFile()) files[`licenses/${name}/${file}`] = { content: readFileSync(path) };
    }
  };
  for (const [name, folder] of packages) add(name, folder, "{LICEN[CS]E,licen[cs]e,COPYING,NOTICE}*");
  add("node", NODE_PREFIX, "LICENSE");
  for (const record of condaRecords()) add(record.name, join(record.extracted_package_dir, "info/licenses"), "**");
  return files;
}

/** The conda packages that own the runtime's files, if conda installed it. */
function condaRecords(): CondaRecord[] {
  const folder = join(NODE_PREFIX, "conda-meta");
  if (!existsSync(folder)) return [];
  const packed = new Set([process.execPath, ...nodeLibraries()].map((path) => relative(NODE_PREFIX, path)));
  return globSync("*.json", { cwd: folder })
    .map((file): CondaRecord => JSON.parse(readFileSync(join(folder, file), "utf8")))
    .filter(({ files }) => files.some((file) => packed.has(file)));
}
