import { afterAll, beforeAll, expect, test } from "vitest";
import { type Application, Juju } from "../support/index.ts";
import { probeCharm } from "../support/packaging/probe-charm.ts";

const AWKWARD = "a: 'b' \"c\" #d\n\t\\ \u0000\u007f\u0085\u2028\ufeff é 😀 <&> ";
let juju: Juju;
let app: Application;

/** Runs `code` in an action. It travels as text, so its one input goes as JSON. */
async function call(code, input: unknown = null, unit = app.leader) {
  const outcome = await unit.run("call", { code: `(model) => (${code})(model, ${JSON.stringify(input)})` });
  if (outcome.status !== "completed") throw new Error(outcome.message);
  return JSON.parse(outcome.results.json);
}
const follower = () => app.units.find((unit) => unit !== app.leader);

beforeAll(async () => {
  juju = await Juju.start();
  app = await juju.deploy({ charm: probeCharm(), units: 2 });
});
afterAll(() => juju?.stop());

test("every unit and the application show a message that looks like a flag", () => {
  for (const { status } of [app, ...app.units]) expect(status).toMatchObject({ name: "active", message: "--ready" });
});

test("unit state keeps awkward text, and deletes a key that looks like a flag", async () => {
  await call((model, text) => model.state.set("-k", text), AWKWARD);
  expect(await call((model) => [model.state.get("-k"), model.state.delete("-k")][0])).toBe(AWKWARD);
  expect(app.leader.state).toEqual({ "framework-placeholder": "true" });
});

test("relation data goes both ways, and a follower reads its application's as empty", async () => {
  const db = await app.relate("db", { name: "pg", units: [{ host: "h" }], app: { port: "010" } });
  const seen = await call((model, text) => {
    const [relation] = model.relations("db");
    relation.write("application", { text, flag: "yes" });
    return [relation.remoteApplication, relation.remoteUnits, relation.read("pg/0").host, relation.read("pg")];
  }, AWKWARD);
  expect(seen).toEqual(["pg", ["pg/0"], "h", { port: "010" }]);
  expect(db.bag("probe")).toEqual({ text: AWKWARD, flag: "yes" });
  expect(await call((model) => model.relations("db")[0].read("probe"), null, follower())).toEqual({});
});

test("the leader and its peer read the newest content of the application's secret, never through argv", async () => {
  const read = (model) => model.secrets.own("state");
  const save = (model, key) => model.secrets.saveOwn("state", { key });
  expect(await call(read)).toBeNull();
  await call(save, "first-value");
  expect(await call(read, null, follower())).toEqual({ key: "first-value" });
  await call(save, AWKWARD);
  expect([await call(read), await call(read, null, follower())]).toEqual([{ key: AWKWARD }, { key: AWKWARD }]);
  expect(juju.calls.filter(({ tool, args }) => tool.startsWith("secret") && `${args}`.includes("first"))).toEqual([]);
});

test("a shared secret is granted once, and its URI goes into the application's data", async () => {
  const share = (model) => {
    model.secrets.saveOwn("login", { password: "shared" });
    model.relations("db")[0].shareSecret("login", "login");
  };
  await call(share);
  await call(share);
  const secret = juju.secret(await call((model) => model.relations("db")[0].read("probe").login));
  expect([secret.content, secret.isReadableBy("pg/0")]).toEqual([{ password: "shared" }, true]);
  expect(juju.calls.filter(({ tool }) => tool === "secret-grant")).toHaveLength(1);
});

test("ports, addresses and any other tool reach Juju", async () => {
  await call((model) => model.setPorts([80, "53/udp"]));
  await call((model) => model.setPorts([80, "8000-8009"]));
  expect([...app.leader.ports].sort()).toEqual(["80/tcp", "8000-8009/tcp"]);
  expect(await call((model) => model.hookTool("opened-ports"))).toBe("80/tcp\n8000-8009/tcp\n");
  const { address } = app.leader;
  expect(await call((model) => model.addresses("db"))).toEqual({
    bind: [address],
    ingress: [address],
    egress: [`${address}/32`],
  });
});

test("a user's secret is undefined until granted, then always the newest", async () => {
  const read = (model, uri) => model.secrets.granted(uri);
  const uri = juju.addSecret({ token: "one" });
  expect(await call(read, uri)).toBeNull();
  juju.grantSecret(uri, app);
  expect(await call(read, uri)).toEqual({ token: "one" });
  await juju.updateSecret(uri, { token: "two" });
  expect(await call(read, uri)).toEqual({ token: "two" });
});

test("the cloud is undefined until juju trust", async () => {
  expect(await call((model) => model.cloud())).toBeNull();
  await app.trust();
  expect(await call((model) => model.cloud())).toEqual(juju.cloud);
});

test("results over Linux's limit for one command arrive whole", async () => {
  const { status, results } = await app.leader.run("large");
  expect(status).toBe("completed");
  for (let index = 0; index < 20; index++) expect(results[`key${index}`]).toBe("é".repeat(60_000));
});
