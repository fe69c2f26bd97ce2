import { afterAll, beforeAll, expect, test } from "vitest";
import { pathOf } from "../cluster/api.ts";
import { Juju } from "../juju/juju.ts";
import { crashLoop, stuckCreating } from "../kubelet/behaviours.ts";
import { Kubelet } from "../kubelet/kubelet.ts";
import { closedPort } from "../net/ports.ts";
import { tellsOneStory } from "../story.ts";
import { waitFor } from "../wait.ts";
import { watchersOf } from "../watcher.ts";
import { borrowCluster, Deployment, returnCluster } from "../world.ts";
import { labelled, PLAIN_NODES, SHOP, shopAccount } from "./shop.ts";

const NAME = "shop-web";
const READY = `Ready: ${NAME} 2/2`;

/** The five stories, for the packed charm that `charm-pack init shop` writes. No test sends it a hook to get a status. */
export function fiveStories(charm: () => string, kind: "Deployment" | "StatefulSet") {
  tellsOneStory();
  const w = new Deployment();
  let kubelet: Kubelet;
  let account: Awaited<ReturnType<typeof shopAccount>>;
  const until = async (name: string, message: string) => (await w.until(name, message, { fire: false })).message;
  const pods = () => w.api.list("Pod", { namespace: SHOP });
  const uids = async () => (await pods()).map(({ metadata }) => metadata.uid).sort();
  const workload = () => w.api.get(kind, `${SHOP}/${NAME}`);
  const digestOf = ({ metadata }) => metadata.annotations["shop.juju.io/config-digest"];
  const ours = () => labelled(w.cluster, [kind, "Pod", "ConfigMap", "Secret", "Service"]);
  async function deploy() {
    w.app = await w.juju.deploy({ charm: charm(), config: { kubeconfig: account.kubeconfig } });
  }

  beforeAll(async () => {
    w.cluster = await borrowCluster();
    [kubelet, w.juju, account] = await Promise.all([
      Kubelet.start(w.cluster, { nodes: PLAIN_NODES }),
      Juju.start(),
      shopAccount(w.cluster),
    ]);
    await deploy();
    await until("active", READY);
  });
  afterAll(async () => {
    for (const part of [w.juju, kubelet]) await part?.stop();
    await returnCluster(w.cluster);
  });

  test("story 1: a crash loop is blocked with its cause, and active returns unaided", async () => {
    kubelet.set({ container: "web" }, crashLoop({ log: `FATAL no database for ${account.token}\n` }));
    expect(await until("blocked", "2/2")).toBe(
      `${NAME}: web in CrashLoopBackOff on 2/2 pods: "FATAL no database for [redacted]"`,
    );
    kubelet.heal();
    await until("active", READY);
  });

  test("story 2: a changed setting rolls the pods once, and the rollout action forces it", async () => {
    const [before, { generation }] = [await uids(), (await workload()).metadata];
    await w.app.config({ greeting: "a: b" });
    expect(w.app.history.at(-1)?.name).toBe("waiting");
    await until("active", READY);
    const rolled = await uids();
    expect(rolled.filter((uid) => before.includes(uid))).toEqual([]);
    expect((await w.api.get("ConfigMap", `${SHOP}/${NAME}`)).data).toEqual({ "index.html": "a: b" });

    const audit = w.cluster.audit();
    await w.app.fire("config-changed");
    expect(await audit.writes({ userAgent: "openstack-integrator" })).toEqual([]);
    expect(await w.app.run("rollout")).toMatchObject({ status: "completed", results: { message: READY } });
    expect((await uids()).filter((uid) => rolled.includes(uid))).toEqual([]);
    await w.app.fire("config-changed");
    expect((await workload()).metadata.generation).toBe(generation + 2);
  });

  test("story 3: wait-ready returns only when an option that no hook has seen runs on every pod", async () => {
    const before = digestOf((await workload()).spec.template);
    const release = kubelet.rule(({ pod }) => digestOf(pod) !== before && stuckCreating());
    await w.app.config({ greeting: "later" }, { settle: false });
    const from = w.app.history.length;
    const logs: string[] = [];
    const action = w.app.run("wait-ready", {}, { onLog: (line) => logs.push(line) });
    await waitFor(() => logs.some((line) => line.includes("1/2 pods updated")), { explain: () => logs });
    expect(w.app.history.slice(from).filter(({ name }) => name === "active")).toEqual([]);
    release();
    expect(await action).toMatchObject({ status: "completed", results: { status: "active" } });
    const after = digestOf((await workload()).spec.template);
    expect([after === before, (await pods()).map(digestOf)]).toEqual([false, [after, after]]);
    await w.juju.settle();
  });

  test("story 4: the status names the controller and the webhook that refuses its pods", async () => {
    const webhook = {
      name: "inject.example.com",
      clientConfig: { url: `https://127.0.0.1:${await closedPort()}` },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
    };
    await w.api.create({ kind: "MutatingWebhookConfiguration", metadata: { name: "inject" }, webhooks: [webhook] });
    const [{ metadata }] = await pods();
    const probe = { metadata: { name: "probe" }, spec: { containers: [{ name: "a", image: "a" }] } };
    await waitFor(() =>
      w.api.request("POST", `${pathOf("Pod", `${SHOP}/`)}?dryRun=All`, probe).then(
        () => false,
        (error) => error.message.includes("failed calling webhook"),
      ),
    );
    await w.api.delete("Pod", `${SHOP}/${metadata.name}`);
    const [owner] = metadata.ownerReferences;
    expect(await until("waiting", "cannot create pods")).toBe(
      `${owner.kind.toLowerCase()}/${owner.name} cannot create pods: webhook inject.example.com is unreachable`,
    );
    await w.api.delete("MutatingWebhookConfiguration", "inject");
    await until("active", READY);
  });

  test("a stop that only replaces the unit's pod deletes nothing", async () => {
    const before = await ours();
    expect(await w.app.fire("stop")).toMatchObject({ code: 0 });
    expect([before.length, await ours()]).toEqual([6, before]);
  });

  test("story 5: removal ends when the pods are gone, and a new deployment waits for remains", async () => {
    const unit = w.app.leader;
    const release = kubelet.holdDeletions();
    const removal = w.app.remove();
    await waitFor(() => unit.status.message.startsWith(`removing: waiting for pod/${NAME}-`), {
      explain: () => unit.status,
    });
    release();
    await removal;
    expect([await ours(), watchersOf(unit)]).toEqual([[], []]);
    expect(w.juju.visibleText).not.toContain(account.token);

    await w.api.create({
      kind: "ConfigMap",
      metadata: { name: NAME, namespace: SHOP, finalizers: ["example.com/hold"] },
    });
    await w.api.delete("ConfigMap", `${SHOP}/${NAME}`);
    await deploy();
    expect(w.app.status).toMatchObject({ name: "waiting", message: `still terminating: configmap/${NAME} (+1 more)` });
    await w.api.patch("ConfigMap", `${SHOP}/${NAME}`, { metadata: { finalizers: null } }, "merge");
    await until("active", READY);
  });
}
