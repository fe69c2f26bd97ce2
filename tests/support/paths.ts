import { existsSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/** KUBERNETES_BIN names a folder with another version of the Kubernetes servers. */
export function binary(name: string) {
  const other = process.env.KUBERNETES_BIN && join(process.env.KUBERNETES_BIN, name);
  return other && existsSync(other) ? other : join(ROOT, ".tools/env/bin", name);
}
