import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { describe, expect, test } from "vitest";
import { FACTS, forms, wrapped } from "../../support/credentials/forms.ts";
import { read, SINGLES } from "../../support/credentials/read.ts";
import { makeCa } from "../../support/net/certificates.ts";

const root = makeCa("root");
const chain = makeCa("intermediate", root).cert + root.cert;
const all = forms();
const fileOf = (name: string) => all[name].file;

const savings = {
  "as it is": (text) => text,
  "with CRLF and a byte-order mark": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "with stray blanks": (text) => `\n\n${text.replaceAll("\n", " \t\n")}\n  `,
  "with no last line end": (text) => text.trimEnd(),
  "as wrapped base64": wrapped,
  "as base64 of a Windows file, on Windows": (text) =>
    ` ${wrapped(`\ufeff${text.replaceAll("\n", "\r\n")}`).replaceAll("\n", "\r\n")}`,
};

describe.each(Object.entries(all))("%s", (_, { file, options, global }) => {
  test.each(Object.entries(savings))("%s", async (_, save) => {
    const result = await read({ credentials: save(file), ...options });
    expect(result.complaint ?? result.global).toEqual(global);
  });
});

test.each(["0123", "1e5", "0x1F", "1_000", "12345678901234567890123", "1.10", "true", "no", "2024-01-02", "12:30"])(
  "the bare value %s stays as it was written",
  async (value) => {
    const { password: _, ...options } = SINGLES;
    for (const credentials of [`clouds: {a: {auth: {password: ${value}}}}`, `{"password": ${value}}`])
      expect((await read({ ...options, credentials })).global?.password).toBe(value);
  },
);

test("JSON may be indented with tabs, hold comments and use every escape", async () => {
  const credentials = '// Mine.\n{\n\t// "password": "old",\n\t"password":\t"a\\/b\\u00e9\\ud83d\\ude00\\t"\n}';
  expect((await read({ ...SINGLES, password: "", credentials })).global?.password).toBe("a/bé😀\t");
});

test("Juju's own clouds.yaml gives the endpoint, the region and the CAs", async () => {
  const cloud = { type: "openstack", endpoint: FACTS.url, regions: { North: {} }, "ca-certificates": [root.cert] };
  const credentials = JSON.stringify({ clouds: { mystack: cloud } });
  const { global } = await read({ ...SINGLES, "auth-url": "", region: "", credentials });
  expect(global).toMatchObject({ "auth-url": FACTS.url, region: "North", "ca-file": "/etc/config/endpoint-ca.cert" });
});

test("a cloud.conf's other sections are not used, and the status says so", async () => {
  const { conf, notes } = await read({ credentials: `${fileOf("a cloud.conf")}[LoadBalancer]\nsubnet-id = a\n` });
  expect(conf?.LoadBalancer).toEqual({ "lb-method": "ROUND_ROBIN" });
  expect(notes).toEqual(["credentials: move all but [Global] to extra-cloud-conf"]);
});

describe("a CA", () => {
  const oldJson = (ca: object) => wrapped(JSON.stringify(ca));
  const [first, second] = chain.split(/(?=-----BEGIN)/);
  test.each([
    ["PEM", { "endpoint-tls-ca": chain }],
    ["base64", { "endpoint-tls-ca": wrapped(chain) }],
    ["CRLF, with text between", { "endpoint-tls-ca": `subject=a\n${first}# b\n${second}`.replaceAll("\n", "\r\n") }],
    ["one line", { "endpoint-tls-ca": chain.replaceAll("\n", " ") }],
    ["a bundle with its key", { "endpoint-tls-ca": chain + root.key }],
    ["base64 in the old JSON", { credentials: oldJson({ "endpoint-tls-ca": wrapped(chain) }) }],
    ["cacertificates", { credentials: oldJson({ endpoint: FACTS.url, cacertificates: [first, second] }) }],
    ["ca-certificates", { credentials: oldJson({ endpoint: FACTS.url, "ca-certificates": [first, second] }) }],
  ])("keeps its whole chain when given as %s", async (_, options) => {
    const { spec, global } = await read({ ...SINGLES, ...options });
    expect(spec?.credentials.login["endpoint-tls-ca"]).toBe(chain);
    expect(global?.["ca-file"]).toBe("/etc/config/endpoint-ca.cert");
  });

  test("whose PEM has no padding is not taken for base64", async () => {
    const ca = rootCertificates.find((pem) => !pem.includes("="));
    const { spec } = await read({ ...SINGLES, "endpoint-tls-ca": ca });
    expect(spec?.credentials.login["endpoint-tls-ca"]).toBe(new X509Certificate(ca).toString());
  });

  test.each([
    ["cut short", chain.slice(0, -120)],
    ["without its first line", chain.slice(28)],
    ["a key", root.key],
    ["a path", "/etc/ssl/ca.pem"],
  ])("is refused when it is %s", async (_, ca) => {
    expect((await read({ ...SINGLES, "endpoint-tls-ca": ca })).complaint).toBe(
      "endpoint-tls-ca: is not a whole PEM certificate or chain; give the CA as PEM or as base64 of PEM",
    );
  });
});

const SECRET = "hunter2-hunter2";
const withCloud = (body: string) => `clouds:\n  a:\n    ${body}\n`;
const twoJuju = "credentials: {s: {a: {auth-type: userpass}, b: {auth-type: userpass}}}";
const INVALID_YAML = "check the indentation there, and quote values that hold special characters";

test.each([
  [{}, "missing credentials: run juju trust, or set credentials-secret or credentials"],
  [{ credentials: fileOf("Horizon's clouds.yaml") }, "missing credentials: password; set that option"],
  [
    { credentials: fileOf("Horizon's openrc") },
    "missing credentials: password; set that option (the openrc leaves OS_PASSWORD to the shell)",
  ],
  [
    { credentials: fileOf("Juju's credentials.yaml") },
    "missing credentials: auth-url; set that option (Juju keeps it with the cloud, not with the credential)",
  ],
  [
    { ...SINGLES, "auth-url": "", credentials: withCloud("{profile: big, region_name: x}") },
    "missing credentials: auth-url; set that option (the file names only a profile)",
  ],
  [
    { ...SINGLES, region: "", credentials: withCloud("{interface: public, regions: [East, {name: West}]}") },
    "missing credentials: region; set that option (the file lists East, West)",
  ],
  [
    { credentials: withCloud("auth_type: v3applicationcredential") },
    "missing credentials: auth-url, region, application-credential-id, application-credential-secret; set those options",
  ],
  [
    { credentials: fileOf("an application credential by name").replace(/user_id.*/, "") },
    "missing credentials: username, user-domain-name; set those options",
  ],
  [
    { ...SINGLES, credentials: withCloud("cacert: /home/me/ca.pem") },
    "endpoint-tls-ca is missing: credentials names a CA file on another machine; set endpoint-tls-ca=@FILE",
  ],
  [
    { credentials: fileOf("a hand-kept clouds.yaml") },
    "cloud: credentials holds several entries; set it to one of staging, production",
  ],
  [
    { credentials: fileOf("a hand-kept clouds.yaml"), cloud: "prod" },
    "cloud: credentials has no entry prod; set it to one of staging, production",
  ],
  [{ credentials: twoJuju }, "cloud: credentials holds several entries; set it to one of s/a, s/b"],
  [
    { credentials: "credentials: {s: {a: {auth-type: access-key, secret-key: x}}}" },
    "credentials: auth-type access-key is not supported; use a password or an application credential",
  ],
  [
    { ...SINGLES, credentials: withCloud("auth_type: v3oidcpassword") },
    "credentials: auth-type v3oidcpassword is not supported; use a password or an application credential",
  ],
  [{ credentials: "clouds: {}" }, "credentials: holds no cloud; give a file with at least one"],
  [
    { credentials: "clouds.yaml" },
    "credentials: holds no OpenStack credentials; give the content of a clouds.yaml, an openrc or a cloud.conf",
  ],
  [
    { credentials: "openrc" },
    "credentials: is neither a file's text nor base64 of UTF-8 text; give the file's content, not its name",
  ],
  [{ credentials: "c\0l\0o\0" }, "credentials: is not UTF-8 text; save it as UTF-8 and set it again"],
  [{ credentials: `a: 1\npassword: *${SECRET}` }, `credentials: is not valid YAML or JSON at line 2; ${INVALID_YAML}`],
  [{ credentials: `password: !${SECRET}` }, `credentials: is not valid YAML or JSON at line 1; ${INVALID_YAML}`],
  [{ credentials: `{"password": "${SECRET}" x}` }, `credentials: is not valid YAML or JSON at line 1; ${INVALID_YAML}`],
  [{ credentials: "```\na: 1\n```" }, "credentials: is not valid YAML or JSON at line 1; remove the ``` lines"],
  [
    { credentials: "a: 1\nb:\u00a02\nc: 3" },
    "credentials: is not valid YAML or JSON at line 2; replace its no-break spaces with plain ones",
  ],
  [{ credentials: "- a: 1\n\tb: 2" }, "credentials: is not valid YAML or JSON at line 2; indent with spaces, not tabs"],
  [
    { credentials: "OS_USERNAME=a\n\u001b[1mOS_PASSWORD=b" },
    "credentials: holds terminal colour codes; give the file itself",
  ],
  [{ credentials: "a: 1\na: 2" }, "credentials: is not valid YAML or JSON at line 2; remove the repeated key"],
  [{ credentials: `password: {${SECRET}}` }, "credentials: its password is not text; put the value in quotes"],
  [{ credentials: "a: 1\n---\nb: 2" }, "credentials: holds several YAML documents; give one"],
  [
    { credentials: "endpoint: x\ncacertificates: [{toString: a}]" },
    "credentials: its endpoint-tls-ca is not text; put the value in quotes",
  ],
  [
    { credentials: `[Global]\npassword = ${SECRET}#1` },
    "credentials: line 2 has # or ; inside a bare value; put the value in double quotes",
  ],
  [
    { ...SINGLES, credentials: withCloud("interface: inside") },
    "credentials (interface): is not an endpoint interface; use public, internal or admin",
  ],
])("a file that cannot be used says why (%#)", async (config, message) => {
  expect((await read(config)).complaint).toBe(message);
});
