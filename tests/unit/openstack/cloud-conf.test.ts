import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { credentialsIn } from "../../../src/charm/login/running.ts";
import { readGcfg, writeGcfg } from "../../../src/openstack/gcfg.ts";
import { forms } from "../../support/credentials/forms.ts";
import { parseCloudConf } from "../../support/credentials/gcfg.ts";
import { complaintOf, read, SINGLES } from "../../support/credentials/read.ts";

const seeded = { seed: 5, numRuns: 2000 };
const tricky = fc.constantFrom(..."\"\\#;= \t\n[]nt%$'\u00a0\u2028\ufeff\ufffd😀", "true", "\r", "\0", "\ud800");
const anyText = fc.string({ unit: fc.oneof(tricky, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })) });

describe("for any text", () => {
  test("a value is carried unchanged, or refused by its name", () => {
    const property = fc.property(anyText, (value) => {
      const write = () => writeGcfg([{ section: "Global", key: "password", value }]);
      if (/[\0\r]/.test(value) || !value.isWellFormed()) {
        expect(complaintOf(write)).toBe(
          "password: holds a character that cloud.conf cannot carry (CR or NUL); remove it",
        );
      } else {
        expect(parseCloudConf(write())).toEqual({ Global: { password: value } });
        expect(readGcfg("cloud.conf", write())[0]?.value).toBe(value);
      }
    });
    fc.assert(property, seeded);
  });

  test("what the charm reads, it reads as gcfg does, and writes so that gcfg reads the same", () => {
    const plain = anyText.filter((text) => !/[\0\r]/.test(text) && text.isWellFormed());
    const file = fc.oneof(
      plain.map((text) => `[A]\nk =${text.replaceAll("\n", "\\\n")}\n`),
      plain.map((text) => `[A "${text}"]\nk = v\n`),
    );
    let accepted = 0;
    const property = fc.property(file, (text) => {
      if (complaintOf(() => readGcfg("file", text))) return;
      accepted++;
      expect(parseCloudConf(writeGcfg(readGcfg("file", text)))).toEqual(parseCloudConf(text));
    });
    fc.assert(property, seeded);
    expect(accepted).toBeGreaterThan(1000);
  });
});

test.each(Object.entries(forms()))("the login of %s is known again in the cluster", async (_, { file, options }) => {
  const { spec } = await read({ credentials: file, ...options });
  const data = { "cloud.conf": Buffer.from(writeGcfg(spec.settings)).toString("base64") };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "cloud-config", namespace: "kube-system" },
    data,
  };
  expect(credentialsIn(secret)?.login).toEqual(spec.credentials.login);
});

test("a password with a carriage return inside is refused by name", async () => {
  expect((await read({ ...SINGLES, password: "a\rb" })).complaint).toBe(
    "password: holds a character that cloud.conf cannot carry (CR or NUL); remove it",
  );
});

test("every option that shapes cloud.conf reaches it", async () => {
  const same = { "subnet-id": "a#1", "floating-network-id": "007" };
  const flags = { "internal-lb": true, "manage-security-groups": true, "ignore-volume-az": true, "lb-enabled": false };
  const passedOn = { "bs-version": "v3", "trust-device-path": true };
  const { conf } = await read({ ...SINGLES, ...same, ...flags, ...passedOn, "lb-method": " source_ip" });
  expect(conf).toEqual({
    Global: expect.anything(),
    LoadBalancer: {
      ...same,
      enabled: "false",
      "internal-lb": "true",
      "manage-security-groups": "true",
      "lb-method": "SOURCE_IP",
    },
    BlockStorage: { "ignore-volume-az": "true" },
  });
});

describe("extra-cloud-conf", () => {
  test("is merged over the charm's settings, in the spelling that the controllers need", async () => {
    const extra = `\ufeff# Ours
[global]
Region = Two
TLS-Insecure = yes
[loadbalancer]
  subnet-id = mine ; not the option's
  create-monitor=On
  monitor-delay = 1m30s
  max-shared-lb = 010
[LoadBalancerClass "in\tside"]
floating-subnet = "lb-*"
[Networking]
public-network-name = a
public-network-name = b
[Metadata]
search-order = configdrive, metadataService
`.replaceAll("\n", "\r\n");
    expect((await read({ ...SINGLES, "subnet-id": "theirs", "extra-cloud-conf": extra })).conf).toEqual({
      Global: expect.objectContaining({ region: "Two", "tls-insecure": "true", password: SINGLES.password }),
      LoadBalancer: {
        "subnet-id": "mine",
        "lb-method": "ROUND_ROBIN",
        "create-monitor": "true",
        "monitor-delay": "1m30s",
        "max-shared-lb": "10",
      },
      'LoadBalancerClass "in\tside"': { "floating-subnet": "lb-*" },
      Networking: { "public-network-name": ["a", "b"] },
      Metadata: { "search-order": "configDrive,metadataService" },
    });
  });

  const IGNORE = "the controllers ignore";
  const UNUSABLE = "has a value that the controllers cannot use; give";
  test.each([
    [
      "[LoadBalancer]\ncreate-moniter = true",
      `${IGNORE} create-moniter in [LoadBalancer]; did you mean create-monitor?`,
    ],
    ["[LoadBalancer]\nlb_provider = ovn", `${IGNORE} lb_provider in [LoadBalancer]; did you mean lb-provider?`],
    ["[Global]\nproject-id = 1", `${IGNORE} project-id in [Global]; did you mean tenant-id?`],
    ["[Global]\ninterface = internal", `${IGNORE} interface in [Global]; did you mean os-endpoint-type?`],
    ["[Global]\nrescan-on-resize = true", `${IGNORE} rescan-on-resize in [Global]; it belongs in [BlockStorage]`],
    [
      "[BlockStorage]\nbs-version = v3",
      `${IGNORE} bs-version in [BlockStorage]; no supported release has it, so remove it`,
    ],
    ["[LoadBalancers]\na = b", `${IGNORE} section [LoadBalancers]; did you mean [LoadBalancer]?`],
    ["[LoadBalancerClass]\nsubnet-id = a", '[LoadBalancerClass] needs a name; write [LoadBalancerClass "name"]'],
    ['[Global "second"]\nregion = a', "[Global] takes no name; write [Global]"],
    ["[Global]\nca-file = /etc/ca.pem", "ca-file is not supported; set endpoint-tls-ca"],
    ["[Global]\ntoken = abc", "token is not supported; log in with a password or an application credential"],
    ["[LoadBalancer]\ncreate-monitor = maybe", `create-monitor ${UNUSABLE} true or false`],
    ["[LoadBalancer]\nmonitor-delay = 5", `monitor-delay ${UNUSABLE} a duration such as 5s`],
    ["[LoadBalancer]\nmax-shared-lb = 1.5", `max-shared-lb ${UNUSABLE} a whole number`],
    ["[LoadBalancer]\nlb-version = v1", `lb-version ${UNUSABLE} v2`],
    ["subnet-id = a", "line 1 comes before any section; start with a header such as [Global]"],
    ["[LoadBalancer]\nsubnet-id: a", "line 2 is neither a [Section] nor key = value; correct it"],
    ["[Global]\npassword =\nwrapped-password", "line 3 is neither a [Section] nor key = value; correct it"],
    [
      '[Global]\npassword = "a\\r"',
      'line 2 has an unclosed quote or a bad escape; write key = "value", with \\\\ and \\" inside',
    ],
  ])("%j is refused", async (extra, message) => {
    expect((await read({ ...SINGLES, "extra-cloud-conf": extra })).complaint).toBe(`extra-cloud-conf: ${message}`);
  });
});
