import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../support/paths.ts";

const SOURCES = globSync("src/**/*.ts", { cwd: ROOT }).filter((file) => !file.includes("/generated/"));
const matching = (pattern: RegExp) =>
  SOURCES.filter((file) => pattern.test(readFileSync(join(ROOT, file), "utf8"))).sort();

test("only a component and the migration name a component", () => {
  const naming = matching(/cinder|manila|cloudController|CLOUD_CONTROLLER|cloud-controller/i);
  expect(naming.filter((file) => !/^src\/charm\/(components|migration)\//.test(file))).toEqual([]);
});

test("one object logs in", () => {
  expect(matching(/\blogIn\(/)).toEqual(["src/charm/login/logins.ts", "src/openstack/keystone.ts"]);
});

test("the decisions wait for nothing, and read no clock", () => {
  expect(matching(/\b(await|async) |Date\.now/).filter((file) => file.includes("/decide/"))).toEqual([]);
});
