import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import type { Json } from "../../../support/cluster/api.ts";
import { read, SINGLES } from "../../../support/credentials/read.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES } from "../../../support/objects.ts";
import { rendered } from "../../../support/rendered.ts";

const DIGEST = `example.com/probe@sha256:${"a".repeat(64)}`;
const patch = (fields: Json, name = CSI_CONTROLLER, kind = "Deployment") =>
  stringify([{ kind, ...fields, metadata: { name, ...fields.metadata } }]);
const podPatch = (spec: Json) => patch({ spec: { template: { spec } } });
const podOf = (objects: Json, name: string) =>
  (objects[`DaemonSet/${name}`] ?? objects[`Deployment/${name}`]).spec.template.spec;
const containerOf = (objects: Json, workload: string, name: string) =>
  podOf(objects, workload).containers.find((it: Json) => it.name === name);

test.each([
  ["images", "csi-atacher: a.io/b:1", "there is no container csi-atacher; did you mean csi-attacher?"],
  ["images", "csi-attacher: attacher", "(csi-attacher): is not a whole image reference"],
  ["images", "[a]", "is not a YAML map"],
  ["extra-args", "provisioner: [--a]", "did you mean csi-provisioner?"],
  ["extra-args", "csi-attacher: [-timeout=1m]", "the charm already sets --timeout"],
  ["extra-args", "csi-attacher: [--v=4]", "use log-verbosity"],
  ["extra-args", `${CONTROLLER}: [--leader-elect=false]`, "would hide who leads"],
  ["extra-args", "csi-attacher: [--worker-threads, 2]", "argument 2 is not a flag"],
  ["log-verbosity", 11, "11 is out of range; use 0 to 10"],
  ["csi-controller-replicas", 0, "0 is out of range; use 1 to 9"],
  ["image-pull-secrets", "default/mirror", "give the bare names of Secrets in kube-system"],
  ["tolerations", "a=b:Never", "use NoSchedule, PreferNoSchedule or NoExecute"],
  ["tolerations", "[{key: a, efect: NoSchedule}]", "did you mean effect?"],
  ["tolerations", "[{key: a, value: b, operator: Exists}]", "has a value and the operator Exists"],
  ["node-selector", "a b", "term 1 is not a label"],
  ["on-failed-rollout", "undo", "use rollback or hold"],
  ["metrics-port", 0, "0 is not a port"],
  ["patches", "[{kind: Deployment}]", "lacks kind or metadata.name"],
  ["patches", patch({}, "csi-cinder-controlerplugin"), `did you mean deployment/${CSI_CONTROLLER}?`],
  ["patches", patch({}, CSI_NODES), `did you mean daemonset/${CSI_NODES}?`],
  ["patches", patch({ metadata: { labels: { "juju.io/application": "x" } } }), "what marks it as ours"],
  ["patches", patch({ metadata: { ownerReferences: [{ uid: "1" }] } }), "its identity"],
  ["patches", patch({ spec: { selector: { matchLabels: { a: "b" } } } }), "its selector"],
  ["patches", patch({ spec: { template: { metadata: { labels: { app: null } } } } }), "its selector"],
  ["patches", patch({ spec: { replicas: 2 } }), "use csi-controller-replicas"],
  ["patches", patch({ spec: { minReadySeconds: 0 } }), "how it proves a rollout"],
  ["patches", podPatch({ containers: [{ name: "csi-resizer", command: ["sleep"] }] }), "what a container of ours runs"],
  ["patches", podPatch({ containers: [{ name: "csi-resizer", $patch: "delete" }] }), "what a container of ours runs"],
  ["patches", podPatch({ containers: [{ name: "csi-resiser", resources: {} }] }), "did you mean csi-resizer?"],
  [
    "patches",
    podPatch({ volumes: [{ name: "secret-cinderplugin", secret: { secretName: "x" } }] }),
    "extra-cloud-conf",
  ],
  ["patches", podPatch({ containers: "none" }), "containers must be a list"],
  ...["images", "extra-args", "tolerations", "image-pull-secrets"].map((it) => [it, "#".repeat(17_000), "16 KiB"]),
  ["patches", "#".repeat(66_000), "64 KiB"],
])("a bad %s is refused by name (%#)", async (option, value, message) => {
  const { complaint } = await read({ ...SINGLES, [option]: value });
  expect([complaint?.split(/:| \(/)[0], complaint]).toEqual([option, expect.stringContaining(message)]);
});

test("a patch of any shape is used or refused, and never crashes the charm", async () => {
  const odd = [null, 1, "a", [], [null], [[]], { toString: [] }, [{ name: { toString: 1 } }]];
  const container = (field: string) => (value: Json) =>
    podPatch({ containers: [{ name: "csi-resizer", [field]: value }] });
  const places = [
    ...["name", "args", "env", "image", "volumeMounts"].map(container),
    ...["containers", "volumes", "initContainers", "affinity"].map(
      (field) => (value: Json) => podPatch({ [field]: value }),
    ),
    ...["spec", "status"].map((field) => (value: Json) => patch({ [field]: value })),
    (value: Json) => patch({ spec: { template: value } }),
    (value: Json) => patch({ metadata: { labels: value } }),
  ];
  for (const patches of places.flatMap((place) => odd.map(place))) {
    const { complaint } = await read({ ...SINGLES, patches });
    if (complaint) expect(complaint).toMatch(/^patches/);
    else expect(await rendered({ patches })).toHaveProperty([`Deployment/${CSI_CONTROLLER}`]);
  }
});

describe("a file as people save it gives the same objects", () => {
  const saved = (text: string) => `\ufeff# ours\r\n${text.replaceAll("\n", "  \r\n")}\r\n\r\n`;
  test.each([
    ["images", `csi-attacher: ${DIGEST}\n`],
    ["extra-args", "csi-attacher:\n  - --worker-threads=2\n"],
    ["tolerations", "- key: a\n  effect: NoSchedule\n"],
    ["patches", podPatch({ priorityClassName: "high" })],
    ["storage-classes", "- name: a\n  fs-type: xfs\n"],
  ])("%s", async (option, text) => {
    const clean = await rendered({ [option]: text });
    expect(clean).not.toEqual(await rendered());
    expect(await rendered({ [option]: saved(text) })).toEqual(clean);
  });
});

test("a container's name means it in every workload, unless one is named", async () => {
  const objects = await rendered({ images: `{liveness-probe: a.io/b:1, csi-node/liveness-probe: "${DIGEST}"}` });
  expect([CSI_CONTROLLER, CSI_NODES].map((it) => containerOf(objects, it, "liveness-probe").image)).toEqual([
    "a.io/b:1",
    DIGEST,
  ]);
});

test("an extra argument stays text, which the kubelet does not expand", async () => {
  const objects = await rendered({ "extra-args": "csi-attacher: ['--a=$(ADDRESS) #']", "log-verbosity": 4 });
  expect(containerOf(objects, CSI_CONTROLLER, "csi-attacher").args.slice(-2)).toEqual(["--v=4", "--a=$$(ADDRESS) #"]);
});

test("tolerations read alike as taints and as YAML", async () => {
  const ofTaints = await rendered({ tolerations: "a=b:noschedule, c:NoExecute" });
  expect(podOf(ofTaints, CONTROLLER).tolerations.slice(-2)).toEqual([
    { key: "a", operator: "Equal", value: "b", effect: "NoSchedule" },
    { key: "c", operator: "Exists", effect: "NoExecute" },
  ]);
  expect(await rendered({ tolerations: "[{key: a, value: b, effect: NoSchedule}, c:NoExecute]" })).toEqual(ofTaints);
});

test("settings that a program would die of, or not serve with, are refused", async () => {
  const route = { "extra-cloud-conf": "[Route]\nrouter-id = r" };
  await expect(rendered(route)).rejects.toThrow("give the cloud controller --cluster-cidr in extra-args");
  await rendered({ ...route, "extra-args": `${CONTROLLER}: --cluster-cidr=10.1.0.0/16` });
  for (const ovn of [{ "lb-provider": "OVN" }, { "extra-cloud-conf": "[LoadBalancer]\nlb-provider = ovn" }])
    await expect(rendered(ovn)).rejects.toThrow("provider ovn lacks ROUND_ROBIN; set lb-method=SOURCE_IP_PORT");
});

test("a patch release that is newer than the table is taken", async () => {
  const objects = await rendered({ "storage-release": "v1.34.9" });
  expect(containerOf(objects, CSI_NODES, "cinder-csi-plugin").image).toMatch(/:v1\.34\.9$/);
});

test("the host's roots stand beside the image's, and no pod mounts the cluster's keys", async () => {
  const text = JSON.stringify(await rendered());
  expect(text).not.toMatch(/"mountPath":"\/etc\/ssl\/certs"|\/etc\/kubernetes\/pki/);
  expect(text).toContain("/etc/ssl/certs:/host/etc/ssl/certs");
});

test.each([
  [
    { kind: "ClusterRole", metadata: { name: "csi-attacher-role" }, rules: [] },
    "it takes away get on persistentvolumes",
  ],
  [
    { kind: "ClusterRoleBinding", metadata: { name: "csi-attacher-binding" }, subjects: [] },
    "it takes away the role from csi-cinder-controller-sa",
  ],
])("a patch that takes away a right is refused: %j", async (given, message) => {
  await expect(rendered({ patches: JSON.stringify(given) })).rejects.toThrow(message);
});

test("a patch may give a role more", async () => {
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
  const objects = await rendered({
    patches: JSON.stringify({ kind: "ClusterRole", metadata: { name: "csi-attacher-role" }, rules }),
  });
  expect(objects["ClusterRole/csi-attacher-role"].rules).toEqual(rules);
});

test("extra-args and log-verbosity outlast a patch of the arguments, which is read as kubectl reads it", async () => {
  const patches = `
kind: DaemonSet
metadata: {name: csi-cinder-nodeplugin}
spec: {template: {spec: {
  hostPID: yes,
  volumes: [{name: more, secret: {secretName: more, defaultMode: 0440}}],
  containers: [{name: liveness-probe, args: [--csi-address=/csi/csi.sock, --v=2]}]}}}`;
  const podOf = async (config = {}) =>
    (await rendered({ patches, ...config }))["DaemonSet/csi-cinder-nodeplugin"].spec.template.spec;
  const argsOf = ({ containers }) => containers.find(({ name }) => name === "liveness-probe").args.slice(1);
  const pod = await podOf();
  expect([pod.hostPID, pod.volumes.at(-1).secret.defaultMode, argsOf(pod)]).toEqual([true, 0o440, ["--v=2"]]);
  const tuned = await podOf({ "log-verbosity": 5, "extra-args": "{liveness-probe: [--probe-timeout=9s]}" });
  expect(argsOf(tuned)).toEqual(["--v=2", "--v=5", "--probe-timeout=9s"]);
});
