import { describe, expect, test } from "vitest";
import { storageClassesOf } from "../../../../src/charm/components/cinder-csi/storage-classes.ts";
import { proxyOf } from "../../../../src/charm/spec/options.ts";
import { bypasses } from "../../../../src/openstack/transport.ts";
import { complaintOf, read, SINGLES } from "../../../support/credentials/read.ts";
import { rendered } from "../../../support/rendered.ts";

const NO_CLASS_OPTIONS = { "availability-zone": "", "reclaim-policy": "Delete", "storage-class-default": false };
const optionsOf = async (config) => (await read({ ...SINGLES, ...config })).spec?.options;

test("options are taken as people type them", async () => {
  const options = await optionsOf({
    "image-registry": " Registry.Example.com:5000/mirror/k8s/\n",
    "cluster-name": " prod_1 ",
    "controller-node-selector": "example.com/role = infra, gpu,\nempty=",
    "lb-subnet": " my subnet ",
  });
  expect(options).toMatchObject({
    registry: "registry.example.com:5000/mirror/k8s",
    clusterName: "prod_1",
    controllerNodes: [
      { key: "example.com/role", operator: "In", values: ["infra"] },
      { key: "gpu", operator: "Exists" },
      { key: "empty", operator: "In", values: [""] },
    ],
    balancer: { subnet: "my subnet", floatingNetwork: "", port: 443 },
  });
  const objects = await rendered({ "kubelet-dir": "/var/snap//kubelet/", "reclaim-policy": "retain" });
  expect(objects["StorageClass/csi-cinder-default"].reclaimPolicy).toBe("Retain");
  expect(objects["DaemonSet/csi-cinder-nodeplugin"].spec.template.spec.volumes[2].hostPath.path).toBe(
    "/var/snap/kubelet",
  );
});

const ONE_LINE = "is not valid; give one line of at most 255 characters";
const LABEL = "is not a label; write key=value or key, separated by commas";
const ABSOLUTE = "is not valid; give an absolute path such as /var/lib/kubelet";

test.each([
  ["lb-method", "RANDOM", "is not valid; use ROUND_ROBIN, LEAST_CONNECTIONS, SOURCE_IP or SOURCE_IP_PORT"],
  ["lb-port", 0, "0 is not a port; use 1 to 65535"],
  ["lb-port", 65536, "65536 is not a port; use 1 to 65535"],
  ["on-remove", "orphan", "is not valid; use delete or keep"],
  ["reclaim-policy", "Recycle", "is not valid; use Delete or Retain"],
  ["image-registry", "https://example.com", "is not valid; write host[:port][/path], without a scheme"],
  ["cluster-name", "my cluster", "is not valid; use letters, digits, -, _ and ."],
  ["kubelet-dir", "var/lib", ABSOLUTE],
  ["kubelet-dir", "/", ABSOLUTE],
  ["kubelet-dir", "/var/..", ABSOLUTE],
  ["kubelet-dir", "/.", ABSOLUTE],
  ["controller-node-selector", "a>b", `term 1 ${LABEL}`],
  ["controller-node-selector", "a=b c=d", `term 1 ${LABEL}`],
  ["controller-node-selector", "a: b", `term 1 ${LABEL}`],
  ["username", "a".repeat(5000), "is over 4096 characters; give the value alone"],
  ...["subnet-id", "floating-network-id", "lb-subnet", "lb-floating-network", "availability-zone"].map((name) => [
    name,
    "a\nb",
    ONE_LINE,
  ]),
])("a bad %s is refused (%#)", async (option, value, message) => {
  expect((await read({ ...SINGLES, [option]: value })).complaint).toBe(`${option}: ${message}`);
});

describe("storage-classes", () => {
  test("adds classes, in our words or in those of Kubernetes", async () => {
    const list = `- name: fast
  volume-type: 001
  availability-zone: nova
  reclaim-policy: retain
  allow-expansion: no
  default: True
- {name: "2024", type: hdd, reclaimPolicy: Delete, allowVolumeExpansion: true}
`;
    expect(storageClassesOf({ ...NO_CLASS_OPTIONS, "storage-classes": list }).slice(1)).toMatchObject([
      {
        name: "fast",
        parameters: { type: "001", availability: "nova" },
        zone: "nova",
        reclaimPolicy: "Retain",
        allowExpansion: false,
        isDefault: true,
      },
      {
        name: "2024",
        parameters: { type: "hdd" },
        zone: "",
        reclaimPolicy: "Delete",
        allowExpansion: true,
        isDefault: false,
      },
    ]);
  });

  test.each([
    ["name: fast", ": is not a YAML list; write it like [{name: fast, volume-type: ssd}]"],
    ["[fast]", " (entry 1): has no name; write it like {name: fast, volume-type: ssd}"],
    ["[{name: Fast}]", " (entry 1, name): is not valid; a name has lower-case letters, digits, - and ."],
    ["[{name: a}, {name: b, size: 1}]", " (entry 2): unknown key size; remove it"],
    [
      "[{name: a, encrypted: true}]",
      " (entry 1): unknown key encrypted; Cinder decides that by type, so set volume-type",
    ],
    [
      "[{name: a, parameters: {encrypted: true}}]",
      " (entry 1): the driver ignores the parameter encrypted; Cinder decides that by type, so set volume-type",
    ],
    ["[{name: a, parameters: {tier: x}}]", " (entry 1): the driver ignores the parameter tier; remove it"],
    [
      "[{name: a, parameters: {reclaimPolicy: Retain}}]",
      " (entry 1): the driver ignores the parameter reclaimPolicy; set reclaim-policy beside name instead",
    ],
    ["- name: a\n  reclaim-policy:\n", " (entry 1): reclaim-policy has no value; give one, or remove the key"],
    ["[{name: a, parameters: {type: }}]", " (entry 1): type has no value; give one, or remove the key"],
    ["[{name: a, fs-tipe: xfs}]", " (entry 1): unknown key fs-tipe; did you mean fs-type?"],
    [
      "[{name: a, binding-mode: later}]",
      " (entry 1, binding-mode): is not valid; use WaitForFirstConsumer or Immediate",
    ],
    ["[{name: a, type: x, parameters: {type: y}}]", " (entry 1): type is given twice; remove it from parameters"],
    ["[{name: a, zone: [x, y]}]", " (entry 1): availability-zone has several values; give one"],
    ["[{name: a, default: maybe}]", " (entry 1): default is neither true nor false; use one of them"],
    ["[{name: a}, {name: a}]", ": the name a is taken; choose another"],
    ["[{name: csi-cinder-default}]", ": the name csi-cinder-default is taken; choose another"],
    ["[{name: cdk-cinder}]", ": the name cdk-cinder is taken; choose another"],
    [
      "[{name: a, default: true}]",
      ": csi-cinder-default and a are both the default; keep one (see storage-class-default)",
    ],
  ])("%s is refused", async (list, message) => {
    const { complaint } = await read({ ...SINGLES, "storage-class-default": true, "storage-classes": list });
    expect(complaint).toBe(`storage-classes${message}`);
  });
});

describe("snapshot-classes", () => {
  test("adds classes of snapshots and of backups, and leaves the main one as it is", async () => {
    const list =
      "\ufeff- name: nightly\r\n  Type: Backup \r\n  deletionPolicy: retain\r\n  default: yes\r\n- name: quick\r\n";
    const classes = Object.values(await rendered({ "snapshot-classes": list }))
      .filter(({ kind }) => kind === "VolumeSnapshotClass")
      .map(({ metadata: { name, annotations }, deletionPolicy, parameters }) => [
        name,
        annotations?.["snapshot.storage.kubernetes.io/is-default-class"],
        deletionPolicy,
        parameters,
      ]);
    expect(classes).toEqual([
      ["csi-cinder-snapshots", undefined, "Delete", { "force-create": "true" }],
      ["nightly", "true", "Retain", { "force-create": "true", type: "backup" }],
      ["quick", undefined, "Delete", { "force-create": "true" }],
    ]);
  });

  test.each([
    ["name: a", ": is not a YAML list; write it like [{name: nightly, type: backup}]"],
    ["[{name: a, type: copy}]", " (entry 1, type): is not valid; use snapshot or backup"],
    ["[{name: a, type: }]", " (entry 1): type has no value; give one, or remove the key"],
    ["[{name: a, reclaim-policy: Retain}]", " (entry 1): unknown key reclaim-policy; did you mean deletion-policy?"],
    ["[{name: csi-cinder-snapshots}]", ": the name csi-cinder-snapshots is taken; choose another"],
    ["[{name: a, default: true}, {name: b, default: true}]", ": a and b are both the default; keep one"],
    [JSON.stringify(Array(51).fill({ name: "a" })), ": has over 50 classes; list fewer"],
  ])("a bad list is refused (%#)", async (list, message) => {
    expect((await read({ ...SINGLES, "snapshot-classes": list })).complaint).toBe(`snapshot-classes${message}`);
  });
});

describe("the model's proxy", () => {
  const model = (https: string) => ({ http: "", https, noProxy: "" });

  test("counts only with web-proxy-enable, and needs no scheme", () => {
    expect(proxyOf({ "web-proxy-enable": false }, model("squid:3128"))).toBeUndefined();
    expect(proxyOf({ "web-proxy-enable": true }, model("squid:3128"))).toEqual(model("http://squid:3128"));
  });

  test.each(["socks5://squid", "http://me:100%@squid", "http://"])("%s is refused", (url) => {
    expect(complaintOf(() => proxyOf({ "web-proxy-enable": true }, model(url)))).toBe(
      "web-proxy-enable: the model's juju-https-proxy is not an http(s) URL; correct it with juju model-config",
    );
  });

  test.each([
    ["*", "https://id.example.com", true],
    ["a, Example.com", "https://id.example.com", true],
    ["ample.com", "https://example.com", false],
    [".example.com", "https://example.com", false],
    ["*.example.com", "https://id.example.com", true],
    ["example.com:5000", "https://example.com:5000", true],
    ["example.com:5000", "https://example.com", false],
    ["10.0.0.0/8", "https://10.1.2.3:5000", true],
    ["10.0.0.0/8", "https://11.1.2.3", false],
    ["::1", "https://[::1]:5000", true],
    ["", "https://example.com", false],
  ])("with no_proxy %j, %s goes direct: %s", (noProxy, url, direct) => {
    expect(bypasses(noProxy, new URL(url))).toBe(direct);
  });
});
