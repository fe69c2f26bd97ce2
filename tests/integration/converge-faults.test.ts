// The packed charm against a broken API server, in real time. FULL_SWEEP=1 kills it after every write, not a sample.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Deadline } from "../../src/base/deadline.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { closedPort, makeCa, type Unit, type World, world } from "../support/index.ts";
import { cloudConf, generations, line, ourObjects, READY, rollsOf, undigested } from "../support/objects.ts";

let w: World;

async function deploy(options = {}) {
  await w.reset({ deploy: false });
  // A watcher would finish what a killed hook left, before the next hook could show that it does.
  await w.deploy({ config: { kubeconfig: w.proxy.kubeconfig, watch: false }, ...options });
}

const deployed = async () => void (await deploy().then(() => w.until("active", READY)));

beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

/** Runs the hook that is due, and kills it once the server has its nth write. Then Juju runs it again. */
async function killAfterWrite(n: number) {
  const killer = new AbortController();
  const lift = w.proxy.afterWrite(n, () => killer.abort());
  const outcome = await w.app.leader.step({ signal: killer.signal });
  lift();
  expect(outcome?.killed, `write ${n}`).toBe(true);
  expect((await w.app.fire("config-changed")).code).toBe(0);
}

const writeCount = () => w.proxy.requests.filter(({ write, path }) => write && !path.includes("/events")).length;
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

describe("a hook that is killed", () => {
  test("in its first apply is finished by the next, with no second rollout", { timeout: 0 }, async () => {
    await deploy({ settle: false });
    await w.app.leader.step();
    const [writes, ids] = [writeCount(), undigested(Object.keys(await ourObjects(w.api)))];
    expect(writes).toBe(ids.length);
    // The fifth from last is a workload's: the key of its digest is in the cluster by then, but not yet in Juju.
    for (const n of process.env.FULL_SWEEP ? upTo(writes) : [1, writes - 4, writes]) {
      await deploy({ settle: false });
      await killAfterWrite(n);
      expect(undigested(Object.keys(await ourObjects(w.api)))).toEqual(ids);
      expect(await generations(w.api), `write ${n}`).toEqual([1, 1, 1]);
    }
    if (process.env.FULL_SWEEP) process.stdout.write(`a first apply: survived ${writes} kills\n`);
    await w.juju.settle();
    await w.until("active", READY);
  });

  describe("in a change", () => {
    beforeAll(deployed);

    test.each(process.env.FULL_SWEEP ? upTo(8) : [1, 3, 5, 7])(
      "after write %i of a credential change rolls each workload once",
      async (n) => {
        await w.changePassword(`password-${n}`, { settle: false });
        expect(await rollsOf(w.api, () => killAfterWrite(n))).toEqual([1, 1, 0]);
        expect(await cloudConf(w.api)).toContain(`password-${n}`);
      },
    );

    test.each(upTo(3))("after write %i of a replacement ends with the new class", async (n) => {
      await w.app.config({ "availability-zone": `az${n}`, "verify-credentials": false }, { settle: false });
      await killAfterWrite(n);
      expect((await w.api.get("StorageClass", "csi-cinder-default")).parameters).toEqual({ availability: `az${n}` });
    });
  });
});

describe("the client", () => {
  const connect = (ms = 60_000) => {
    const { ca, token } = w.cluster;
    w.proxy.requests = [];
    return KubeClient.connect({ source: "test", servers: [w.proxy.url], ca, token }, new Deadline(ms));
  };

  test("lists again from the start when a continuation has expired, three times at most", async () => {
    const names = upTo(251).map((n) => `paged-${n}`);
    for (const name of names) await w.api.create({ kind: "Secret", metadata: { name, namespace: "kube-public" } });
    const query = { kind: "Secret", namespace: "kube-public" };
    const isContinued = ({ path }: { path: string }) => path.includes("continue=");
    w.proxy.nth(1, "expire", isContinued);
    expect((await (await connect()).list(query, ({ metadata }) => metadata.name)).items).toEqual(names.sort());
    w.proxy.rule((request) => isContinued(request) && "expire");
    await expect((await connect()).list(query, () => 1)).rejects.toMatchObject({ finding: { severity: "waiting" } });
    expect(w.proxy.requests).toHaveLength(6);
    await w.proxy.heal();
  });

  test("lists nodes as they are, whatever text they hold", async () => {
    const images = [{ names: ["a/b@sha256:00", "a/b:v1"], sizeBytes: 5 }];
    const annotations = { note: JSON.stringify({ before: 1, images }), images: '],"sizeBytes":1}]' };
    const odd = [...images, { names: ['a"],"sizeBytes":1}]'], sizeBytes: 5 }, { names: ["no-size"] }];
    for (const [name, list] of Object.entries({ odd, plain: images })) {
      const metadata = { name, annotations, labels: { listed: "yes" } };
      await w.api.create({ kind: "Node", metadata, status: { images: list, volumesInUse: ["after"] } });
    }
    const { items } = await (await connect()).list({ kind: "Node", labelSelector: "listed=yes" }, (node) => node);
    for (const { metadata } of items) await w.api.delete("Node", metadata.name);
    const rest = { metadata: { annotations }, status: { volumesInUse: ["after"] } };
    expect(items).toMatchObject([rest, rest]);
    expect(items.map(({ status }) => status.images)).toEqual([odd, images]);
  });

  test("does not come back sooner than Retry-After allows", async () => {
    w.proxy.nth(1, { status: 429, retryAfter: 600 });
    await expect((await connect()).request("/version")).rejects.toThrow("it answers 429 (Too Many Requests)");
    expect(w.proxy.requests).toHaveLength(1);
  });
});

describe("with a broken API server", () => {
  beforeAll(deployed);

  const ACTIONS = {
    adopt: {},
    "confirm-change": {},
    diagnose: {},
    history: {},
    inventory: {},
    "list-images": { release: "1.34" },
    "list-resources": {},
    "list-versions": {},
    plan: {},
    "refresh-credentials": {},
    rollout: {},
    "scrub-resources": {},
    "self-test": {},
    "sync-resources": {},
    "wait-ready": { timeout: 1 },
  };
  const host = () => new URL(w.proxy.url).host;

  /** The actions that need no cluster, or that report on it, complete. The others fail with the cause. */
  async function expectHonest(unit: Unit, name: string, cause: string) {
    const { code, status, message, results } = await unit.run(name, ACTIONS[name as keyof typeof ACTIONS]);
    expect(code, name).toBe(0);
    const reports: Record<string, object> = {
      diagnose: { status: "waiting", message: cause },
      history: {},
      inventory: { unread: expect.stringContaining(cause) },
      "list-images": {},
      "list-versions": {},
      plan: { refused: "true", summary: expect.stringContaining(cause) },
      "refresh-credentials": {},
      "sync-resources": { result: "Failed to apply missing resources. API Server unavailable." },
    };
    if (name in reports)
      expect({ name, status, results }).toMatchObject({ status: "completed", results: reports[name] });
    else expect({ name, status, message }).toEqual({ name, status: "failed", message: expect.stringContaining(cause) });
  }

  test("a 401 and an untrusted certificate are blocked", async () => {
    await w.app.config({ kubeconfig: w.cluster.kubeconfigFor({ token: "revoked" }) });
    expect(line(w.app.status)).toBe("blocked: kubeconfig: the API server refused our login (401); renew it");
    await w.app.config({ kubeconfig: w.proxy.kubeconfig.replace(btoa(w.cluster.ca), btoa(makeCa().cert)) });
    expect(line(w.app.status)).toBe(
      `blocked: API server ${host()}: certificate is not trusted; check the CA and address in kubeconfig`,
    );
  });

  test("that is dead, every hook waits and every action says so", async () => {
    const dead = `127.0.0.1:${await closedPort()}`;
    await w.app.config({ kubeconfig: w.cluster.kubeconfigFor({ token: "any" }, `https://${dead}`) });
    const cause = `API server ${dead} is unreachable: connection refused`;
    for (const hook of ["install", "leader-elected", "upgrade-charm", "update-status"]) {
      expect((await w.app.fire(hook)).code).toBe(0);
      expect(line(w.app.status)).toBe(`waiting: ${cause}`);
    }
    expect(Object.keys(ACTIONS)).toEqual(Object.keys(w.app.charm.actions).sort());
    for (const name of Object.keys(ACTIONS)) await expectHonest(w.app.leader, name, cause);
  });

  test("that is silent, a hook and every action end by themselves", async () => {
    // Each takes its whole deadline, so each gets an application of its own and all run at once.
    const applications = [];
    const config = { kubeconfig: w.proxy.kubeconfig, watch: false };
    for (const name of [...Object.keys(ACTIONS), "hook"])
      applications.push(await w.deploy({ name, config, settle: false }));
    w.proxy.rule(() => (w.proxy.requests.length % 2 ? "stall-before-headers" : "stall-after-headers"));
    const cause = `API server ${host()} is unreachable: no answer in time`;
    // An action is followed by the hooks that are due, and those need not wait.
    const run = async ({ name, leader }: World["app"]) => {
      if (name !== "hook") return expectHonest(leader, name, cause);
      expect((await leader.fire("update-status")).code).toBe(0);
      expect(line(leader.status)).toBe(`waiting: ${cause}`);
    };
    await Promise.all(applications.map(run));
  });
});
