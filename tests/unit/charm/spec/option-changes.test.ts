import { expect, test } from "vitest";
import { parse } from "yaml";
import { readOptionChanges } from "../../../../src/charm/spec/option-changes.ts";
import { options } from "../../project/declared.ts";

const nested = (name: string, given: unknown) => parse(`${readOptionChanges(given)[name]}`);
const PATCH = { kind: "Deployment", spec: { replicas: 2, paused: false, note: "2", gone: null } };

test.each([
  ["a map", { patches: [PATCH] }],
  ["JSON", JSON.stringify({ patches: [PATCH] })],
  [
    "a flow",
    '{topology: no, patches: [{kind: Deployment, spec: {replicas: 2, paused: false, note: "2", gone: null}}]}',
  ],
  [
    "a block",
    "patches:\n  - kind: Deployment\n    spec:\n      replicas: 2\n      paused: false\n      note: '2'\n      gone:\n",
  ],
])("a patch that is nested in %s keeps its types", (_, given) => {
  expect(nested("patches", given)).toEqual([PATCH]);
});

test("every option that is described as a YAML map or list can be nested", () => {
  const names = Object.keys(options).filter((name) => /YAML (map|list)/.test(options[name].description));
  expect(names).toContain("storage-classes");
  for (const name of names) expect(nested(name, `{${name}: [a]}`)).toEqual(["a"]);
});

test("text keeps the spelling of a number, and null gives the default", () => {
  expect(readOptionChanges("{manager-release: 1.30, patches: null}")).toEqual({
    "manager-release": "1.30",
    patches: "",
  });
});

test.each([
  ["map[lb-method:SOURCE_IP]", "config: Juju has garbled the map", "run the command again with --string-args"],
  ["map[patches:[map[a:b: c]]]", "config: Juju has garbled the map", "run the command again with --string-args"],
  ["{password: {a: b}}", "password: is a string", "put its value in quotes"],
  ["{images: &same {a: b}, extra-args: *same}", "extra-args: cannot be told apart", "without aliases"],
  ["{region: &it a, images: {b: *it}}", "images: cannot be told apart", "without aliases"],
])("%s is refused with its cure", (given, message, cure) => {
  expect(() => readOptionChanges(given)).toThrow(new RegExp(`^${message}.*; .*${cure}`));
});
