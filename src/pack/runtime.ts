import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, normalize } from "node:path";
import type { CharmFiles } from "./files.ts";

/** The Node that a charm carries. */
export interface Runtime {
  readonly version: string;
  readonly program: string;
  /** The folder that it is installed in. */
  readonly prefix: string;
  /** Those that came with it. An official build has none; conda-forge's finds its own in `../lib`. */
  readonly libraries: readonly string[];
  readonly fromConda: boolean;
}

const C_LIBRARY = /^(linux-vdso|ld-linux[\w-]*|lib(c|m|dl|rt|pthread))\.so/;
/** An official build takes these from the system, and every Ubuntu has them. */
const COMPILER_LIBRARY = /^lib(stdc\+\+|gcc_s)\.so/;
const LIST_LIBRARIES = "process.report.excludeNetwork = true; process.report.getReport().sharedObjects.join('\\n')";

/** The Node that runs the packer. */
export function findRuntime(): Runtime {
  if (process.platform !== "linux") throw new Error("a charm carries the Node that packs it, so pack on Linux");
  const program = process.execPath;
  const prefix = dirname(dirname(program));
  const fromConda = existsSync(join(prefix, "conda-meta"));
  // A new process with no environment, since this one may have loaded add-ons or preloaded libraries.
  const loaded = execFileSync(program, ["--print", LIST_LIBRARIES], { env: {}, encoding: "utf8" }).trim().split("\n");
  const libraries = librariesToPack(loaded, fromConda ? join(prefix, "lib") : undefined);
  return { version: process.versions.node, program, prefix, libraries, fromConda };
}

/** Refuses a Node that would not start on a plain Ubuntu, such as a distribution's own build. */
export function librariesToPack(loaded: readonly string[], ownFolder: string | undefined): string[] {
  const needed = loaded.map(normalize).filter((path) => !C_LIBRARY.test(basename(path)));
  const own = needed.filter((path) => dirname(path) === ownFolder);
  const foreign = needed.find((path) => !own.includes(path) && !COMPILER_LIBRARY.test(basename(path)));
  if (foreign === undefined) return own;
  throw new Error(
    `this Node needs ${foreign}, which a Juju machine may lack; pack with an official build of Node or conda-forge's`,
  );
}

export function runtimeFiles({ program, prefix, libraries }: Runtime): CharmFiles {
  const files: CharmFiles = { "bin/node": { content: readFileSync(program), executable: true } };
  for (const library of libraries) {
    const name = basename(library);
    const content = stripped(library);
    files[`lib/${name}`] = { content: name.startsWith("libcrypto.") ? withoutPrefix(content, prefix) : content };
  }
  return files;
}

/** The library without its debugging symbols, which are most of libstdc++. Without binutils it is packed as it is. */
function stripped(library: string): Buffer {
  const folder = mkdtempSync(join(tmpdir(), "charm-library-"));
  try {
    const { status } = spawnSync("strip", ["--strip-unneeded", "-o", join(folder, "stripped"), library]);
    return readFileSync(status === 0 ? join(folder, "stripped") : library);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * conda writes its prefix into OpenSSL, which reads its configuration from there, and that can load code.
 * On a Juju machine that path may be any user's to create, and hooks run as root. So it becomes a path of the
 * same length that only root could create.
 */
function withoutPrefix(library: Buffer, prefix: string): Buffer {
  const length = Buffer.byteLength(prefix);
  const nowhere = "/nonexistent".padEnd(length, "/");
  for (let at = library.indexOf(`${prefix}/`); at >= 0; at = library.indexOf(`${prefix}/`, at + length)) {
    library.write(nowhere, at, length);
  }
  return library;
}
