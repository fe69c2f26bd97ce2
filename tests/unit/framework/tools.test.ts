import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { argument, inBatches } from "../../../src/framework/arguments.ts";
import { readEnvironment } from "../../../src/framework/environment.ts";
import { HookToolError, runHookTool } from "../../../src/framework/runner.ts";
import { HookTools } from "../../../src/framework/tools.ts";

const URI = "secret:9m4e2mr0ui3e8a215n4g";

function record(use, output = "") {
  const calls = [];
  const tools = new HookTools((tool, args, input) => {
    calls.push({ line: [tool, ...args].join(" "), args, input });
    return output;
  });
  return { value: use(tools), calls };
}

describe("readers", () => {
  test.each([
    ["config-get --format=json", (t) => t.configGet(), '{"a":1,"b":""}\n', { a: 1, b: "" }],
    ["is-leader --format=json", (t) => t.isLeader(), "false\n", false],
    ["relation-ids --format=json db", (t) => t.relationIds("db"), "null\n", []],
    ["relation-list --format=json -r db:7", (t) => t.relationList("db:7"), '["pg/0"]', ["pg/0"]],
    ["relation-list --format=json -r db:7 --app", (t) => t.relationApplication("db:7"), '"pg"', "pg"],
    ["relation-get --format=json -r db:7 - pg/0", (t) => t.relationGet("db:7", "pg/0"), '{"a":"\\u003c"}', { a: "<" }],
    ["relation-get --format=json -r db:7 --app - pg", (t) => t.relationGet("db:7", "pg"), "null", {}],
    ["state-get --format=json", (t) => t.stateGet(), "null\n", {}],
    ["action-get --format=json", (t) => t.actionGet(), "null\n", {}],
    ["goal-state --format=json", (t) => t.goalState(), '{"units":{},"relations":null}', { units: {}, relations: null }],
    ["credential-get --format=json", (t) => t.credentialGet(), '{"type":"manual"}', { type: "manual" }],
    [`secret-get --format=json ${URI} --refresh`, (t) => t.secretGet({ uri: URI }, "refresh"), "{}", {}],
    ["secret-get --format=json --label l --peek", (t) => t.secretGet({ label: "l" }, "peek"), "{}", {}],
    ["secret-info-get --format=json --label l", (t) => t.secretId("l"), '{"abc":{"revision":2}}', "abc"],
  ])("%s", (line, use, output, expected) => {
    const { value, calls } = record(use, output);
    expect([calls.map((call) => call.line), value]).toEqual([[line], expected]);
  });

  test.each([
    ['{"password":["hunter2"]}', "secret-get: unexpected output: password must be string"],
    ["password: hunter2", "secret-get: unexpected output: must be object"],
  ])("odd output is refused without being quoted: %s", (output, message) => {
    expect(() => record((t) => t.secretGet({ uri: URI }, "peek"), output)).toThrow(new RegExp(`^${message}$`));
  });
});

describe("writers", () => {
  test.each([
    ["relation-set -r db:7 --file -", (t) => t.relationSet("db:7", "unit", { a: "1" })],
    ["relation-set -r db:7 --app --file -", (t) => t.relationSet("db:7", "application", { a: "1" })],
    ["state-set --file -", (t) => t.stateSet({ a: "1" })],
    ["state-delete -- -k", (t) => t.stateDelete("-k")],
    ["status-set blocked -- -x", (t) => t.statusSet({ name: "blocked", message: "-x" }, "unit")],
    ["status-set --application active -- ", (t) => t.statusSet({ name: "active", message: "" }, "application")],
    ["application-version-set -- v1", (t) => t.applicationVersionSet("v\u00001")],
    ["juju-log -l WARNING -- -x", (t) => t.jujuLog("WARNING", "-x")],
    ["action-set a.b=c=d e=", (t) => t.actionSet({ "a.b": "c=d", e: "" })],
    ["action-log -- -x", (t) => t.actionLog("-x")],
    ["action-fail -- -x", (t) => t.actionFail("-x")],
  ])("%s", (line, use) => {
    expect(record(use).calls.map((call) => call.line)).toEqual([line]);
  });

  test("no results need no call", () => {
    expect(record((t) => t.actionSet({})).calls).toEqual([]);
  });

  test("data on stdin is YAML 1.1 that holds only printable characters and reads back the same", () => {
    const units = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
    const text = fc.string({ unit: fc.oneof(units, fc.constantFrom(..."\u0085\u2028\ufeff\x7f\n\"\\'#:")) });
    const roundTrip = (value) => {
      const { input } = record((t) => t.stateSet({ value })).calls[0];
      expect(input).not.toMatch(/[\p{Cc}\u2028\u2029\ufeff\ufffe\uffff]|(?<!\\)\\ud[89a-f]/u);
      expect(parse(input, { version: "1.1" })).toEqual({ value: value.toWellFormed() });
    };
    fc.assert(fc.property(text, roundTrip), { seed: 1, numRuns: 300 });
  });

  test.each([
    ["secret-add --owner application --label l --file", (t) => t.secretAdd("l", { key: "hunter2" })],
    ["secret-set abc --file", (t) => t.secretSet("abc", { key: "hunter2" })],
  ])("%s takes a private file, which is gone even after a refusal", (line, use) => {
    let seen = { file: "" };
    const tools = new HookTools((tool, args) => {
      const file = args.at(-1);
      const modes = [file, dirname(file)].map((path) => statSync(path).mode & 0o777);
      seen = { file, line: [tool, ...args.slice(0, -1)].join(" "), modes, text: readFileSync(file, "utf8") };
      throw new HookToolError(tool, "ERROR this unit is not the leader\n");
    });
    expect(() => use(tools)).toThrow("this unit is not the leader");
    expect(seen).toMatchObject({ line, modes: [0o600, 0o700], text: '{"key":"hunter2"}' });
    expect([isAbsolute(seen.file), existsSync(dirname(seen.file))]).toEqual([true, false]);
  });
});

describe("Linux's limits", () => {
  test("the longest argument that fits is not cut", () => {
    const longest = "x".repeat(131_071);
    expect(runHookTool("printf", ["%s", argument(longest)])).toBe(longest);
  });

  test.each(["x", "é", "€", "😀"])("a longer one of %s is cut between characters and starts", (character) => {
    const printed = runHookTool("printf", ["%s", argument(character.repeat(140_000))]);
    expect(printed).toBe(`${character.repeat(Math.floor(131_068 / Buffer.byteLength(character)))}...`);
  });

  test("many arguments go in batches that start, in order", () => {
    const args = Array.from({ length: 30 }, (_, index) => `${index}`.padEnd(100_000, "x"));
    const printed = inBatches(args).map((batch) => runHookTool("printf", ["%s", ...batch]));
    expect([printed.length, printed.join("")]).toEqual([4, args.join("")]);
  });
});

describe("starting a tool", () => {
  test("passes stdin, and output of any size", () => {
    expect(runHookTool("cat", [], "é".repeat(2_000_000))).toHaveLength(2_000_000);
  });

  test.each([
    ["sh", ["-c", "echo 'ERROR permission denied' >&2; exit 1"], "sh: permission denied"],
    ["sh", ["-c", "exit 3"], "sh: exit status 3"],
    ["sh", ["-c", "kill -9 $$"], "sh: killed by SIGKILL"],
    ["no-such-tool", [], "no-such-tool: .*ENOENT"],
  ])("names the tool and the fault: %s %j", (tool, args, message) => {
    expect(() => runHookTool(tool, args)).toThrow(new RegExp(`^${message}$`));
    expect(runHookTool("echo", ["next"])).toBe("next\n");
  });

  test("any text stays text, as an argument, as input and as output", () => {
    const syntax = fc.constantFrom(
      ..."'\"\\$`()|&;<>*#%!~{} \t\r\n\x01\x7f\x81\x88\ufeff",
      "$(echo)",
      "'\\''",
      "\\\n",
      "-n",
    );
    const text = fc.string({ unit: fc.oneof(syntax, fc.string({ unit: "binary", maxLength: 2 })) }).map(argument);
    const property = fc.property(text, text, (first, second) => {
      expect(runHookTool("printf", ["%s|%s", first, second])).toBe(`${first}|${second}`);
      expect(runHookTool("cat", [], first)).toBe(first);
    });
    fc.assert(property, { seed: 15, numRuns: 150 });
  });

  test("a tool that reads its input finds it empty, and one that does not read it still succeeds", () => {
    expect([runHookTool("cat", []), runHookTool("echo", ["done"], "x".repeat(1_000_000))]).toEqual(["", "done\n"]);
  });

  test("a warning is no part of the output", () => {
    expect(runHookTool("sh", ["-c", "echo warning >&2; echo true"])).toBe("true\n");
  });
});

describe("the environment", () => {
  const always = { JUJU_UNIT_NAME: "my-app2/10", JUJU_MODEL_UUID: "uuid", JUJU_CHARM_DIR: "/agents/unit-a-0/charm" };

  test("takes an empty variable for an unset one", () => {
    const empty = { JUJU_RELATION_ID: "", JUJU_DEPARTING_UNIT: "", JUJU_CHARM_HTTP_PROXY: "" };
    const given = { JUJU_DISPATCH_PATH: "actions/wait-ready", JUJU_CHARM_HTTPS_PROXY: "http://p", ...always, ...empty };
    expect(readEnvironment(given)).toEqual({
      unit: "my-app2/10",
      application: "my-app2",
      modelUuid: "uuid",
      modelName: "",
      jujuVersion: "",
      charmDir: "/agents/unit-a-0/charm",
      unitDir: "/agents/unit-a-0",
      event: { kind: "action", name: "wait-ready" },
      proxy: { http: "", https: "http://p", noProxy: "" },
    });
  });

  test.each([
    ["10.1.0.1", "https://10.1.0.1:6443"],
    ["fd00::1", "https://[fd00::1]:6443"],
  ])("in a pod, has the cluster's API at %s", (host, url) => {
    const pod = { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: "6443" };
    expect(readEnvironment({ ...always, ...pod }).kubernetesApi).toBe(url);
  });

  test("a bare juju-exec of dispatch is an update-status", () => {
    expect(readEnvironment(always).event).toEqual({ kind: "hook", name: "update-status" });
  });

  test.each(Object.keys(always))("needs %s", (name) => {
    expect(() => readEnvironment({ ...always, [name]: "" })).toThrow(
      `${name} is not set: a charm runs only under Juju's unit agent`,
    );
  });
});
