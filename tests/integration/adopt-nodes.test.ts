// A cluster that already runs: its nodes have neither the taint nor a provider id.
import { afterAll, beforeAll, expect, test } from "vitest";
import { DEFAULT_NODES, type Json, UNINITIALIZED, type World, world } from "../support/index.ts";
import { CONTROLLER, line, READY } from "../support/objects.ts";

const EARLY = DEFAULT_NODES.map((node) => ({ ...node, joinedEarly: true }));
const ASKS = "3 nodes joined before the external cloud provider; run the adopt action";
const OWN_TAINT = { key: "example.com/own", effect: "PreferNoSchedule" };

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

async function deployed(nodes: Json[] = EARLY, config = {}) {
  await w.reset({ kubelet: { nodes }, deploy: { config: { watch: false, ...config } } });
  await w.until("blocked", "run the adopt action");
}

const specs = async () => Object.fromEntries((await w.api.list("Node")).map((it) => [it.metadata.name, it.spec]));
const tainted = async () =>
  Object.entries<Json>(await specs()).flatMap(([name, { taints = [] }]) =>
    taints.some(({ key }: Json) => key === UNINITIALIZED) ? name : [],
  );

test("the status names adopt, which hands over one node and then the rest, and only those", async () => {
  await deployed([...EARLY.map((it) => ({ ...it, taints: [OWN_TAINT] }))]);
  expect(line(w.app.status)).toBe(`blocked: ${ASKS}`);
  await w.kubelet.addNodes([{ name: "worker-2", initialized: true }]);
  expect((await w.app.run("adopt", { "dry-run": true })).results).toEqual({
    result: "nothing was changed (dry run)",
    nodes: "control-0, worker-0, worker-1",
  });
  expect(await tainted()).toEqual([]);

  const audit = w.cluster.audit();
  const { results, logs } = await w.app.run("adopt");
  expect(results.result).toBe("handed 3 nodes to the cloud controller");
  expect(logs.filter((text: string) => text.startsWith("handed"))).toEqual([
    "handed control-0 to the cloud controller",
    "handed worker-0, worker-1 to the cloud controller",
  ]);
  const patched = (await audit.writes()).filter(({ resource, status }) => resource === "nodes" && status === 200);
  expect(patched.map(({ name }) => name)).toEqual(["control-0", "worker-0", "worker-1"]);
  expect((await specs())["worker-1"]).toMatchObject({
    providerID: `openstack:///${w.kubelet.serverOf("worker-1")}`,
    taints: [OWN_TAINT],
  });
  await w.until("active", READY.replace("3/3", "4/4"));
});

test("a node that Nova lacks is left alone, and the status then says so", async () => {
  await deployed([...EARLY, { name: "metal", joinedEarly: true, isServer: false }]);
  const cause = "nodes not initialised: metal: Nova has no server of that name";
  expect(await w.app.run("adopt")).toMatchObject({
    status: "failed",
    message: expect.stringContaining(cause),
    results: { nodes: "control-0, worker-0, worker-1" },
  });
  expect((await specs()).metal.taints).toBeUndefined();
  await w.until("blocked", cause);
});

test("nothing is tainted until a controller leads", async () => {
  await deployed();
  w.kubelet.elections.boycotted.add("cloud-controller-manager");
  await w.api.delete("Lease", "cloud-controller-manager");
  await w.until("blocked", /adopt action \(\+1 more|does not get lease/);
  const { status, message } = await w.app.run("adopt", { timeout: 0 });
  expect([status, await tainted()]).toEqual(["failed", []]);
  expect(message).toMatch(new RegExp(`^no node was handed over: ${CONTROLLER} `));
});

test("when the first node fails the rest are spared, and a later hook lifts the taint", async () => {
  await deployed();
  w.kubelet.initializeNodes = false;
  expect((await w.app.run("adopt", { timeout: 1 })).message).toBe(
    "the cloud controller has not initialised control-0; read its log, and then run adopt again",
  );
  await w.app.updateStatus();
  expect(await tainted()).toEqual(["control-0"]);

  const [taint] = (await specs())["control-0"].taints;
  const timeAdded = new Date(Date.now() - 121_000).toISOString();
  await w.api.patch("Node", "control-0", { spec: { taints: [{ ...taint, timeAdded }] } }, "merge");
  await w.app.updateStatus();
  expect(await tainted()).toEqual([]);
  expect(line(await w.app.updateStatus())).toBe(`blocked: ${ASKS}`);
});

test("without the right to patch nodes it gives the command, which works", async () => {
  await deployed();
  const read = { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] };
  await w.app.config({ kubeconfig: (await w.cluster.tokenUser("reader", [read])).kubeconfig });
  const { status, results } = await w.app.run("adopt");
  expect([status, await tainted()]).toEqual(["failed", []]);
  expect(results.next).toBe(`kubectl taint nodes control-0 worker-0 worker-1 ${UNINITIALIZED}=true:NoSchedule`);
  await w.cluster.kubectl(results.next.split(" ").slice(1));
  await w.until("active", READY);
});
