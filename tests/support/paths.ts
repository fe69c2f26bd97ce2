import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

export const binary = (name: string) => join(ROOT, ".tools/env/bin", name);
