import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, join, normalize } from "node:path";
import { parseAllDocuments } from "yaml";

// A charm's folder, as the packer and the test harness both read it.

export const DECLARATIONS = ["metadata.yaml", "config.yaml", "actions.yaml"];
const USUAL_FILES = [...DECLARATIONS, "lxd-profile.yaml", "README.md", "LICENSE", "icon.svg"];

/** A file's text without a byte-order mark, and with plain line ends. */
export function readText(file: string): string {
  const text = new TextDecoder().decode(readFileSync(file));
  if (/[\0\ufffd]/.test(text)) throw new Error(`${file} is not UTF-8 text; save it as UTF-8`);
  return text.replace(/\r\n?/g, "\n");
}

export function readYamlDocuments(file: string): unknown[] {
  return parseAllDocuments(readText(file), { merge: true }).map((document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${file}: ${error.message}`);
    return document.toJS({ maxAliasCount: -1 });
  });
}

/** Undefined for a file that is missing or holds nothing. */
export function readYaml(file: string): unknown {
  return existsSync(file) ? (readYamlDocuments(file)[0] ?? undefined) : undefined;
}

/** The files that go into the charm as they are: the usual ones, and those that `charm.files` in package.json names. */
export function copiedFiles(root: string): string[] {
  const { charm } = (readYaml(join(root, "package.json")) ?? {}) as { charm?: { files?: readonly string[] } };
  const further = (charm?.files ?? []).flatMap((pattern) => filesMatching(root, pattern));
  return [...new Set([...USUAL_FILES.filter((name) => existsSync(join(root, name))), ...further])];
}

function filesMatching(root: string, pattern: string): string[] {
  if (isAbsolute(pattern) || normalize(pattern).split("/").includes(".."))
    throw new Error(`package.json: charm.files has ${pattern}, which is outside the charm's folder; move it inside`);
  const paths = globSync([pattern, join(pattern, "**")], { cwd: root });
  const files = paths.filter((path) => statSync(join(root, path)).isFile());
  if (files.length === 0)
    throw new Error(`package.json: charm.files has ${pattern}, which matches no file; correct it or take it out`);
  return files.sort();
}
