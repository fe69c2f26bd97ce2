import { readFileSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import type { CharmFiles } from "./files.ts";

/** The folder that Node is installed in. */
export const NODE_PREFIX: string = dirname(dirname(process.execPath));

/** The libraries that came with this Node. An official build has none; conda-forge's finds its own in `../lib`. */
export function nodeLibraries(): string[] {
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  return sharedObjects.map(normalize).filter((path) => dirname(path) === join(NODE_PREFIX, "lib"));
}

/** The Node that runs the packer is the Node that the charm carries. */
export function runtimeFiles(): CharmFiles {
  if (process.platform !== "linux") throw new Error("a charm carries the Node that packs it, so pack on Linux");
  const files: CharmFiles = { "bin/node": { content: readFileSync(process.execPath), executable: true } };
  for (const library of nodeLibraries()) files[`lib/${basename(library)}`] = { content: readFileSync(library) };
  return files;
}
