import { cpSync, globSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { packedCharm, ROOT } from "../support/index.ts";
import { openCharm } from "../support/juju/charm-file.ts";
import { shell, tryShell } from "../support/packaging/commands.ts";
import { folderWith } from "../support/packaging/folders.ts";

const CHARMCRAFT = join(ROOT, ".tools/charmcraft/bin");
const PREFIX = dirname(dirname(process.execPath));
const JAMMY_GLIBC_MINOR = 35;
const C_LIBRARY = /^(linux-vdso|ld-linux[\w-]*|lib(c|m|dl|rt|pthread))\.so/;
const yaml = (file) => parse(readFileSync(file, "utf8"));
const ownHome = () => ({ HOME: folderWith(), XDG_RUNTIME_DIR: folderWith() });

let folder: string;
beforeAll(async () => {
  ({ folder } = await openCharm());
});

describe("charmcraft", () => {
  test("analyse finds no error and no warning", async () => {
    const report = await shell(`${CHARMCRAFT}/charmcraft analyse --format json "$FILE"`, folderWith(), {
      ...ownHome(),
      FILE: packedCharm(),
    });
    const applied = JSON.parse(report).filter(
      (check) => check.check_type === "lint" && check.result !== "nonapplicable",
    );
    expect(Object.fromEntries(applied.map(({ name, result }) => [name, result]))).toEqual({
      entrypoint: "ok",
      "juju-actions": "ok",
      "juju-config": "ok",
      metadata: "ok",
      "naming-conventions": "ok",
    });
  });

  const load = (edit = (text: string) => text) => {
    const project = folderWith({ "charmcraft.yaml": edit(readFileSync(join(ROOT, "charmcraft.yaml"), "utf8")) });
    for (const file of ["metadata.yaml", "config.yaml", "actions.yaml"]) cpSync(join(ROOT, file), join(project, file));
    return tryShell(`${CHARMCRAFT}/python ${ROOT}/tests/support/packaging/charmcraft_project.py`, project, ownHome());
  };

  test("its model takes charmcraft.yaml, and plans a native build for each base and architecture", async () => {
    const { code, stdout, stderr } = await load();
    expect(code, stderr).toBe(0);
    const declared = {
      name: "openstack-integrator",
      options: Object.keys(yaml(join(ROOT, "config.yaml")).options).sort(),
      actions: Object.keys(yaml(join(ROOT, "actions.yaml"))).sort(),
    };
    expect(JSON.parse(stdout)).toEqual(
      ["ubuntu@22.04", "ubuntu@24.04"].flatMap((base) =>
        ["amd64", "arm64"].map((arch) => ({ ...declared, base, on: arch, for: arch })),
      ),
    );
  });

  test("that model does look inside parts", async () => {
    const { code, stderr } = await load((text) => text.replace("override-build", "overide-build"));
    expect(code).toBe(1);
    expect(stderr).toContain("overide-build");
  });

  test("it builds with the Node that make uses", () => {
    const [, pinned] = /nodejs=([\d.]+)/.exec(readFileSync(join(ROOT, "environment.yml"), "utf8"));
    expect(yaml(join(ROOT, "charmcraft.yaml")).parts.node["override-build"]).toContain(`version=${pinned}.`);
  });

  test("its node part refuses a download with another checksum", async () => {
    const work = folderWith({ "bin/curl": "#!/bin/sh\necho other > node.tar.gz\n" });
    const script = yaml(join(ROOT, "charmcraft.yaml")).parts.node["override-build"];
    const variables = { CRAFT_ARCH_BUILD_FOR: "arm64", CRAFT_PART_INSTALL: join(work, "install") };
    const { code, stdout } = await tryShell(`PATH=${work}/bin:$PATH\n${script}`, work, variables);
    expect([code, stdout]).toEqual([1, "node.tar.gz: FAILED\n"]);
    expect(globSync("install", { cwd: work })).toEqual([]);
  });
});

describe("the packed Node", () => {
  const binaries = () => globSync("{bin,lib}/*", { cwd: folder });
  const print = async (code) => JSON.parse(await shell(`env -i ./bin/node -p "$CODE"`, folder, { CODE: code }));

  test("needs no glibc symbol newer than Ubuntu 22.04's", () => {
    // Every symbol version that a file needs is named in its string table.
    const needed = binaries().flatMap((file) =>
      [...readFileSync(join(folder, file), "latin1").matchAll(/\0GLIBC_(2\.(\d+)[\d.]*|ABI_\w+)(?=\0)/g)].map(
        ([, version, minor]) => ({ file, version, minor: Number(minor ?? Infinity) }),
      ),
    );
    expect(needed.map(({ file }) => file)).toContain("bin/node");
    expect(needed.filter(({ minor }) => minor > JAMMY_GLIBC_MINOR)).toEqual([]);
  });

  test("loads all that is packed, and from outside only the C library", async () => {
    const loaded = await print("JSON.stringify(process.report.getReport().sharedObjects.map(path.normalize))");
    const others = loaded.filter((path) => !C_LIBRARY.test(basename(path)));
    expect(others.sort()).toEqual(globSync(join(folder, "lib/*")).sort());
  });

  test("names no file under the prefix that it was installed in", () => {
    expect(binaries().filter((file) => readFileSync(join(folder, file)).includes(`${PREFIX}/`))).toEqual([]);
  });

  test("trusts its own CA roots with no environment", async () => {
    const [roots, isBundled] = await print(`JSON.stringify([
      tls.getCACertificates("default").map((pem) => new crypto.X509Certificate(pem).subject.split("CN=")[1]),
      util.isDeepStrictEqual(tls.getCACertificates("default"), tls.getCACertificates("bundled")),
    ])`);
    expect(roots).toContain("ISRG Root X1");
    expect(isBundled).toBe(true);
  });

  test("runs dispatch with no PATH, and says that it needs Juju", async () => {
    const copy = join(folderWith(), "charm");
    const { code, stderr } = await tryShell(`cp -al "$CHARM" ${copy}; cd ${copy}; env -i PATH= ./dispatch`, ROOT, {
      CHARM: folder,
    });
    expect(code).toBe(1);
    expect(stderr).toMatch(/^Error: JUJU_UNIT_NAME is not set: a charm runs only under Juju's unit agent\n/);
  });
});

describe("the archive", () => {
  test("has a manifest for both bases, executable entry points and no node_modules", () => {
    const architectures = [process.arch === "x64" ? "amd64" : process.arch];
    expect(yaml(join(folder, "manifest.yaml"))).toEqual({
      bases: ["22.04", "24.04"].map((channel) => ({ name: "ubuntu", channel, architectures })),
    });
    for (const file of ["dispatch", "bin/node"]) expect(statSync(join(folder, file)).mode & 0o100).toBe(0o100);
    expect(globSync("**/node_modules", { cwd: folder })).toEqual([]);
  });

  test("has our licence, and a text for all that it bundles but public-domain SQLite", () => {
    expect(readFileSync(join(folder, "LICENSE"), "utf8")).toContain("Apache License");
    const index = readFileSync(join(folder, "licenses/INDEX"), "utf8");
    const listed = [...index.matchAll(/^(\S+) (\S+) \(/gm)].map(([, name, version]) => ({ name, version }));
    const bare = listed.filter(
      ({ name, version }) => globSync(join(folder, `licenses/${name}-${version}/*`)).length === 0,
    );
    expect(bare.map(({ name }) => name)).toEqual(["libsqlite"]);
    expect(listed.map(({ name }) => name)).toEqual(
      expect.arrayContaining(["@kubernetes/client-node", "yaml", "nodejs", "openssl", "icu", "libstdcxx", "libgcc"]),
    );
  });
});
