import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "../processes.ts";

/** A scratch folder with these files. It goes with this process. */
export function folderWith(files: Record<string, string> = {}) {
  const { path } = scratch("files");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return path;
}
