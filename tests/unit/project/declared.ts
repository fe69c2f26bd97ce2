import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../../support/paths.ts";

export const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

export const { options } = parse(read("config.yaml"));
export const actions = parse(read("actions.yaml"));
export const metadata = parse(read("metadata.yaml"));
export const endpoints = { ...metadata.provides, ...metadata.requires };
