import { spawnSync } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { shell } from "./packaging/commands.ts";
import { ROOT } from "./paths.ts";
import { scratch } from "./processes.ts";

/** The commit of the first release, whose stored state has format 1. */
export const FIRST_RELEASE = "a45178f";

/** The last commit whose roles and pods were as wide as upstream's. */
export const WIDE_RELEASE = "5aab289";

/** What it and the releases before it made, and a refresh deletes. */
export const UNUSED_ROLES = [
  "ClusterRole/csi-nodeplugin-role",
  "ClusterRole/system:cloud-node-controller",
  "ClusterRoleBinding/csi-nodeplugin-binding",
  "ClusterRoleBinding/system:cloud-node-controller",
];

/** False in a copy without the project's history, such as a shallow clone. */
export function hasRelease(commit: string) {
  return spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: ROOT }).status === 0;
}

/** The charm that this commit's own packer makes of it. It is kept under .tools/. */
export async function packedRelease(commit: string) {
  const out = join(ROOT, ".tools/releases", commit);
  const packed = () => globSync(join(out, "*.charm"))[0];
  if (packed()) return packed();
  const copy = scratch("release");
  try {
    const script = `git -C "$ROOT" archive ${commit} | tar -x; ln -s "$ROOT/node_modules" .; node src/pack/cli.ts --out "$OUT"`;
    await shell(script, copy.path, { ROOT, OUT: out });
  } finally {
    copy.remove();
  }
  return packed();
}
