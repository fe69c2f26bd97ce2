import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bundle } from "../../../src/pack/bundle.ts";
import { checkTypes } from "../../../src/pack/check-types.ts";
import { textFile } from "../../../src/pack/files.ts";
import { generate } from "../../../src/pack/generate.ts";
import { licenceFiles } from "../../../src/pack/licences.ts";
import { withCopies, writeArchive } from "../../../src/pack/pack.ts";
import { readProject } from "../../../src/pack/project.ts";
import { librariesToPack, runtimeFiles } from "../../../src/pack/runtime.ts";
import { folderWith } from "../../support/packaging/folders.ts";
import { ROOT } from "../../support/paths.ts";

const CHARM = { "metadata.yaml": "name: tiny", "src/main.ts": "" };
const texts = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, { content }]) => [path, Buffer.from(content).toString()]));

test("a module that the bundle leaves out throws a named error when it is used, and not before", async () => {
  const root = folderWith({
    ...CHARM,
    "package.json": JSON.stringify({ charm: { omit: { lib: ["heavy"] } } }),
    "node_modules/lib/index.js": 'import { Thing } from "heavy"; export const make = () => new Thing();',
    "src/main.ts": 'import { make } from "lib"; console.log("loaded"); make();',
  });
  const { files } = await bundle(readProject(root));
  const { stdout, stderr } = spawnSync(process.execPath, { input: files["main.cjs"].content, encoding: "utf8" });
  expect(stdout).toBe("loaded\n");
  expect(stderr).toContain(
    "OmittedModuleError: heavy was left out of this charm by charm.omit in package.json, but is used: Thing",
  );
});

test.for([
  ["only the framework uses it", "", false],
  [
    "the charm uses it too",
    'import { KubeConfig } from "@kubernetes/client-node/dist/config.js"; new KubeConfig();',
    true,
  ],
])("the Kubernetes client's YAML parser, where %s", async ([_, own, isBundled]) => {
  const root = folderWith({ ...CHARM, "src/main.ts": `export * from "${ROOT}/src/health/index.ts"; ${own}` });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  const { inputs } = await bundle(readProject(root));
  expect(inputs.some((input) => input.includes("/js-yaml/"))).toBe(isBundled);
});

describe("further files", () => {
  const copies = (files, more = {}) =>
    withCopies(
      { dispatch: textFile("") },
      folderWith({ ...more, "package.json": JSON.stringify({ charm: { files } }) }),
    );

  test("are named by path, folder or glob, and keep their mode", () => {
    const more = { "rules/a/b.yaml": "b", "tool.sh": "#!/bin/sh", "x.txt": "x", "y.md": "y", "lxd-profile.yaml": "p" };
    const files = copies(["./rules/", "tool.sh", "*.txt"], more);
    expect(Object.keys(files)).toEqual(["dispatch", "lxd-profile.yaml", "rules/a/b.yaml", "tool.sh", "x.txt"]);
    expect([files["tool.sh"].executable, files["x.txt"].executable]).toEqual([true, false]);
  });

  test.each([
    ["gone", "has gone, which matches no file; correct it or take it out"],
    ["../a", "has ../a, which is outside the charm's folder; move it inside"],
    ["dispatch", "takes in dispatch, which the packer writes itself; leave it out"],
  ])("%s is refused", (pattern, message) => {
    expect(() => copies([pattern], { dispatch: "" })).toThrow(`package.json: charm.files ${message}`);
  });
});

test.each([
  [{ file: [] }, "there is no setting charm.file; did you mean files?"],
  [{ files: "rules" }, "charm.files must be a list of paths"],
])("the settings %j are refused", (charm, message) => {
  const root = folderWith({ ...CHARM, "package.json": JSON.stringify({ charm }) });
  expect(() => readProject(root)).toThrow(`package.json: ${message}`);
});

test("files with a byte-order mark and CRLF give the same charm", async () => {
  const clean = {
    ...CHARM,
    "package.json": '{\n"charm": { "templates": "templates" }\n}',
    "config.yaml": "options:\n  text:\n    type: string\n    default: |\n      a\n      b\n",
    "templates/a.yaml": "a: |\n  b\n  c\n---\nd: e\n",
    dispatch: "#!/bin/sh\nexec ./bin/node ./charm.cjs\n",
  };
  const saved = Object.entries(clean).map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
  const packed = async (files) => {
    const project = readProject(folderWith(files));
    await generate(project);
    const { dispatch } = (await bundle(project)).files;
    const made = ["config", "templates"].map((name) =>
      readFileSync(join(project.root, `src/generated/${name}.ts`), "utf8"),
    );
    return [texts(withCopies({ dispatch }, project.root)), made];
  };
  expect(await packed(Object.fromEntries(saved))).toEqual(await packed(clean));
});

test("a type error stops the packer, also in a project without a tsconfig.json", () => {
  const root = folderWith({ ...CHARM, "src/main.ts": "export const port: string = process.pid;" });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  expect(() => checkTypes(readProject(root))).toThrow(
    "the charm has type errors; correct them first\nsrc/main.ts(1,14): error TS2322: Type 'number' is not assignable to type 'string'.",
  );
});

test.each([
  ["the usual dispatch", {}],
  [
    "a charm's own, with other flags,",
    { dispatch: "exec ./bin/node --no-opt --snapshot-blob ./node.snapshot ./charm.cjs" },
  ],
])("%s runs the bundle, also after an edit", async (_, own) => {
  const main = '#!/usr/bin/env node\nvoid import("node:path").then(({ sep }) => console.log(sep, "one é"));';
  const root = folderWith({ ...CHARM, ...own, "src/main.ts": main });
  const { files } = await bundle(readProject(root));
  expect(texts(files).dispatch).toBe(own.dispatch ?? readFileSync(join(ROOT, "dispatch"), "utf8"));
  mkdirSync(join(root, "bin"));
  symlinkSync(process.execPath, join(root, "bin/node"));
  for (const [path, { content }] of Object.entries(files)) writeFileSync(join(root, path), content);
  const dispatch = () => spawnSync("sh", ["dispatch"], { cwd: root, encoding: "utf8" }).stdout;
  expect(dispatch()).toBe("/ one é\n");
  writeFileSync(join(root, "main.cjs"), texts(files)["main.cjs"].replace("one", "two"));
  expect(dispatch()).toBe("/ two é\n");
});

describe("generated checks", () => {
  async function generated(files, name) {
    const root = folderWith({ ...CHARM, ...files });
    symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
    await generate(readProject(root));
    const file = join(root, "src/generated", name);
    return { module: await import(file), code: readFileSync(file, "utf8") };
  }

  test.each([
    ["{ type: object }", "run.tags"],
    ["{ type: [string, object], additionalProperties: true }", "run.tags"],
    ["{ oneOf: [{ type: string }, { type: object, properties: {} }] }", "run.tags"],
    ["{ type: object, properties: { inner: { type: object } } }", "run.tags.inner"],
  ])("the parameter %s, on which Juju 3.6 panics, is refused", async (schema, path) => {
    await expect(generated({ "actions.yaml": `run: { params: { tags: ${schema} } }` }, "actions.ts")).rejects.toThrow(
      `actions.yaml: ${path} takes a map but has no properties, on which Juju 3.6 panics; add "properties: {}"`,
    );
  });

  test("a part that aliases repeat is checked wherever it stands, by one function", async () => {
    const schemas = `Link:
      type: object
      properties:
        from: &end { type: object, required: [port], properties: { port: { type: integer }, via: { default: tcp } } }
        to: { type: array, items: *end }`;
    const { module, code } = await generated({ "src/schemas.yaml": schemas }, "schemas.ts");
    const link = { from: { port: 1 }, to: [{ port: 2 }] };
    expect([module.isLink(link), link.to]).toEqual([true, [{ port: 2, via: "tcp" }]]);
    expect(module.isLink({ ...link, to: [{ port: 2 }, { port: "3" }] })).toBe(false);
    expect(module.isLink.errors).toMatchObject([{ instancePath: "/to/1/port", message: "must be integer" }]);
    expect(code.match(/must be integer/g)).toHaveLength(1);
  });

  test("an option is required only if it has a default, even a false or empty one", async () => {
    const options = `options:
      on: { type: boolean, default: false }
      name: { type: string, default: "" }
      ratio: { type: float, default: null }
      port: { type: int }
      key: { type: secret }`;
    const { module, code } = await generated({ "config.yaml": options }, "config.ts");
    const base = { on: true, name: "" };
    const values = [base, { ...base, ratio: 1, port: 2, key: "k" }, { on: true }, { ...base, port: 1.5 }];
    expect(values.map((value) => module.isConfig(value))).toEqual([true, true, false, false]);
    expect(code.match(/^(on|name|ratio|port|key)\??: \w+/gm)).toEqual([
      "on: boolean",
      "name: string",
      "ratio?: number",
      "port?: number",
      "key?: string",
    ]);
  });

  test("each action gets a check, whatever its name and however little it declares", async () => {
    const actions =
      "wait-ready: { params: { who: { type: string, minLength: 2 } }, required: [who] }\nbare:\n2fa: {}\ns3cmd: {}";
    const { module, code } = await generated({ "actions.yaml": actions }, "actions.ts");
    const types = ["WaitReadyParams", "BareParams", "Action2FaParams", "S3CmdParams"];
    expect(Object.keys(module).sort()).toEqual(types.map((type) => `is${type}`).sort());
    expect(code.match(/(?<=^export interface )\w+/gm)).toEqual(types);
    const values = [{ who: "ab" }, { who: "😀" }, {}];
    expect(values.map((value) => module.isWaitReadyParams(value))).toEqual([true, false, false]);
  });

  test.each(["{ type: integer }", "{ default: 1 }", ""])(
    "the option `%s`, which has no type of Juju's, is refused",
    async (option) => {
      await expect(generated({ "config.yaml": `options:\n  port: ${option}` }, "config.ts")).rejects.toThrow(
        "config.yaml: option port needs one of the types string, secret, int, float, boolean",
      );
    },
  );

  test("empty YAML files declare nothing", async () => {
    const { module } = await generated({ "config.yaml": "# none\n", "actions.yaml": "" }, "config.ts");
    expect(module.isConfig({})).toBe(true);
  });
});

describe("the runtime", () => {
  const system = (...names) => ["linux-vdso.so.1", ...names.map((name) => `/lib/x86_64-linux-gnu/${name}`)];

  test("an official build needs no library packed", () => {
    const loaded = system("libdl.so.2", "libstdc++.so.6", "libgcc_s.so.1", "libc.so.6", "ld-linux-aarch64.so.1");
    expect(librariesToPack(loaded, undefined)).toEqual([]);
  });

  test("conda's own libraries are packed", () => {
    const loaded = [...system("libc.so.6"), "/env/bin/../lib/./libcares.so.2", "/env/bin/../lib/libstdc++.so.6"];
    expect(librariesToPack(loaded, "/env/lib")).toEqual(["/env/lib/libcares.so.2", "/env/lib/libstdc++.so.6"]);
  });

  test.each(["libnode.so.137", "libcrypto.so.3", "ld-musl-x86_64.so.1"])(
    "one that needs the system's %s is refused",
    (name) => {
      expect(() => librariesToPack(system(name), undefined)).toThrow(
        `this Node needs /lib/x86_64-linux-gnu/${name}, which a Juju machine may lack; pack with an official build of Node or conda-forge's`,
      );
    },
  );

  test("OpenSSL's paths lead nowhere, and keep their length", () => {
    const prefix = folderWith({ "bin/node": "" });
    const library = join(folderWith({ "libcrypto.so.3": `\0${prefix}/ssl\0${prefix}/lib\0` }), "libcrypto.so.3");
    const files = texts(runtimeFiles({ prefix, program: join(prefix, "bin/node"), libraries: [library] }));
    const nowhere = `/nonexistent${"/".repeat(prefix.length - 12)}`;
    expect(files["lib/libcrypto.so.3"]).toBe(`\0${nowhere}/ssl\0${nowhere}/lib\0`);
  });
});

describe("licences", () => {
  const manifest = (name, version) => JSON.stringify({ name, version, license: "MIT" });
  const official = (files) => ({ version: "24.1.0", prefix: folderWith(files), libraries: [], fromConda: false });

  test("cover each version of a package, a linked package and Node, but not the charm itself", () => {
    const root = folderWith({
      "package.json": manifest("own", "1.0.0"),
      "node_modules/@s/a/package.json": manifest("@s/a", "1.0.0"),
      "node_modules/@s/a/dist/package.json": '{ "type": "module" }',
      "node_modules/@s/a/license.md": "one",
      "node_modules/b/node_modules/@s/a/package.json": manifest("@s/a", "2.0.0"),
      "node_modules/b/node_modules/@s/a/COPYING": "two",
    });
    const linked = folderWith({ "package.json": manifest("linked", "3.0.0"), LICENSE: "three" });
    const inputs = ["src/main.ts", "node_modules/@s/a/dist/x.js", "node_modules/b/node_modules/@s/a/x.js"];
    const paths = [...inputs.map((input) => join(root, input)), join(linked, "x.js")];
    expect(texts(licenceFiles(root, paths, official({ LICENSE: "node" })))).toEqual({
      "licenses/@s/a-1.0.0/license.md": "one",
      "licenses/@s/a-2.0.0/COPYING": "two",
      "licenses/linked-3.0.0/LICENSE": "three",
      "licenses/nodejs-24.1.0/LICENSE": "node",
      "licenses/INDEX":
        "@s/a 1.0.0 (npm): MIT\n@s/a 2.0.0 (npm): MIT\nlinked 3.0.0 (npm): MIT\nnodejs 24.1.0 (official build): MIT\n",
    });
  });

  test.each([
    ["UNLICENSE", "free"],
    ["MIT-License.txt", "free"],
    ["Readme.md", 'This is provided\nto you "as is".'],
  ])("find one in %s", (name, text) => {
    const files = { "package.json": manifest("a", "1.0.0"), "license.js": "", [name]: text };
    const root = folderWith(
      Object.fromEntries(Object.entries(files).map(([it, text]) => [`node_modules/a/${it}`, text])),
    );
    const found = licenceFiles(root, [join(root, "node_modules/a/x.js")], official({ LICENSE: "node" }));
    expect(Object.keys(found).filter((path) => path.startsWith("licenses/a-"))).toEqual([`licenses/a-1.0.0/${name}`]);
  });

  test("an npm package without one stops the build", () => {
    const root = folderWith({ "node_modules/a/package.json": manifest("a", "1.0.0") });
    expect(() => licenceFiles(root, [join(root, "node_modules/a/x.js")], official({ LICENSE: "node" }))).toThrow(
      `a 1.0.0 would be packed without its licence text; put it in ${root}/node_modules/a/LICENSE`,
    );
  });

  test("so does a Node without one", () => {
    const runtime = official({});
    expect(() => licenceFiles("/charm", [], runtime)).toThrow(
      `nodejs 24.1.0 would be packed without its licence text; put Node's LICENSE in ${runtime.prefix}`,
    );
  });

  test("so does a conda package whose cache was cleaned", () => {
    const record = { name: "nodejs", version: "24.1.0", files: ["bin/node"], extracted_package_dir: "/nonexistent" };
    const prefix = folderWith({ "conda-meta/nodejs.json": JSON.stringify(record) });
    const runtime = { prefix, program: join(prefix, "bin/node"), libraries: [], fromConda: true };
    expect(() => licenceFiles("/charm", [], runtime)).toThrow(
      `nodejs 24.1.0 would be packed without its licence text; it was in conda's package cache, so remove ${prefix} and install it again`,
    );
  });
});

test("the same files give the same archive", async () => {
  const write = async () => readFileSync(await writeArchive({ a: textFile("a") }, "tiny", folderWith()));
  const first = await write();
  // The first entry's time and date, in the zip's DOS form: 2000-01-01 00:00.
  expect(first.readUInt32LE(10)).toBe(((20 << 9) | (1 << 5) | 1) << 16);
  expect(await write()).toEqual(first);
});

describe("the command", () => {
  const node = (args, cwd = ROOT) => {
    const { status, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
    return [status, stderr];
  };

  test.each([
    [{}, "holds no metadata.yaml with a name; give the charm's folder, or run charm-pack init"],
    [
      { "metadata.yaml": "name: tiny" },
      "has no src/main.ts; write it, or name the entry in package.json as charm.entry",
    ],
  ])("says what a folder lacks: %j", (files, message) => {
    const root = folderWith(files);
    expect(node([join(ROOT, "src/pack/cli.ts")], root)).toEqual([1, `charm-pack: ${root} ${message}\n`]);
  });

  test("tells an older Node what is needed", () => {
    const older = 'data:text/javascript,Object.defineProperty(process.versions, "node", { value: "20.1.0" })';
    expect(node(["--import", older, "src/pack/bin.js"])).toEqual([
      1,
      "charm-pack needs Node 24 or later, because a charm carries the Node that packs it. This is Node 20.1.0.\n" +
        "Put a newer one first on PATH: an official build, or `micromamba create -n charm -c conda-forge nodejs=24`.\n",
    ]);
  });
});
