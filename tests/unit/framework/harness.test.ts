import { describe, expect, test } from "vitest";
import { ActionFailure, Charm } from "../../../src/framework/index.ts";
import { Harness } from "../../../src/framework/testing/index.ts";
import { folderWith } from "../../support/packaging/folders.ts";

const ID = "9m4e2mr0ui3e8a215n4g";
const anything = () => true;
const root = folderWith({
  "metadata.yaml": "name: app\nrequires: { db: { interface: db } }\npeers: { peers: { interface: peers } }",
  "config.yaml": "options: { port: { type: int, default: 80 }, host: { type: string } }",
  "actions.yaml": "go: { params: { times: { type: integer, default: 2 }, note: { type: string } } }\nbare:",
});
const db = (data = {}, id = "db:7") => ({ id, remoteApplication: "pg", data });
const peers = (data = {}) => ({ id: "peers:0", remoteApplication: "app", data });

/** A harness for a charm made of these functions, each of which gets the model. */
function harness({ reconcile = (_) => [], remove = (_) => {}, go = (_, __) => ({}) }, folder = root) {
  class Subject extends Charm {
    override readonly actions = { go: (action) => go(action, this.model), bare: () => ({}) };
    reconcile() {
      return reconcile(this.model) ?? [];
    }
    override remove() {
      return remove(this.model);
    }
  }
  return new Harness(Subject, folder);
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
    const { state, statusHistory } = await harness({ reconcile: () => offered.map(status) }).hook("any-new-hook");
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
    const { state, statusHistory } = await harness({ remove: (model) => model.state.set("ran", "yes") }).hook(hook);
    expect([state.stored, statusHistory]).toEqual([{ ran: "yes" }, []]);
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
    expect(await seen(read, {}, "stop")).toEqual([true, 0]);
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
      "relation-set: cannot write relation settings",
      false,
      (m) => m.relations("db")[0].write("application", { a: "1" }),
    ],
    ["secret-info-get: this unit is not the leader", false, (m) => m.secrets.saveOwn("l", { key: "v" })],
    ['secret-add: key "ca" not valid', true, (m) => m.secrets.saveOwn("l", { ca: "v" })],
    ["secret-add: empty secret value not valid", true, (m) => m.secrets.saveOwn("l", {})],
    ["state-set: max allowed key length (256) exceeded", true, (m) => m.state.set("k".repeat(257), "x")],
  ])("what Juju refuses fails the hook: %s", async (message, leader, reconcile) => {
    await expect(harness({ reconcile }).hook("start", { leader, relations: [db()] })).rejects.toThrow(message);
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
      relations: [db({ "other/0": {} }), db(), db({}, "db"), db({}, "web:1"), db({}, "peers:2")],
      secrets: [{ uri: "secret:short", content: {} }],
    };
    const faults = [
      "option port must be of type int",
      "config.yaml has no option colour",
      "db:7: other/0 is on neither side",
      "relation db:7 appears twice",
      "relation id db lacks its number",
      "metadata.yaml has no endpoint web",
      "peers:2: a peer relation, and no other, is with app itself",
      "secret:short does not end in a secret's id, which is 20 lower-case letters and digits",
    ];
    await expect(harness({}).hook("start", state)).rejects.toThrow(
      new Error(`Juju cannot produce this state: ${faults.join("; ")}`),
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
