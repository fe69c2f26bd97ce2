import { describe, expect, test } from "vitest";
import { Charm, dispatch } from "../../../src/framework/charm.ts";
import { readEnvironment } from "../../../src/framework/environment.ts";
import { Model } from "../../../src/framework/model.ts";
import { HookToolError, runHookTool } from "../../../src/framework/runner.ts";
import { HookTools } from "../../../src/framework/tools.ts";

const ID = "9m4e2mr0ui3e8a215n4g";
const UUID = "deadbeef-0bad-400d-8000-4b1d0d06f00d";
const OUTAGE = "connection is shut down";

const environment = (path = "hooks/update-status") =>
  readEnvironment({ JUJU_UNIT_NAME: "a/0", JUJU_MODEL_UUID: UUID, JUJU_CHARM_DIR: "/c", JUJU_DISPATCH_PATH: path });

/** An agent with fixed answers by tool. An Error is a refusal. */
function agent(answers) {
  const calls = [];
  const run = (tool, args) => {
    calls.push([tool, ...args].join(" "));
    const answer = typeof answers[tool] === "function" ? answers[tool](args) : answers[tool];
    if (answer instanceof Error) throw new HookToolError(tool, `ERROR ${answer.message}\n`);
    return JSON.stringify(answer ?? null);
  };
  return { calls, run, model: new Model(environment(), new HookTools(run)) };
}

const cloud = (model) => model.cloud();
const granted = (model) => model.secrets.granted(`secret:${ID}`);
const own = (model) => model.secrets.own("state");
const bag = (model) => model.relations("db")[0].read("pg/0");
const units = (model) => model.relations("db")[0].remoteUnits;
const refusing = (tool, text) =>
  agent({
    "relation-ids": ["db:7"],
    [tool]: (args) => (tool === "relation-get" && args.at(-1) !== "pg/0" ? {} : new Error(text)),
  }).model;

test.each([
  ["credential-get", "cannot access cloud credentials: permission denied", cloud, undefined],
  ["credential-get", 'cannot access cloud credentials: cloud credential "a/b/c" not found', cloud, undefined],
  ["secret-get", "permission denied", granted, undefined],
  ["secret-get", `secret "${ID}" not found`, granted, undefined],
  ["secret-get", '"a/0" is not allowed to read this secret', granted, undefined],
  ["secret-get", 'consumer label "state" not found', own, undefined],
  ["secret-get", 'secret with label "state" not found', own, undefined],
  ["relation-get", "permission denied", bag, {}],
  ["relation-get", 'cannot read settings for unit "pg/0" in relation "a:db pg:db": settings not found', bag, {}],
  ["relation-list", 'invalid value "db:7" for option -r: relation not found', units, []],
])("%s: `%s` is an answer", (tool, text, read, expected) => {
  expect(read(refusing(tool, text))).toEqual(expected);
});

test.each([
  ["credential-get", `cannot access cloud credentials: ${OUTAGE}`, cloud],
  ["secret-get", OUTAGE, granted],
  ["secret-get", "permission denied", own],
  ["secret-get", 'secret backend "vault" not found', own],
  ["secret-get", `secret revision "${ID}-2" not found`, own],
  ["relation-get", OUTAGE, bag],
])("%s: `%s` is not taken for absence", (tool, text, read) => {
  expect(() => read(refusing(tool, text))).toThrow(`${tool}: ${text}`);
});

describe("secrets", () => {
  test.each([`secret:${ID}`, `secret://${UUID}/${ID}`, `secret:${UUID}/${ID}`, ID])("%s is a URI", (uri) => {
    expect(agent({ "secret-get": { key: "v" } }).model.secrets.granted(uri)).toEqual({ key: "v" });
  });

  test.each(["", "--label=state", "admin::hunter2", `secret:${ID}\0`, `secret:${ID}\n`])(
    "%j never reaches argv",
    (uri) => {
      const { model, calls } = agent({ "secret-get": { key: "v" } });
      expect([model.secrets.granted(uri), calls]).toEqual([undefined, []]);
    },
  );

  test("content that was just saved is read back, though Juju's label still leads to the old", () => {
    const { model } = agent({
      "is-leader": true,
      "secret-get": { key: "old" },
      "secret-info-get": { [ID]: { revision: 1 } },
    });
    model.secrets.saveOwn("state", { key: "new" });
    expect(model.secrets.own("state")).toEqual({ key: "new" });
  });
});

describe("calls", () => {
  const alone = { "is-leader": true, "goal-state": { units: { "a/0": { status: "active" } } } };

  test("reads are made once, and writes that change nothing are not made", () => {
    const stored = { k: "v", "framework-workload-version": "1" };
    const { model, calls } = agent({ ...alone, "state-get": stored, "relation-ids": ["db:7"], "relation-get": stored });
    for (const _ of [1, 2]) {
      expect([model.isLeader, model.isLeaving, model.plannedUnits]).toEqual([true, false, 1]);
      model.state.set("k", "v");
      model.state.delete("other");
      model.setWorkloadVersion("1");
      model.relations("db");
    }
    model.relations("db")[0].write("unit", { k: "v", absent: "", constructor: "" });
    expect(calls.map((call) => call.split(" ")[0])).toEqual([
      "is-leader",
      "state-get",
      "goal-state",
      "relation-ids",
      "relation-get",
    ]);
  });

  test("leadership that was lost during the hook costs only the application's status", () => {
    const statusSet = (args) => (args[0] === "--application" ? new Error("this unit is not the leader") : null);
    const { model, calls } = agent({ ...alone, "status-set": statusSet });
    model.setStatus({ name: "active", message: "m" });
    expect(calls[0]).toBe("status-set active -- m");
  });

  test("a goal-state that a lost offer has broken fails no hook, and no unit takes itself for the last", () => {
    const { run, calls } = agent({ "goal-state": new Error('saas application "remote-ae5b" not found') });
    const seenIn = (hook) => {
      const model = new Model(environment(`hooks/${hook}`), new HookTools(run));
      return [model.isLeaving, model.plannedUnits, model.plannedRemoteUnits("db", "pg")];
    };
    expect(seenIn("update-status")).toEqual([false, 1, undefined]);
    expect(calls.slice(1)).toEqual([
      "goal-state --format=json",
      "juju-log -l WARNING -- goal-state fails, so the charm assumes that a unit will stay and cleans nothing up on " +
        "removal; look for a relation to an offer that no longer exists",
    ]);
    expect(seenIn("remove")).toEqual([true, 1, undefined]);
  });

  class Reader extends Charm {
    override readonly actions = { read: () => ({ leader: this.model.isLeader }) };
    reconcile() {
      return this.model.isLeader ? [] : [];
    }
  }

  test("a fault of the agent fails a hook, so that Juju retries it", async () => {
    const { run } = agent({ "is-leader": new Error(OUTAGE) });
    await expect(dispatch(Reader, environment(), run)).rejects.toThrow(`is-leader: ${OUTAGE}`);
  });

  test("a call that Juju cannot parse only blocks, since a retry would fail alike", async () => {
    const { run, calls } = agent({ "is-leader": false });
    const misused = (tool, args) =>
      tool === "wrong" ? runHookTool("sh", ["-c", "echo no such flag >&2; exit 2"]) : run(tool, args);
    const calling = (tool) =>
      class extends Charm {
        reconcile = () => [{ name: "active", message: this.model.hookTool(tool) }];
      };
    await dispatch(calling("wrong"), environment(), misused);
    expect(calls).toContain("status-set blocked -- internal error: sh: no such flag; see juju debug-log");
    await dispatch(calling("no-such-tool"), environment(), (tool, args) =>
      (tool === "no-such-tool" ? runHookTool : run)(tool, args),
    );
    expect(calls).toContain(
      "status-set blocked -- internal error: no-such-tool: this Juju has no such hook tool; see juju debug-log",
    );
  });

  test("an empty address is left out, and a unit without a network has none", () => {
    const network = {
      "bind-addresses": [{ addresses: [{ value: "" }] }, { addresses: null }],
      "ingress-addresses": ["", "10.0.0.1"],
    };
    expect(agent({ "network-get": network }).model.addresses("db")).toEqual({
      bind: [],
      ingress: ["10.0.0.1"],
      egress: [],
    });
    const { model } = agent({ "network-get": new Error('no network config found for binding "db"') });
    expect(model.addresses("db")).toEqual({ bind: [], ingress: [], egress: [] });
  });

  test.each([
    ["read", `internal error: is-leader: ${OUTAGE}; see juju debug-log`],
    ["toString", "this charm has no action toString"],
  ])("action %s fails with a message", async (name, message) => {
    const { run, calls } = agent({ "is-leader": new Error(OUTAGE) });
    await dispatch(Reader, environment(`actions/${name}`), run);
    expect(calls.at(-1)).toBe(`action-fail -- ${message}`);
  });
});
