// Breaks each request of a hook in turn. The whole charm runs in this process, against the real API server, with its
// waits cut short. By default only a sample of the lasting faults runs: FULL_SWEEP=1 runs them all.

import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { Deadline } from "../../src/base/deadline.ts";
import { OpenStackIntegrator } from "../../src/charm/charm.ts";
import { Harness } from "../../src/framework/testing/index.ts";
import { BAD_SETTING, crashOnBadSetting } from "../support/changes.ts";
import {
  borrowCluster,
  type Cluster,
  closedPort,
  FaultProxy,
  Kubelet,
  OFFLINE_CONFIG,
  pathOf,
  ROOT,
  returnCluster,
  waitFor,
} from "../support/index.ts";
import { CONTROLLER, cloudConf, generations, line, OUR_KINDS, OUR_LABEL, ourObjects } from "../support/objects.ts";

const FAULTS = ["refuse", "reset", "stall", "429", "503"];
/** In each round the faults take turns, one further on, so five rounds put every fault on every request. */
const [ROUNDS, STRIDE] = process.env.FULL_SWEEP ? [[0, 1, 2, 3, 4], 1] : [[0], 9];

const wire = vi.hoisted(() => ({
  deadPort: 0,
  sent: 0,
  broken: [] as string[],
  faultFor: (_number: number, _request: string): string | false => false,
}));

// Marks a request for the proxy to break, so that the numbering does not depend on which socket is free first.
vi.mock("../../src/base/http.ts", async (original) => {
  const http = await original<typeof import("../../src/base/http.ts")>();
  const send: typeof http.send = (url, options, deadline, body) => {
    const request = `${options.method} ${url}`;
    const fault = wire.faultFor(++wire.sent, request);
    if (!fault) return http.send(url, options, deadline, body);
    wire.broken.push(request);
    if (fault === "refuse") url.port = `${wire.deadPort}`;
    const marked = { ...options, headers: { ...options.headers, "user-agent": fault } };
    return http.send(url, marked, fault === "stall" ? deadline.within(30) : deadline, body);
  };
  return { ...http, send };
});

const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
let cluster: Cluster;
let proxy: FaultProxy;
let installed: Awaited<ReturnType<Harness["hook"]>>["state"];

beforeAll(async () => {
  cluster = await borrowCluster();
  proxy = await FaultProxy.start(cluster);
  wire.deadPort = await closedPort();
  proxy.rule(({ userAgent: fault }) => {
    if (fault === "stall") return proxy.requests.length % 2 ? "stall-before-headers" : "stall-after-headers";
    return fault === "reset" ? fault : /^\d+$/.test(fault) && { status: Number(fault) };
  });
  const { pause } = Deadline.prototype;
  vi.spyOn(Deadline.prototype, "pause").mockImplementation(function (this: Deadline, ms) {
    return pause.call(this, ms > 100 ? 0 : ms);
  });
  const { state } = await harness.hook("install", { config: OFFLINE_CONFIG });
  installed = { ...state, config: { ...OFFLINE_CONFIG, kubeconfig: proxy.kubeconfig } };
});

const stops: (() => Promise<void>)[] = [];
afterAll(async () => {
  for (const stop of stops) await stop();
  await proxy?.stop();
  await returnCluster(cluster);
});

async function hook(state: typeof installed, faultFor: typeof wire.faultFor = () => false) {
  Object.assign(wire, { sent: 0, broken: [], faultFor });
  proxy.requests = [];
  const after = (await harness.hook("config-changed", state)).state;
  return { state: after, status: line(after.unitStatus ?? { name: "none", message: "" }) };
}

async function emptyCluster() {
  const remove = (kind: string) => cluster.api.request("DELETE", `${pathOf(kind)}?labelSelector=${OUR_LABEL}`);
  await Promise.all(OUR_KINDS.map(remove));
  return installed;
}

/** Without what differs from one creation to the next. */
async function contents() {
  const objects = Object.entries(await ourObjects(cluster.api));
  return objects.map(([id, { metadata, status: _status, data, ...content }]) => [
    id,
    metadata.labels,
    metadata.generation,
    data?.["cloud.conf"],
    content,
  ]);
}

async function firstApply() {
  await hook(await emptyCluster());
  const expected = await contents();
  expect(await generations(cluster.api)).toEqual([1, 1, 1]);
  return { prepare: emptyCluster, verify: async () => expect(await contents()).toEqual(expected) };
}

async function credentialChange() {
  const { state } = await hook(await emptyCluster());
  let changes = 0;
  return {
    prepare: async () => ({ ...state, config: { ...state.config, password: `password-${++changes}` } }),
    async verify() {
      expect(await cloudConf(cluster.api)).toContain(`"password-${changes}"`);
      expect(await generations(cluster.api)).toEqual([1, 1, 0].map((rolls) => 1 + rolls * changes));
    },
  };
}

/** The cloud controller's new pod has crashed, and the next hook is the first that may undo the change. */
async function rollback() {
  const kubelet = await Kubelet.start(cluster);
  kubelet.rule(crashOnBadSetting);
  stops.push(() => kubelet.stop());
  let state = await emptyCluster();
  const until = (config: object, status: RegExp) =>
    waitFor(async () => {
      const after = await hook({ ...state, config: { ...state.config, ...config } });
      state = after.state;
      return status.test(after.status);
    });
  const template = async () => (await cluster.api.get("DaemonSet", CONTROLLER)).spec.template;
  await until({}, /^active/);
  const proven = await template();
  const expectWritten = async () => expect(await template()).toEqual(proven);
  return {
    expectWritten,
    async prepare() {
      await until({ "extra-cloud-conf": "" }, /^active/);
      await until({ ...BAD_SETTING, "on-failed-rollout": "hold" }, /^blocked: \S+ in CrashLoopBackOff/);
      return { ...state, config: { ...state.config, "on-failed-rollout": "rollback" } };
    },
    async verify() {
      await expectWritten();
      await until({ "on-failed-rollout": "rollback" }, /^blocked: rolled back extra-cloud-conf/);
    },
  };
}

describe.each([
  ["a credential change", credentialChange],
  ["a first apply", firstApply],
  ["a rollback", rollback],
])("%s", (name, start) => {
  let scenario: Awaited<ReturnType<typeof start>>;
  let requests = 0;
  const report = (count: number, what: string) =>
    process.env.FULL_SWEEP && process.stdout.write(`${name}: survived ${count} points of ${what}\n`);

  beforeAll(async () => {
    scenario = await start();
    await hook(await scenario.prepare());
    requests = wire.sent;
  });

  test.each(FAULTS)("ends in one hook when every request meets one %s", async (fault) => {
    const retrying = new Set<string>();
    const once = (_: number, request: string) => !retrying.delete(request) && retrying.add(request) && fault;
    const { status } = await hook(await scenario.prepare(), once);
    expect(status).not.toContain("API server");
    const points = wire.broken.length;
    expect(points).toBeGreaterThan(20);
    await scenario.verify();
    report(points, `a single ${fault}`);
  });

  test.each(ROUNDS)("waits through a lasting fault, and the next hook finishes (%i)", { timeout: 0 }, async (round) => {
    let survived = 0;
    for (let from = 1; from <= requests; from += STRIDE) {
      const fault = FAULTS[(from + round) % FAULTS.length];
      const { state, status } = await hook(await scenario.prepare(), (number) => number >= from && fault);
      // Events only add detail, and the wait for the removal token takes a varying number of requests.
      const [missed] = wire.broken.filter((request) => !/\/events|\/log\?/.test(request));
      // A rollback that cannot tell what it would take from users' Services waits, so the crash is still the worst fault.
      const expected =
        name === "a rollback" && missed?.includes("/services?")
          ? /^blocked: \S+ in CrashLoopBackOff .* more/
          : /^waiting: API server \S+ is (unreachable|unavailable): |^blocked: roll(ed|ing) back .* more/;
      if (missed) expect(status, `${fault} from request ${from}`).toMatch(expected);
      if (status.includes("rolled back")) await scenario.expectWritten?.();
      if (wire.broken.length > 0) survived++;
      expect((await hook(state)).status).not.toContain("API server");
      await scenario.verify();
    }
    expect(survived).toBeGreaterThan(0);
    report(survived, `lasting faults in round ${round}`);
  });
});
