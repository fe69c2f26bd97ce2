import { expect, test } from "vitest";
import { cidrsOf } from "../../../src/base/cidrs.ts";

test("CIDRs and addresses are read as people type them", () => {
  expect(cidrsOf("o", "\ufeff 192.0.2.0/24,\r\n198.51.100.7 2001:DB8:0::/32, ::1\n")).toEqual([
    "192.0.2.0/24",
    "198.51.100.7/32",
    "2001:db8::/32",
    "::1/128",
  ]);
});

test.each([
  ["192.0.2.0/24, office", "o: entry 2 is not a CIDR; write it like 192.0.2.0/24, 198.51.100.7"],
  ["192.0.2.0/33", "o: entry 1 is not a CIDR"],
  ["010.0.0.0/8", "o: entry 1 is not a CIDR"],
  ["10/8", "o: entry 1 is not a CIDR"],
  ["192.0.2.7/24", "o: 192.0.2.7/24 has host bits set; write 192.0.2.0/24, or the address alone"],
  ["::1 ".repeat(51), "o: has over 50 entries; list fewer"],
])("%s is refused", (text, message) => {
  expect(() => cidrsOf("o", text)).toThrow(message);
});
