// A file gives the login that openstacksdk and bash make of it, or a refusal that names the feature.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Json } from "../support/cluster/api.ts";
import { read } from "../support/credentials/read.ts";
import { ROOT } from "../support/paths.ts";

const URL = "https://127.0.0.1:1/v3";
const USER = `auth_url: "${URL}", username: u, password: pw-1`;
const AUTH = `${USER}, project_name: x, user_domain_name: U, project_domain_name: P`;
const cloud = (auth: string, more = "") => `clouds: {a: {region_name: r, auth: {${auth}}, ${more}}}`;
const APPLICATION = `auth_url: "${URL}", application_credential_secret: its-secret`;
const BY_APPLICATION = "auth_type: v3applicationcredential";

/** Each file, and for one that is refused, what the refusal names. */
const CLOUDS: Record<string, [string, string?]> = {
  names: [cloud(AUTH)],
  ids: [cloud(`auth_url: "${URL}", user_id: 1a, password: pw-1, project_id: 2b`)],
  "domain ids": [cloud(`${USER}, project_name: x, user_domain_id: u1, project_domain_id: p1`)],
  "one domain's name": [cloud(`${USER}, project_name: x, domain_name: D`)],
  "one domain's id": [cloud(`${USER}, project_name: x, domain_id: d1`)],
  "a default domain": [cloud(`${USER}, project_name: x, default_domain_id: d1`)],
  "the word tenant": [cloud(AUTH.replace("project_name", "tenant_name"))],
  "dashes in keys": [cloud(AUTH.replaceAll("_", "-"))],
  "keys outside auth": [`clouds: {a: {region_name: r, ${AUTH}}}`],
  "a key both in and outside auth": [cloud(AUTH, "project_name: outer")],
  "anchors and merges": [`base: &b {${AUTH}}\n${cloud("<<: *b, project_name: y")}`],
  "a password of digits": [cloud(AUTH.replace("password: pw-1", "password: '007'"))],
  "a trust": [cloud(`${USER}, user_domain_name: U, trust_id: t`)],
  "an application credential": [cloud(`${APPLICATION}, application_credential_id: i`, BY_APPLICATION)],
  "one by its name": [cloud(`${APPLICATION}, application_credential_name: n, user_id: 1a`, BY_APPLICATION)],
  "an interface": [cloud(AUTH, "interface: internal")],
  "its older key": [cloud(AUTH, "endpoint_type: internal")],
  "verify: false": [cloud(AUTH, "verify: false")],
  insecure: [cloud(AUTH, "insecure: true")],
  "settings for the client alone": [cloud(AUTH, "identity_api_version: 3, api_timeout: 5, floating_ip_source: None")],
  "one region in a list": [`clouds: {a: {regions: [r], auth: {${AUTH}}}}`],
  "a region's own values": [`clouds: {a: {regions: [{name: r, values: {interface: internal}}], auth: {${AUTH}}}}`],
  "several regions": [`clouds: {a: {regions: [r, s], auth: {${AUTH}}}}`, "the file lists r, s"],
  "a profile": [
    "clouds: {a: {profile: vexxhost, region_name: ca-ymq-1, auth: {username: u, password: pw-1}}}",
    "profile",
  ],
  "a profile beside a whole login": [cloud(AUTH, "profile: example")],
  "a password in secure.yaml": [cloud(AUTH.replace("password: pw-1, ", "")), "password"],
  "the region in its URL": [cloud(AUTH.replace("/v3", "/{region_name}/v3"))],
  "another key in its URL": [cloud(AUTH.replace("/v3", "/{site}/v3"), "site: east")],
  "a placeholder that nothing fills": [cloud(AUTH.replace("/v3", "/{site}/v3")), "placeholder"],
  "a CA file": [cloud(AUTH, "cacert: /ca.pem"), "endpoint-tls-ca"],
  "a client certificate": [cloud(AUTH, "cert: /c.pem, key: /k.pem"), "cert is not supported"],
  "an endpoint override": [cloud(AUTH, `compute_endpoint_override: "${URL}"`), "compute-endpoint-override"],
  "one service's interface": [cloud(AUTH, "compute_interface: internal"), "compute-interface"],
  "one service's region": [cloud(AUTH, "compute_region_name: s"), "compute-region-name"],
  "system scope": [cloud(`${USER}, user_domain_name: U, system_scope: all`), "system-scope"],
  "a token": [cloud(`auth_url: "${URL}", token: t, project_id: 2b`, "auth_type: token"), "token is not supported"],
  "several factors": [cloud(`${AUTH}, passcode: '1'`, "auth_type: v3multifactor"), "passcode"],
  federation: [cloud(`${AUTH}, identity_provider: i, protocol: o`, "auth_type: v3oidcpassword"), "v3oidcpassword"],
};

const OPENRC = `export OS_AUTH_URL=${URL} OS_REGION_NAME=r OS_USERNAME=u OS_PASSWORD=pw-1 OS_PROJECT_NAME=x
export OS_USER_DOMAIN_NAME=U OS_PROJECT_DOMAIN_NAME=P\n`;
const braced = (text: string) => `$\{${text}}`;
const OPENRCS: [string, string?][] = [
  [`unset OS_USER_DOMAIN_NAME; export OS_USER_DOMAIN_NAME=${braced('OS_USER_DOMAIN_NAME:-"Default"')}`],
  [`export OS_PROJECT_NAME="${braced("OS_PROJECT_NAME:-other")}-${braced("NONE:-'a b'")}"`],
  [`export OS_PROJECT_NAME=${braced("NONE:=a")}$NONE`],
  [`export OS_PROJECT_NAME=a${braced("OS_USERNAME:+b")}`],
  ["OS_PASSWORD+=' and more'"],
  ["(export OS_PROJECT_NAME=inner)"],
  ["return\nexport OS_PROJECT_NAME=late"],
  ['if [ -z "$OS_REGION_NAME" ]; then unset OS_REGION_NAME; fi'],
  ["export OS_TENANT_NAME=x OS_INTERFACE=internal OS_IDENTITY_API_VERSION=3"],
  ["export OS_PROJECT_ID=$(echo 2b)", "OS_PROJECT_ID"],
  ["[ -d / ] && export OS_PROJECT_NAME=y", "OS_PROJECT_NAME"],
  ["source /dev/null", "source"],
  ["export OS_SYSTEM_SCOPE=all", "OS_SYSTEM_SCOPE"],
];

function bySdk(cases: Json[]): Json[] {
  const [python, script] = [".tools/openstack/bin/python", "tests/support/credentials/sdk.py"].map((it) =>
    join(ROOT, it),
  );
  return JSON.parse(`${execFileSync(python, ["-BW", "ignore", script], { input: JSON.stringify(cases), env: {} })}`);
}

function byBash(text: string) {
  const printed = execFileSync("/bin/bash", ["--norc", "-c", 'rc() { eval "$1"; }; rc "$0"; /usr/bin/env -0', text], {
    env: {},
  });
  const variables = `${printed}`.split("\0").map((it) => it.split(/=(.*)/s));
  return Object.fromEntries(variables.filter(([name]) => name.startsWith("OS_")));
}

async function agrees(credentials: string, refusal: string | undefined, oracle: Json, options = {}) {
  const { complaint, spec } = await read({ credentials, ...options });
  if (refusal) return expect(complaint).toContain(refusal);
  const { "tls-insecure": isInsecure, ...login } = spec?.credentials.login ?? { complaint };
  expect({ interface: "public", ...login, insecure: isInsecure && "True" }).toEqual(oracle);
}

describe("a clouds.yaml with", () => {
  const oracles = bySdk(Object.values(CLOUDS).map(([clouds]) => ({ clouds })));
  test.for(Object.entries(CLOUDS).map((entry, index) => [...entry, index]))("%s", ([, [text, refusal], index]) =>
    agrees(text, refusal, oracles[index]),
  );
});

test("a region that an option chooses brings its own values, and fills the URL", async () => {
  const west = `{name: west, values: {interface: internal, auth: {auth_url: "${URL.replace("/v3", "/own/v3")}"}}}`;
  const clouds = `clouds: {a: {regions: [east, ${west}], auth: {${AUTH.replace("/v3", "/{region_name}/v3")}}}}`;
  const regions = ["east", "west"];
  const oracles = bySdk(regions.map((region) => ({ clouds, region })));
  expect(oracles.map((it) => it["auth-url"])).toEqual(["east", "own"].map((it) => URL.replace("/v3", `/${it}/v3`)));
  for (const [index, region] of regions.entries()) await agrees(clouds, undefined, oracles[index], { region });
  expect((await read({ credentials: clouds })).complaint).toBe(
    "missing credentials: region; set that option (the file lists east, west)",
  );
});

describe("an openrc that ends in", () => {
  const oracles = bySdk(OPENRCS.map(([text]) => ({ environment: byBash(OPENRC + text) })));
  test.for(OPENRCS.map(([text, refusal], index) => [text, refusal, index]))("%j", ([text, refusal, index]) =>
    agrees(OPENRC + text, refusal, oracles[index]),
  );
});
