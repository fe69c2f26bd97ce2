import { describe, expect, test } from "vitest";
import { registerSecret } from "../../../src/base/redact.ts";
import type { Json } from "../../support/cluster/api.ts";
import { assess, crashing, DAY, ended, evidenceWanted, KINDS, running, snapshot, verdict } from "./snapshots.ts";

const klog = (level: string, text: string) => `${level}0102 15:04:05.000000       1 main.go:71] ${text}\n`;
const STACK =
  "goroutine 1 [running]:\nk8s.io/klog/v2.(*loggingT).output(0x1, {0x2, 0x3})\n\t/go/klog.go:9 +0x8a\n".repeat(40);
const BANNER = klog("I", "Version: v1.33.0");
const controllerLog = (cause: string) =>
  BANNER +
  klog("F", `Cloud provider could not be initialized: could not init cloud provider "openstack": ${cause}`) +
  STACK;
const pluginLog = (cause: string) => BANNER + klog("W", `Failed to GetOpenStackProvider : ${cause}`);
const got = (code: number, body = "{}") =>
  `Expected HTTP response code [201] when accessing [POST https://id.example.com/v3/auth/tokens], but got ${code} instead: ${body}`;
const post = (error: string) => `Post "https://id.example.com/v3/auth/tokens": ${error}`;
const tls = (error: string) => post(`tls: failed to verify certificate: x509: ${error}`);
const lookup = (error: string) => post(`dial tcp: lookup id.example.com on 192.0.2.53:53: ${error}`);
const REFUSED = "Keystone refused the credential (401); check password and project";
const NO_KEYSTONE = "no Keystone v3 at that URL; check auth-url";
const NO_ENDPOINT = "No suitable endpoint could be found in the service catalog.";

const LASTING = [
  ["Authentication failed", REFUSED],
  [got(401, '{"error":{"code":401}}\n'), REFUSED],
  [got(403), "OpenStack forbids it (403); give the user a role in the project"],
  [got(404), NO_KEYSTONE],
  [got(404, "Could not find Application Credential: 1f"), "unknown credential (404); check application-credential-id"],
  ["No supported version available from endpoint https://id.example.com/", NO_KEYSTONE],
  [
    "You must provide exactly one of DomainID or DomainName to authenticate by Username",
    "user domain missing or doubled; set user-domain-name",
  ],
  [
    "You must provide exactly one of DomainID or DomainName in a Scope with ProjectName",
    "project domain missing or doubled; set project-domain-name",
  ],
  ["You must provide a password to authenticate", "the password is missing; set password"],
  [tls("certificate signed by unknown authority"), "certificate signed by unknown authority; set endpoint-tls-ca"],
  [
    tls("certificate is valid for a, b, not id.example.com"),
    "the certificate is not valid for id.example.com; check auth-url",
  ],
  [
    tls("cannot validate certificate for 192.0.2.1 because it doesn't contain any IP SANs"),
    "the certificate is not valid for 192.0.2.1; check auth-url",
  ],
  [
    tls("certificate has expired or is not yet valid: current time"),
    "certificate expired or not yet valid; renew it or set the clock",
  ],
  ["failed to read and parse /etc/config/ca certificate: no PEM", "the CA cannot be read; check endpoint-tls-ca"],
  [post("http: server gave HTTP response to HTTPS client"), "Keystone speaks plain HTTP; check auth-url"],
  [lookup("no such host"), "no such host id.example.com; check auth-url and DNS"],
  [NO_ENDPOINT, "no suitable endpoint in the catalog; check region and Cinder v3"],
  [
    `Failed to create an OpenStack LoadBalancer client: failed to find load-balancer v2 public endpoint for region R: ${NO_ENDPOINT}`,
    "the catalog has no Octavia; set lb-enabled=false",
  ],
  [
    `Failed to create an OpenStack Network client: failed to find network v2 public endpoint for region R: ${NO_ENDPOINT}`,
    "the catalog has no public network endpoint in R; check region",
  ],
  ...["expected section header", "string not terminated", "unknown escape sequence"].flatMap((error) => [
    [`failed to read config: 3:1: ${error}`, `cloud.conf is not valid: 3:1: ${error}; check extra-cloud-conf`],
    [`3:1: ${error}`, `cloud.conf is not valid: ${error}; check extra-cloud-conf`],
  ]),
];

const PASSING = [
  [got(503, `<html>\n${"<p>Not Found</p>\n".repeat(9)}</html>`), "OpenStack answers 503"],
  [got(500), "OpenStack answers 500"],
  ["The service is currently unable to handle the request due to a temporary overloading", "OpenStack is unavailable"],
  ...["read udp: i/o timeout", "server misbehaving", "write: operation not permitted"].map((error) => [
    lookup(error),
    "DNS does not answer for id.example.com",
  ]),
  ...["connect: connection refused", "connect: no route to host", "i/o timeout"].map((error) => [
    post(`dial tcp 192.0.2.1:5000: ${error}`),
    `192.0.2.1:5000: ${error.replace("connect: ", "")}`,
  ]),
];

const LOOP = "CrashLoop web: app in CrashLoopBackOff on n0: ";
const died = (log: string, end: Json = {}, age = 5, kind = "DaemonSet") =>
  verdict(snapshot(kind, [{ age, containers: [crashing({ restarts: 1, ...end })] }], { logs: { "p0/app": log } }));

describe.each([
  ["the cloud controller's log", (cause: string, age?: number) => died(controllerLog(cause), {}, age)],
  [
    "the CSI plugin's log after exit 0",
    (cause: string, age?: number) => died(pluginLog(cause), { exitCode: 0 }, age, "Deployment"),
  ],
  [
    "a termination message alone",
    (cause: string, age?: number) => died("", { message: controllerLog(cause) }, age, "StatefulSet"),
  ],
])("%s", (_, judge) => {
  test.each(LASTING)("blocks at once on %s", (cause, text) => {
    expect(judge(cause)).toBe(`blocked ${LOOP}${text}`);
  });

  test.each(PASSING)("gets two minutes for %s", (cause, text) => {
    expect(judge(cause, 119)).toBe(`waiting ${LOOP}${text}`);
    expect(judge(cause, 120)).toContain(`blocked ${LOOP}${text}; `);
  });
});

test.each(LASTING)("the cure for %s fits beside the longest of our names", (cause, text) => {
  const name = "openstack-cloud-controller-manager";
  const containers = [crashing({ name, message: controllerLog(cause) })];
  expect(verdict(snapshot("DaemonSet", [{ containers }, { containers }], { metadata: { name } }))).toBe(
    `blocked CrashLoop ${name} in CrashLoopBackOff on 2/2 nodes: ${text}`,
  );
});

describe("which line tells", () => {
  const SURVIVED = klog("E", `error syncing load balancer: ${got(404)}`);
  test.each([
    [
      "the node plugin's own prefix",
      klog("W", "Failed to GetConfigFromFiles: 3:1: expected section header"),
      `blocked ${LOOP}cloud.conf is not valid: 3:1: expected section header; check extra-cloud-conf`,
    ],
    ["an unknown fatal line", klog("F", "no luck") + STACK, `waiting ${LOOP}"no luck"`],
    ["a panic", `${BANNER}panic: nil map\n\n${STACK}`, `waiting ${LOOP}"panic: nil map"`],
    [
      "a flag error before the usage",
      "Error: invalid argument for --x\nUsage:\n  app\n",
      `waiting ${LOOP}"Error: invalid argument for --x"`,
    ],
    ["an unknown flag", "Error: unknown flag: --x\nUsage:\n", `blocked ${LOOP}it has no flag --x; check extra-args`],
    ["a program without klog", "starting\r\nno luck\r\n", `waiting ${LOOP}"no luck"`],
    ["only the end of a stack dump", `og.go:9 +0x8a\n${STACK}`, `waiting ${LOOP}exit code 1`],
    ["an error far up", SURVIVED + BANNER.repeat(5), `waiting ${LOOP}"Version: v1.33.0"`],
    [
      "a lost lease after an error",
      SURVIVED + klog("E", '"leaderelection lost"'),
      `waiting ${LOOP}"leaderelection lost"`,
    ],
    ["a known phrase in an info line", klog("I", "Authentication failed"), `waiting ${LOOP}"Authentication failed"`],
  ])("%s", (_, log, expected) => {
    expect(died(log)).toBe(expected);
  });

  test("the last error of a long run did not end it", () => {
    expect(died(SURVIVED, { ran: DAY, exitCode: 143 })).toMatch(/^waiting .*but got 404 instead: \{\}"$/);
  });

  test("the kernel's word goes before the log", () => {
    expect(died(pluginLog(got(401)), { reason: "OOMKilled" })).toMatch(/out of memory \(OOMKilled\)$/);
  });

  test("an unknown line keeps its end, and is cleaned of control characters and secrets", () => {
    registerSecret("first-half\nsecond-half");
    const log = klog("F", `${"x".repeat(9000)} \u001b[1mbad \u0007token=abc first-half\nsecond-half`);
    const text = died(log);
    expect(text).toContain(`${LOOP}"...xxx`);
    expect(text).toMatch(/x bad token=\[redacted\] \[redacted\]"$/);
    const { findings } = assess(snapshot("DaemonSet", [{ containers: [crashing({ message: log })] }]));
    expect(JSON.stringify(findings)).not.toMatch(/half|abc/);
  });
});

describe.each(KINDS)("a %s's plugin and its sidecars", (kind) => {
  const judge = (containers: Json[], logs: Json = {}) => verdict(snapshot(kind, [{ containers }], { logs }));
  const sidecar = (text: string, end: Json = {}) =>
    crashing({ name: "a-sidecar", restarts: 9, age: 60, message: klog("E", text), ...end });
  const STILL = "Still connecting to unix:///csi/csi.sock";

  test.each([
    STILL,
    '"Still connecting" address="unix:///csi/csi.sock"',
    '"Failed to connect to the CSI driver" err="context deadline exceeded"',
    "Lost connection to CSI driver, exiting",
    "leaderelection lost",
  ])("%s is never the cause, even when the plugin's log is unread", (text) => {
    const containers = [sidecar(text), crashing({ exitCode: 0 })];
    expect(judge(containers)).toBe(`blocked ${LOOP}exit code 0`);
    expect(judge(containers, { "p0/app": pluginLog(NO_ENDPOINT) })).toBe(
      `blocked ${LOOP}no suitable endpoint in the catalog; check region and Cinder v3`,
    );
  });

  test("of two that say nothing, the one that ended first is named", () => {
    expect(judge([crashing({ name: "a-sidecar", age: 1 }), crashing({ age: 9 })])).toBe(`blocked ${LOOP}exit code 1`);
  });

  test("the plugin is still the cause while it has another try", () => {
    const plugin = running(1, { restartCount: 2, lastState: ended({ message: pluginLog(got(401)) }) });
    expect(judge([sidecar(STILL), plugin])).toBe(`blocked ${LOOP}${REFUSED}`);
  });

  test("a sidecar is waiting if the plugin has come back since, and blocked if it dies beside it", () => {
    const text = `CrashLoop web: a-sidecar in CrashLoopBackOff on n0: "${STILL}"`;
    expect(judge([sidecar(STILL), running(40)])).toBe(`waiting ${text}`);
    expect(judge([sidecar(STILL), running(DAY)])).toBe(`blocked ${text}`);
  });
});

describe("many pods that fail", () => {
  const pods = Array.from({ length: 1000 }, () => ({ containers: [crashing({ exitCode: 0 })] }));

  test("three logs are read, and one finding stands for all", () => {
    const given = snapshot("DaemonSet", pods);
    const { logs } = evidenceWanted(given);
    expect(logs.map(({ key, previous }) => [key, previous])).toEqual(
      ["p0", "p1", "p10"].map((uid) => [`${uid}/app`, true]),
    );
    expect(verdict({ ...given, logs: { "p1/app": pluginLog(got(401)) } })).toBe(
      `blocked CrashLoop web: app in CrashLoopBackOff on 1000/1000 nodes: ${REFUSED}`,
    );
  });

  test("a pod's own message goes before a sibling's log", () => {
    const two = [{ containers: [crashing()] }, { containers: [crashing({ message: "disk full" })] }];
    expect(verdict(snapshot("DaemonSet", two, { logs: { "p0/app": pluginLog(got(401)) } }))).toBe(
      `blocked ${LOOP}${REFUSED} (+1 more)`,
    );
  });
});
