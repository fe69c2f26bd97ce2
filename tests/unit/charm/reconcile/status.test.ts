import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { blocked, waiting } from "../../../../src/base/finding.ts";
import { NOTICE_REASONS, REASONS } from "../../../../src/base/reasons.ts";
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

test("a paused charm says so", () => {
  expect(statusOf([], ["a"], true).message).toBe("Ready: a (paused)");
  expect(statusOf([rolling], [], true).message).toBe("db is rolling out (paused)");
});

test("docs/reference/reasons.md gives every reason code, in order of rank, with its status, meaning and cure", () => {
  const page = readFileSync(new URL("../../../../docs/reference/reasons.md", import.meta.url), "utf8");
  const rows = page.matchAll(/^\| `(\w+)` \| (?:blocked|waiting|grace)[^|]* \| [^|]{9,} \| [^|]{4,} \|$/gm);
  expect([...rows].map(([, code]) => code)).toEqual(REASONS);
  expect(page.split("## Notices")[1].match(/(?<=^\| `)\w+/gm)).toEqual(NOTICE_REASONS);
});
