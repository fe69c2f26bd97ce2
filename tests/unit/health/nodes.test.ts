import { describe, expect, test } from "vitest";
import type { Json } from "../../support/cluster/api.ts";
import {
  affinity,
  ago,
  assess,
  condition,
  crashing,
  DAY,
  held,
  KINDS,
  node,
  PROVIDER,
  snapshot,
  UNINITIALISED,
  verdict,
} from "./snapshots.ts";

const ROLE = { affinity: affinity({ matchExpressions: [{ key: "role", operator: "Exists" }] }) };
const NOT_READY = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };
const DEDICATED = { key: "dedicated", value: "db", effect: "NoSchedule" };
const dead = (name: string, age = DAY) => node(name, { ready: "Unknown", age });
const unschedulable = (message: string, age: number, pinned?: string) => ({
  on: null,
  age,
  pinned,
  conditions: [
    condition("PodScheduled", "False", age, "Unschedulable", `${message}. preemption: 0/2 nodes are available.`),
  ],
});

describe("where a DaemonSet may run", () => {
  const placed = (placement: Json, only: Json, pods: Json[] = []) =>
    verdict(snapshot("DaemonSet", pods, { placement, nodes: [node("n0", only)] }));

  test.each(["", "true"])("the label %j fits", (role) => {
    expect(placed(ROLE, { labels: { role } }, [{}])).toBe("active");
  });

  test.each([
    [ROLE, {}, "blocked NoNodes web has no pod: no node matches role"],
    [{ nodeSelector: { a: "b" } }, { labels: { a: "" } }, "blocked NoNodes web has no pod: no node matches a=b"],
    [{}, { taints: [DEDICATED] }, "blocked NoNodes web has no pod: every matching node has a taint such as dedicated"],
    [{}, { taints: [UNINITIALISED] }, "waiting AwaitingNodes web has no pod: nodes are not yet initialised or ready"],
    [{ tolerations: [DEDICATED] }, { taints: [DEDICATED] }, "waiting Starting web is starting: 0/1 pods ready"],
  ])("%j on a node with %j", (placement, only, expected) => {
    expect(placed(placement, only)).toBe(expected);
  });

  test("a cordoned node still wants its pod", () => {
    expect(placed({}, { taints: [{ key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" }] }, [{}])).toBe(
      "active",
    );
  });

  test("a node that its controller has not seen yet is not served", () => {
    const nodes = [node("n0"), node("n1")];
    expect(verdict(snapshot("DaemonSet", [{}], { nodes }))).toBe("waiting Starting web is starting: 1/2 pods ready");
  });

  test("a cluster with no nodes gets two minutes", () => {
    const empty = (age: number) => verdict(snapshot("DaemonSet", [], { metadata: { creationTimestamp: ago(age) } }));
    expect(empty(5)).toBe("waiting NoNodes web has no pod: the cluster has no nodes");
    expect(empty(120)).toBe("blocked NoNodes web has no pod: the cluster has no nodes");
  });
});

describe.each(["Deployment", "StatefulSet"])("a %s's pod that cannot be scheduled", (kind) => {
  const AWAITS = "waiting AwaitingNodes web: cannot be scheduled: nodes are not yet initialised or ready";
  const judge = (message: string, age: number, nodes: Json[], placement = {}) =>
    verdict(snapshot(kind, [unschedulable(`0/2 nodes are available: ${message}`, age)], { nodes, placement }));
  const tainted = (...taints: Json[]) => node("n1", { taints });

  test.each([
    [
      "1 node(s) had untolerated taint {node.cloudprovider.kubernetes.io/uninitialized: true}",
      [tainted(UNINITIALISED)],
    ],
    ["1 node(s) had untolerated taint(s)", [tainted(UNINITIALISED, NOT_READY)]],
    // The node has been initialised, and the scheduler has yet to try again.
    ["1 node(s) had untolerated taint {node.cloudprovider.kubernetes.io/uninitialized: true}", [tainted()]],
    ["1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s)", [tainted()]],
  ])("waits without limit on %s", (message, nodes) => {
    expect(judge(message, DAY, nodes)).toBe(AWAITS);
  });

  test.each([
    ["2 Insufficient cpu", [node("n0")]],
    ["1 Insufficient cpu, 1 node(s) had untolerated taint(s)", [node("n0"), tainted(NOT_READY)]],
    ["1 node(s) had untolerated taint {dedicated: db}", [tainted(DEDICATED, UNINITIALISED)]],
    ["1 node(s) had untolerated taint(s)", [tainted(DEDICATED)]],
  ])("gets two minutes for %s", (message, nodes) => {
    const text = `Unschedulable web: cannot be scheduled: 0/2 nodes are available: ${message}`;
    expect([119, 120].map((age) => judge(message, age, nodes))).toEqual([`waiting ${text}`, `blocked ${text}`]);
  });

  test("names a selector that matches no node", () => {
    expect(judge("2 node(s) didn't match Pod's node affinity/selector", 120, [node("n0")], ROLE)).toBe(
      "blocked Unschedulable web: cannot be scheduled: no node matches role",
    );
  });
});

describe("a daemon's pod that cannot be scheduled", () => {
  const pods = [{}, unschedulable("1 Too many pods", 300, "n1")];

  test("is named with its node", () => {
    expect(verdict(snapshot("DaemonSet", pods))).toBe(
      "blocked Unschedulable web: cannot be scheduled on n1: 1 Too many pods",
    );
  });

  test("is left out if that node is dead", () => {
    expect(verdict(snapshot("DaemonSet", pods, { nodes: [node("n0"), dead("n1")] }))).toBe("active");
  });
});

describe.each(KINDS)("a %s with a pod on a dead node", (kind) => {
  const nodes = [node("n0"), dead("n1")];

  test.each([
    ["still marked ready", {}],
    ["not ready", { ready: false }],
    ["frozen in a crash loop", { containers: [crashing()] }],
  ])("counts the node and leaves out a pod that is %s", (_, pod) => {
    expect(assess(snapshot(kind, [{}, pod], { nodes }))).toEqual({
      findings: [],
      workloads: [{ name: "web", settled: 1, wanted: 1 }],
      deadNodes: ["n1"],
    });
  });

  test("a rollout ends although the old pod there cannot", () => {
    const replacement = kind === "Deployment" ? [{ on: "n0" }] : [];
    const pods = [{}, { old: true, metadata: { deletionTimestamp: ago(DAY) } }, ...replacement];
    expect(verdict(snapshot(kind, pods, { wanted: 2, nodes }))).toBe("active");
  });

  test("its pod does not stand in for one on a live node", () => {
    const pods = [{ age: 5, containers: [held("ContainerCreating")] }, {}];
    expect(verdict(snapshot(kind, pods, { nodes }))).toBe("waiting Starting web is starting: 0/1 pods ready");
  });

  test("losing the only pod blocks: a daemon at once, one that can move after two minutes", () => {
    const lost = (age: number) => verdict(snapshot(kind, [{}], { nodes: [dead("n0", age)] }));
    const text = "NoLiveNode web has no live pod: n0 is not Ready";
    expect(lost(1)).toBe(`${kind === "DaemonSet" ? "blocked" : "waiting"} ${text}`);
    expect(lost(120)).toBe(`blocked ${text}`);
  });

  test("a crash loop is named where it may be what keeps the only node from being Ready", () => {
    const starting = { nodes: [node("n0", { ready: "False" })] };
    expect(verdict(snapshot(kind, [{ containers: [crashing()] }], starting))).toBe(
      "blocked CrashLoop web: app in CrashLoopBackOff on n0: exit code 1 (+1 more: NoLiveNode)",
    );
  });

  test("a node that was deleted under the pod is waited out", () => {
    expect(verdict(snapshot(kind, [{ on: "gone" }]))).toMatch(/^waiting (NotObserved|Starting) /);
  });

  test("a pod there that lost its owner blocks only if it is of an earlier deployment", () => {
    const orphan = (created: number) => ({
      on: "n1",
      created,
      metadata: { ownerReferences: [], deletionTimestamp: ago(600) },
    });
    const judge = (created: number) => verdict(snapshot(kind, [{}, orphan(created)], { wanted: 1, nodes }));
    expect(judge(DAY)).toBe("active");
    expect(judge(99 * DAY)).toBe(
      "blocked Remains pod/web-p1 is stuck terminating, held by node n1, which is not Ready",
    );
  });
});

describe("nodes that the cloud controller must initialise", () => {
  const judge = (others: Json[], pod: Json = {}) =>
    verdict(
      snapshot("DaemonSet", [pod], { placement: ROLE, nodes: [node("n0", { labels: { role: "" } }), ...others] }),
      PROVIDER,
    );
  const fresh = (name: string, age = DAY) => node(name, { age, providerID: undefined, taints: [UNINITIALISED] });

  test("a few are named and the rest counted", () => {
    expect(judge(["e", "d", "c", "b", "a"].map((name) => fresh(name)))).toBe(
      "blocked NodesUninitialised nodes not initialised: a, b, c (+2 more): still tainted uninitialized; see the cloud controller's log",
    );
  });

  test.each([
    [undefined, "nodes not initialised: a: no openstack:// providerID; give them the uninitialized taint"],
    ["rke2://a", "a has provider id rke2://a, not openstack://; register it again with --cloud-provider=external"],
  ])("the provider id %s is not ours", (providerID, message) => {
    expect(judge([node("a", { providerID })])).toBe(`blocked NodesUninitialised ${message}`);
  });

  test("time does not cure a node that the controller skips", () => {
    expect(judge([node("a", { providerID: undefined, age: 5 })], { age: 20 })).toMatch(/^blocked NodesUninitialised/);
  });

  test("an old node gets its two minutes from when it was tainted", () => {
    const tainted = node("a", { providerID: undefined, taints: [{ ...UNINITIALISED, timeAdded: ago(119) }] });
    expect(judge([tainted])).toMatch(/^waiting NodesUninitialised/);
  });

  test("a taint that keeps the controller from nodes that are not Ready is named, and not their state", () => {
    const taints = [UNINITIALISED, { key: "example.com/agent-not-ready", effect: "NoSchedule" }];
    const nodes = [node("n0", { ready: "False", taints })];
    expect(verdict(snapshot("DaemonSet", [], { wanted: 0, nodes }))).toBe(
      "blocked NoNodes web has no pod: every matching node has a taint such as example.com/agent-not-ready",
    );
  });

  test("the taint counts even with a provider id", () => {
    expect(judge([node("a", { taints: [UNINITIALISED] })])).toMatch(/^blocked NodesUninitialised /);
  });

  test("a new node and a new controller each get two minutes", () => {
    const text = "waiting NodesUninitialised nodes not initialised: a: still tainted uninitialized";
    expect(judge([fresh("a", 119)])).toBe(text);
    expect(judge([fresh("a")], { age: 119 })).toBe(text);
  });

  test("under a controller that crashes they are an effect", () => {
    expect(judge([fresh("a")], { containers: [crashing()] })).toBe(
      "blocked CrashLoop web: app in CrashLoopBackOff on n0: exit code 1 (+1 more)",
    );
  });

  test("a dead one is left out", () => {
    expect(judge([node("a", { ready: "Unknown", providerID: undefined })])).toBe("active");
  });
});
