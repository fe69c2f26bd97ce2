import { expect, test } from "vitest";
import { readOpenrc } from "../../../src/openstack/forms/openrc.ts";
import { complaintOf } from "../../support/credentials/read.ts";

const passwordIn = (text: string) => readOpenrc("credentials", text).fields.password;
const braced = (text: string) => `$\{${text}}`;

// Each value is the one that bash gives.
test.each([
  ["export OS_PASSWORD=plain # a comment's end", "plain"],
  ["OS_PASSWORD=a#b; export OS_PASSWORD", "a#b"],
  ["export OS_PASSWORD='ab$c#1;x'", "ab$c#1;x"],
  [String.raw`export OS_PASSWORD="a\$b\"c\\d\e"`, 'a$b"c\\d\\e'],
  [String.raw`export OS_PASSWORD=a\ b\;\$c`, "a b;$c"],
  [String.raw`export OS_PASSWORD='it'\''s'"-"x`, "it's-x"],
  ['export OS_PASSWORD="5$ and 6$"', "5$ and 6$"],
  ['export OS_PASSWORD="a$\'b"', "a$'b"],
  ["export OS_PASSWORD=a=b==", "a=b=="],
  ["export OS_PASSWORD=a\u00a0b", "a\u00a0b"],
  ["export \\\n  OS_PASSWORD=ab\\\ncd", "abcd"],
  ['export OS_PASSWORD="two\nlines"', "two\nlines"],
  ['declare -x OS_PASSWORD="declared"', "declared"],
  ["export OS_USERNAME=a;export OS_PASSWORD=b;export OS_REGION_NAME=c", "b"],
  [`A=x\nexport OS_PASSWORD=$A-${braced("A")}y-"$A"`, "x-xy-x"],
  [`A=\nexport OS_PASSWORD=${braced("A:-one")}${braced("A-two")}${braced("B-three")}`, "onethree"],
  ["OS_PASSWORD=old\nunset OS_PASSWORD\nOS_PASSWORD=new", "new"],
  ['OS_PASSWORD=kept\n[ -z "$OS_PASSWORD" ] && unset OS_PASSWORD', "kept"],
  ["OS_PASSWORD=kept\nforget() { unset OS_PASSWORD; }", "kept"],
  ["OS_PASSWORD=kept\ncat <<'END' >/dev/null\nit's\nOS_PASSWORD=example\nEND\n", "kept"],
  ['X="$(echo "a)" $(echo \'"\'))"\nOS_PASSWORD=after', "after"],
  ["if true; then if true; then :; fi; fi\nOS_PASSWORD=after", "after"],
  ["case a in a) : ;; esac\nOS_PASSWORD=after", "after"],
])("%j gives %j", (text, password) => {
  expect(passwordIn(text)).toBe(password);
});

test.each([
  'export OS_PASSWORD="$(pass show cloud)"',
  "export OS_PASSWORD=`cat ~/.password`",
  'export OS_PASSWORD="ab$c#1"',
  "export OS_PASSWORD=ab$1",
  String.raw`export OS_PASSWORD=a$'\x41'`,
  `read -sr P\nexport OS_PASSWORD=${braced("P:-example")}`,
  `P=abc\nexport OS_PASSWORD=${braced("P%c")}`,
  "OS_PASSWORD=a\nread -sp 'Password: ' OS_PASSWORD",
  "if [ -f x ]; then export OS_PASSWORD=a; else export OS_PASSWORD=b; fi",
  "OS_PASSWORD=a\n[ -f x ] && export OS_PASSWORD=b",
])("%j is left to the shell, never run or guessed", (text) => {
  const { fields, gaps } = readOpenrc("credentials", text);
  expect([fields.password, gaps?.password]).toEqual([undefined, "the openrc leaves OS_PASSWORD to the shell"]);
});

const BLANK = "OS_PASSWORD has a blank outside quotes; write OS_PASSWORD='value'";
const OPERATOR = "OS_PASSWORD has one of ;&|<>() outside quotes; write OS_PASSWORD='value'";

test.each([
  ["export OS_PASSWORD=two words", BLANK],
  ["export OS_PASSWORD = spaced", BLANK],
  ["OS_PASSWORD = spaced", BLANK],
  ["OS_PASSWORD= spaced", BLANK],
  ["export OS_PASSWORD=ab;cd", OPERATOR],
  ["export OS_PASSWORD=ab&cd", OPERATOR],
  ["export OS_PASSWORD=ab>cd\n", OPERATOR],
  ["export OS_PASSWORD=ab(cd)", OPERATOR],
  ["\nexport OS_PASSWORD=it's\n", "line 2 has an unclosed quote or bracket; close it"],
  ['export OS_PASSWORD="open\n', "line 1 has an unclosed quote or bracket; close it"],
  [`A=aaaa\n${"A=$A$A\n".repeat(60)}`, "expands too far through shell variables; write the values out plainly"],
])("%j is refused", (text, message) => {
  expect(complaintOf(() => passwordIn(text))).toBe(`credentials: ${message}`);
});
