import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { Juju, ROOT, shellBlocks } from "../support/index.ts";
import { openCharm } from "../support/juju/charm-file.ts";
import { cleanCopy, shell, tryShell } from "../support/packaging/commands.ts";
import { fiveStories } from "../support/packaging/five-stories.ts";
import { folderWith } from "../support/packaging/folders.ts";
import { newProject, packProject } from "../support/packaging/new-project.ts";

const PACK_OURS = shellBlocks("docs/reference/packaging.md", "Three ways to pack")[0].split("\n").at(-1);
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

describe.each([
  ["an npm pack tarball", "Deployment"],
  ["a git URL", "StatefulSet"],
] as const)("installed from %s, outside the checkout", (source, kind) => {
  const user = folderWith();
  let charm: string;
  beforeAll(async () => {
    await newProject(user, source);
    const template = join(user, "templates/web.yaml");
    writeFileSync(template, readFileSync(template, "utf8").replace("kind: Deployment", `kind: ${kind}`));
    charm = await packProject(user);
  });

  test("one command writes our charm, which deploys", async () => {
    const file = await shell(PACK_OURS, user);
    expect(file).toBe(`openstack-integrator_${ARCHITECTURE}.charm`);
    expect(await statusOnDeploy(join(user, file))).toEqual(UNCONFIGURED);
  });

  test("the charm that init writes passes its own tests, and is packed without what it never uses", async () => {
    expect(await shell("npm test", user)).toMatch(/pass 4\n.*fail 0\n/);
    expect(charm).toBe(join(user, `shop_${ARCHITECTURE}.charm`));
    const index = readFileSync(join((await openCharm(charm)).folder, "licenses/INDEX"), "utf8");
    const packages = index.match(/^\S+(?= .*\(npm\))/gm);
    expect(packages).toContain("openstack-integrator");
    expect(packages?.filter((name) => ["esbuild", "undici", "js-yaml"].includes(name))).toEqual([]);
  });

  describe(`that charm, with a ${kind} and only a Role`, () => fiveStories(() => charm, kind));

  test("it exports little", async () => {
    const names = (path) => shell(`node -p 'Object.keys(require("openstack-integrator/${path}")).join()'`, user);
    expect(await Promise.all(["framework", "testing", "health", "kubernetes"].map(names))).toEqual([
      "ActionFailure,Charm,HookToolError,Problem,main",
      "Harness",
      "assess,readSnapshot",
      "Workloads,fill",
    ]);
    await expect(names("dist/framework/tools.js")).rejects.toThrow("ERR_PACKAGE_PATH_NOT_EXPORTED");
  });

  test("the packer stops at a wrong option, and at what is internal", async () => {
    const code = `import type { Model } from "openstack-integrator/framework";
      import { isConfig } from "./generated/config.ts";
      export const use = (model: Model) => [model.config(isConfig).nameSpace, model.flushLeaderWrites()];`;
    writeFileSync(join(user, "src/wrong.ts"), code);
    const { code: status, stderr } = await tryShell("npx --no-install charm-pack", user);
    expect([status, ...stderr.match(/Property '\w+' does not exist on type '\w+'/g)]).toEqual([
      1,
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
