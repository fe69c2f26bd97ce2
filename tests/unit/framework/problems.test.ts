import { expect, test } from "vitest";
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
