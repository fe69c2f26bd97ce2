import { expect, test } from "vitest";
import { asTyped, removesOneRevision } from "../../../src/framework/versions.ts";

test.each([
  ["4.0.5", String.raw`a\n\"b\"\\n\x1b\u00a0\U000e0001`, 'a\n"b"\\n\x1b\u00a0\u{e0001}'],
  ["4.1-beta1", String.raw`a\tb`, "a\tb"],
  ["3.6.12", String.raw`a\nb`, String.raw`a\nb`],
  ["4.0.5", String.raw`{a: "b\n"}`, String.raw`{a: "b\n"}`],
  ["4.0.5", String.raw`\d\n`, String.raw`\d\n`],
  ["4.0.5", String.raw`\Uffffffff`, String.raw`\Uffffffff`],
  ["4.0.5", 7, 7],
])("on Juju %s the parameter %j was typed as %j", (version, given, typed) => {
  expect(asTyped(version, given)).toBe(typed);
});

test("a revision is removed from Juju 3.6.11 on, and not when the version is unknown", () => {
  const versions = ["", "3.5.20", "3.6.9", "3.6.10.1", "3.6.11", "3.6.11.1", "3.6.100", "4.0-rc1"];
  expect(versions.filter(removesOneRevision)).toEqual(versions.slice(4));
});
