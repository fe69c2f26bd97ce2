import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Project } from "./project.ts";

/** For a project without a tsconfig.json: strict, and with imports resolved as the bundler resolves them. */
const USUAL_FLAGS = [
  ...["--ignoreConfig", "--strict", "--skipLibCheck", "--allowImportingTsExtensions", "--allowJs"],
  ...["--target", "es2024", "--module", "preserve", "--types", "node"],
];

/** Throws the compiler's complaints. The bundler drops types unread, so a wrong one would first show in a hook. */
export function checkTypes({ root, entry, programs }: Project): void {
  const compiler = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin/tsc");
  const hasConfig = existsSync(join(root, "tsconfig.json"));
  const what = hasConfig ? ["--project", "."] : [...USUAL_FLAGS, entry, ...Object.values(programs)];
  const { status, stdout, stderr } = spawnSync(process.execPath, [compiler, "--noEmit", "--pretty", "false", ...what], {
    cwd: root,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== 0) throw new Error(`the charm has type errors; correct them first\n${(stdout + stderr).trimEnd()}`);
}
