import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { ActionFailure, Charm } from "../../../src/framework/index.ts";
import { Harness } from "../../../src/framework/testing/index.ts";
import { folderWith } from "../../support/packaging/folders.ts";

const ID = "9m4e2mr0ui3e8a215n4g";
const anything = () => true;
const root = folderWith({
  "metadata.yaml": `name: app
requires: { db: { interface: db } }
peers: { peers: { interface: peers } }
storage: { data: { type: filesystem } }
containers: { web: { resource: image } }`,
  "package.json": '{ "charm": { "files": ["rules"] } }',
  "rules/alerts.yaml": "groups: []",
  "notes.txt": "not packed",
  "config.yaml": "options: { port: { type: int, default: 80 }, host: { type: string } }",
  "actions.yaml":
    "go: { params: { times: { type: integer, default: 2 }, note: { type: string } } }\nbare:\nstrict: { additionalProperties: false }",
});
const db = (data = {}, id = "db:7") => ({ id, remoteApplication: "pg", data });
const peers = (data = {}) => ({ id: "peers:0", remoteApplication: "app", data });

/** A harness for a charm made of these functions, each of which gets the model. */
function harness({ reconcile = (_) => [], remove = (_) => {}, go = (_, __) => ({}) }, folder = root, options = {}) {
  class Subject extends Charm {
    override readonly actions = { go: (action) => go(action, this.model), bare: () => ({}) };
    reconcile() {
      return reconcile(this.model) ?? [];
    }
    override remove() {
      return remove(this.model);
    }
  }
  return new Harness(Subject, folder, options);
}

/** What `read` sees of the model in one hook. */
async function seen(read, state = {}, hook = "update-status", relation = {}) {
  const values = [];
  const look = (model) => void values.push(read(model));
  const { logs } = await harness({ reconcile: look, remove: look }).hook(hook, state, relation);
  expect(logs).toEqual([]);
  return values[0];
}

describe("status", () => {
  test.each([
    [[], "active:"],
    [["active:a", "waiting:b"], "waiting:b"],
    [["waiting:a", "maintenance:b"], "maintenance:b"],
    [["maintenance:a", "blocked:b", "blocked:c"], "blocked:b"],
  ])("of %j, %s is set once", async (offered, worst) => {
    const status = (text) => ({ name: text.split(":")[0], message: text.split(":")[1] });
    const { state, statusHistory } = await harness({ reconcile: () => offered.map(status) }).hook("update-status");
    expect([statusHistory, state.applicationStatus]).toEqual([[status(worst)], status(worst)]);
  });

  test.each([
    ["a follower", { leader: false }, false],
    ["a leader that leaves a peer behind", { dying: ["app/0"], relations: [peers({ "app/1": {} })] }, false],
    ["the last unit as it leaves", { dying: ["app/0"] }, true],
  ])("%s sets the application's: %j %s", async (_, given, sets) => {
    const { state } = await harness({}).hook("update-status", given);
    expect([state.unitStatus?.name, state.applicationStatus !== undefined]).toEqual(["active", sets]);
  });

  test("a crash is blocked and logged, with a password masked", async () => {
    const reconcile = () => Promise.reject(new Error("login with password=hunter2\nfailed"));
    const { state, logs } = await harness({ reconcile }).hook("install");
    const message = "internal error: login with password=[redacted] failed; see juju debug-log";
    expect(state.unitStatus).toEqual({ name: "blocked", message });
    expect(logs).toEqual([
      { level: "ERROR", text: expect.stringMatching(/^Error: login with password=\[redacted]\n/) },
    ]);
  });

  test.each(["stop", "remove"])("%s runs remove and not reconcile", async (hook) => {
    const remove = (model) => model.state.set("ran", "yes");
    const { state, statusHistory } = await harness({ remove }).hook(hook, { dying: ["app/0"] });
    expect([state.stored, statusHistory]).toEqual([{ ran: "yes" }, []]);
  });

  test("a stop that only replaces the unit's pod runs nothing", async () => {
    const note = (model) => model.state.set("ran", "yes");
    const { state, statusHistory } = await harness({ reconcile: note, remove: note }).hook("stop");
    expect([state.stored, statusHistory]).toEqual([{}, []]);
  });
});

describe("the model", () => {
  test("config is the defaults under the given values", async () => {
    expect(await seen((model) => model.config(anything))).toEqual({ port: 80 });
    expect(await seen((model) => model.config(anything), { config: { host: "h" } })).toEqual({ port: 80, host: "h" });
  });

  test("relations are in the order of their numbers, without the broken one", async () => {
    const relations = ["db:10", "db:9", "db:11"].map((id) => db({}, id));
    const ids = (model) => model.relations("db").map(({ id }) => id);
    expect(await seen(ids, { relations }, "db-relation-changed", { relationId: "db:11" })).toHaveLength(3);
    expect(await seen(ids, { relations }, "db-relation-broken", { relationId: "db:11" })).toEqual(["db:9", "db:10"]);
  });

  test("a relation knows its application before any unit joins", async () => {
    const read = (model) => model.relations("db").map((it) => [it.remoteApplication, it.remoteUnits, it.read("pg")]);
    expect(await seen(read, { relations: [db({ pg: { a: "1" } })] })).toEqual([["pg", [], { a: "1" }]]);
  });

  test("a write sets, deletes and leaves keys, and the state that went in is untouched", async () => {
    const given = { relations: [db({ "app/0": { gone: "1", kept: "2" } })] };
    const before = structuredClone(given);
    const reconcile = (model) => model.relations("db")[0].write("unit", { gone: "", added: "3" });
    const { state } = await harness({ reconcile }).hook("start", given);
    expect(state.relations).toEqual([db({ "app/0": { kept: "2", added: "3" } })]);
    expect(given).toEqual(before);
  });

  test("a follower reads its application's data on a peer relation only", async () => {
    const relations = [db({ app: { a: "1" } }), peers({ app: { a: "1" } })];
    const read = (model) => ["db", "peers"].map((endpoint) => model.relations(endpoint)[0].read("app"));
    expect(await seen(read, { leader: false, relations })).toEqual([{}, { a: "1" }]);
  });

  test("a unit that saw itself depart is still leaving in later hooks, though goal-state lags", async () => {
    const relations = [peers({ "app/1": {}, "app/2": {} })];
    const departed = (departingUnit) =>
      harness({}).hook("peers-relation-departed", { relations }, { relationId: "peers:0", departingUnit });
    const read = (model) => [model.isLeaving, model.plannedUnits];
    expect(await seen(read, (await departed("app/0")).state)).toEqual([true, 2]);
    expect(await seen(read, {}, "remove")).toEqual([true, 0]);
    expect(await seen(read, { ...(await departed("app/1")).state, dying: ["app/1"] })).toEqual([false, 2]);
  });

  test("planned remote units say which are leaving", async () => {
    const read = (model) => model.plannedRemoteUnits("db", "pg");
    expect(await seen(read)).toBeUndefined();
    expect(await seen(read, { relations: [db({ "pg/0": {}, "pg/1": {} })], dying: ["pg/1"] })).toEqual([
      { name: "pg/0", leaving: false },
      { name: "pg/1", leaving: true },
    ]);
  });

  test("an own secret is made once, then replaced whole", async () => {
    const save = (content, state) =>
      harness({ reconcile: (model) => model.secrets.saveOwn("l", content) }).hook("start", state);
    const first = await save({ one: "1" }, {});
    const second = await save({ two: "2" }, first.state);
    expect(second.state.secrets).toEqual([{ uri: first.state.secrets[0].uri, label: "l", content: { two: "2" } }]);
  });

  test("a granted secret answers to every spelling of its URI", async () => {
    const secrets = [{ uri: `secret:${ID}`, content: { key: "v" } }];
    const uris = [ID, `secret://00000000-0000-4000-8000-0123456789ab/${ID}`, `secret:${"x".repeat(20)}`];
    const read = (model) => uris.map((uri) => model.secrets.granted(uri));
    expect(await seen(read, { secrets })).toEqual([{ key: "v" }, { key: "v" }, undefined]);
  });

  test("the cloud needs trust, and the workload version is kept", async () => {
    expect(await seen((model) => model.cloud())).toBeUndefined();
    expect(await seen((model) => model.cloud(), { cloud: { type: "openstack" } })).toEqual({ type: "openstack" });
    const { state } = await harness({ reconcile: (model) => model.setWorkloadVersion("v2") }).hook("start");
    expect(state.workloadVersion).toBe("v2");
  });

  test.each([
    [
      "only the leader may write the application's",
      false,
      (m) => m.relations("db")[0].write("application", { a: "1" }),
    ],
    ["only the leader may save the application's secret", false, (m) => m.secrets.saveOwn("l", { key: "v" })],
    ["only the leader may share a secret", false, (m) => m.relations("db")[0].shareSecret("key", "l")],
    ["no secret has the label l", true, (m) => m.relations("db")[0].shareSecret("key", "l")],
    ["the secret key db_password needs 3 or more", true, (m) => m.secrets.saveOwn("l", { db_password: "v" })],
    ["a secret needs at least one key", true, (m) => m.secrets.saveOwn("l", {})],
    ["the secret is over Juju's limit", true, (m) => m.secrets.saveOwn("l", { key: "x".repeat(750_001) })],
    ["a key of the unit's state must have 1 to 256 bytes", true, (m) => m.state.set("k".repeat(257), "x")],
    ["the unit's state would be over Juju's limit", true, (m) => m.state.set("k", "x".repeat(2 ** 21))],
    ["metadata.yaml has no endpoint bd", true, (m) => m.addresses("bd")],
  ])("what Juju would refuse on every retry only blocks: %s", async (message, leader, reconcile) => {
    const { state } = await harness({ reconcile }).hook("start", { leader, relations: [db()] });
    expect(state).toMatchObject({ secrets: [], relations: [db()], unitStatus: { name: "blocked" } });
    expect(state.unitStatus.message).toContain(`internal error: ${message}`);
  });

  test("ports are opened and closed to match, in any spelling", async () => {
    const reconcile = (model) => {
      model.setPorts([22]);
      model.setPorts([80, "80/TCP", "53/udp", "8000-8009", "443-443", "icmp"]);
    };
    const { state } = await harness({ reconcile }).hook("start", { ports: ["80/tcp", "81/tcp"] });
    expect(state.ports.toSorted()).toEqual(["443/tcp", "53/udp", "80/tcp", "8000-8009/tcp", "icmp"]);
  });

  test.each([
    [[70_000], '"70000" is not a port; use 1 to 65535, as in 80, 53/udp or 8000-8009'],
    [["--help"], '"--help" is not a port; use 1 to 65535, as in 80, 53/udp or 8000-8009'],
    [["80-90", 85], "the ports 80-90/tcp and 85/tcp overlap; give each port once"],
  ])("the ports %j block, and change nothing", async (ports, message) => {
    const { state } = await harness({ reconcile: (model) => model.setPorts(ports) }).hook("start", { ports: ["icmp"] });
    expect([state.unitStatus, state.ports]).toEqual([{ name: "blocked", message }, ["icmp"]]);
  });

  test("the unit has its address on every endpoint", async () => {
    expect(await seen((model) => model.addresses("db"), { address: "10.0.0.7" })).toEqual({
      bind: ["10.0.0.7"],
      ingress: ["10.0.0.7"],
      egress: ["10.0.0.7/32"],
    });
  });

  test("a hook and an action can each make a secret and share it", async () => {
    const share = (model) => {
      model.secrets.saveOwn("login", { password: "p" });
      model.relations("db")[0].shareSecret("login-secret", "login");
    };
    const subject = harness({ reconcile: share, go: (_, model) => share(model) ?? {} });
    const given = { relations: [db()] };
    for (const { state } of [await subject.hook("start", given), await subject.action("go", given)]) {
      const uri = state.secrets[0].uri.replace(":", "://00000000-0000-4000-8000-0123456789ab/");
      expect(state).toMatchObject({
        secrets: [{ grants: ["db:7"] }],
        relations: [db({ app: { "login-secret": uri } })],
      });
    }
  });

  describe("relation data through a check", () => {
    const properties = {
      port: { type: "integer" },
      password: { type: "string", minLength: 3 },
      tls: { type: "boolean", default: false },
      hosts: { type: "array", items: { type: "string" } },
      version: { enum: [1, 2] },
    };
    const isDatabase = new Ajv({ useDefaults: true }).compile({ type: "object", properties, required: ["port"] });
    const read = (model) => model.relations("db")[0].read("pg", isDatabase);

    test.each([
      [{ password: "123" }, undefined],
      [{ port: "5432" }, { port: 5432, tls: false }],
      [
        { port: "1", password: "1e50", tls: "true", hosts: '["a"]', version: "2", other: "7" },
        { port: 1, password: "1e50", tls: true, hosts: ["a"], version: 2, other: "7" },
      ],
    ])("%j is %j", async (pg, value) => {
      expect(await seen(read, { relations: [db({ pg })] })).toEqual(value);
    });

    test.each([
      [{ port: "high" }, "port must be integer"],
      [{ port: "1", password: "12" }, "password must NOT have fewer than 3 characters"],
      [{ port: "1", hosts: "[1]" }, "hosts.0 must be string"],
    ])("%j blocks, and only the key is named", async (pg, fault) => {
      const { state } = await harness({ reconcile: read }).hook("start", { relations: [db({ pg })] });
      const message = `pg sent invalid data on db:7: ${fault}; correct that application, or remove the relation`;
      expect(state.unitStatus).toEqual({ name: "blocked", message });
    });
  });

  test("a masked value reaches no status, log or output of an action", async () => {
    const value = "s3cr3t/with+signs";
    const go = (action, model) => {
      model.mask(value);
      model.setStatus({ name: "waiting", message: `a ${value}` });
      model.log("INFO", `b ${encodeURIComponent(value)}`);
      action.log(`c ${btoa(value)}`);
      throw new ActionFailure(`d ${value}`, { key: value });
    };
    expect(await harness({ go }).action("go")).toMatchObject({
      statusHistory: [{ message: "a [redacted]" }],
      logs: [{ text: "b [redacted]" }],
      actionLogs: ["c [redacted]"],
      failure: "d [redacted]",
      results: { key: "[redacted]" },
    });
  });
});

describe("actions", () => {
  test("get parameters over their defaults, log, and return nested results as text", async () => {
    const go = (action) => {
      action.log("working");
      return { given: action.params(anything), done: true, left: undefined };
    };
    expect(await harness({ go }).action("go", {}, { note: "a=b" })).toMatchObject({
      results: { "given.times": "2", "given.note": "a=b", done: "true" },
      actionLogs: ["working"],
      failure: undefined,
      statusHistory: [],
    });
  });

  test("a failure keeps its results and writes", async () => {
    const go = (_, model) => {
      model.state.set("tried", "yes");
      throw new ActionFailure("too slow", { waited: 3 });
    };
    const { failure, results, state } = await harness({ go }).action("go");
    expect([failure, results, state.stored]).toEqual(["too slow", { waited: "3" }, { tried: "yes" }]);
  });

  test("parameters that fail their check fail the action", async () => {
    const isValid = Object.assign(() => false, { errors: [{ instancePath: "/times", message: "must be >= 1" }] });
    expect((await harness({ go: (action) => action.params(isValid) }).action("go")).failure).toBe("times must be >= 1");
  });

  test.each(["camelCase", "stdout"])("the result key %s is refused, as by Juju", async (key) => {
    expect((await harness({ go: () => ({ [key]: 1 }) }).action("go")).failure).toBe(
      `internal error: action-set: key "${key}" is not valid; see juju debug-log`,
    );
  });

  test("must be declared, if only by name", async () => {
    expect((await harness({}).action("bare")).failure).toBeUndefined();
    await expect(harness({}).action("other")).rejects.toThrow("actions.yaml has no action other");
  });
});

describe("the harness", () => {
  test("lists every fault of a state that Juju cannot produce", async () => {
    const state = {
      config: { port: 1.5, colour: "red" },
      relations: [db({ "other/0": {} }), db(), db({}, "db"), db({}, "web:1"), db({}, "peers:1")],
      secrets: [{ uri: "secret:short", content: {} }],
    };
    const faults = [
      "option port must be of type int",
      "config.yaml has no option colour",
      "db:7: other/0 is on neither side",
      "relation db:7 appears twice",
      "relation id db lacks its number",
      "metadata.yaml has no endpoint web",
      "relations web:1 and peers:1 have the same number",
      "peers:1: a peer relation, and no other, is with app itself",
      "secret:short does not end in a secret's id, which is 20 lower-case letters and digits",
    ];
    await expect(harness({}).hook("start", state)).rejects.toThrow(
      new Error(`Juju cannot produce this state: ${faults.join("; ")}`),
    );
  });

  const own = { uri: `secret:${ID}`, label: "l", content: { key: "v" } };
  test.each([
    ["config-chnaged", {}, {}, "there is no hook config-chnaged (the nearest is config-changed)"],
    ["web-relation-joined", {}, {}, "metadata.yaml has no endpoint web"],
    ["db-relation-joined", {}, {}, "db-relation-joined needs a relation on db in the state, and its id as relationId"],
    ["db-relation-joined", { relations: [db(), peers()] }, { relationId: "peers:0" }, "needs a relation on db"],
    ["db-relation-joined", { relations: [db(), db({}, "db:8")] }, {}, "and its id as relationId"],
    ["secret-changed", { secrets: [own] }, {}, "secret-changed needs a secret in the state, and its URI as secretUri"],
    ["secret-rotate", { secrets: [{ ...own, label: undefined }] }, { secretUri: ID }, "only for a secret that we own"],
    ["secret-expired", { secrets: [own] }, { secretUri: ID }, "secret-expired needs a secretRevision"],
    ["db-pebble-ready", {}, {}, "metadata.yaml has no container db"],
    ["logs-storage-attached", {}, {}, "metadata.yaml has no storage logs"],
  ])("refuses %s in %j about %j", async (hook, state, about, message) => {
    await expect(harness({}).hook(hook, state, about)).rejects.toThrow(message);
  });

  test.each(["web-pebble-ready", "data-storage-attached", "watcher-wake"])("runs %s", async (hook) => {
    expect(await seen((model) => model.environment.event.name, {}, hook)).toBe(hook);
  });

  test("a relation hook is about the endpoint's only relation", async () => {
    const about = (model) => model.environment.event.relationId;
    expect(await seen(about, { relations: [db(), peers()] }, "db-relation-changed")).toBe("db:7");
  });

  test.each([
    ["strict", { other: 1 }, "3.6.12", "the action has no parameter other"],
    ["go", { other: 1 }, "4.0.5", "the action has no parameter other"],
    ["go", { times: "2" }, "3.6.12", "parameter times must be integer"],
  ])("refuses the action %s with %j on Juju %s", async (action, params, jujuVersion, message) => {
    await expect(harness({}, root, { jujuVersion }).action(action, {}, params)).rejects.toThrow(message);
  });

  test("fails on a misspelt endpoint", async () => {
    await expect(seen((model) => model.relations("bd"))).rejects.toThrow("metadata.yaml has no endpoint bd");
  });

  test("gives the charm the files that would be packed, and no others", async () => {
    const read = ({ environment: { charmDir } }) => [
      readFileSync(join(charmDir, "rules/alerts.yaml"), "utf8"),
      ["metadata.yaml", "notes.txt"].map((name) => existsSync(join(charmDir, name))),
    ];
    expect(await seen(read)).toEqual(["groups: []", [true, false]]);
  });

  test("answers any other hook tool from a stub", async () => {
    const reconcile = (model) => [{ name: "active", message: model.hookTool("storage-list", ["data"], "in") }];
    const tools = { "storage-list": (args, input) => `${args}/0 ${input}` };
    expect((await harness({ reconcile }, root, { tools }).hook("start")).state.unitStatus.message).toBe("data/0 in");
    await expect(harness({ reconcile }).hook("start")).rejects.toThrow(
      "storage-list: the harness does not know this tool; give it an answer in its option `tools`",
    );
  });

  test("takes empty YAML files, and needs metadata.yaml", async () => {
    const bare = folderWith({ "metadata.yaml": "name: bare", "config.yaml": "# none yet\n", "actions.yaml": "" });
    expect((await harness({}, bare).hook("install")).state.unit).toBe("bare/0");
    expect(() => harness({}, `${bare}/src`)).toThrow(`${bare}/src holds no metadata.yaml with a name`);
  });
});

test("with rethrow, a bug reaches the test instead of the status", async () => {
  class Buggy extends Charm {
    reconcile() {
      throw new TypeError("oops");
    }
  }
  await expect(new Harness(Buggy, root, { rethrow: true }).hook("start")).rejects.toThrow("oops");
  expect((await new Harness(Buggy, root).hook("start")).state.unitStatus?.message).toContain("internal error: oops");
});
