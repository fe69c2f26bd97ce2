import { describe, expect, test } from "vitest";
import { MANILA_CAUSES } from "../../../../src/charm/components/manila-csi/causes.ts";
import { MANILA_LOGIN } from "../../../../src/charm/components/manila-csi/login.ts";
import { shareClassesOf } from "../../../../src/charm/components/manila-csi/share-classes.ts";
import { runningCredentials } from "../../../../src/charm/login/running.ts";
import { causeOf } from "../../../../src/dependents/causes.ts";
import { read, SINGLES } from "../../../support/credentials/read.ts";
import { decided, proven } from "../../../support/facts.ts";
import { SHARE_DRIVER } from "../../../support/programs/lease.ts";
import { render, rendered, renderInput } from "../../../support/rendered.ts";
import { volume } from "../../../support/users.ts";

const ON = { "enable-manila-csi": true };
const EXPLICIT = { ...ON, "share-classes": "[{name: a, share-type: general, clients: 10.0.0.0/24}]" };
const decoded = ({ data }) => Object.fromEntries(Object.entries<string>(data).map(([key, it]) => [key, atob(it)]));

describe("share-classes", () => {
  test("is one class while it is empty, and is read as people type it", () => {
    expect(shareClassesOf(" \n")).toMatchObject([{ name: "csi-manila-default", parameters: {}, isDefault: false }]);
    const typed =
      "\ufeff- Name: big\r\n  Share_Type: 007 \r\n  shareNetworkID: far\r\n  clients: [10.0.0.0/24, 10.1.0.7]\r\n  reclaimPolicy: retain\r\n";
    const [{ name, parameters, reclaimPolicy }] = shareClassesOf(typed);
    expect([name, reclaimPolicy, parameters]).toEqual([
      "big",
      "Retain",
      { type: "007", shareNetworkID: "far", "nfs-shareClient": "10.0.0.0/24,10.1.0.7/32" },
    ]);
  });

  test.each([
    ["name: a", ": is not a YAML list; write it like [{name: shared, share-type: general}]"],
    ["[{name: a, clients: }]", " (entry 1): clients has no value; give one, or remove the key"],
    [
      "[{name: a, clients: all}]",
      " (entry 1, clients): entry 1 is not a CIDR; write it like 192.0.2.0/24, 198.51.100.7",
    ],
    [
      "[{name: a, parameters: {nfs-shareClient: 10.0.0.1/24}}]",
      " (entry 1, clients): 10.0.0.1/24 has host bits set; write 10.0.0.0/24, or the address alone",
    ],
    [
      "[{name: a, volume-type: b}]",
      " (entry 1): unknown key volume-type; Manila decides that by type, so set share-type",
    ],
    [
      "[{name: a, parameters: {cephfs-mounter: fuse}}]",
      " (entry 1): the driver ignores the parameter cephfs-mounter; remove it",
    ],
    [
      "[{name: a, parameters: {appendShareMetadata: team=a}}]",
      ` (entry 1): appendShareMetadata is not a JSON map of texts; write it like '{"a": "b"}'`,
    ],
    ["[{name: csi-cinder-default}]", ": the name csi-cinder-default is taken; choose another"],
    ["[{name: a, default: true}]", ": csi-cinder-default and a are both the default; keep one"],
  ])("%s is refused", async (list, message) => {
    const { complaint } = await read({ ...SINGLES, ...ON, "storage-class-default": true, "share-classes": list });
    expect(complaint).toBe(`share-classes${message}`);
  });

  test("several clients need 1.35", async () => {
    const config = { ...ON, "share-classes": "[{name: a, clients: [10.0.0.0/24, 10.1.0.0/24]}]" };
    await expect(rendered(config)).rejects.toThrow("share-classes: a has several clients, and v1.34.1 admits one");
    const { parameters } = (await rendered({ ...config, "storage-release": "1.35" }))["StorageClass/a"];
    expect(parameters["nfs-shareClient"]).toBe("10.0.0.0/24,10.1.0.0/24");
  });
});

describe("a class whose clients the cloud has not given", () => {
  const config = { ...ON, "share-classes": "[{name: a, share-type: general}]" };

  test.each([
    [
      {},
      "waiting: share-classes: cannot look up the nodes' subnets (Neutron is down); wait, or give each class its clients",
    ],
    [
      { "verify-credentials": false },
      "blocked: share-classes: cannot look up the nodes' subnets (verify-credentials is off); give each class its clients",
    ],
  ])("is not made, and holds no other component back (%j)", async (more, message) => {
    const scene = { config: { ...config, ...more }, cloud: { unchecked: "Neutron is down" } };
    const { outline, components, live } = await decided(scene);
    expect(outline).toEqual(["apply", "apply", "keep settings: unanswered-by-cloud"]);
    const { why } = [...components.values()].at(-1);
    expect(`${why.severity}: ${why.message}`).toBe(message);
    expect(live.filter(({ provisioner }) => provisioner === SHARE_DRIVER)).toEqual([]);
  });
});

describe("the login", () => {
  const where = { "auth-url": "https://127.0.0.1:1/v3", region: "RegionOne" };
  const user = { ...where, username: "k8s", password: "correct-horse" };
  const LOGINS = [
    [{ ...user, "user-domain-name": "A", "project-name": "p", "project-domain-name": "B" }, { "os-domainName": "A" }],
    [{ ...user, "user-domain-id": "a", "project-id": "1" }, { "os-domainID": "a" }],
    [{ ...where, "application-credential-id": "1", "application-credential-secret": "correct-horse" }, {}],
    [{ ...user, "user-domain-name": "A", "project-name": "p", "project-domain-id": "b" }, undefined],
    [{ ...where, "user-id": "1", password: "correct-horse", "trust-id": "2" }, undefined],
  ] as const;

  test.each(LOGINS)(
    "is read back from its Secret, and older releases get only what they take (%#)",
    (login, domain) => {
      const [secret] = MANILA_LOGIN.secrets(login);
      expect(runningCredentials([secret]).map((it) => it.login)).toEqual([login]);
      const plain = Object.entries(decoded(secret)).filter(([key]) => key.startsWith("os-domain"));
      expect(Object.fromEntries(plain)).toEqual(domain ?? {});
      const validate = (tag: string) => () => MANILA_LOGIN.validate({ login }, { tag });
      expect(validate("v1.34.0")).not.toThrow();
      if (domain) expect(validate("v1.33.1")).not.toThrow();
      else expect(validate("v1.33.1")).toThrow("enable-manila-csi: v1.33.1 cannot use this kind of login");
    },
  );

  test("is refused if it is the model's own password", async () => {
    const input = await renderInput(EXPLICIT);
    input.spec.credentials = { ...input.spec.credentials, isModelsOwn: true };
    expect(() => render(input)).toThrow(
      "enable-manila-csi: workers would get the password that this Juju model runs on; set credentials-secret to an application credential",
    );
  });

  test("goes through the model's proxy, whose URL stays in a Secret", async () => {
    const objects = await rendered(EXPLICIT, { proxy: { http: "", https: "http://bot:pass@proxy:3128", noProxy: "" } });
    for (const id of ["Deployment/csi-manila-controllerplugin", "DaemonSet/csi-manila-nodeplugin"]) {
      const { env } = objects[id].spec.template.spec.containers.find(({ name }) => name === "manila-csi-plugin");
      const { name } = env.find((it) => it.name === "HTTPS_PROXY_URL").valueFrom.secretKeyRef;
      expect(decoded(objects[`Secret/${name}`])).toEqual({
        "cloud.conf": "",
        "https-proxy": "http://bot:pass@proxy:3128",
      });
      expect(JSON.stringify(objects[id])).not.toContain("bot:pass");
    }
  });
});

test.each([
  ["1.31", ["--nodeid=$(NODE_NAME)"]],
  ["1.32", ["--pvc-annotations"]],
])("release %s gets only the flags that it knows and needs", async (release, flags) => {
  const plugins = Object.values(await rendered({ ...EXPLICIT, "storage-release": release }))
    .flatMap(({ spec }) => spec?.template?.spec.containers ?? [])
    .filter(({ name }) => name === "manila-csi-plugin");
  expect(plugins.flatMap(({ args }) => args.filter((it) => /nodeid|pvc-annotations/.test(it)))).toEqual(flags);
});

test("turning it on changes none of the other components' objects", async () => {
  const [off, on] = [await rendered(), await rendered(EXPLICIT)];
  expect(on).toMatchObject(off);
  expect(JSON.stringify(off)).not.toContain("manila");
});

test.each([
  [
    { "share-classes": "[{name: b, share-type: general, clients: 10.0.0.0/24}]" },
    "share-classes: 1 volume would lose its class",
  ],
  [
    { "extra-args": "manila-node/manila-csi-plugin: [--provide-node-service=false]" },
    "extra-args: 1 volume would lose its driver",
  ],
  [{ images: "manila-csi-plugin: a.io/manila:v1.34.1" }, "images: 1 volume would lose its driver"],
  [{ "share-classes": "[{name: a, share-type: other, clients: 10.1.0.0/24}]" }, undefined],
])("%j needs consent only if it takes from a share", async (change, harm) => {
  const config = { ...EXPLICIT, "storage-release": "1.35" };
  const csi = { driver: SHARE_DRIVER, volumeAttributes: { shareAccessIDs: "1" } };
  const users = [volume("share", { storageClassName: "a", csi }), volume("disk")];
  const { harms } = await decided({ live: await proven(config), config: { ...config, ...change }, users });
  expect(harms.map(({ input, effect }) => `${input}: ${effect}`)).toEqual(harm ? [harm] : []);
});

// Manila's answers are those of the test cloud. The words around them are the plugin's and the kubelet's.
test.each([
  [
    'but got 404 instead: {"itemNotFound": {"code": 404, "message": "Share type not found."}}',
    "Manila has no such share type",
  ],
  ["but got 404 instead: Availability zone zz could not be found.", "Manila has no zone zz"],
  [
    "but got 400 instead: Share network must be set when the driver_handles_share_servers is true.",
    "the share type needs a share network",
  ],
  [
    'share 1 is in error state "error": create: Driver does not expect share-network to be provided',
    "the share type takes no share network",
  ],
  [
    "Invalid input received: Invalid share protocol provided: NFS. It is either disabled or unsupported.",
    "Manila does not offer NFS",
  ],
  [
    "invalid volume context: missing required parameter 'shareAccessID'",
    "releases before 1.35 cannot mount this volume",
  ],
  ["Output: mount.nfs: access denied by server while mounting 10.0.0.10:/a", "the share does not admit the node"],
  ['error getting secret a in namespace b: secrets "theirs" is forbidden: User', "its Secret theirs cannot be read"],
  ["failed to create Manila v2 client: failed to authenticate: but got 401 instead", "Keystone refuses the login"],
])("%s is explained", (message, text) => {
  expect(causeOf(message, MANILA_CAUSES).text).toBe(text);
});
