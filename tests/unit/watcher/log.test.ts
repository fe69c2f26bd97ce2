import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { registerSecret } from "../../../src/base/redact.ts";
import { logger } from "../../../src/watcher/log.ts";
import { scratch } from "../../support/processes.ts";

let folder: ReturnType<typeof scratch>;
beforeEach(() => {
  folder = scratch("watcher-log");
});
afterEach(() => folder.remove());

test("the log is two files of a bounded size, and keeps the newest line", () => {
  const log = logger(folder.path);
  for (let line = 0; line < 1000; line++) log(`${line} ${"x".repeat(2000)}`);
  const names = readdirSync(folder.path).sort();
  expect(names).toEqual(["watcher.log", "watcher.log.1"]);
  for (const name of names) expect(statSync(join(folder.path, name)).size).toBeLessThan(130 * 1024);
  expect(readFileSync(join(folder.path, "watcher.log"), "utf8")).toMatch(/Z 999 x+\.\.\.\n$/);
});

test("an entry is one line, without secrets", () => {
  registerSecret("a-very-secret-token");
  logger(folder.path)("refused\na-very-secret-token");
  expect(readFileSync(join(folder.path, "watcher.log"), "utf8")).toMatch(/^\S+ refused \[redacted\]\n$/);
});
