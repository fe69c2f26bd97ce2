import { describe, expect, test } from "vitest";
import { chosenRelease, RELEASES, releaseFor } from "../../../../src/charm/components/releases.ts";
import { fill } from "../../../../src/kube/template.ts";
import type { Json } from "../../../support/cluster/api.ts";
import { rendered } from "../../../support/rendered.ts";

const CONTROLLER = "DaemonSet/openstack-cloud-controller-manager";
const CSI_CONTROLLER = "Deployment/csi-cinder-controllerplugin";
const CSI_NODES = "DaemonSet/csi-cinder-nodeplugin";
const WORKLOADS = [CONTROLLER, CSI_CONTROLLER, CSI_NODES];
const CLASS = "StorageClass/csi-cinder-default";

const FIT_NODES = [
  { key: "kubernetes.io/os", operator: "NotIn", values: ["windows"] },
  { key: "type", operator: "NotIn", values: ["virtual-kubelet"] },
];

const pod = (workload: Json) => workload.spec.template.spec;
const container = (workload: Json, name = "cinder-csi-plugin") =>
  pod(workload).containers.find((it: Json) => it.name === name);
const env = (it: Json) => Object.fromEntries((it.env ?? []).map(({ name, value }: Json) => [name, value]));
const images = (workload: Json) => Object.fromEntries(pod(workload).containers.map((it: Json) => [it.name, it.image]));
const required = (workload: Json) =>
  pod(workload).affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;

describe.each([
  [["1.30.0", "1.30.1", "1.30.2", "1.30.3", "1.31.0", "1.31.1", "1.31.2"], "4.4.2 3.6.2 6.3.2 1.9.2 2.11.0 2.9.2", 0],
  [["1.31.3", "1.31.4"], "4.4.2 3.6.2 6.3.2 1.9.2 2.11.0 2.9.2", 1],
  [["1.32.0", "1.32.1", "1.33.0", "1.33.1"], "4.7.0 5.1.0 8.1.0 1.12.0 2.14.0 2.12.0", 2],
  [["1.34.0", "1.34.1"], "4.10.0 5.3.0 8.3.0 1.14.0 2.17.0 2.15.0", 2],
  [["1.35.0", "1.36.0"], "4.10.0 5.3.0 8.4.0 1.14.0 2.17.0 2.15.0", 2],
])("releases %j", (versions, sidecars, era) => {
  test.each(versions)("%s has its images, and only flags that it knows", async (version) => {
    const objects = await rendered({ "manager-release": version, "storage-release": `v${version}`, topology: false });
    const [attacher, provisioner, snapshotter, resizer, liveness, registrar] = sidecars.split(" ");
    const sidecar = (name: string, tag: string) => `registry.k8s.io/sig-storage/${name}:v${tag}`;
    const shared = {
      "liveness-probe": sidecar("livenessprobe", liveness),
      "cinder-csi-plugin": `registry.k8s.io/provider-os/cinder-csi-plugin:v${version}`,
    };
    expect(WORKLOADS.map((id) => images(objects[id]))).toEqual([
      {
        "openstack-cloud-controller-manager": `registry.k8s.io/provider-os/openstack-cloud-controller-manager:v${version}`,
      },
      {
        "csi-attacher": sidecar("csi-attacher", attacher),
        "csi-provisioner": sidecar("csi-provisioner", provisioner),
        "csi-snapshotter": sidecar("csi-snapshotter", snapshotter),
        "csi-resizer": sidecar("csi-resizer", resizer),
        ...shared,
      },
      { "node-driver-registrar": sidecar("csi-node-driver-registrar", registrar), ...shared },
    ]);
    const flags = (id: string) =>
      container(objects[id]).args.filter((it: string) => /--(pvc|provide|with|node)/.test(it));
    const withoutLogin = version.endsWith(".0")
      ? []
      : ["--provide-controller-service=false", "--node-service-no-os-client=true"];
    expect([flags(CSI_CONTROLLER), flags(CSI_NODES)]).toEqual(
      era === 2 ? [["--pvc-annotations"], ["--provide-controller-service=false"]] : [[], withoutLogin],
    );
    expect(filesOf(objects, CSI_NODES)["cloud.conf"].includes("password")).toBe(["1.30.0", "1.31.0"].includes(version));
    expect(pod(objects[CONTROLLER]).containers[0].args.includes("--webhook-secure-port=0")).toBe(era < 2);
    const writes = (role: string, rule: number) => objects[`ClusterRole/${role}`].rules[rule].verbs.slice(3);
    expect(writes("csi-provisioner-role", 0)).toEqual(["create", "delete", era === 2 ? "patch" : "update"]);
    expect(writes("csi-snapshotter-role", 1)).toEqual(era === 2 ? ["patch"] : ["patch", "update"]);
    expect(JSON.stringify(objects)).not.toMatch(/\$\{|undefined|null/);
  });
});

test("names, selectors and accounts are those that existing clusters hold", async () => {
  const objects = await rendered();
  const of = (kind: string) => Object.values(objects).filter((object) => object.kind === kind);
  const bindings = of("ClusterRoleBinding").map(
    (it) => `${it.roleRef.name} ${it.metadata.name} ${it.subjects[0].name}`,
  );
  expect(bindings).toEqual([
    "system:cloud-controller-manager system:cloud-controller-manager cloud-controller-manager",
    ...["attacher", "provisioner", "snapshotter", "resizer"].map(
      (it) => `csi-${it}-role csi-${it}-binding csi-cinder-controller-sa`,
    ),
  ]);
  expect(of("ClusterRole").map((it) => it.metadata.name)).toEqual(
    of("ClusterRoleBinding").map((it) => it.roleRef.name),
  );
  const accounts = ["cloud-controller-manager", "csi-cinder-controller-sa", "csi-cinder-node-sa"];
  expect(of("ServiceAccount").map((it) => it.metadata.name)).toEqual(accounts);
  expect(WORKLOADS.map((id) => pod(objects[id]).serviceAccountName)).toEqual(accounts);
  expect(WORKLOADS.map((id) => objects[id].spec.selector.matchLabels)).toEqual([
    { "k8s-app": "openstack-cloud-controller-manager" },
    { app: "csi-cinder-controllerplugin" },
    { app: "csi-cinder-nodeplugin" },
  ]);
  expect(objects["CSIDriver/cinder.csi.openstack.org"].spec).toEqual({
    attachRequired: true,
    podInfoOnMount: true,
    volumeLifecycleModes: ["Persistent", "Ephemeral"],
  });
  expect(Object.keys(objects["Secret/cloud-config"].data)).toEqual(["cloud.conf"]);
  expect(objects[CSI_NODES].spec.updateStrategy.rollingUpdate).toEqual({ maxUnavailable: "10%" });
});

test("the cloud controller can start on a new cluster, whatever the value of the control-plane label", async () => {
  const controller = (await rendered())[CONTROLLER];
  expect(pod(controller)).toMatchObject({ hostNetwork: true, dnsPolicy: "ClusterFirst" });
  expect(pod(controller).tolerations).toContainEqual({
    key: "node.cloudprovider.kubernetes.io/uninitialized",
    operator: "Exists",
    effect: "NoSchedule",
  });
  expect(required(controller)).toEqual([
    { matchExpressions: [{ key: "node-role.kubernetes.io/control-plane", operator: "Exists" }, ...FIT_NODES] },
  ]);
  expect(env(pod(controller).containers[0])).toMatchObject({
    CLOUD_CONFIG: "/etc/config/cloud.conf",
    CLUSTER_NAME: "blue",
  });
});

test.each([
  [{ password: "other" }, [1, 1, 0]],
  [{ region: "other" }, [1, 1, 0]],
  [{ "tls-insecure": true }, [1, 1, 0]],
  [{ "image-registry": "mirror.example.com" }, [1, 1, 1]],
  [{ "extra-cloud-conf": "[Metadata]\nsearch-order=configDrive" }, [1, 1, 1]],
  [{ "extra-cloud-conf": "[Networking]\ninternal-network-name=n" }, [1, 0, 0]],
  [{ "lb-enabled": false }, [1, 0, 0]],
  [{ "lb-method": "SOURCE_IP" }, [1, 0, 0]],
  [{ "subnet-id": "s" }, [1, 0, 0]],
  [{ "floating-network-id": "f" }, [1, 0, 0]],
  [{ "manage-security-groups": true }, [1, 0, 0]],
  [{ "manager-release": "1.33" }, [1, 0, 0]],
  [{ "controller-node-selector": "a" }, [1, 1, 0]],
  [{ "storage-release": "1.33" }, [0, 1, 1]],
  [{ "ignore-volume-az": true }, [0, 1, 0]],
  [{ topology: false }, [0, 1, 0]],
  [{ "node-selector": "!bare-metal" }, [1, 1, 1]],
  [{ "kubelet-dir": "/data/kubelet" }, [0, 0, 1]],
  [{ "manager-release": "v1.34.1", "lb-method": "round_robin", "kubelet-dir": "/var/lib/kubelet/" }, [0, 0, 0]],
  [{ "lb-port": 6443, "lb-subnet": "s", "bs-version": "v3", "trust-device-path": true }, [0, 0, 0]],
  [
    { "availability-zone": "az", "reclaim-policy": "Retain", "on-remove": "keep", "on-failed-rollout": "hold" },
    [0, 0, 0],
  ],
])("%j changes the pod templates %j", async (config, changed) => {
  const [before, after] = [await rendered(), await rendered(config)];
  const template = (workload: Json) => JSON.stringify(workload.spec.template);
  expect(WORKLOADS.map((id) => Number(template(before[id]) !== template(after[id])))).toEqual(changed);
});

const secretName = (workload: Json) => pod(workload).volumes.find(({ secret }: Json) => secret).secret.secretName;
const filesOf = (objects: Json, id: string) =>
  Object.fromEntries(
    Object.entries<string>(objects[`Secret/${secretName(objects[id])}`].data).map(([name, data]) => [name, atob(data)]),
  );

test.each([
  ["31.0", ["Global BlockStorage Metadata", "Global BlockStorage Metadata"]],
  ["31", ["Global BlockStorage Metadata", "Metadata"]],
  ["32", ["Global BlockStorage Metadata", "Metadata"]],
])("on 1.%s each workload mounts an immutable Secret with only what its program reads", async (release, ofCsi) => {
  const config = { "ignore-volume-az": true, "extra-cloud-conf": "[Metadata]\nsearch-order=configDrive" };
  const objects = await rendered({ ...config, "storage-release": `1.${release}` });
  const sections = (id: string) =>
    filesOf(objects, id)
      ["cloud.conf"].match(/(?<=^\[)\w+/gm)
      ?.join(" ");
  expect(WORKLOADS.map(sections)).toEqual(["Global LoadBalancer Metadata", ...ofCsi]);
  for (const id of WORKLOADS) {
    expect(secretName(objects[id])).toMatch(new RegExp(`^${objects[id].metadata.name}-config-[0-9a-f]{10}$`));
    expect(objects[`Secret/${secretName(objects[id])}`].immutable).toBe(true);
  }
});

test("what marks a pod for a password depends on a key that only the Secret holds", async () => {
  const [one, other] = await Promise.all(
    ["k-1", "k-2"].map((key) => rendered({}, { identity: { "digest-key": key } })),
  );
  for (const id of WORKLOADS) expect(secretName(one[id])).not.toEqual(secretName(other[id]));
  expect(Object.keys(one).filter((id) => JSON.stringify(one[id]).includes("k-1"))).toEqual(["Secret/cloud-config"]);
});

test("image-registry wins over the relation's, and replaces only the host", async () => {
  const hints = { registry: "cluster.example.com/cdk" };
  const all = (objects: Json) => WORKLOADS.flatMap((id) => Object.values<string>(images(objects[id])));
  const under = async (host: string) => all(await rendered()).map((image) => image.replace(/^[^/]+/, host));
  expect(all(await rendered({ "image-registry": "" }, { hints }))).toEqual(await under("cluster.example.com/cdk"));
  expect(all(await rendered({ "image-registry": "own:5000/a/" }, { hints }))).toEqual(await under("own:5000/a"));
});

test("both controllers follow the node selector and tolerate the relation's taints", async () => {
  const hints = { taints: [{ key: "dedicated", effect: "NoExecute" }] };
  const objects = await rendered({ "controller-node-selector": "tier=infra, ssd" }, { hints });
  const matchExpressions = [
    { key: "tier", operator: "In", values: ["infra"] },
    { key: "ssd", operator: "Exists" },
    ...FIT_NODES,
  ];
  for (const id of [CONTROLLER, CSI_CONTROLLER]) {
    expect(required(objects[id])).toEqual([{ matchExpressions }]);
    expect(pod(objects[id]).tolerations).toContainEqual({ ...hints.taints[0], operator: "Exists" });
  }
  expect(required((await rendered())[CSI_CONTROLLER])).toEqual([{ matchExpressions: FIT_NODES }]);
});

test("kubelet-dir moves every path of the kubelet", async () => {
  const text = async (config = {}) => JSON.stringify(pod((await rendered(config))[CSI_NODES]));
  const usual = await text();
  expect(usual.match(/\/var\/lib\/kubelet/g)).toHaveLength(5);
  expect(await text({ "kubelet-dir": "/data/k" })).toBe(usual.replaceAll("/var/lib/kubelet", "/data/k"));
});

test.each([true, false])("topology=%s reaches the provisioner as a flag", async (topology) => {
  const { args } = container((await rendered({ topology }))[CSI_CONTROLLER], "csi-provisioner");
  expect(args).toContain(`--feature-gates=Topology=${topology}`);
});

test("the class follows its options, and a zone that looks like YAML stays text", async () => {
  const isDefault = (it: Json) => it.metadata.annotations["storageclass.kubernetes.io/is-default-class"];
  const usual = (await rendered())[CLASS];
  expect([usual.parameters, usual.reclaimPolicy, usual.volumeBindingMode, isDefault(usual)]).toEqual([
    undefined,
    "Delete",
    "WaitForFirstConsumer",
    "false",
  ]);
  const config = { "availability-zone": "a: [1] #", "reclaim-policy": "RETAIN", "storage-class-default": true };
  const it = (await rendered(config))[CLASS];
  expect([it.parameters, it.reclaimPolicy, isDefault(it)]).toEqual([{ availability: "a: [1] #" }, "Retain", "true"]);
});

test("only the containers that call OpenStack get the proxy", async () => {
  const proxy = { http: "", https: "http://u:a$b@proxy:3128", noProxy: "localhost, 10.0.0.0/8" };
  const objects = await rendered({}, { proxy });
  const proxied = WORKLOADS.flatMap((id) => pod(objects[id]).containers.map(env)).filter((it) => it.https_proxy);
  const direct = (more: string) =>
    `127.0.0.1,localhost,::1,svc,svc.cluster,svc.cluster.local,${more}10.0.0.0/8,$(KUBERNETES_SERVICE_HOST)`;
  expect(proxied.map((it) => it.no_proxy)).toEqual(["", "169.254.169.254,"].map(direct));
  for (const it of proxied) {
    expect(it).toMatchObject({ HTTPS_PROXY: "$(HTTPS_PROXY_URL)", NO_PROXY: it.no_proxy });
    expect(it).not.toHaveProperty("http_proxy");
  }
  expect(JSON.stringify(objects)).not.toContain("proxy:3128");
  expect(WORKLOADS.map((id) => filesOf(objects, id)["https-proxy"])).toEqual([proxy.https, proxy.https, undefined]);
});

test("a setting that the release would ignore is refused", async () => {
  const config = { "manager-release": "v1.30.0", "extra-cloud-conf": "[LoadBalancer]\nnode-selector=a" };
  await expect(rendered(config)).rejects.toThrow(
    "extra-cloud-conf: v1.30.0 ignores node-selector; remove it, or use v1.30.1 or later",
  );
});

test("an unset release is the newest of the cluster's minor version, or the nearest", () => {
  expect([27, 30, 31, 32, 33, 34, 35, 36, 40].map((minor) => releaseFor(minor).tag).join(" ")).toBe(
    "v1.30.3 v1.30.3 v1.31.4 v1.32.1 v1.33.1 v1.34.1 v1.35.0 v1.36.0 v1.36.0",
  );
  expect(RELEASES).toHaveLength(17);
  expect([undefined, " ", "1.31", " V1.31.2 "].map((it) => chosenRelease("o", it)?.tag)).toEqual([
    undefined,
    undefined,
    "v1.31.4",
    "v1.31.2",
  ]);
  expect(() => chosenRelease("storage-release", "v1.27.1")).toThrow(
    "storage-release: is not shipped with this charm; use one of v1.30.0 to v1.36.0 (see list-versions), or unset it",
  );
});

test("a value is never filled in again, and an unknown placeholder is an error", () => {
  const mark = (name: string) => `\${${name}}`;
  const tree = { whole: mark("a"), part: `x-${mark("a")}`, gone: mark("none"), list: [0, mark("list"), mark("none")] };
  const a = `${mark("list")}$&`;
  expect(fill(tree, { a, list: [1, 2], none: undefined })).toStrictEqual({ whole: a, part: `x-${a}`, list: [0, 1, 2] });
  expect(() => fill(mark("typo"), {})).toThrow("a template asks for the unknown value typo");
});
