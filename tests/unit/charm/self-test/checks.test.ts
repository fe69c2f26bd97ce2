import { expect, test } from "vitest";
import { chooseChecks } from "../../../../src/charm/self-test/checks.ts";

test.each([
  ["", {}, "volume mount expand snapshot load-balancer"],
  ["ALL, floating-ip", { snapshot: "no API" }, "volume mount expand load-balancer floating-ip"],
  ["", { volume: "off" }, "load-balancer"],
  [" Expand\n", {}, "volume expand"],
])("%j with the obstacles %j", (given, obstacles, expected) => {
  expect(chooseChecks(given, obstacles).join(" ")).toBe(expected);
});

test("a check that is unknown or cannot run is refused", () => {
  expect(() => chooseChecks("disk", {})).toThrow("checks: is not valid; use volume, mount");
  expect(() => chooseChecks("mount", { volume: "it is off" })).toThrow("checks: mount cannot run, as it is off");
});
