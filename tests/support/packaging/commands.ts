import { execFile } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../paths.ts";
import { folderWith } from "./folders.ts";

/** As in a user's shell that has this Node, and none of the checkout's npm tools. */
const PATH = [
  dirname(process.execPath),
  ...(process.env.PATH ?? "").split(":").filter((folder) => !folder.includes("node_modules")),
].join(":");
const QUIET_NPM = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" };

export function tryShell(script: string, cwd: string, variables: Record<string, string> = {}) {
  const env = { ...process.env, ...QUIET_NPM, NODE_ENV: undefined, PATH, ...variables };
  return new Promise<{ code: number | string; stdout: string; stderr: string }>((resolve) => {
    execFile(
      "bash",
      ["--norc", "-euo", "pipefail", "-c", script],
      { cwd, env, maxBuffer: Infinity },
      (error, stdout, stderr) => resolve({ code: error ? (error.code ?? "killed") : 0, stdout, stderr }),
    );
  });
}

/** Returns stdout, and throws all output if the script fails. */
export async function shell(script: string, cwd: string, variables: Record<string, string> = {}) {
  const { code, stdout, stderr } = await tryShell(script, cwd, variables);
  if (code !== 0) throw new Error(`${script} ended with ${code}:\n${stdout}${stderr}`);
  return stdout.trim();
}

/** What a clone would hold if the working tree were committed. */
export async function cleanCopy() {
  const copy = folderWith();
  const listed = await shell("git ls-files --cached --others --exclude-standard -z", ROOT);
  for (const file of listed.split("\0").filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(copy, file));
  }
  return copy;
}
