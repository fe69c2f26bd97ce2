import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";

/** The `charm` key of a charm's package.json. Paths start at the charm's root. */
export interface Settings {
  /** The module that `dispatch` runs. Types for options and actions go into `generated/` beside it. */
  readonly entry: string;
  /** Further programs by name. Each becomes one file, NAME.cjs, so that a refresh cannot pull code from under it. */
  readonly programs: Readonly<Record<string, string>>;
  /** A folder of YAML files, parsed at build time into `generated/templates.ts`. */
  readonly templates?: string;
  /** By package, the imports that it makes for features that the charm never uses. They are left out, and throw if used. */
  readonly omit: Readonly<Record<string, readonly string[]>>;
}

export interface Project extends Settings {
  readonly root: string;
  readonly name: string;
}

export function readYamlDocuments(file: string): unknown[] {
  return parseAllDocuments(readFileSync(file, "utf8"), { merge: true }).map((document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${file}: ${error.message}`);
    return document.toJS({ maxAliasCount: -1 });
  });
}

/** Undefined for a file that is missing or holds nothing. */
export function readYaml(file: string): unknown {
  return existsSync(file) ? (readYamlDocuments(file)[0] ?? undefined) : undefined;
}

export function readProject(root: string): Project {
  const metadata = readYaml(join(root, "metadata.yaml")) as { name?: string } | undefined;
  if (!metadata?.name) throw new Error(`${root} holds no metadata.yaml with a name; give the charm's folder`);
  const manifest = readYaml(join(root, "package.json")) as { charm?: Partial<Settings> } | undefined;
  const settings: Settings = { entry: "src/main.ts", programs: {}, omit: {}, ...manifest?.charm };
  if (!existsSync(join(root, settings.entry))) {
    throw new Error(`${root} has no ${settings.entry}; write it, or name the entry in package.json as charm.entry`);
  }
  // The bundler reports real paths, and they are compared with this one.
  return { ...settings, root: realpathSync(root), name: metadata.name };
}
