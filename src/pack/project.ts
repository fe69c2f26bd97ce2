import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { readYaml } from "../base/charm-folder.ts";
import { isMapping } from "../base/json.ts";
import { nearest } from "../base/text.ts";

/** The `charm` key of a charm's package.json. Paths start at the charm's root. */
export interface Settings {
  /** The module that `dispatch` runs. Types for options and actions go into `generated/` beside it. */
  readonly entry: string;
  /** Further programs by name. Each becomes one file, NAME.cjs, so that a refresh cannot pull code from under it. */
  readonly programs: Readonly<Record<string, string>>;
  /** A folder of YAML files, parsed at build time into `generated/templates.ts`. */
  readonly templates?: string;
  /** Further files, folders or globs to copy into the charm. */
  readonly files?: readonly string[];
  /** False for a project that checks its types in a step of its own. */
  readonly checkTypes: boolean;
  /** By package, the imports that it makes for features that the charm never uses. They are left out, and throw if used. */
  readonly omit: Readonly<Record<string, readonly string[]>>;
}

export interface Project extends Settings {
  readonly root: string;
  readonly name: string;
  readonly hasContainers: boolean;
}

const isText = (value: unknown): boolean => typeof value === "string";
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const SHAPES: Readonly<Record<keyof Settings, readonly [words: string, fits: (value: unknown) => boolean]>> = {
  entry: ["a path", isText],
  programs: ["a map of paths", (value) => isMapping(value) && Object.values(value).every(isText)],
  templates: ["a path", isText],
  files: ["a list of paths", isTexts],
  checkTypes: ["true or false", (value) => typeof value === "boolean"],
  omit: ["a map of lists", (value) => isMapping(value) && Object.values(value).every(isTexts)],
};

export function readProject(root: string): Project {
  const metadata = readYaml(join(root, "metadata.yaml")) as { name?: string; containers?: unknown } | undefined;
  if (!metadata?.name)
    throw new Error(`${root} holds no metadata.yaml with a name; give the charm's folder, or run charm-pack init`);
  const settings = readSettings(root);
  if (!existsSync(join(root, settings.entry))) {
    throw new Error(`${root} has no ${settings.entry}; write it, or name the entry in package.json as charm.entry`);
  }
  // The bundler reports real paths, and they are compared with this one.
  return { ...settings, root: realpathSync(root), name: metadata.name, hasContainers: Boolean(metadata.containers) };
}

function readSettings(root: string): Settings {
  const { charm } = (readYaml(join(root, "package.json")) ?? {}) as { charm?: Partial<Settings> };
  for (const [key, value] of Object.entries(charm ?? {})) {
    if (!Object.hasOwn(SHAPES, key))
      throw new Error(
        `package.json: there is no setting charm.${key}; did you mean ${nearest(key, Object.keys(SHAPES))}?`,
      );
    const [words, fits] = SHAPES[key as keyof Settings];
    if (!fits(value)) throw new Error(`package.json: charm.${key} must be ${words}`);
  }
  return { entry: "src/main.ts", programs: {}, checkTypes: true, omit: {}, ...charm };
}
