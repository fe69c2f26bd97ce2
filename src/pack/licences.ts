import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { type CharmFiles, textFile } from "./files.ts";
import type { Runtime } from "./runtime.ts";

/** Others' work that is packed into the charm. */
interface Component {
  readonly name: string;
  readonly version: string;
  readonly licence: string;
  readonly origin: string;
  /** The paths of its licence texts. */
  readonly texts: readonly string[];
  /** What to do if there are none. */
  readonly cure: string;
}

interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly license?: string;
}

interface CondaRecord extends Required<Manifest> {
  readonly build: string;
  readonly files: readonly string[];
  readonly extracted_package_dir?: string;
}

/** SQLite's dedication to the public domain, which has no text to pass on. */
const PUBLIC_DOMAIN = "blessing";
/** The MIT, ISC and BSD texts each end in such words. */
const DISCLAIMER = /\bprovided\s[^.]*\bas\s+is\b/i;
const GPL_NOTE = "On Ubuntu, the text of the GPL is in /usr/share/common-licenses/GPL-3.";

/** The licence texts of every npm package in the bundles, and of Node and its libraries, with an index. */
export function licenceFiles(root: string, inputs: readonly string[], runtime: Runtime): CharmFiles {
  const components = [...npmPackages(root, inputs), ...(runtime.fromConda ? condaPackages(runtime) : [node(runtime)])];
  const files: CharmFiles = {};
  const index = new Set<string>();
  for (const { name, version, licence, origin, texts, cure } of components) {
    if (texts.length === 0 && licence !== PUBLIC_DOMAIN) {
      throw new Error(`${name} ${version} would be packed without its licence text; ${cure}`);
    }
    for (const text of texts) files[`licenses/${name}-${version}/${basename(text)}`] = { content: readFileSync(text) };
    index.add(`${name} ${version} (${origin}): ${licence}`);
  }
  const notes = components.some(({ licence }) => licence.startsWith("GPL-3")) ? ["", GPL_NOTE] : [];
  return { ...files, "licenses/INDEX": textFile([...[...index].sort(), ...notes, ""].join("\n")) };
}

function npmPackages(root: string, inputs: readonly string[]): Component[] {
  const folders = new Set([...new Set(inputs.map(dirname))].map((folder) => packageFolder(folder, root)));
  return [...folders].flatMap((folder) => {
    if (folder === undefined) return [];
    const { name = "", version = "0", license = "see its text" } = manifestIn(folder);
    const texts = licenceTexts(folder);
    return { name, version, licence: license, origin: "npm", texts, cure: `put it in ${join(folder, "LICENSE")}` };
  });
}

/** Files such as `LICENSE.md`, `UNLICENSE` and `MIT-License.txt`, or else a README that holds the whole text. */
function licenceTexts(folder: string): string[] {
  const files = filesIn(folder, "*").filter((file) => !/\.([cm]?[jt]s|json|map)$/.test(file));
  const named = files.filter((file) => /licen[cs]e|^copying|^notice/i.test(basename(file)));
  if (named.length > 0) return named;
  return files.filter((file) => /^readme/i.test(basename(file)) && DISCLAIMER.test(readFileSync(file, "utf8")));
}

/** Undefined for the charm's own source. A linked package lies outside node_modules, so paths alone cannot tell. */
function packageFolder(folder: string, root: string): string | undefined {
  if (folder === root || folder === dirname(folder)) return undefined;
  const { name, version } = manifestIn(folder);
  return name && version ? folder : packageFolder(dirname(folder), root);
}

function manifestIn(folder: string): Manifest {
  const file = join(folder, "package.json");
  return existsSync(file) ? JSON.parse(new TextDecoder().decode(readFileSync(file))) : {};
}

function node({ version, prefix }: Runtime): Component {
  const texts = filesIn(prefix, "{.,share/doc/nodejs}/LICENSE");
  const cure = `put Node's LICENSE in ${prefix}`;
  return { name: "nodejs", version, licence: "MIT", origin: "official build", texts, cure };
}

/** The packages that own the runtime's files. Most leave their licences in conda's cache, and a few install them. */
function condaPackages({ prefix, program, libraries }: Runtime): Component[] {
  const packed = new Set([program, ...libraries].map((path) => relative(prefix, path)));
  return filesIn(prefix, "conda-meta/*.json")
    .map((file): CondaRecord => JSON.parse(readFileSync(file, "utf8")))
    .filter(({ files }) => files.some((file) => packed.has(file)))
    .map(({ name, version, build, license, files, extracted_package_dir: cache }) => ({
      name,
      version,
      licence: license,
      origin: `conda-forge build ${build}`,
      texts: [
        ...(cache ? filesIn(cache, "info/licenses/**") : []),
        ...files.filter((file) => file.startsWith("share/licenses/")).map((file) => join(prefix, file)),
      ],
      cure: `it was in conda's package cache, so remove ${prefix} and install it again`,
    }));
}

function filesIn(folder: string, pattern: string): string[] {
  const paths = globSync(pattern, { cwd: folder }).map((file) => join(folder, file));
  return paths.filter((path) => statSync(path).isFile()).sort();
}
