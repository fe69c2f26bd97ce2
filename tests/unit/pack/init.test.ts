import { globSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { init } from "../../../src/pack/init.ts";
import { folderWith } from "../../support/packaging/folders.ts";

const read = (root: string, path: string) => readFileSync(join(root, path), "utf8");
const NPM_INIT = {
  name: "@team/Web_Shop",
  type: "commonjs",
  scripts: { test: 'echo "Error: no test specified" && exit 1' },
};

test("the charm has at most 60 lines of source, with its template", () => {
  const root = folderWith();
  init(root, "shop");
  const sources = globSync("{src,templates}/*", { cwd: root }).sort();
  expect(sources).toEqual(["src/charm.ts", "src/main.ts", "templates/web.yaml"]);
  expect(sources.flatMap((path) => read(root, path).match(/\n/g)).length).toBeLessThanOrEqual(60);
});

test.each([
  ["clean", (text: string) => text],
  ["with a byte-order mark and CRLF", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("it adds to the package.json of npm init, %s, and takes the name from it", (_, save) => {
  const root = folderWith({ "package.json": save(JSON.stringify({ ...NPM_INIT, dependencies: { a: "1" } }, null, 2)) });
  expect(init(root)).toContain('set "type" to "module", since the charm is an ES module');
  expect(JSON.parse(read(root, "package.json"))).toEqual({
    name: "@team/Web_Shop",
    type: "module",
    scripts: { test: "charm-pack --check && node --test", build: "charm-pack" },
    dependencies: { a: "1" },
    charm: { templates: "templates" },
  });
  expect(read(root, "metadata.yaml")).toMatch(/^name: web-shop\n/);
});

test("it keeps the project's own scripts, settings and set-up files, and says so", () => {
  const manifest = { scripts: { build: "make" }, charm: { files: ["rules"] } };
  const root = folderWith({ "package.json": JSON.stringify(manifest), ".gitignore": "mine" });
  expect(init(root, "shop").filter((line) => line.startsWith("kept"))).toEqual([
    "kept your .gitignore: it should ignore generated/ and *.charm",
    'kept your script build: the charm\'s would be "charm-pack"',
  ]);
  expect([read(root, ".gitignore"), JSON.parse(read(root, "package.json"))]).toMatchObject(["mine", manifest]);
});

test.each([
  [
    { "src/main.ts": "", "config.yaml": "" },
    "shop",
    "init overwrites nothing, and cannot write config.yaml, src/main.ts;",
  ],
  [{ test: "" }, "shop", "cannot write test/charm.test.ts; run it in an empty folder"],
  [{ "package.json": "{,}" }, "shop", "package.json is not a JSON object; correct it"],
  [{}, "shop-2", 'Juju does not take "shop-2" as a name; run charm-pack init NAME'],
])("beside %j, as %s, it writes nothing", (files, name, message) => {
  const root = folderWith(files);
  const before = globSync("**", { cwd: root });
  expect(() => init(root, name)).toThrow(message);
  expect(globSync("**", { cwd: root })).toEqual(before);
});

test("without a package.json, the folder gives the name", () => {
  const root = join(folderWith(), "My Shop");
  mkdirSync(root);
  init(root);
  expect(JSON.parse(read(root, "package.json")).name).toBe("my-shop");
});
