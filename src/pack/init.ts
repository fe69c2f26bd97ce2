import { existsSync, globSync, lstatSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readText } from "../base/charm-folder.ts";
import { isMapping, type Mapping, parseJson } from "../base/json.ts";

const SCAFFOLD = join(import.meta.dirname, "../../scaffold");
const PLACEHOLDER = "my-charm";
/** Juju's rule for the name of a charm or an application. */
const CHARM_NAME = /^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$/;
/** npm leaves a .gitignore out of a package. */
const RENAMED: Readonly<Record<string, string>> = { gitignore: ".gitignore" };
/** A project may have its own of these, and the charm works with them. */
const KEPT: Readonly<Record<string, string>> = {
  ".gitignore": "it should ignore generated/ and *.charm",
  "tsconfig.json": "it needs allowImportingTsExtensions, and node among its types",
};
const SCRIPTS = { test: "charm-pack --check && node --test", build: "charm-pack" };
/** The test script that `npm init` writes. */
const NO_TESTS = /^echo "Error: no test specified"/;

/** Writes a new charm into the folder, and returns what to tell the user. It writes nothing if a file is in the way. */
export function init(root: string, givenName?: string): string[] {
  const manifest = readManifest(root);
  const name = charmName(givenName, manifest, root);
  const files = globSync("**", { cwd: SCAFFOLD })
    .filter((source) => statSync(join(SCAFFOLD, source)).isFile())
    .map((source) => ({ source, path: RENAMED[source] ?? source }))
    .sort((a, b) => a.path.localeCompare(b.path, "en"));
  const taken = files.map(({ path }) => path).filter((path) => isTaken(root, path));
  const inTheWay = taken.filter((path) => !KEPT[path]);
  if (inTheWay.length > 0)
    throw new Error(`init overwrites nothing, and cannot write ${inTheWay.join(", ")}; run it in an empty folder`);
  const { merged, notes } = withCharm(manifest, name);
  const lines = files.map(({ source, path }) => {
    if (taken.includes(path)) return `kept your ${path}: ${KEPT[path]}`;
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), readText(join(SCAFFOLD, source)).replaceAll(PLACEHOLDER, name), { flag: "wx" });
    return `wrote ${path}`;
  });
  writeFileSync(join(root, "package.json"), `${JSON.stringify(merged, undefined, 2)}\n`);
  return [...lines, "added to package.json", ...notes, `Test ${name} with npm test, and pack it with npm run build.`];
}

/** Whether something has that path, or a file stands where its folder would be. */
function isTaken(root: string, path: string): boolean {
  const folder = statSync(join(root, dirname(path)), { throwIfNoEntry: false });
  return folder?.isFile() || lstatSync(join(root, path), { throwIfNoEntry: false }) !== undefined;
}

function readManifest(root: string): Mapping {
  const file = join(root, "package.json");
  const manifest = existsSync(file) ? parseJson(readText(file)) : {};
  if (isMapping(manifest)) return manifest;
  throw new Error(`${file} is not a JSON object; correct it, for npm cannot read it either`);
}

function charmName(given: string | undefined, manifest: Mapping, root: string): string {
  const found = basename(typeof manifest.name === "string" ? manifest.name : root);
  const name = given ?? found.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  if (CHARM_NAME.test(name)) return name;
  const rule = "lower-case words that each hold a letter, joined by hyphens";
  throw new Error(`Juju does not take "${name}" as a name; run charm-pack init NAME, with ${rule}`);
}

/** The manifest with what the charm needs. Of the values that it has, only two defaults of `npm init` give way. */
function withCharm(manifest: Mapping, name: string): { merged: Mapping; notes: string[] } {
  const mapAt = (key: string): Mapping => (isMapping(manifest[key]) ? manifest[key] : {});
  const own = Object.entries(mapAt("scripts")).filter(([, command]) => !NO_TESTS.test(String(command)));
  const scripts: Mapping = { ...SCRIPTS, ...Object.fromEntries(own) };
  const charm = { templates: "templates", ...mapAt("charm") };
  const notes = Object.entries(SCRIPTS)
    .filter(([key, command]) => scripts[key] !== command)
    .map(([key, command]) => `kept your script ${key}: the charm's would be "${command}"`);
  if (manifest.type === "commonjs") notes.push('set "type" to "module", since the charm is an ES module');
  return { merged: { name, ...manifest, type: "module", scripts, charm }, notes };
}
