import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { stringify as dump } from "yaml";
import { readKubeconfig } from "../../../src/kube/kubeconfig.ts";
import { wrapped } from "../../support/credentials/forms.ts";
import { complaintOf } from "../../support/credentials/read.ts";
import { makeCa } from "../../support/net/certificates.ts";

const ca = makeCa();
const client = ca.issue();
const server = "https://127.0.0.1:1";
const pair = { "client-certificate-data": btoa(client.cert), "client-key-data": btoa(client.key) };

/** The second context is the one in use. The first could never work, which must not matter. */
const file = ({ cluster = {}, user = { token: "0123456789" }, ...top } = {}) => ({
  "current-context": "prod",
  contexts: ["dev", "prod"].map((name) => ({ name, context: { cluster: name, user: name } })),
  clusters: [
    { name: "dev", cluster: { "certificate-authority": "/home/me/ca.crt" } },
    { name: "prod", cluster: { server, "certificate-authority-data": btoa(ca.cert), ...cluster } },
  ],
  users: [
    { name: "dev", user: { exec: { command: "sso" } } },
    { name: "prod", user },
  ],
  ...top,
});
const readFile = (parts) => readKubeconfig("kubeconfig", JSON.stringify(file(parts)));
const plain = { source: "kubeconfig", servers: [server], ca: ca.cert, insecure: false };

test.each([
  ["YAML", dump(file())],
  ["YAML with a bare all-digit token", dump(file()).replace(/['"](\d+)['"]/, "$1")],
  ["JSON", JSON.stringify(file(), null, "\t")],
  ["a Windows file", `\ufeff# mine\n${dump(file())}`.replaceAll("\n", "\r\n")],
  ["wrapped base64", wrapped(dump(file()))],
])("%s gives the current context", (_, text) => {
  expect(readKubeconfig("kubeconfig", text)).toEqual({ ...plain, token: "0123456789" });
});

test("a sole context needs no current-context", () => {
  const contexts = file().contexts.slice(1);
  expect(readFile({ "current-context": "", contexts })).toEqual({ ...plain, token: "0123456789" });
});

test("a client certificate, a server name and a proxy are kept", () => {
  const cluster = { "tls-server-name": "kubernetes", "proxy-url": "socks5://127.0.0.1:2" };
  expect(readFile({ cluster, user: pair })).toEqual({
    ...plain,
    serverName: "kubernetes",
    proxyUrl: "socks5://127.0.0.1:2",
    certificate: client.cert,
    key: client.key,
  });
});

const FLATTEN = "use the output of kubectl config view --minify --flatten";
const LOGIN = "use a token or a client certificate";
const NO_CA = { "certificate-authority-data": "" };

test.each([
  [{ "current-context": null }, "has several contexts; set current-context to one of dev, prod"],
  [
    { "current-context": "gone" },
    "its current-context is none of its contexts; set current-context to one of dev, prod",
  ],
  [{ clusters: null }, `is not a kubeconfig (clusters must be array); ${FLATTEN}`],
  [{ clusters: [] }, `lacks the cluster that its context names; ${FLATTEN}`],
  [{ users: null }, `lacks the user that its context names; ${FLATTEN}`],
  [{ cluster: { server: "http://127.0.0.1:1" } }, "its server is not a plain https:// URL; correct it"],
  [
    { cluster: { "proxy-url": "ftp://me:pw@127.0.0.1" } },
    "its proxy-url is not valid; use an http, https or socks5 URL",
  ],
  [
    { cluster: { ...NO_CA, "certificate-authority": "/ca.crt" } },
    `certificate-authority is a path on another machine; ${FLATTEN}`,
  ],
  [
    { cluster: { "certificate-authority-data": "DATA+OMITTED" } },
    `kubectl left certificate-authority-data out; ${FLATTEN}`,
  ],
  [
    { cluster: { "certificate-authority-data": "YWJj" } },
    `certificate-authority-data holds no valid certificate; ${FLATTEN}`,
  ],
  [{ user: { token: "REDACTED" } }, `kubectl left its token out; ${FLATTEN}`],
  [{ user: { token: "ab\ncd" } }, "its token holds a blank or a line break; put it on one line"],
  [{ user: { tokenFile: "/token" } }, "tokenFile is a path on another machine; give the token itself"],
  [
    { user: { ...pair, "client-key-data": "", "client-key": "/key" } },
    `client-key is a path on another machine; ${FLATTEN}`,
  ],
  [
    { user: { ...pair, "client-key-data": btoa(ca.key) } },
    `client-key-data is not the key of its certificate; ${FLATTEN}`,
  ],
  [
    { user: { exec: { command: "kubelogin", args: ["--secret=x"] } } },
    `its user runs kubelogin (exec), which the charm never does; ${LOGIN}`,
  ],
  [{ user: { "auth-provider": { name: "oidc" } } }, `its user needs an auth-provider; ${LOGIN}`],
  [
    { user: { token: "a", as: "root" } },
    "its user impersonates another (as); use that user's own token or certificate",
  ],
  [{ user: { username: "a", password: "b" } }, `Kubernetes takes no user name and password; ${LOGIN}`],
  [{ user: {} }, `its user has no login; ${LOGIN}`],
])("one that cannot work says why (%#)", (parts, message) => {
  expect(complaintOf(() => readFile(parts))).toBe(`kubeconfig: ${message}`);
});

test("a key that TLS would refuse is named, and never gets that far", () => {
  const request = ["req", "-x509", "-newkey", "rsa:512", "-nodes", "-subj", "/CN=old", "-keyout", "-"];
  const pem = btoa(execFileSync("openssl", request, { encoding: "utf8", stdio: "pipe" }));
  expect(complaintOf(() => readFile({ user: { "client-certificate-data": pem, "client-key-data": pem } }))).toBe(
    "kubeconfig: its client certificate's key or signature is too weak for TLS; issue a new one",
  );
});
