import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { EMPTY_REGISTRY } from "./changes.ts";
import type { Json } from "./cluster/api.ts";
import { flap, imagePullFailure } from "./kubelet/behaviours.ts";
import { closedPort } from "./net/ports.ts";
import { CONTROLLER, CSI_CONTROLLER, generations, line, ourObjects } from "./objects.ts";
import { LEASES } from "./programs/lease.ts";
import { recordedLog } from "./recorded/index.ts";
import { waitFor } from "./wait.ts";
import { type Deployment, PASSWORD, type World } from "./world.ts";

// One table for the real kubelet and for its stand-in, on a cluster of one node. Only the watcher brings each status.

const READY = "Ready: cloud controller 1/1, CSI controller 1/1, CSI nodes 1/1";

const UNKNOWN_FLAG = { "extra-args": `${CONTROLLER}: [--no-such-flag]` };

/** Makes the kubelet stand-in's pods fail where real ones would. */
export function failAsRecorded({ kubelet }: World) {
  kubelet.rule(({ pod, workload, container, cloudConf }) => {
    if (pod.spec.containers[0].image.startsWith(EMPTY_REGISTRY)) return imagePullFailure();
    if (container === CONTROLLER && pod.spec.containers[0].args.includes("--no-such-flag"))
      return flap({ upMs: 100, downMs: 1000, exitCode: 1, log: "Error: unknown flag: --no-such-flag\n" });
    const logsIn = container === CONTROLLER || (workload === CSI_CONTROLLER && container === "cinder-csi-plugin");
    if (!logsIn || cloudConf.includes(PASSWORD)) return undefined;
    const exitCode = container === CONTROLLER ? 255 : 0;
    return flap({ upMs: 500, exitCode, log: recordedLog("wrong-password", container), dropsLastState: true });
  });
}

const reach = (w: Deployment, name: string, message: string | RegExp) =>
  w.until(name, message, { fire: false, timeoutMs: 180_000 });
const pods = (w: Deployment, labels: string) => w.api.list("Pod", { labels });
const uids = async (w: Deployment, labels: string) =>
  (await pods(w, labels)).map(({ metadata }) => metadata.uid).sort();

/** The names of the statuses that were set during `work`, without repeats. */
async function statusesOf(w: Deployment, work: () => Promise<unknown>) {
  const from = w.app.history.length;
  await work();
  const names = w.app.history.slice(from).map(({ name }) => name);
  return names.filter((name, index) => name !== names[index - 1]);
}

/** In order: each begins where the one before ended. */
export const SCENES: Record<string, (w: Deployment) => Promise<void>> = {
  async "a first deployment is waiting, then active"(w) {
    await reach(w, "active", READY);
    expect(new Set(w.app.history.map(({ name }) => name))).toEqual(new Set(["waiting", "active"]));
    expect((await w.api.get("Node", "control-0")).spec.providerID).toMatch(/^openstack:\/\/\//);
  },

  async "story 1: a crash loop is blocked with its cause, and stays so between the crashes"(w) {
    await w.app.config({ "verify-credentials": false, password: "withdrawn", "on-failed-rollout": "hold" });
    const cause = /(exited|in CrashLoopBackOff) on control-0: Keystone refused the credential \(401\)/;
    await reach(w, "blocked", cause);
    const restarts = async () => (await pods(w, `k8s-app=${CONTROLLER}`))[0].status.containerStatuses[0].restartCount;
    const whileCrashing = () =>
      waitFor(async () => (await w.app.updateStatus()) && (await restarts()) >= 2, { everyMs: 500 });
    expect(await statusesOf(w, whileCrashing)).toEqual(["blocked"]);
    await w.app.config({ "verify-credentials": null, password: PASSWORD });
    await reach(w, "active", READY);
  },

  async "a failed pull names the image and the option"(w) {
    await w.app.config({ "image-registry": EMPTY_REGISTRY });
    await reach(w, "blocked", /^[\w-]+: ImagePullBackOff on control-0: not found: 127\.0\.0\.1:5999\//);
    const { findings } = (await w.app.run("diagnose")).results;
    expect(findings[1]).toMatchObject({ reason: "ImagePull", cure: "check image-registry" });
    await w.app.config({ "image-registry": null, "on-failed-rollout": null });
    await reach(w, "active", READY);
  },

  async "a change is planned, crashes the cloud controller, and is undone unaided"(w) {
    const [before, csi] = [(await pods(w, "k8s-app"))[0].spec.containers[0].args, await uids(w, "app")];
    const { results } = await w.app.run("plan", { config: UNKNOWN_FLAG });
    expect(results).toMatchObject({ refused: "false", pods: { 1: { action: "restart", count: "1" } } });
    await w.app.config(UNKNOWN_FLAG);
    // A hook can come between the first exit and the back-off.
    await reach(w, "blocked", /^rolled back extra-args: .* (exited|in CrashLoopBackOff) on control-0: .*no-such-flag/);
    const isRestored = async () => {
      const [pod, ...others] = await pods(w, "k8s-app");
      return (
        others.length === 0 &&
        pod?.status.containerStatuses?.[0].ready &&
        isDeepStrictEqual(pod.spec.containers[0].args, before)
      );
    };
    await waitFor(isRestored, { timeoutMs: 180_000, everyMs: 500 });
    expect(await uids(w, "app")).toEqual(csi);
    expect(await w.app.run("wait-ready")).toMatchObject({ status: "failed", results: { reason: "RolledBack" } });
    await w.app.config({ "extra-args": null });
    await reach(w, "active", READY);
  },

  async "story 2: a changed setting rolls the pods that read it, once, and a stopped pod is no fault"(w) {
    const [before, csi] = [await generations(w.api), await uids(w, "app")];
    const roll = () => w.app.config({ "manage-security-groups": true }).then(() => reach(w, "active", READY));
    expect(await statusesOf(w, roll)).toEqual(["waiting", "active"]);
    expect(await generations(w.api)).toEqual([before[0] + 1, before[1], before[2]]);
    expect(await uids(w, "app")).toEqual(csi);
  },

  async "story 3: wait-ready returns when a change that no hook has seen runs on every pod"(w) {
    const before = await uids(w, "k8s-app");
    await w.app.config({ "lb-method": "LEAST_CONNECTIONS" }, { settle: false });
    expect(await w.app.run("wait-ready")).toMatchObject({ status: "completed", results: { message: READY } });
    const [pod, ...others] = await pods(w, "k8s-app");
    expect([others, before.includes(pod.metadata.uid), pod.status.phase]).toEqual([[], false, "Running"]);
    await w.juju.settle();
    expect(await uids(w, "k8s-app")).toEqual([pod.metadata.uid]);
  },

  async "story 4: the status names the webhook that keeps a deleted pod from coming back"(w) {
    const webhook = {
      name: "inject.example.com",
      clientConfig: { url: `https://127.0.0.1:${await closedPort()}/` },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
    };
    await w.api.create({ kind: "MutatingWebhookConfiguration", metadata: { name: "inject" }, webhooks: [webhook] });
    const [{ metadata, spec }] = await pods(w, `app=${CSI_CONTROLLER}`);
    const probe = { metadata: { name: "probe" }, spec };
    const isRefused = (error: Json) => error.message.includes("failed calling webhook");
    await waitFor(() =>
      w.api.request("POST", "/api/v1/namespaces/kube-system/pods?dryRun=All", probe).then(() => false, isRefused),
    );
    const seen = await statusesOf(w, async () => {
      await w.api.delete("Pod", metadata.name);
      await reach(
        w,
        "waiting",
        `replicaset/${metadata.ownerReferences[0].name} cannot create pods: webhook inject.example.com is unreachable`,
      );
      await w.api.delete("MutatingWebhookConfiguration", "inject");
      await reach(w, "active", READY);
    });
    expect(seen).toEqual(["waiting", "active"]);
  },
};

/** The last scene. */
export async function removal(w: Deployment) {
  const ourLeases = async () =>
    (await w.api.list("Lease")).filter(({ metadata }) => Object.values(LEASES).includes(metadata.name));
  await waitFor(async () => (await ourLeases()).length === 5);
  const { leader } = w.app;
  await w.app.remove();
  expect([await w.api.list("Pod"), await ourLeases(), line(leader.status)]).toEqual([[], [], "terminated: "]);
  await expect.poll(() => ourObjects(w.api), { timeout: 60_000 }).toEqual({});
}
