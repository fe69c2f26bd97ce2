import { expect, test } from "vitest";
import { HookTools } from "../../../src/framework/tools.ts";
import { UnitState } from "../../../src/framework/unit-state.ts";

/** Each call of the result opens the same stored values anew, as the next hook would. */
function juju() {
  const stored = {};
  const run = (tool, args, input) => {
    if (tool === "state-set") Object.assign(stored, JSON.parse(input));
    if (tool === "state-delete") delete stored[args.at(-1)];
    return JSON.stringify(stored);
  };
  return { stored, open: () => new UnitState(new HookTools(run)) };
}

test("a value over Juju's limit is stored in parts, and a shorter one leaves none behind", () => {
  const { stored, open } = juju();
  const long = `a${"é😀".repeat(40_000)}`;
  open().set("k", long);
  expect(Math.max(...Object.values(stored).map((part) => Buffer.byteLength(part)))).toBeLessThanOrEqual(65_536);
  expect(open().get("k")).toBe(long);
  open().set("k", "short");
  expect(stored).toEqual({ k: "short" });
});

test("the state is never emptied, which Juju 4.0.0 to 4.0.11 cannot commit", () => {
  const { stored, open } = juju();
  open().set("k", "x".repeat(70_000));
  open().delete("k");
  expect([open().get("k"), Object.keys(stored)]).toEqual([undefined, ["framework-placeholder"]]);
});
