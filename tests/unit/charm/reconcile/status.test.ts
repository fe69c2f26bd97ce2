import { expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { statusOf } from "../../../../src/workloads/status.ts";

const option = blocked("InvalidOption", "lb-method: unknown");
const crash = blocked("CrashLoop", "web crashes", { cure: "set region", pods: ["web-0"] });
const rolling = waiting("RollingOut", "db is rolling out");

test.each([
  [[], "active", "Ready: a; b"],
  [[rolling], "waiting", "db is rolling out"],
  [[rolling, crash], "blocked", "web crashes; set region (+1 more)"],
  [[crash, option], "blocked", "lb-method: unknown (+1 more: CrashLoop)"],
  [[crash, blocked("MissingCredentials", "none"), option], "blocked", "lb-method: unknown (+2 more: CrashLoop)"],
  [[{ ...crash, cure: "x".repeat(150) }], "blocked", "web crashes"],
  [[{ ...rolling, message: "x".repeat(200) }, waiting("OldPods", "y")], "waiting", `${"x".repeat(147)}... (+1 more)`],
])("the status of %j", (findings, name, message) => {
  expect(statusOf(findings, ["a", "b"])).toEqual({ name, message });
});

test("a failed pull keeps its tag", () => {
  const message = `${"web: ".repeat(22)}not found: mirror.example.com/${"deep/".repeat(9)}plugin:v1.34.1`;
  expect(statusOf([blocked("ImagePull", message), rolling]).message).toMatch(
    /^web: .{100,130}deep\/plugin:v1\.34\.1 \(\+1 more\)$/,
  );
});

test("a paused charm says so", () => {
  expect(statusOf([], ["a"], true).message).toBe("Ready: a (paused)");
  expect(statusOf([rolling], [], true).message).toBe("db is rolling out (paused)");
});
