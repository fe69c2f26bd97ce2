import { cpSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { Juju, ROOT } from "../support/index.ts";
import { openCharm } from "../support/juju/charm-file.ts";
import { cleanCopy, shell, tryShell } from "../support/packaging/commands.ts";
import { folderWith } from "../support/packaging/folders.ts";

const PACK_OURS = "npx --no-install charm-pack node_modules/openstack-integrator";
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;
const UNCONFIGURED = { name: "blocked", message: expect.stringMatching(/^missing credentials: /) };

async function statusOnDeploy(charm: string) {
  const juju = await Juju.start();
  try {
    const { name, message } = (await juju.deploy({ charm })).status;
    return { name, message };
  } finally {
    await juju.stop();
  }
}

const SOURCES = {
  "an npm pack tarball": async (copy: string) => {
    await shell(`ln -s ${ROOT}/node_modules .; npm pack`, copy);
    return globSync(join(copy, "*.tgz"))[0];
  },
  "a git URL": async (copy: string) => {
    const commit = "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm all";
    await shell(`git init -q; git add .; ${commit}`, copy);
    return `git+file://${copy}`;
  },
};

describe.each(Object.keys(SOURCES))("installed from %s, outside the checkout", (source) => {
  const user = folderWith();

  beforeAll(async () => {
    const copy = await cleanCopy();
    const SOURCE = await SOURCES[source](copy);
    cpSync(join(copy, "examples/deployment-monitor"), user, { recursive: true });
    await shell('npm install "$SOURCE"', user, { SOURCE });
  });

  test("one command writes our charm, which deploys", async () => {
    const file = await shell(PACK_OURS, user);
    expect(file).toBe(`openstack-integrator_${ARCHITECTURE}.charm`);
    expect(await statusOnDeploy(join(user, file))).toEqual(UNCONFIGURED);
  });

  test("the example checks its types, passes its tests, packs and deploys", async () => {
    expect(await shell("npm test", user)).toMatch(/pass 4\n.*fail 0\n/);
    await shell("npm run build", user);
    const charm = join(user, `deployment-monitor_${ARCHITECTURE}.charm`);
    expect(await statusOnDeploy(charm)).toEqual({ name: "blocked", message: "set the server option" });
    const index = readFileSync(join((await openCharm(charm)).folder, "licenses/INDEX"), "utf8");
    const packages = index.match(/^\S+(?= .*\(npm\))/gm);
    expect(packages).toContain("openstack-integrator");
    expect(packages?.filter((name) => ["esbuild", "undici", "js-yaml"].includes(name))).toEqual([]);
  });

  test("it exports little", async () => {
    const names = (path) => shell(`node -p 'Object.keys(require("openstack-integrator/${path}")).join()'`, user);
    expect(await Promise.all(["framework", "testing", "health"].map(names))).toEqual([
      "ActionFailure,Charm,HookToolError,Problem,main",
      "Harness",
      "assess,readSnapshot",
    ]);
    await expect(names("dist/framework/tools.js")).rejects.toThrow("ERR_PACKAGE_PATH_NOT_EXPORTED");
  });

  test("its types catch a wrong option and hide what is internal", async () => {
    const code = `import type { Model } from "openstack-integrator/framework";
      import { isConfig } from "./generated/config.ts";
      export const use = (model: Model) => [model.config(isConfig).nameSpace, model.flushLeaderWrites()];`;
    writeFileSync(join(user, "src/wrong.ts"), code);
    const { stdout } = await tryShell("npx --no-install charm-pack --generate; npx --no-install tsc", user);
    expect(stdout.match(/Property '\w+' does not exist on type '\w+'/g)).toEqual([
      "Property 'nameSpace' does not exist on type 'Config'",
      "Property 'flushLeaderWrites' does not exist on type 'Model'",
    ]);
  });
});

test("charmcraft.yaml's build script, run without charmcraft, writes a charm that deploys", async () => {
  const [copy, stage, install] = [await cleanCopy(), folderWith(), folderWith()];
  const script = parse(readFileSync(join(copy, "charmcraft.yaml"), "utf8")).parts.app["override-build"];
  await shell(`ln -s ${ROOT}/.tools/env toolchain`, stage);
  await shell(script, copy, { CRAFT_STAGE: stage, CRAFT_PART_INSTALL: install });
  const listing = (cwd) => globSync("**", { cwd, exclude: ["manifest.yaml"] }).sort();
  expect(listing(install)).toEqual(listing((await openCharm()).folder));
  expect(await statusOnDeploy(install)).toEqual(UNCONFIGURED);
});
