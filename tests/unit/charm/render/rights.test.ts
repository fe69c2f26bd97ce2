import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { cinderCsi } from "../../../../src/charm/components/cinder-csi/component.ts";
import { chosenRelease } from "../../../../src/charm/components/releases.ts";
import type { Json } from "../../../support/cluster/api.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES } from "../../../support/objects.ts";
import { LEASES } from "../../../support/programs/lease.ts";
import { render, rendered, renderInput } from "../../../support/rendered.ts";

const kindOf = (name: string) => (name === CSI_CONTROLLER ? "Deployment" : "DaemonSet");
const podOf = (objects: Json, name: string) => objects[`${kindOf(name)}/${name}`].spec.template.spec;
const containerOf = (pod: Json, name: string) => pod.containers.find((it: Json) => it.name === name);
const podPatch = (name: string, spec: Json) => ({
  patches: stringify([{ kind: kindOf(name), metadata: { name }, spec: { template: { spec } } }]),
});
const patchedPod = async (name: string, spec: Json) => podOf(await rendered(podPatch(name, spec)), name);
const rulesOf = (objects: Json, role: string): string[] =>
  objects[`ClusterRole/${role}`].rules.map(({ resources, resourceNames = [], verbs }: Json) =>
    [`${resources}:`, ...verbs, ...resourceNames.map((name: string) => `(${name})`)].join(" "),
  );
const toLead = (container: string) => [
  "events: create patch",
  `leases: get update (${LEASES[container]})`,
  "leases: create",
];

describe("the roles", () => {
  test.each(["1.30", "1.34", "1.36"])("of the cloud controller at %s reach no Secret and no token", async (release) => {
    expect(rulesOf(await rendered({ "manager-release": release }), "system:cloud-controller-manager")).toEqual([
      "nodes: get list watch update patch delete",
      "nodes/status,services/status: patch",
      "services: list watch patch",
      "configmaps: get list watch (extension-apiserver-authentication)",
      ...toLead(CONTROLLER),
    ]);
  });

  test.each(
    Object.entries({
      attacher: [
        "persistentvolumes: get list watch patch",
        "volumeattachments: get list watch patch",
        "volumeattachments/status: patch",
        "csinodes: get list watch",
      ],
      provisioner: [
        "persistentvolumes: get list watch create delete patch",
        "persistentvolumeclaims: get list watch update",
        "nodes: get list watch",
        "storageclasses,csinodes,volumeattachments: get list watch",
        "volumesnapshots,volumesnapshotcontents: get",
      ],
      snapshotter: [
        "volumesnapshotclasses: get list watch",
        "volumesnapshotcontents: get list watch patch",
        "volumesnapshotcontents/status: update patch",
      ],
      resizer: [
        "persistentvolumes: get list watch patch",
        "persistentvolumeclaims: get list watch",
        "persistentvolumeclaims/status: patch",
      ],
    }),
  )("of the %s hold what it uses, and its own Lease", async (name, rules) => {
    expect(rulesOf(await rendered(), `csi-${name}-role`)).toEqual([...rules, ...toLead(`csi-${name}`)]);
  });

  const resizerArgs = (...more: string[]) =>
    podPatch(CSI_CONTROLLER, { containers: [{ name: "csi-resizer", args: ["--leader-election=true", ...more] }] });
  const CLASSES = "volumeattributesclasses: get list watch";

  test.each([
    [resizerArgs(), "csi-resizer-role", ["pods: get list watch"]],
    [resizerArgs("-handle-volume-inuse-error"), "csi-resizer-role", ["pods: get list watch"]],
    [resizerArgs("--handle-volume-inuse-error=False"), "csi-resizer-role", []],
    [{ "extra-args": "csi-resizer: [--feature-gates=VolumeAttributesClass=true]" }, "csi-resizer-role", [CLASSES]],
    [{ images: "csi-resizer: example.com/csi-resizer:v2.0.0" }, "csi-resizer-role", [CLASSES]],
    [
      { "extra-args": `${CONTROLLER}: [--enable-leader-migration]` },
      "system:cloud-controller-manager",
      ["leases: get update"],
    ],
  ])("grow by what a setting needs (%#)", async (config, role, further) => {
    expect(rulesOf(await rendered(config), role)).toEqual([...rulesOf(await rendered(), role), ...further]);
  });

  test("never grow to making tokens", async () => {
    const flag = "--use-service-account-credentials";
    const args = containerOf(podOf(await rendered(), CONTROLLER), CONTROLLER).args.map((it: string) =>
      it.startsWith(flag) ? flag : it,
    );
    await expect(patchedPod(CONTROLLER, { containers: [{ name: CONTROLLER, args }] })).rejects.toThrow(
      `patches: ${flag} needs the right to make any token; remove it`,
    );
    await expect(rendered({ "extra-args": `${CONTROLLER}: [${flag}]` })).rejects.toThrow(`already sets ${flag}`);
  });
});

const CONFINED = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  seccompProfile: { type: "RuntimeDefault" },
};
const NON_ROOT = { ...CONFINED, runAsNonRoot: true, capabilities: { drop: ["ALL"] } };
const RESTRICTED = { ...NON_ROOT, runAsUser: 65532, runAsGroup: 65532 };

describe("the pods", () => {
  test("of both controllers are restricted, and have requests", async () => {
    const objects = await rendered();
    expect(podOf(objects, CSI_CONTROLLER).containers.map((it: Json) => [it.securityContext, it.resources])).toEqual(
      Array(6).fill([RESTRICTED, { requests: { cpu: "10m", memory: "32Mi" } }]),
    );
    const { securityContext, containers } = podOf(objects, CONTROLLER);
    expect([securityContext, containers[0].securityContext]).toEqual([
      { runAsUser: 1001 },
      { ...NON_ROOT, runAsGroup: 1001 },
    ]);
  });

  const probeOf = (pod: Json) => [
    containerOf(pod, "liveness-probe").args.filter((it: string) => /endpoint|port/.test(it)),
    containerOf(pod, "cinder-csi-plugin").livenessProbe.httpGet.host,
  ];

  test("on the nodes keep their privileges, have no token, and are probed on loopback", async () => {
    const pod = podOf(await rendered(), CSI_NODES);
    expect(containerOf(pod, "cinder-csi-plugin").securityContext.privileged).toBe(true);
    expect(pod.automountServiceAccountToken).toBe(false);
    expect(probeOf(pod)).toEqual([["--http-endpoint=127.0.0.1:9808"], "127.0.0.1"]);
  });

  test.each(["--health-port=9809", "--http-endpoint=:9809"])(
    "take the operator's %s in place of our address",
    async (flag) => {
      const objects = await rendered({ "extra-args": `liveness-probe: ["${flag}"]` });
      expect(probeOf(podOf(objects, CSI_NODES))).toEqual([[flag], "127.0.0.1"]);
    },
  );

  test("are probed on their own address once a patch takes them off the host's network", async () => {
    expect(probeOf(await patchedPod(CSI_NODES, { hostNetwork: false }))).toEqual([
      ["--http-endpoint=:9808"],
      undefined,
    ]);
  });
});

describe("a patch", () => {
  const plugin = (securityContext: Json) => ({ containers: [{ name: "cinder-csi-plugin", securityContext }] });
  const { seccompProfile: _, ...withoutProfile } = RESTRICTED;

  test.each([
    ["root for the pod", { securityContext: { runAsUser: 0 } }, CONFINED, CONFINED],
    ["no ban on root", { securityContext: { runAsNonRoot: false } }, CONFINED, CONFINED],
    ["a user for the pod", { securityContext: { runAsUser: 7, runAsGroup: 7 } }, NON_ROOT, NON_ROOT],
    [
      "a profile for the pod",
      { securityContext: { seccompProfile: { type: "Unconfined" } } },
      withoutProfile,
      withoutProfile,
    ],
    ["root for one container", plugin({ runAsUser: 0 }), { ...CONFINED, runAsUser: 0 }, CONFINED],
    ["a user for one container", plugin({ runAsUser: 7 }), { ...CONFINED, runAsUser: 7 }, CONFINED],
    ["privileges", plugin({ privileged: true }), { privileged: true }, CONFINED],
    [
      "a capability",
      plugin({ capabilities: { add: ["SYS_ADMIN"] } }),
      { capabilities: { add: ["SYS_ADMIN"] } },
      CONFINED,
    ],
    [
      "a writable root",
      plugin({ readOnlyRootFilesystem: false }),
      { ...RESTRICTED, readOnlyRootFilesystem: false },
      RESTRICTED,
    ],
  ])("that asks for %s is kept, with the restrictions that fit it", async (_name, spec: Json, ofPlugin, ofSidecar) => {
    const pod = await patchedPod(CSI_CONTROLLER, spec);
    expect(pod.securityContext).toEqual(spec.securityContext);
    expect(["cinder-csi-plugin", "csi-attacher"].map((it) => containerOf(pod, it).securityContext)).toEqual([
      ofPlugin,
      ofSidecar,
    ]);
  });

  test.each([{ runAsUser: 0 }, { runAsUser: null }, null])(
    "that makes the cloud controller root by %j lets it start",
    async (securityContext) => {
      expect((await patchedPod(CONTROLLER, { securityContext })).containers[0].securityContext).toEqual(CONFINED);
    },
  );

  test("that adds a container leaves that one as it is, and ours restricted", async () => {
    const added = { name: "monitor", image: "example.com/monitor:v1", securityContext: { runAsUser: 0 } };
    const pod = await patchedPod(CSI_CONTROLLER, { containers: [added] });
    expect(pod.containers.map((it: Json) => it.securityContext)).toEqual([
      ...Array(6).fill(RESTRICTED),
      { runAsUser: 0 },
    ]);
  });

  test.each([
    [{ cpu: "5m", memory: "1Gi" }, { memory: "32Mi" }],
    [{ cpu: 0.5, memory: "20Mi" }, { cpu: "10m" }],
  ])("with the limits %j leaves no request above them", async (limits, requests) => {
    const pod = await patchedPod(CSI_CONTROLLER, { containers: [{ name: "liveness-probe", resources: { limits } }] });
    expect(containerOf(pod, "liveness-probe").resources).toEqual({ limits, requests });
  });
});

describe("the login on the nodes", () => {
  async function nodesOf(config: Json, hasInlineVolumes = false) {
    const objects: Json[] = render({
      ...(await renderInput(config)),
      withLoginUsers: hasInlineVolumes ? [cinderCsi.name] : [],
    });
    const named = (start: string) => objects.findLast(({ metadata }) => metadata.name.startsWith(start));
    const hasPassword = atob(named(`${CSI_NODES}-config`).data["cloud.conf"]).includes("password");
    return { hasPassword, workload: named(CSI_NODES) };
  }

  test.each([
    ["1.30", true],
    ["1.31", true],
    ["1.32", false],
  ])("at %s with inline volumes: %s", async (release, hasPassword) => {
    expect(await nodesOf({ "storage-release": release }, true)).toMatchObject({ hasPassword });
  });

  test.each([
    { "extra-args": "csi-node/cinder-csi-plugin: [--node-service-no-os-client=false]" },
    podPatch(CSI_NODES, {
      containers: [{ name: "cinder-csi-plugin", args: ["/bin/cinder-csi-plugin", "--cloud-config=$(CLOUD_CONFIG)"] }],
    }),
  ])("stays where the operator's arguments make the plugin log in, whatever pods come and go (%#)", async (tuning) => {
    const config = { "storage-release": "1.30", ...tuning };
    expect(await nodesOf(config)).toEqual({ ...(await nodesOf(config, true)), hasPassword: true });
  });

  const UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed";

  test.each([
    ["1.30", [], UNFINISHED],
    ["1.30", [true], UNFINISHED],
    ["1.30", [false, true], UNFINISHED],
    ["1.30", [false, false], "status.phase=Pending"],
    ["1.31", [true], "status.phase=Running"],
    ["1.31", [false, false], undefined],
    ["1.31.0", [true], undefined],
    ["1.32", [true], undefined],
  ])(
    "at %s, where the workload and its pods have it as in %j, is decided by the pods with %s",
    async (release, logins, selector) => {
      const running = logins.map(async (hasLogin, index) => {
        const { workload } = await nodesOf({ "storage-release": "1.30" }, hasLogin);
        const { metadata, spec } = workload.spec.template;
        return index === 0 ? workload : { metadata: { ...metadata, name: "pod" }, spec };
      });
      expect(cinderCsi.loginUsers(chosenRelease("", release), await Promise.all(running))?.query.fieldSelector).toBe(
        selector,
      );
    },
  );
});
