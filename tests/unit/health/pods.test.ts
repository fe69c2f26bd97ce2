import { describe, expect, test } from "vitest";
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
  IMAGE,
  KINDS,
  node,
  running,
  snapshot,
  verdict,
} from "./snapshots.ts";

/** The status at first, and after two minutes. */
const AT_ONCE = ["blocked", "blocked"];
const GRACE = ["waiting", "blocked"];
const WAITING = ["waiting", "waiting"];

const pull = (error: string, reason = "ErrImagePull") =>
  held(reason, `failed to pull and unpack image "${IMAGE}": ${error}`);
const pulling = (cause: string) => `ImagePull web: ImagePullBackOff on n1: ${cause}: ${IMAGE}`;
const looping = (cause: string) => `CrashLoop web: app in CrashLoopBackOff on n1: ${cause}`;
const OOM = { reason: "OOMKilled", exitCode: 137 };
const STARTS = "Starting web is starting: 2/3 pods ready";

const CONTAINERS: [string, Json, string[], string][] = [
  ["ContainerCreating", held("ContainerCreating"), WAITING, STARTS],
  ["PodInitializing", held("PodInitializing"), WAITING, STARTS],
  ["an unknown tag", pull("not found"), AT_ONCE, pulling("not found")],
  ["an unknown manifest", pull("manifest unknown", "ImagePullBackOff"), AT_ONCE, pulling("not found")],
  ["a private image", pull("unexpected status: 401 Unauthorized"), AT_ONCE, pulling("unauthorized")],
  ["a private CA", pull("x509: certificate signed by unknown authority"), AT_ONCE, pulling("untrusted certificate")],
  [
    "a plain registry",
    pull("http: server gave HTTP response to HTTPS client"),
    AT_ONCE,
    pulling("registry without TLS"),
  ],
  ["a slow registry", pull("dial tcp 192.0.2.1:443: i/o timeout"), GRACE, pulling("registry unreachable")],
  ["a rate limit", pull("429 Too Many Requests"), GRACE, pulling("rate limited")],
  ["a failing registry", pull("503 Service Unavailable"), GRACE, pulling("registry error")],
  ["a full disk", pull("write /var/lib/x: no space left on device"), GRACE, pulling("no space left on device")],
  [
    "a back-off with no cause",
    held("ImagePullBackOff", `Back-off pulling image "${IMAGE}"`),
    GRACE,
    `ImagePull web: ImagePullBackOff on n1: ${IMAGE}`,
  ],
  ...["InvalidImageName", "ErrImageNeverPull"].map(
    (reason): Json => [reason, held(reason), AT_ONCE, `ImagePull web: ${reason} on n1: ${IMAGE}`],
  ),
  ...[
    ['secret "ours" not found', WAITING],
    ["couldn't find key k in Secret ns/ours", WAITING],
    ['secret "theirs" not found', AT_ONCE],
    ["couldn't find key k in Secret ns/theirs", AT_ONCE],
    ["container has runAsNonRoot and image will run as root", AT_ONCE],
  ].map(
    ([message, statuses]: Json): Json => [
      message,
      held("CreateContainerConfigError", message),
      statuses,
      `ContainerConfig web: app in CreateContainerConfigError on n1: ${message}`,
    ],
  ),
  ...["CreateContainerError", "RunContainerError", "ImageInspectError"].map(
    (reason): Json => [reason, held(reason, "no luck"), GRACE, `ContainerError web: app in ${reason} on n1: no luck`],
  ),
  ["two restarts with no known cause", crashing({ restarts: 2 }), GRACE, looping("exit code 1")],
  ["three restarts", crashing({ restarts: 3, exitCode: 255 }), AT_ONCE, looping("exit code 255")],
  ["a back-off with no last state", held("CrashLoopBackOff"), GRACE, looping("no cause is on record")],
  ["the moment of an exit in a loop", running(0, { restartCount: 3, state: ended() }), AT_ONCE, looping("exit code 1")],
  [
    "one exit after long service, whatever the old restarts",
    running(0, { restartCount: 900, state: ended({ ran: DAY }) }),
    GRACE,
    "CrashLoop web: app exited on n1: exit code 1",
  ],
  [
    "one OOMKilled",
    running(0, { state: ended(OOM) }),
    GRACE,
    "OutOfMemory web: app exited on n1: out of memory (OOMKilled)",
  ],
  [
    "OOMKilled again",
    crashing({ ...OOM, restarts: 1 }),
    AT_ONCE,
    "OutOfMemory web: app in CrashLoopBackOff on n1: out of memory (OOMKilled)",
  ],
  [
    "StartError again",
    crashing({
      restarts: 1,
      reason: "StartError",
      exitCode: 128,
      startedAt: "1970-01-01T00:00:00Z",
      message: "no file",
    }),
    AT_ONCE,
    looping('"no file"'),
  ],
  ...["ContainerStatusUnknown", "Unknown"].map(
    (reason): Json => [reason, running(0, { restartCount: 9, state: ended({ reason }) }), WAITING, STARTS],
  ),
];

describe.each(KINDS)("one pod of a %s's three", (kind) => {
  const judge = (pod: Json, options: Json = {}) => verdict(snapshot(kind, [{}, pod, {}], options));
  const overTime = (pod: Json, options: Json = {}) => [119, 120].map((age) => judge({ ...pod, age }, options));

  test.each(CONTAINERS)("a container with %s", (_, container, statuses, text) => {
    expect(overTime({ containers: [container] })).toEqual(statuses.map((status) => `${status} ${text}`));
  });

  test.each(CONTAINERS)("an init container with %s", (_, container, statuses, text) => {
    const pod = { inits: [container], containers: [held("PodInitializing", undefined, { name: "main" })] };
    expect(overTime(pod)).toEqual(statuses.map((status) => `${status} ${text}`));
  });

  test("exit code 0 is a failure for a daemon, and success for an init container", () => {
    const end = { exitCode: 0, reason: "Completed" };
    expect(judge({ containers: [crashing(end)] })).toBe(`blocked ${looping("exit code 0")}`);
    expect(judge({ inits: [running(0, { restartCount: 7, state: ended(end), lastState: ended() })] })).toBe("active");
  });

  test("while a pull backs off, its event has the cause", () => {
    const events = [event("p1", "Failed", `Failed to pull image "${IMAGE}": rpc error: code = NotFound`)];
    const containers = [held("ImagePullBackOff", `Back-off pulling image "${IMAGE}"`)];
    expect(judge({ age: 1, containers }, { events })).toBe(`blocked ${pulling("not found")}`);
  });

  test("an image's own name is no cause", () => {
    const image = "example.com/unauthorized:1";
    const containers = [held("ErrImagePull", `failed to pull "${image}": i/o timeout`, { image })];
    expect(judge({ age: 1, containers })).toMatch(/^waiting .*registry unreachable/);
  });

  const MOUNT = 'MountVolume.SetUp failed for volume "v" : ';
  const mounting = (cause: string) => `MountFailed web: cannot mount v on n1: ${cause}`;
  const CACHE = "failed to sync secret cache: timed out waiting for the condition";
  const CREATING = { containers: [held("ContainerCreating")] };
  test.each([
    ["FailedMount", MOUNT + CACHE, WAITING, mounting(CACHE)],
    ["FailedMount", `${MOUNT}secret "ours" not found`, WAITING, mounting('secret "ours" not found')],
    ["FailedMount", `${MOUNT}secrets "ours" not found`, WAITING, mounting('secrets "ours" not found')],
    ["FailedMount", `${MOUNT}secret "theirs" not found`, AT_ONCE, mounting('secret "theirs" not found')],
    [
      "FailedMount",
      `${MOUNT}hostPath type check failed: /k is not a directory`,
      AT_ONCE,
      mounting("/k is not a directory"),
    ],
    [
      "FailedCreatePodSandBox",
      'Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox "1f": plugin type="calico" failed',
      GRACE,
      'PodNetwork web: the network plugin fails on n1: plugin type="calico" failed',
    ],
    [
      "NetworkNotReady",
      "cni plugin not initialized",
      GRACE,
      "PodNetwork web: the network plugin fails on n1: cni plugin not initialized",
    ],
    ...["Failed", "BackOff", "Unhealthy", "SandboxChanged"].map(
      (reason): Json => [reason, "not found", WAITING, STARTS],
    ),
  ])("the event %s: %s", (reason, message, statuses, text) => {
    const seen = overTime(CREATING, { events: [event("p1", reason, message)] });
    expect(seen).toEqual(statuses.map((status: string) => `${status} ${text}`));
  });

  test("the kubelet's summary does not hide the mount error before it", () => {
    const events = [
      event("p1", "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[v]"),
      event("p1", "FailedMount", MOUNT + CACHE, { last: 5 }),
    ];
    expect(judge({ ...CREATING, age: 9 }, { events })).toBe(`waiting ${mounting(CACHE)}`);
    expect(judge({ ...CREATING, age: 600 }, { events })).toBe(`blocked ${mounting(CACHE)}`);
  });

  test("a restored Secret gets two minutes from its return", () => {
    const events = [event("p1", "FailedMount", `${MOUNT}secret "ours" not found`)];
    const restored = (age: number) =>
      judge(CREATING, {
        events,
        others: [{ kind: "Secret", metadata: { name: "ours", creationTimestamp: ago(age) } }],
      });
    expect([119, 120].map(restored)).toEqual(GRACE.map((status) => `${status} ${mounting('secret "ours" not found')}`));
  });

  test.each([
    ["is from an earlier start", {}, 1800],
    ["the sandbox has outlived", { conditions: [condition("PodReadyToStartContainers", "True")] }, 0],
    ["a running init container has outlived", { inits: [running(1)] }, 0],
  ])("a mount event that %s explains nothing", (_, pod, last) => {
    const events = [event("p1", "FailedMount", `${MOUNT}secret "theirs" not found`, { last })];
    expect(judge({ ...CREATING, age: 5, ...pod }, { events })).toBe(`waiting ${STARTS}`);
  });

  test.each([
    ["Ready", "ContainersNotReady"],
    ["Initialized", "ContainersNotInitialized"],
    ["PodReadyToStartContainers", undefined],
  ])("%s=False alone is waiting, for ten minutes", (type, reason) => {
    const pod = (age: number) => ({ age, ready: false, conditions: [condition(type, "False", age, reason)] });
    expect(judge(pod(599))).toBe(`waiting ${STARTS}`);
    expect(judge(pod(600))).toBe("blocked PodStuck web: not ready for 10 minutes on n1: the kubelet reports nothing");
  });

  test("the time that its node was down is not held against a pod", () => {
    const nodes = [node("n0"), node("n1", { age: 5 }), node("n2")];
    expect(judge({ ready: false }, { nodes })).toBe(`waiting ${STARTS}`);
    expect(judge({ containers: [crashing({ restarts: 1 })] }, { nodes })).toBe(`waiting ${looping("exit code 1")}`);
  });

  test("the time that it waited for a node is not held against a pod", () => {
    const status = { conditions: [condition("PodScheduled", "True", 1)], containerStatuses: [] };
    expect(judge({ created: 3600, status })).toBe(`waiting ${STARTS}`);
  });

  const SETTLING = "waiting Settling web is settling: 2/3 pods have stayed ready";
  test.each([
    { up: 2, expected: SETTLING },
    { up: 9, expected: SETTLING },
    { up: 10, expected: "active" },
    { up: 11, restarts: 1, ran: 2, expected: SETTLING },
    { up: 14, restarts: 1, ran: 2, expected: "active" },
    { up: 29, restarts: 2, ran: 2, expected: SETTLING },
    { up: 29, restarts: 3, ran: 2, expected: `blocked ${looping("exit code 1")}` },
    { up: 30, restarts: 3, ran: 2, expected: "active" },
    { up: 310, restarts: 9, ran: 300, expected: `blocked ${looping("exit code 1")}` },
    { up: 10, restarts: 1, ran: 300, expected: "active" },
    { up: 10, restarts: 9, ran: DAY, expected: "active" },
    { up: DAY, restarts: 2500, ran: 1, expected: "active" },
  ])("up for $up s after $restarts restarts and a run of $ran s", ({ up, restarts = 0, ran, expected }) => {
    const container = running(up, { restartCount: restarts, lastState: ran && ended({ ran, age: up + 1 }) });
    expect(judge({ age: up, containers: [container] })).toBe(expected);
  });

  test("a restart that the Ready condition missed starts the settle time again", () => {
    expect(judge({ containers: [running(2)] })).toBe(SETTLING);
    expect(judge({ ready: true, containers: [crashing()] })).toBe(`blocked ${looping("exit code 1")}`);
  });
});

test("a long node name leaves room for the cause", () => {
  const on = "kubernetes-worker-12.some-region.cloud.example.com";
  expect(verdict(snapshot("DaemonSet", [{ on, containers: [crashing()] }], { nodes: [node(on)] }))).toBe(
    "blocked CrashLoop web: app in CrashLoopBackOff on kubernetes-worker-12: exit code 1",
  );
});

test("a scheduled pod's evidence leaves out the scheduler's old complaints", () => {
  const events = [event("p0", "FailedScheduling", "0/3 nodes"), event("p0", "BackOff", "restarting")];
  const { findings } = assess(snapshot("Deployment", [{ containers: [crashing()] }], { events }));
  expect(findings).toMatchObject([
    { events: ["BackOff: restarting"], next: "kubectl -n ns logs web-p0 -c app --previous" },
  ]);
});
