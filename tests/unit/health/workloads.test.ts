import { describe, expect, test } from "vitest";
import type { Json } from "../../support/cluster/api.ts";
import {
  ago,
  assess,
  condition,
  crashing,
  DAY,
  event,
  evidenceWanted,
  held,
  KINDS,
  node,
  snapshot,
  verdict,
} from "./snapshots.ts";

const STARTING = { age: 5, containers: [held("ContainerCreating")] };
const leaving = (age: number, finalizers?: string[]) => ({
  old: true,
  on: "n0",
  metadata: { deletionTimestamp: ago(age), finalizers },
});

describe.each(KINDS)("the rollout of a %s", (kind) => {
  const cases: [string, Json[], Json, string][] = [
    ["every pod is settled", [{}, {}, {}], {}, "active"],
    [
      "the generation is not observed, though all counts are full",
      [{}],
      { status: { observedGeneration: 4 } },
      "waiting NotObserved web is rolling out: waiting for its controller",
    ],
    [
      "a new spec may cure the old pods' crash loop",
      [{ containers: [crashing()] }],
      { status: { observedGeneration: 4 } },
      "waiting NotObserved web is rolling out: waiting for its controller",
    ],
    [
      "0 of 1 are ready, which maxUnavailable allows",
      [STARTING],
      { spec: { updateStrategy: { rollingUpdate: { maxUnavailable: 1 } } } },
      "waiting Starting web is starting: 0/1 pods ready",
    ],
    ["no pod exists yet", [], { wanted: 2 }, "waiting Starting web is starting: 0/2 pods ready"],
    ["it is half done", [{}, {}, { old: true }], {}, "waiting RollingOut web is rolling out: 2/3 pods updated"],
    [
      "the counts say done but a pod is old",
      [{}, { old: true }],
      { status: { updatedReplicas: 2, updatedNumberScheduled: 2 } },
      "waiting RollingOut web is rolling out: 1/2 pods updated",
    ],
    [
      "the pods say done but the counts do not",
      [{}, {}],
      { status: { updatedReplicas: 1, updatedNumberScheduled: 1 } },
      "waiting RollingOut web is rolling out: 1/2 pods updated",
    ],
    [
      "only the pod that is being replaced crashes",
      [STARTING, { old: true, containers: [crashing()] }],
      {},
      "waiting RollingOut web is rolling out: 1/2 pods updated",
    ],
    [
      "an old pod still runs",
      [{}, { old: true, on: "n0" }],
      { wanted: 1 },
      "waiting OldPods web is rolling out: 1 old pod still running",
    ],
    [
      "an old pod is terminating",
      [{}, leaving(0)],
      { wanted: 1 },
      "waiting OldPods web is rolling out: 1 old pod terminating",
    ],
    [
      "a finalizer holds an old pod",
      [{}, leaving(120, ["example.com/hold"])],
      { wanted: 1 },
      "blocked Remains pod/web-p1 is stuck terminating, held by finalizer example.com/hold (+1 more)",
    ],
    [
      "an old pod is overdue only because its node was down",
      [{}, leaving(3600)],
      { wanted: 1, nodes: [node("n0", { age: 5 })] },
      "waiting OldPods web is rolling out: 1 old pod terminating",
    ],
    [
      "it is being deleted",
      [{}],
      { metadata: { deletionTimestamp: ago(1) } },
      `waiting Remains still terminating: ${kind.toLowerCase()}/web`,
    ],
    [
      "a pod was evicted long ago and replaced",
      [{}, { on: "n0", status: { phase: "Failed" } }],
      { wanted: 1 },
      "active",
    ],
    [
      "a ready pod had a FailedMount event at its start",
      [{}],
      { events: [event("p0", "FailedMount", 'secret "theirs" not found')] },
      "active",
    ],
  ];
  test.each(cases)("%s", (_, pods, options, expected) => {
    expect(verdict(snapshot(kind, pods, options))).toBe(expected);
  });

  test("a healthy one needs neither events nor logs", () => {
    expect(evidenceWanted(snapshot(kind, [{}, {}]))).toEqual({ uids: [], logs: [] });
  });
});

describe.each(KINDS)("a %s that cannot create pods", (kind) => {
  const [uid, object] = kind === "Deployment" ? ["web-2", "replicaset/web-2"] : ["web", `${kind.toLowerCase()}/web`];
  const start = kind === "StatefulSet" ? "create Pod web-0 in StatefulSet web failed error: " : "Error creating: ";
  const forbidden = `${start}pods "web-x" is forbidden: `;
  const calling = `${start}Internal error occurred: failed calling webhook "w.example.com": failed to call webhook: `;
  const refused = (message: string, times = {}, pods: Json[] = []) =>
    verdict(snapshot(kind, pods, { wanted: 2, events: [event(uid, "FailedCreate", message, times)] }));
  const QUOTA = `${forbidden}exceeded quota: small, requested: pods=1, used: pods=3, limited: pods=3`;

  test.each([
    [QUOTA, "quota small is exceeded"],
    [`(combined from similar events): ${QUOTA}`, "quota small is exceeded"],
    [`${forbidden}failed quota: cpu: must specify limits.cpu`, "quota cpu refuses it: must specify limits.cpu"],
    [`${forbidden}violates PodSecurity "baseline:latest": host namespaces`, "PodSecurity baseline:latest forbids it"],
    [`${start}admission webhook "w" denied the request: no\nlabel`, "webhook w denied it: no label"],
    [`${forbidden}ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no`, "policy p denied it: no"],
    [
      `${start}Pod "web-x" is invalid: spec.containers[0].securityContext.privileged: Forbidden: disallowed by cluster policy`,
      "the cluster forbids privileged pods (allow-privileged)",
    ],
  ])("is blocked at once by %s", (message, cause) => {
    expect(refused(message)).toBe(`blocked CannotCreatePods ${object} cannot create pods: ${cause}`);
  });

  test.each([
    [
      `${forbidden}error looking up service account ns/sa: serviceaccount "sa" not found`,
      "service account sa is missing",
    ],
    [`${calling}Post "https://w/certificates": connect: connection refused`, "webhook w.example.com is unreachable"],
    [`${calling}tls: x509: certificate has expired`, "webhook w.example.com has a bad certificate"],
    [`${forbidden}status unknown for quota: small`, "status unknown for quota: small"],
  ])("gets two minutes for %s", (message, cause) => {
    const text = `CannotCreatePods ${object} cannot create pods: ${cause}`;
    expect(refused(message, { first: 119 })).toBe(`waiting ${text}`);
    expect(refused(message, { first: 120 })).toBe(`blocked ${text}`);
  });

  test("a refusal from before the newest pod is past", () => {
    expect(refused(QUOTA, { first: 90, last: 60 }, [{ age: 30 }])).toBe(
      "waiting Starting web is starting: 1/2 pods ready",
    );
  });

  test("a second outage gets its own two minutes", () => {
    expect(refused(calling, { first: 3000 }, [{ old: true, age: 60 }])).toMatch(/^waiting CannotCreatePods/);
  });

  test("a refusal means nothing once all pods exist", () => {
    expect(refused(QUOTA, {}, [{}, {}])).toBe("active");
  });

  test("a namesake's event means nothing", () => {
    const events = [{ ...event("other", "FailedCreate", QUOTA), involvedObject: { uid: "other", name: "web" } }];
    expect(verdict(snapshot(kind, [], { wanted: 1, events }))).toBe("waiting Starting web is starting: 0/1 pods ready");
  });
});

describe("a Deployment's conditions", () => {
  const QUOTA = 'pods "web-x" is forbidden: exceeded quota: small, requested: pods=1';
  const failure = condition("ReplicaFailure", "True", 0, "FailedCreate", QUOTA);
  const progressing = (status: string, reason: string, message = "", age = 60) => ({
    conditions: [condition("Progressing", status, age, reason, message)],
  });
  const timedOut = (set: string) =>
    progressing("False", "ProgressDeadlineExceeded", `ReplicaSet "${set}" has timed out progressing.`);
  const STARTS = "waiting Starting web is starting: 0/1 pods ready";
  const cases: [string, Json[], Json, string][] = [
    [
      "ReplicaFailure needs no event",
      [],
      { setConditions: [failure] },
      "blocked CannotCreatePods replicaset/web-2 cannot create pods: quota small is exceeded",
    ],
    ["ReplicaFailure copied from an old ReplicaSet", [], { status: { conditions: [failure] } }, STARTS],
    ["ReplicaFailure=False", [], { setConditions: [{ ...failure, status: "False" }] }, STARTS],
    [
      "Available=False",
      [STARTING],
      { status: { conditions: [condition("Available", "False", DAY, "MinimumReplicasUnavailable")] } },
      STARTS,
    ],
    ...["NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated", "NewReplicaSetAvailable"].map(
      (reason): Json => [reason, [STARTING], { status: progressing("True", reason) }, STARTS],
    ),
    [
      "the deadline of this rollout has passed",
      [],
      { status: timedOut("web-2") },
      "blocked ProgressDeadline web made no progress within its deadline",
    ],
    [
      "a pod's cause goes before the deadline",
      [{ containers: [crashing()] }],
      { status: timedOut("web-2") },
      "blocked CrashLoop web: app in CrashLoopBackOff on n0: exit code 1",
    ],
    [
      "the deadline is left from before the new spec",
      [],
      { status: { ...timedOut("web-2"), observedGeneration: 4 } },
      "waiting NotObserved web is rolling out: waiting for its controller",
    ],
    ["the deadline is left from the last ReplicaSet", [], { status: timedOut("web-1") }, STARTS],
    [
      "the pod has found a node since the deadline",
      [{ ...STARTING, created: 900 }],
      { status: timedOut("web-2") },
      STARTS,
    ],
    ["the deadline is left over a finished rollout", [{}], { status: timedOut("web-2") }, "active"],
    [
      "the ReplicaSet is refused, so the generation is never observed",
      [{}],
      { status: { ...progressing("False", "ReplicaSetCreateError", QUOTA), observedGeneration: 4 } },
      "blocked CannotCreatePods deployment/web cannot create its ReplicaSet: quota small is exceeded",
    ],
    [
      "its newest ReplicaSet was not read",
      [{}],
      { metadata: { annotations: { "deployment.kubernetes.io/revision": "3" } } },
      "waiting NotObserved web is rolling out: waiting for its controller",
    ],
    ["it is paused with nothing to do", [{}], { spec: { paused: true } }, "active"],
    ...[[{ old: true }], [{}, { old: true, on: "n0" }]].map(
      (pods): Json => [
        `it is paused with ${pods.length} pods`,
        pods,
        { spec: { paused: true } },
        "blocked RolloutPaused web does not roll out: it is paused",
      ],
    ),
    ["it has no replicas", [], { spec: { replicas: 0 } }, "blocked ScaledToZero web is scaled to 0 replicas"],
  ];
  test.each(cases)("%s", (_, pods, options, expected) => {
    expect(verdict(snapshot("Deployment", pods, { wanted: 1, ...options }))).toBe(expected);
  });

  test("a pod that is about to be scaled away is not counted", () => {
    const { workloads } = assess(snapshot("Deployment", [{}, { on: "n0" }], { wanted: 1 }));
    expect(workloads).toEqual([{ name: "web", settled: 1, wanted: 1 }]);
  });
});

describe("update strategies", () => {
  const rolled = (kind: string, updateStrategy: Json, pods: Json[]) =>
    verdict(snapshot(kind, pods, { spec: { updateStrategy } }));

  test.each(["DaemonSet", "StatefulSet"])("an OnDelete %s blocks only over old pods", (kind) => {
    expect(rolled(kind, { type: "OnDelete" }, [{}])).toBe("active");
    expect(rolled(kind, { type: "OnDelete" }, [{}, { old: true }])).toBe(
      "blocked RolloutPaused web does not roll out: its update strategy is OnDelete",
    );
  });

  test("a partition blocks once the rollout has reached it", () => {
    const strategy = { rollingUpdate: { partition: 1 } };
    expect(rolled("StatefulSet", strategy, [{ old: true }, { old: true }])).toMatch(/^waiting RollingOut/);
    expect(rolled("StatefulSet", strategy, [{ old: true }, {}])).toBe(
      "blocked RolloutPaused web does not roll out: its partition is 1",
    );
  });
});

describe("failed pods", () => {
  const evicted = (age: number) => ({
    age,
    on: "n0",
    ready: false,
    status: { phase: "Failed", reason: "Evicted", message: "The node was low on resource: memory." },
  });
  const TEXT = "PodFailed web: Evicted on n0: The node was low on resource: memory.";
  test.each([
    ["Deployment", [300], `waiting ${TEXT}`],
    ["Deployment", [300, 100, 1], `blocked ${TEXT}`],
    ["Deployment", [3 * DAY, 2 * DAY, DAY], "waiting Starting web is starting: 0/1 pods ready"],
    ["DaemonSet", [1], `waiting ${TEXT}`],
    ["DaemonSet", [300], `blocked ${TEXT}`],
  ])("a %s whose pods failed %j seconds ago", (kind, ages, expected) => {
    expect(verdict(snapshot(kind, ages.map(evicted), { wanted: 1 }))).toBe(expected);
  });
});
