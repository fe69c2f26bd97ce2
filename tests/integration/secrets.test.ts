// A marked secret goes into each option, in each form that people type, and must come out nowhere.
// The charm runs in this process, against the real API server and cloud.
import { afterAll, beforeAll, expect, test } from "vitest";
import { OpenStackIntegrator } from "../../src/charm/charm.ts";
import { Harness } from "../../src/framework/testing/index.ts";
import { configure } from "../support/changes.ts";
import { read } from "../support/credentials/read.ts";
import { crashLoop, type Json, ROOT, type World, waitFor, world } from "../support/index.ts";
import { CASES, MARK, marked, NESTED, TEXT_OPTIONS } from "../support/marked-secrets.ts";
import { closedPort } from "../support/net/ports.ts";
import { CONTROLLER, READY } from "../support/objects.ts";

const harness = new Harness(OpenStackIntegrator, ROOT, { rethrow: true });
const peers = { id: "peers:1", remoteApplication: "openstack-integrator", data: {} };

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

/** All that an operator, a peer or a log can see of these events. */
const visible = (...outcomes: Json[]) =>
  JSON.stringify(outcomes.map(({ state: { config: _config, secrets: _secrets, ...state }, ...rest }) => [state, rest]));

async function leaks(state: Json, change: Json) {
  const plan = await harness.action("plan", state, { config: JSON.stringify(change) });
  const hook = await harness.hook("config-changed", { ...state, config: { ...state.config, ...change } });
  const diagnose = await harness.action("diagnose", hook.state);
  const back = await harness.action("plan", hook.state, { config: JSON.stringify(resetting(change, state.config)) });
  return visible(plan, hook, diagnose, back, await harness.action("history", hook.state)).match(
    /.{0,150}xv7mark/i,
  )?.[0];
}

const resetting = (change: Json, config: Json) =>
  Object.fromEntries(Object.keys(change).map((name) => [name, config[name] ?? null]));

const isRefused = async (config: Json) => (await read(config)).complaint !== undefined;

test("what the charm refuses is not repeated, even a bare secret", async () => {
  const config = { ...w.tenant.options, watch: false, "verify-credentials": false };
  const { state } = await harness.hook("install", { config, relations: [peers] });
  const bare = TEXT_OPTIONS.map((name, index) => ({ [name]: `${marked(9000 + index)}!A` }));
  let count = 0;
  for (const change of [...CASES, ...bare]) {
    if (!(await isRefused({ ...config, ...change }))) continue;
    const hook = await harness.hook("config-changed", { ...state, config: { ...config, ...change } });
    const plan = await harness.action("plan", state, { config: JSON.stringify(change) });
    expect([change, visible(hook, plan).match(/.{0,150}xv7mark/i)?.[0]]).toEqual([change, undefined]);
    count++;
  }
  expect(count).toBeGreaterThan(400);
});

test("what the charm accepts is not repeated by the cluster, the cloud or an action", {
  timeout: 900_000,
}, async () => {
  await w.reset({ deploy: false });
  const config = { ...w.tenant.options, kubeconfig: w.cluster.kubeconfig, watch: false };
  let state: Json = { config, relations: [peers] };
  await waitFor(async () => {
    ({ state } = await harness.hook("update-status", state));
    return state.unitStatus.message === READY;
  });
  const accepted = [];
  for (const change of CASES) if (!(await isRefused({ ...config, ...change }))) accepted.push(change);
  const isNested = (change: Json) => CASES.indexOf(change) >= CASES.length - NESTED.length;
  // The forms that one option takes as they are all go the same way, so a few of them stand for the rest.
  const byOption = Map.groupBy(
    accepted.filter((it) => !isNested(it)),
    (it) => Object.keys(it)[0],
  );
  const sample = [...byOption.values()].flatMap((all, turn) =>
    all.filter((_, index) => index % 4 === turn % Math.min(4, all.length)),
  );
  for (const change of [...sample, ...accepted.filter(isNested)])
    expect.soft([change, await leaks(state, change)]).toEqual([change, undefined]);
  expect(JSON.stringify(await w.api.list("Event", { namespace: "*" }))).not.toMatch(MARK);
});

test("a program that prints its secrets and is rolled back gives none away, nor does the way back", async () => {
  await w.reset();
  const port = await closedPort();
  const tuning = (serial: number) => ({ ...NESTED[3](marked(serial)), ...NESTED[6](marked(serial + 1)) });
  await configure(w, { ...tuning(8000), "metrics-port": port });
  await w.app.relate("cos-agent", { name: "collector" });
  await w.until("active", READY);
  w.kubelet.rule(({ pod, container }) => {
    const { args, env } = pod.spec.containers[0];
    const log = `F0101 09:00:00.000000       1 main.go:71] cannot use ${args.at(-1).split("=")[1]} with ${env.at(-1).value}\n`;
    return container === CONTROLLER && log.includes(marked(8002)) && crashLoop({ exitCode: 1, log });
  });
  await w.app.config(tuning(8002));
  await w.until("blocked", /^rolled back extra-args, patches/);
  const results = [await w.app.run("diagnose"), await w.app.run("history")];
  expect(results[0].results.findings[1].log).toContain("cannot use [redacted] with [redacted]");
  const metrics = await waitFor(async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text());
  const events = await w.api.list("Event", { namespace: "*" });
  const seen = [w.juju.visibleText, results, metrics, events, w.app.peers.bag(w.app.name)];
  expect(JSON.stringify(seen).match(/.{0,150}xv7mark/i)?.[0]).toBeUndefined();
});
