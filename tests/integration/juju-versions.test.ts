// What the framework must make up for in one release of Juju or another.
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { JUJU_VERSIONS, Juju } from "../support/index.ts";
import { readArguments } from "../support/juju/parameters.ts";
import { probeCharm } from "../support/packaging/probe-charm.ts";

const [JUJU_3, JUJU_4] = JUJU_VERSIONS;
let charm: string;
beforeAll(() => {
  charm = probeCharm();
});

async function deploy(version: string) {
  const juju = await Juju.start({ version });
  onTestFinished(() => juju.stop());
  const app = await juju.deploy({ charm, settle: false });
  /** What a handler gets from these words of `juju run`. */
  async function params(words: string[], areStrings = false) {
    const code = "(_, action) => ({ ...action.params(() => true), code: undefined })";
    return JSON.parse((await app.run("call", { code, ...readArguments(words, areStrings) })).results.json);
  }
  return { juju, app, params };
}

describe("parameters", () => {
  test.each(JUJU_VERSIONS)("text, numbers and booleans arrive as typed on Juju %s", async (version) => {
    const { params } = await deploy(version);
    const text = 'a: "b"\n\tc\\n \\ \x07\x1b\x7f\u00a0\u2028\u{e0001} é 😀 "';
    expect(await params([`text=${text}`, "map={a: b}"], true)).toEqual({ text, map: "{a: b}" });
    expect(await params(["text=2030-01-31", "count=5", "flag=no"])).toEqual({
      text: "2030-01-31",
      count: 5,
      flag: false,
    });
  });

  test("Juju 3.6 passes a map on, but panics if its schema has no properties", async () => {
    const { params } = await deploy(JUJU_3);
    expect(await params(["map={a: {b: [1]}}"])).toEqual({ map: { a: { b: [1] } } });
    await expect(params(["bare.a=b"])).rejects.toThrow("schema error caused a panic");
  });

  test("Juju 4.0 turns a map into Go's text", async () => {
    const { params } = await deploy(JUJU_4);
    expect(await params(["map={c: null, a: [x, z]}"])).toEqual({ map: "map[a:[x z] c:<nil>]" });
  });
});

describe("secret-remove", () => {
  async function withRevisions(version: string) {
    const { juju, app } = await deploy(version);
    const secret = juju.store("probe", { key: "1" });
    for (let revision = 2; revision <= 10; revision++) secret.set({ key: `${revision}` });
    const fire = async () => (await app.leader.fire({ name: "secret-remove", secret, revision: 1 })).code;
    return { juju, secret, fire };
  }

  test.each([
    ["3.6.9", true],
    ["3.6.10", true],
    ["3.6.11", false],
    [JUJU_4, false],
  ])("on Juju %s revision 10 outlives the removal of revision 1, which is skipped: %s", async (version, firstStays) => {
    const { secret, fire } = await withRevisions(version);
    expect([await fire(), secret.revisions.has(1), secret.content]).toEqual([0, firstStays, { key: "10" }]);
  });

  test.each(["3.6.10", "3.6.11"])("on Juju %s a secret that is gone is left alone", async (version) => {
    const { juju, secret, fire } = await withRevisions(version);
    juju.removeSecret(secret.id);
    expect([await fire(), juju.calls.filter(({ tool }) => tool === "secret-remove")]).toEqual([0, []]);
  });

  test("the packed charm does not deploy before 3.6.11", async () => {
    const { juju } = await deploy("3.6.10");
    await expect(juju.deploy({ settle: false })).rejects.toThrow("requires Juju version >= 3.6.11");
  });
});
