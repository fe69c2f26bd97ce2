// What the accounts may do and what the pods are allowed, as the real API server judges it.

import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { configure, confsOf } from "../support/changes.ts";
import { type Json, PASSWORD, type World, waitFor, waiting, world } from "../support/index.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES, ourObjects, READY, rollsOf } from "../support/objects.ts";
import { DRIVER, LEASES } from "../support/programs/lease.ts";
import { hasRelease, packedRelease, UNUSED_ROLES, WIDE_RELEASE } from "../support/releases.ts";

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

const podOf = async (kind: string, name: string) => (await w.api.get(kind, name)).spec.template.spec;

async function may(account: string, verb: string, path: string, name?: string) {
  const [resource, subresource] = path.split("/");
  const group = resource === "leases" ? "coordination.k8s.io" : "";
  const spec = {
    user: `system:serviceaccount:kube-system:${account}`,
    resourceAttributes: { verb, group, resource, subresource, name, namespace: "kube-system" },
  };
  return (await w.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
}

describe.runIf(hasRelease(WIDE_RELEASE))(`a refresh from ${WIDE_RELEASE}`, () => {
  const roles = async () => Object.keys(await ourObjects(w.api)).filter((id) => id.startsWith("ClusterRole"));

  async function deployWide(config: Json) {
    await w.reset({ deploy: { charm: await packedRelease(WIDE_RELEASE), config: { watch: false, ...config } } });
    await w.until("active", READY);
  }

  async function refresh() {
    await w.app.refresh();
    await w.until("active", READY);
    await w.app.updateStatus();
  }

  test("trims the roles, deletes the unused ones, and rolls each workload once", async () => {
    await deployWide({});
    const withdrawn = () =>
      Promise.all([
        may("cloud-controller-manager", "list", "secrets"),
        may("cloud-controller-manager", "create", "serviceaccounts/token"),
        may("cloud-controller-manager", "get", "configmaps", "other"),
        may("cloud-controller-manager", "create", "nodes"),
        may("cloud-controller-manager", "update", "leases", "kube-scheduler"),
        may("cloud-node-controller", "delete", "nodes"),
        may("csi-cinder-controller-sa", "update", "leases", "kube-scheduler"),
        may("csi-cinder-controller-sa", "delete", "leases", LEASES["csi-attacher"]),
        may("csi-cinder-controller-sa", "list", "pods"),
        may("csi-cinder-node-sa", "create", "events"),
      ]);
    expect(await withdrawn()).toEqual(Array(10).fill(true));
    const before = await roles();
    expect(before).toEqual(expect.arrayContaining(UNUSED_ROLES));

    expect(await rollsOf(w.api, refresh)).toEqual([1, 1, 1]);
    expect(await roles()).toEqual(before.filter((id) => !UNUSED_ROLES.includes(id)));
    await expect.poll(withdrawn).toEqual(Array(10).fill(false));
    for (const [container, lease] of Object.entries(LEASES)) {
      const account = container === CONTROLLER ? "cloud-controller-manager" : "csi-cinder-controller-sa";
      expect(await may(account, "update", "leases", lease)).toBe(true);
    }
  });

  test("keeps the operator's security contexts and health port, in pods that can run", async () => {
    const patch = (kind: string, name: string, spec: Json) => ({
      kind,
      metadata: { name },
      spec: { template: { spec } },
    });
    const plugin = { name: "cinder-csi-plugin", securityContext: { privileged: true } };
    const probe = { name: "liveness-probe", resources: { limits: { memory: "20Mi" } } };
    const patches = [
      patch("DaemonSet", CONTROLLER, { securityContext: { runAsUser: 0 } }),
      patch("Deployment", CSI_CONTROLLER, { securityContext: { runAsGroup: 7 }, containers: [plugin, probe] }),
    ];
    await deployWide({ patches: stringify(patches), "extra-args": "csi-node/liveness-probe: [--health-port=9808]" });
    // The server accepts such a pod, and the kubelet then refuses it. The programs' images name no user.
    w.kubelet.rule(({ pod: { spec }, container }) => {
      const own = spec.containers.find(({ name }) => name === container)?.securityContext;
      const { runAsNonRoot, runAsUser = 0 } = { ...spec.securityContext, ...own };
      return (
        runAsNonRoot && runAsUser === 0 && waiting("CreateContainerConfigError", "runAsUser breaks non-root policy")
      );
    });

    expect(await rollsOf(w.api, refresh)).toEqual([1, 1, 1]);
    const confined = {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      seccompProfile: { type: "RuntimeDefault" },
    };
    const contexts = (pod: Json) => [pod, ...pod.containers].map(({ securityContext }) => securityContext);
    expect(contexts(await podOf("DaemonSet", CONTROLLER))).toEqual([{ runAsUser: 0 }, confined]);
    expect(contexts(await podOf("Deployment", CSI_CONTROLLER))).toEqual([
      { runAsGroup: 7 },
      ...Array(5).fill(confined),
      { privileged: true },
    ]);
    expect((await podOf("DaemonSet", CSI_NODES)).containers[1].args).toEqual([
      "--csi-address=/csi/csi.sock",
      "--v=1",
      "--health-port=9808",
    ]);
  });

  test("takes the password off the nodes at release 1.31", async () => {
    await deployWide({ "storage-release": "1.31" });
    expect(await confsOf(w, CSI_NODES)).toEqual(Array(3).fill(expect.stringContaining(PASSWORD)));
    expect(await rollsOf(w.api, refresh)).toEqual([1, 1, 1]);
    expect(await confsOf(w, CSI_NODES)).toEqual(Array(3).fill(expect.not.stringContaining(PASSWORD)));
  });
});

describe("a new deployment", () => {
  beforeAll(async () => {
    await w.reset({ deploy: { config: { watch: false } } });
    await w.until("active", READY);
  });

  test("has a CSI controller that passes PodSecurity restricted, and a cloud controller that fails it only by using the host", async () => {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await w.api.create({ kind: "Namespace", metadata: { name: "strict", labels } });
    await waitFor(() => w.api.get("ServiceAccount", "strict/default"));
    const admit = ({ serviceAccount: _old, serviceAccountName: _name, ...spec }: Json) =>
      w.api.request("POST", "/api/v1/namespaces/strict/pods?dryRun=All", { metadata: { name: "probe" }, spec });
    expect(await admit(await podOf("Deployment", CSI_CONTROLLER))).toMatchObject({ kind: "Pod" });
    await expect(admit(await podOf("DaemonSet", CONTROLLER))).rejects.toThrow(
      /latest\\?": host namespaces \(hostNetwork=true\), restricted volume types \([^)]*hostPath[^)]*\)[^,]/,
    );
  });

  test("gives the node plugin's pods no token", async () => {
    const hasToken = async (name: string) =>
      (await w.api.list("Pod", { labels: `app=${name}` })).map(({ spec }) =>
        spec.volumes.some((it: Json) => it.projected),
      );
    expect([await hasToken(CSI_NODES), await hasToken(CSI_CONTROLLER)]).toEqual([[false, false, false], [true]]);
  });

  test("starts its cloud controller under every taint that waits for it", async () => {
    const taints = [
      "node.cilium.io/agent-not-ready=true:NoSchedule",
      "node.cilium.io/agent-not-ready=true:NoExecute",
      "cni.istio.io/not-ready:NoSchedule",
      "node.cluster.x-k8s.io/uninitialized:NoSchedule",
      "karpenter.sh/unregistered:NoExecute",
      "node.cloudprovider.kubernetes.io/shutdown:NoSchedule",
      "node.kubernetes.io/network-unavailable:NoSchedule",
      "node.kubernetes.io/not-ready:NoSchedule",
    ];
    await w.cluster.kubectl(["taint", "node", "control-0", ...taints]);
    onTestFinished(() => w.api.patch("Node", "control-0", { spec: { taints: null } }));
    const pods = () => w.api.list("Pod", { labels: `k8s-app=${CONTROLLER}` });
    const [{ metadata }] = await pods();
    await w.api.delete("Pod", metadata.name);
    const next = await waitFor(async () =>
      (await pods()).find((it) => it.metadata.uid !== metadata.uid && it.status.phase === "Running"),
    );
    expect(next.spec.nodeName).toBe("control-0");
  });

  test("at release 1.30 has the password on the nodes only while a pod has an inline volume", async () => {
    const hasPassword = async () => {
      await w.until("active", READY);
      return (await confsOf(w, CSI_NODES)).map((conf) => conf.includes(PASSWORD));
    };
    const createPod = (name: string, driver: string) =>
      w.api.create({
        kind: "Pod",
        metadata: { name, namespace: "default" },
        // No node fits, so it stays Pending, as it would while its volume cannot be made.
        spec: {
          nodeSelector: { later: "yes" },
          containers: [{ name, image: "example.com/a:1" }],
          volumes: [{ name, csi: { driver } }],
        },
      });
    await createPod("other", "example.com");
    await configure(w, { "storage-release": "1.30" });
    expect(await hasPassword()).toEqual([false, false, false]);

    await createPod("inline", DRIVER);
    expect(await rollsOf(w.api, async () => expect(await hasPassword()).toEqual([true, true, true]))).toEqual([
      0, 0, 1,
    ]);

    await w.app.config({ kubeconfig: w.proxy.kubeconfig });
    const lift = w.proxy.rule(({ path }) => path.startsWith("/api/v1/pods?") && { status: 403 });
    await w.api.delete("Pod", "default/inline");
    expect(await hasPassword()).toEqual([true, true, true]);
    lift();
    expect(await hasPassword()).toEqual([false, false, false]);
  });
});
