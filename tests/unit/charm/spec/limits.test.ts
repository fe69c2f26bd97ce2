import * as fc from "fast-check";
import { expect, test } from "vitest";
import { read, SINGLES } from "../../../support/credentials/read.ts";

const MIB = 1024 * 1024;
const filled = (start: string, unit: string, end = "") =>
  start + unit.repeat((MIB - start.length - end.length) / unit.length) + end;
const aliases = (count: number, link: (previous: string) => string) =>
  Array.from({ length: count }, (_, n) => `a${n}: &a${n} ${n ? link(`*a${n - 1}`) : "x"}\n`).join("");
const EXPANDS = "expands to too many values; give only what is needed, without YAML aliases";
const YAML_OPTIONS = ["credentials", "kubeconfig", "storage-classes", "snapshot-classes", "share-classes"];

test.each([...YAML_OPTIONS, "extra-cloud-conf", "endpoint-tls-ca"])("%s over 1 MiB is refused", async (option) => {
  expect((await read({ ...SINGLES, [option]: "é".repeat(MIB / 2 + 1) })).complaint).toBe(
    `${option}: is over 1 MiB; give only what is needed`,
  );
});

test.each([
  ["doubles through aliases", aliases(60, (previous) => `[${previous}, ${previous}]`), EXPANDS],
  ["nests through aliases", aliases(100, (previous) => `{content: ${previous}}`), EXPANDS],
  ["repeats a long text", `a: &a ${"x".repeat(MIB / 2)}\ncacertificates: [${"*a,".repeat(5000)}]`, EXPANDS],
  ["holds itself", "a: &a [*a]", EXPANDS],
  ["nests deeply", filled("", "["), "is not valid YAML or JSON at line 1; nest it at most 32 deep"],
])("YAML that %s is refused", async (_, text, message) => {
  for (const option of YAML_OPTIONS)
    expect((await read({ ...SINGLES, [option]: text })).complaint).toBe(`${option}: ${message}`);
});

// A pattern that backtracks on any of these would never finish, or would overflow the stack.
test.each([
  ["credentials", filled('OS_PASSWORD="', "$("), "line 1 has an unclosed quote or bracket; close it"],
  ["credentials", filled('OS_PASSWORD="', "\\a"), "line 1 has an unclosed quote or bracket; close it"],
  ["credentials", filled("OS_PASSWORD=", "${a:-"), "line 1 has an unclosed quote or bracket; close it"],
  ["credentials", filled("[Global]\n", "a=b\n"), "has over 1000 settings; give only what is needed"],
  ["password", filled("a", "\n", "b"), "is over 4096 characters; give the value alone"],
  ["image-registry", filled("", "/", "a"), "is not valid; write host[:port][/path], without a scheme"],
  [
    "extra-cloud-conf",
    filled("[Route]\nrouter-id = a", " ", "b"),
    "router-id has a value that the controllers cannot use; give at most 4096 characters",
  ],
])("1 MiB of a repeated shape in %s gets an answer (%#)", async (option, text, message) => {
  expect((await read({ ...SINGLES, [option]: text })).complaint).toBe(`${option}: ${message}`);
});

test("a document of any shape is used or refused, and never crashes its reader", async () => {
  const key = fc.constantFrom(
    ...`clouds auth regions name credentials credential attrs endpoint cacertificates skip-tls-verify verify auth-type
      default-region password content clusters cluster server users user contexts toString __proto__`.split(/\s+/),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom("userpass", "x", "", null, 1),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(key, tie("value"), { maxKeys: 5 }),
    ),
  }));
  const property = fc.asyncProperty(fc.dictionary(key, value, { minKeys: 1 }), async (document) => {
    const text = JSON.stringify(document);
    const { complaint } = await read({ ...SINGLES, credentials: text, kubeconfig: text });
    expect(complaint).toMatch(/^(credentials|cloud|kubeconfig)\b.*: .*; /);
  });
  await fc.assert(property, { seed: 5, numRuns: 300 });
});
