import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Deadline } from "../../src/base/deadline.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Informer } from "../../src/kube/informer.ts";
import { borrowCluster, type Cluster, FaultProxy, returnCluster, waitFor } from "../support/index.ts";

let cluster: Cluster;
let count = 0;

beforeAll(async () => {
  cluster = await borrowCluster();
});
afterAll(() => returnCluster(cluster));

/** Follows a fresh set of Secrets, which holds `first`, through a proxy of its own. */
async function following({
  silenceMs = undefined as number | undefined,
  prepare = (_: FaultProxy): unknown => 0,
} = {}) {
  const set = `set-${++count}`;
  const proxy = await FaultProxy.start(cluster);
  const access = { source: "the test", servers: [proxy.url], ca: cluster.ca, token: cluster.token };
  const client = await KubeClient.connect(access, new Deadline(Infinity));
  const query = { kind: "Secret", namespace: "kube-system", labelSelector: `set=${set}` };
  const mirror = new Informer(
    client,
    query,
    (object) => object,
    () => {},
  );
  const ending = new AbortController();
  onTestFinished(async () => {
    ending.abort();
    await proxy.stop();
  });
  const add = (name: string) =>
    cluster.api.create({
      kind: "Secret",
      metadata: { name: `${set}.${name}`, namespace: "kube-system", labels: { set } },
    });
  const remove = (name: string) => cluster.api.delete("Secret", `${set}.${name}`);
  const names = () => [...mirror.objects.values()].map(({ metadata }) => metadata.name.split(".")[1]).sort();
  const holds = (...wanted: string[]) => waitFor(() => `${names()}` === `${wanted}`, { explain: names });
  const lists = () => proxy.requests.filter(({ watch }) => !watch).length;
  await add("first");
  prepare(proxy);
  const ended = mirror.follow(ending.signal, silenceMs);
  await holds("first");
  await waitFor(() => proxy.requests.some(({ watch, status }) => watch && status));
  return { proxy, mirror, add, remove, holds, lists, ending, ended };
}

test("one list and one watch follow every change, until the signal ends them", async () => {
  const { proxy, add, remove, holds, ending, ended } = await following();
  await add("second");
  await remove("first");
  await holds("second");
  expect(proxy.requests.map(({ watch }) => watch)).toEqual([false, true]);
  ending.abort();
  await ended;
  await waitFor(() => proxy.openWatches === 0);
});

test("a silent watch is opened again from where it was, with no list", async () => {
  const { proxy, add, remove, holds, lists } = await following({ silenceMs: 500 });
  proxy.silenceWatches();
  await add("second");
  await remove("first");
  await holds("second");
  expect(lists()).toBe(1);
});

test("a watch that gets no answer at all is given up for a list", async () => {
  const { proxy, add, holds, lists } = await following({ silenceMs: 500 });
  proxy.rule(({ watch }) => watch && "stall-before-headers");
  proxy.silenceWatches();
  await add("second");
  await holds("first", "second");
  expect(lists()).toBe(2);
});

test("after a 410, a fresh list drops what was deleted meanwhile", async () => {
  const { proxy, add, remove, holds, lists } = await following();
  const lift = proxy.rule(({ watch }) => watch && "expire");
  proxy.expireWatches();
  await add("second");
  await remove("first");
  await holds("second");
  lift();
  expect(lists()).toBeGreaterThan(1);
});

test("an outage sets the fault, and its end clears it", async () => {
  const { proxy, mirror, add, holds } = await following();
  proxy.refuse();
  expect(await waitFor(() => mirror.fault)).toMatchObject({ finding: { reason: "ApiUnreachable" } });
  await add("second");
  await proxy.heal();
  await holds("first", "second");
  expect(mirror.fault).toBeUndefined();
});

test("without the right to watch, it lists at the pace of the silence", async () => {
  const prepare = (proxy: FaultProxy) => proxy.rule(({ watch }) => watch && { status: 403 });
  const { mirror, add, holds } = await following({ silenceMs: 500, prepare });
  await add("second");
  await holds("first", "second");
  expect(mirror.fault).toBeUndefined();
});
