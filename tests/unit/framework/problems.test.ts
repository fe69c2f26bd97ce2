import { describe, expect, test } from "vitest";
import { Charm, Problem } from "../../../src/framework/index.ts";
import { Harness } from "../../../src/framework/testing/index.ts";
import { ROOT } from "../../support/paths.ts";

const harnessOf = (work: (model) => never[], options = {}) =>
  new Harness(
    class extends Charm {
      override actions = { diagnose: () => ({ ...work(this.model) }) };
      reconcile = () => work(this.model);
    },
    ROOT,
    { rethrow: true, ...options },
  );
const throwing = (problem: Problem) =>
  harnessOf(() => {
    throw problem;
  });

test.for([
  [new Problem("port: 0 is not valid", { cure: "use 1 to 65535" }), "blocked", "port: 0 is not valid; use 1 to 65535"],
  [new Problem("the database is starting", { severity: "waiting" }), "waiting", "the database is starting"],
])("a problem that reconcile throws becomes the status (%#)", async ([problem, name, message]) => {
  const { state, logs } = await throwing(problem).hook("config-changed");
  expect([state.unitStatus, logs]).toEqual([{ name, message }, []]);
});

test("a problem fails an action with its cure and reason", async () => {
  const outcome = await throwing(new Problem("no port", { cure: "set it", reason: "NoPort" })).action("diagnose");
  expect(outcome).toMatchObject({ failure: "no port; set it", results: { reason: "NoPort" } });
});

test("a charm sees the model's name and Juju's version", async () => {
  const shown = ({ environment }) => [
    { name: "active", message: `${environment.modelName} ${environment.jujuVersion}` },
  ];
  const { state } = await harnessOf(shown, { modelName: "prod", jujuVersion: "4.0.5" }).hook("install");
  expect(state.unitStatus.message).toBe("prod 4.0.5");
});

test("an unused revision of our secret is removed without a reconcile, by the leader alone", async () => {
  const secret = { uri: "secret:aaaaaaaaaaaaaaaaaaaa", label: "ours", content: { key: "a" }, revisions: [1] };
  const { state } = await harnessOf((model) => model.secrets.saveOwn("ours", { key: "b" }) ?? []).hook("install", {
    secrets: [secret],
  });
  const remove = (leader: boolean) =>
    throwing(new Problem("reconciled")).hook(
      "secret-remove",
      { ...state, leader },
      { secretUri: secret.uri, secretRevision: 1 },
    );
  expect(await remove(true)).toMatchObject({ statusHistory: [], state: { secrets: [{ revisions: [2] }] } });
  expect(await remove(false)).toMatchObject({ statusHistory: [], state: { secrets: [{ revisions: [1, 2] }] } });
});

describe.for([
  ["a problem", new Problem("no access", { cure: "give some" }), "no access; give some"],
  ["a bug", new Error("oops"), "internal error: oops; see juju debug-log"],
])("%s", ([_, error, message]) => {
  const fail = () => {
    throw error;
  };
  const charmWith = (fields: () => object) =>
    class extends Charm {
      reconcile = () => [];
      self = Object.assign(this, fields());
    };

  test.for([
    ["the constructor", fail, "start"],
    ["ignoresHook", () => ({ ignoresHook: fail }), "start"],
    ["remove", () => ({ remove: fail }), "remove"],
  ])("in %s becomes the status", async ([_, fields, hook]) => {
    const { state } = await new Harness(charmWith(fields), ROOT).hook(hook);
    expect(state.unitStatus).toEqual({ name: "blocked", message });
  });

  test("in the constructor fails an action", async () => {
    expect((await new Harness(charmWith(fail), ROOT).action("diagnose")).failure).toBe(message);
  });

  test("in remove is logged, since the status goes with the unit", async () => {
    const { logs } = await new Harness(
      charmWith(() => ({ remove: fail })),
      ROOT,
    ).hook("remove");
    expect(logs).toEqual([{ level: "ERROR", text: expect.stringContaining(error.message) }]);
  });
});
