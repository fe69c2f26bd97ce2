import * as fc from "fast-check";
import { expect, test } from "vitest";
import { REASONS } from "../../../src/base/reasons.ts";
import { explain } from "../../../src/charm/components/footprint.ts";
import { statusOf } from "../../../src/workloads/status.ts";
import type { Json } from "../../support/cluster/api.ts";
import {
  ago,
  assess,
  condition,
  crashing,
  DAY,
  ended,
  event,
  held,
  KINDS,
  NOW,
  node,
  PROVIDER,
  running,
  snapshot,
  UNINITIALISED,
} from "./snapshots.ts";

const RUNS = { seed: 20300102, numRuns: Number(process.env.PROPERTY_RUNS ?? 1000) };
const judge = (given: Json) => assess(given, { explain, ...PROVIDER });

/** Snapshots lie close to healthy ones, where a wrong `active` would hide. */
const mostly = (usual: Json, ...unusual: fc.Arbitrary<Json>[]) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 12 }, { arbitrary: fc.oneof(...unusual), weight: 1 });
const oneOf = fc.constantFrom;
const ages = oneOf(0, 2, 9, 10, 31, 119, 120, 600, DAY);
const texts = fc.oneof(
  fc.string({ unit: "binary", size: "large" }),
  fc.string({ unit: oneOf("\n", "\r", "\u2028", "\u0085", "\u001b[1m", "a long word ", "😀"), size: "medium" }),
  oneOf("Authentication failed", "not found", "exceeded quota: q", "Still connecting", 'secret "s" not found'),
);
const ends = fc.record({ restarts: fc.nat(4), ran: ages, exitCode: fc.nat(1), message: texts });
const containers = (name: string) =>
  mostly(
    running(DAY),
    ages.map((age) => running(age)),
    ends.map(crashing),
    fc.tuple(ages, ends).map(([age, end]) => running(age, { restartCount: end.restarts, lastState: ended(end) })),
    ends.map((end) => running(0, { state: ended(end) })),
    fc
      .tuple(oneOf("ContainerCreating", "ErrImagePull", "CreateContainerConfigError", "RunContainerError"), texts)
      .map(([reason, message]) => held(reason, message)),
  ).map((container) => ({ ...container, name }));
const pods = fc.record({
  age: mostly(DAY, ages),
  ready: mostly(undefined, fc.boolean()),
  old: mostly(false, oneOf(true)),
  on: mostly(undefined, oneOf("n0", "gone", null)),
  containers: fc.tuple(containers("app"), containers("sidecar")),
  conditions: mostly(
    [],
    texts.map((text) => [condition("PodScheduled", "False", 200, "Unschedulable", text)]),
  ),
  metadata: mostly(
    {},
    ages.map((age) => ({ deletionTimestamp: ago(age) })),
    oneOf({ ownerReferences: [] }),
  ),
  status: mostly(
    {},
    texts.map((message) => ({ phase: "Failed", message })),
  ),
});
const nodes = mostly(
  {},
  oneOf({ ready: "Unknown" }, { ready: "False" }),
  oneOf({ providerID: undefined }, { taints: [UNINITIALISED] }, { age: 5 }),
);
const events = fc
  .tuple(
    oneOf("p0", "p1", "web", "web-2"),
    oneOf("FailedCreate", "FailedMount", "Failed", "NetworkNotReady"),
    texts,
    ages,
  )
  .map(([uid, reason, message, last]) => event(uid, reason, message, { last }));

const snapshots = fc
  .record({
    kind: oneOf(...KINDS),
    places: fc.array(fc.tuple(pods, nodes), { maxLength: 4 }),
    surplus: mostly(0, oneOf(-1, 1)),
    status: mostly(
      {},
      oneOf({ observedGeneration: 4 }),
      oneOf({ updatedReplicas: 9, availableReplicas: 9, updatedNumberScheduled: 9, numberAvailable: 9 }),
    ),
    events: fc.uniqueArray(events, { maxLength: 4, selector: ({ metadata }) => metadata.name }),
    log: texts,
  })
  .map(({ kind, places, surplus, log, ...options }) =>
    snapshot(
      kind,
      places.slice(surplus > 0 ? 1 : 0).map(([pod]) => pod),
      {
        ...options,
        wanted: Math.max(0, places.length + Math.min(surplus, 0)),
        nodes: places.map(([, it], index) => node(`n${index}`, it)),
        placement: { tolerations: [{ operator: "Exists" }] },
        logs: { "p0/app": log },
      },
    ),
  );

/** What `active` promises, said again without the rules' code. */
function expectProven({ workloads: [workload], pods, nodes }: Json) {
  const live = nodes.filter(({ status }: Json) => status.conditions[0].status === "True");
  const liveNames = live.map(({ metadata }: Json) => metadata.name);
  const isOnLiveNode = ({ spec }: Json) => !spec.nodeName || liveNames.includes(spec.nodeName);
  const ours = pods.filter(({ metadata }: Json) => metadata.ownerReferences.length > 0);
  const judged = ours.filter((pod: Json) => isOnLiveNode(pod) && pod.status.phase !== "Failed");
  const hasSettled = (since: string) => NOW - Date.parse(since) >= 10_000;

  expect(workload.status.observedGeneration).toBe(workload.metadata.generation);
  expect(judged).not.toEqual([]);
  for (const { metadata, status } of judged) {
    expect(metadata.labels["controller-revision-hash"]).toBe("web-2");
    expect(metadata.deletionTimestamp).toBeUndefined();
    expect(status.conditions[0]).toMatchObject({ type: "Ready", status: "True" });
    expect(status.conditions[0].lastTransitionTime).toSatisfy(hasSettled);
    for (const { state } of status.containerStatuses) expect(state.running?.startedAt).toSatisfy(hasSettled);
  }
  if (workload.kind === "DaemonSet") {
    expect(judged.map(({ spec }: Json) => spec.nodeName)).toEqual(expect.arrayContaining(liveNames));
  } else {
    const stranded = ours.filter((pod: Json) => !isOnLiveNode(pod));
    expect(judged.length + stranded.length).toBeGreaterThanOrEqual(workload.spec.replicas);
  }
  for (const { spec } of live) expect(spec).toEqual({ providerID: expect.stringMatching(/^openstack:\/\//) });
}

test("active implies every condition of the proof", () => {
  let active = 0;
  const property = fc.property(snapshots, (given) => {
    if (judge(given).findings.length > 0) return;
    active++;
    expectProven(given);
  });
  fc.assert(property, RUNS);
  expect(active).toBeGreaterThan(RUNS.numRuns / 10);
});

test("the order of objects never changes the verdict", () => {
  const shuffle = (it: Json) =>
    Array.isArray(it) ? fc.shuffledSubarray(it, { minLength: it.length }) : fc.constant(it);
  const pairs = snapshots.chain((given) =>
    fc.tuple(
      fc.constant(given),
      fc.record(Object.fromEntries(Object.entries(given).map(([key, it]) => [key, shuffle(it)]))),
    ),
  );
  fc.assert(
    fc.property(pairs, ([given, shuffled]) => void expect(judge(shuffled)).toEqual(judge(given))),
    RUNS,
  );
});

test("no status exceeds 160 characters or holds a line break", () => {
  const others = fc.array(
    fc.record({ severity: oneOf("blocked", "waiting"), reason: oneOf(...REASONS), message: texts, cure: texts }),
    { maxLength: 2 },
  );
  const property = fc.property(snapshots, others, texts, fc.boolean(), (given, more, summary, paused) => {
    const { message } = statusOf([...judge(given).findings, ...more], [summary], paused);
    expect(message.length).toBeLessThanOrEqual(160);
    expect(message).not.toMatch(/[\p{Cc}\u2028\u2029]/u);
    expect(message.isWellFormed()).toBe(true);
  });
  fc.assert(property, RUNS);
});
