import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";

/** The `charm` key of a charm's package.json. Paths start at the charm's root. */
export interface Settings {
  /** The module that `dispatch` runs. Types for options and actions go into `generated/` beside it. */
  readonly entry: string;
  /** Further programs by name. Each becomes one file, NAME.cjs, so that a refresh cannot pull code from under it. */
  readonly programs: Readonly<Record<string, string>>;
  /** A folder of YAML files, parsed at build time into `generated/templates.ts`. */
  readonly templates?: string;
  /** By package, the imports that it makes for features that the charm never uses. They are left out. */
  readonly omit: Readonly<Record<string, readonly string[]>>;
}

export interface Project extends Settings {
  readonly root: string;
  readonly name: string;
}

export function readYaml(file: string): unknown {
  return existsSync(file) ? load(readFileSync(file, "utf8"), { filename: file }) : undefined;
}

export function readProject(root: string): Project {
  const metadata = readYaml(join(root, "metadata.yaml")) as { name?: string } | undefined;
  if (!metadata?.name) throw new Error(`${root} holds no metadata.yaml with a name; give the charm's folder`);
  const manifest = readYaml(join(root, "package.json")) as { charm?: Partial<Settings> } | undefined;
  return { entry: "src/main.ts", programs: {}, omit: {}, ...manifest?.charm, root, name: metadata.name };
}
