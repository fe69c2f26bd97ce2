// A seeded walk over changes and mishaps. WALK_SEEDS=4,5,6,7 and WALK_STEPS=200 make it longer.
import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BAD_SETTING, crashOnBadSetting, newPassword, startedPods } from "../support/changes.ts";
import { crashLoop, type Json, PASSWORD, type World, waitFor, world } from "../support/index.ts";
import { CONTROLLER, CSI_CONTROLLER, CSI_NODES, line, OUR_LABEL, writesOf } from "../support/objects.ts";
import { createAll, service, volume } from "../support/users.ts";
import { startWebhook } from "../support/webhook.ts";

// Walk 193 takes every kind of step, and rotates a password while a change is rolled back.
const SEEDS = (process.env.WALK_SEEDS ?? "1,2,193").split(",").map(Number);
const STEPS = Number(process.env.WALK_STEPS ?? 30);
const METADATA = "[Metadata]\nsearch-order = configDrive";
const OPTIONS: Json = {
  "lb-method": ["ROUND_ROBIN", "SOURCE_IP"],
  "ignore-volume-az": [false, true],
  "reclaim-policy": ["Delete", "Retain"],
  "extra-cloud-conf": ["", METADATA, BAD_SETTING["extra-cloud-conf"]],
};
/** The inputs that each workload reads. A change of any other must not roll it. */
const READS: Record<string, string[]> = {
  [CONTROLLER]: ["password", "lb-method", "extra-cloud-conf", "internal-lb"],
  [CSI_CONTROLLER]: ["password", "ignore-volume-az", "extra-cloud-conf", "enable-cinder-csi"],
  [CSI_NODES]: ["extra-cloud-conf", "enable-cinder-csi"],
};

let w: World;
beforeAll(async () => {
  w = await world({ deploy: false });
});
afterAll(() => w?.stop());

class Walk {
  readonly passwords = [PASSWORD];
  readonly secret = w.juju.addSecret({ password: PASSWORD });
  /** The workloads that a change since the last `active` may roll. */
  readonly mayRoll = new Set<string>();
  templates: Json = {};
  stopWebhook?: () => Promise<void>;
  hasDeadNode = false;
  nodes = 0;
  healNode?: () => void;
  /** What users have now, by the option that can take it, and the options whose change has been confirmed. */
  usersHave: Json = { "internal-lb": false, "enable-cinder-csi": true };
  readonly confirmed = new Set<string>();
  /** How much of the log has been checked for rollbacks, and whether a change since then can make the pods fail. */
  logLines = 0;
  isAtFault = false;

  readonly steps: Record<string, (pick: number) => Promise<unknown>> = {
    option: (pick) => w.app.config(this.#changeOption(pick)),
    "other option": (pick) => w.app.config(this.#changeOption(pick + 1)),
    secret: async () => {
      this.#changing("password");
      this.passwords.push(await newPassword(w));
      await w.juju.updateSecret(this.secret, { password: w.tenant.options.password });
    },
    leader: () => w.app.elect(w.app.units.find((unit) => unit !== w.app.leader)),
    "pod deletion": async (pick) => {
      const pods = await w.api.list("Pod");
      await w.api.delete("Pod", pods[pick % pods.length].metadata.name);
    },
    "new node": () => w.kubelet.addNodes([{ name: `new-${this.nodes++}` }]),
    "dead node": () => {
      this.hasDeadNode = !this.hasDeadNode;
      return this.hasDeadNode ? w.kubelet.killNode("worker-1", { ageSeconds: 600 }) : w.kubelet.reviveNode("worker-1");
    },
    webhook: async (pick) => {
      if (this.stopWebhook) return this.endOutage();
      const resources = [["secrets"], ["daemonsets"], ["deployments", "clusterroles"]][pick % 3];
      this.stopWebhook = await startWebhook(w.cluster, {
        resources,
        review: () => ({ deny: { code: 500, message: "down" } }),
      });
    },
    "harmful option": (pick) => {
      const name = Object.keys(this.usersHave)[pick % 2];
      this.#changing(name);
      return w.app.config({ [name]: !(w.app.options[name] ?? name === "enable-cinder-csi") });
    },
    consent: () => this.confirm(),
    "older fault": async () => {
      if (this.healNode) return this.heal();
      if (!(await this.rest())) return;
      this.healNode = w.kubelet.set({ workload: CSI_NODES, node: "worker-0" }, crashLoop());
      await w.kubelet.idle();
    },
    "late crash": async () => {
      if (!(await this.rest())) return;
      const before = w.app.options["lb-method"] ?? null;
      this.#changing("lb-method");
      await w.app.config({ "lb-method": "LEAST_CONNECTIONS" });
      await w.until("active");
      this.isAtFault = true;
      const lift = w.kubelet.rule(({ cloudConf }) => cloudConf.includes("LEAST_CONNECTIONS") && crashLoop());
      await w.until("blocked", /^rolled back lb-method: /);
      await w.app.config({ "lb-method": before });
      lift();
    },
    "killed hook": async (pick) => {
      await w.app.config(this.#changeOption(pick), { settle: false });
      const killer = new AbortController();
      w.proxy.afterWrite(1 + (pick % 5), () => killer.abort());
      await w.app.fire("config-changed", { signal: killer.signal });
      await w.proxy.heal();
      await w.juju.settle();
    },
  };

  async endOutage() {
    await this.stopWebhook?.();
    this.stopWebhook = undefined;
  }

  heal() {
    this.healNode?.();
    this.healNode = undefined;
  }

  async confirm() {
    const { affected = {} } = (await w.app.run("confirm-change")).results;
    for (const { input } of Object.values<Json>(affected)) this.confirmed.add(input.replace("a rollback of ", ""));
    await w.juju.settle();
  }

  get isBad() {
    return w.app.options["extra-cloud-conf"] === BAD_SETTING["extra-cloud-conf"];
  }

  /** Where nothing stands in the way, waits until the charm is active or asks for consent. Returns whether it is active. */
  async rest() {
    if (this.stopWebhook || this.healNode || this.isBad) return false;
    const rests = async () => {
      await w.kubelet.idle();
      const { name, message } = await w.app.updateStatus();
      return name === "active" || message.includes("run confirm-change");
    };
    await waitFor(rests, { everyMs: 250, explain: () => w.app.status });
    await this.check();
    return w.app.status.name === "active";
  }

  /** Nothing of users' changes hands without consent, and only a change that is at fault is rolled back. */
  async #checkUsers() {
    const { volumes } = (await w.api.get("DaemonSet", CONTROLLER)).spec.template.spec;
    const { data } = await w.api.get("Secret", volumes.find((it: Json) => it.secret).secret.secretName);
    const plugin = await w.api.get("DaemonSet", CSI_NODES);
    const now = {
      "internal-lb": atob(data["cloud.conf"]).includes("internal-lb"),
      "enable-cinder-csi": plugin !== undefined,
    };
    for (const [name, value] of Object.entries(now)) {
      const isLoss = value !== this.usersHave[name] && !(name === "enable-cinder-csi" && value);
      if (isLoss) expect([name, this.confirmed.delete(name)]).toEqual([name, true]);
    }
    this.usersHave = now;
    this.isAtFault ||= this.isBad;
    const rollbacks = w.juju.debugLog.slice(this.logLines).filter(({ message }) => message.startsWith("rollback:"));
    this.logLines = w.juju.debugLog.length;
    if (!this.isAtFault) expect(rollbacks).toEqual([]);
    expect(rollbacks.filter(({ message }) => !message.includes(CONTROLLER))).toEqual([]);
  }

  #changeOption(pick: number) {
    const name = Object.keys(OPTIONS)[pick % 4];
    const others = OPTIONS[name].filter((value: unknown) => value !== (w.app.options[name] ?? OPTIONS[name][0]));
    this.#changing(name);
    return { [name]: others[(pick >> 2) % others.length] };
  }

  #changing(input: string) {
    for (const [workload, inputs] of Object.entries(READS)) if (inputs.includes(input)) this.mayRoll.add(workload);
  }

  async check() {
    await w.kubelet.idle();
    const status = await w.app.updateStatus();
    for (const { metadata, spec } of [...(await w.api.list("DaemonSet")), ...(await w.api.list("Deployment"))]) {
      if (!this.mayRoll.has(metadata.name))
        expect(spec.template).toEqual(this.templates[metadata.name] ?? spec.template);
      this.templates[metadata.name] = spec.template;
    }
    expect(await w.api.get("Secret", "theirs")).toBeDefined();
    expect(await w.api.get("StorageClass", "theirs")).toBeDefined();
    for (const password of this.passwords) expect(w.juju.visibleText).not.toContain(password);
    await this.#checkUsers();
    if (status.name !== "active") return;
    this.isAtFault = false;
    this.mayRoll.clear();
    const pods = await startedPods(w);
    expect(pods.length).toBeGreaterThan(this.usersHave["enable-cinder-csi"] ? 3 : 0);
    for (const { workload, cloudConf } of pods)
      expect([workload, settingsIn(cloudConf)]).toEqual([workload, wantedBy(workload)]);
  }
}

function settingsIn(conf: string) {
  const lines = conf.matchAll(
    /^(password|lb-method|ignore-volume-az|search-order|internal-network-name) = "?(.*?)"?$/gm,
  );
  return Object.fromEntries([...lines].map(([, key, value]) => [key, value]));
}

function wantedBy(workload: string) {
  const { "lb-method": method, "ignore-volume-az": ignores, "extra-cloud-conf": extra } = w.app.options;
  return {
    password: workload === CSI_NODES ? undefined : w.tenant.options.password,
    "lb-method": workload === CONTROLLER ? (method ?? "ROUND_ROBIN") : undefined,
    "ignore-volume-az": workload === CSI_CONTROLLER && ignores ? "true" : undefined,
    "search-order": extra === METADATA ? "configDrive" : undefined,
  };
}

test.for(SEEDS)("active is a proof after every step of walk %i", { timeout: 0 }, async (seed) => {
  await w.reset({ deploy: false });
  w.kubelet.rule(crashOnBadSetting);
  const walk = new Walk();
  const config = { kubeconfig: w.proxy.kubeconfig, watch: false, "storage-release": "1.34", password: null };
  await w.deploy({ units: 2, config });
  await w.juju.grantSecret(walk.secret, w.app);
  await w.app.config({ "credentials-secret": walk.secret });
  await w.until("active");
  const [key, value] = OUR_LABEL.split("=");
  const metadata = {
    name: "theirs",
    labels: { ...(await w.api.get("Secret", "cloud-config")).metadata.labels, [key]: value },
  };
  await createAll(w.api, service("web"), volume("data"));
  await w.api.create({ kind: "Secret", metadata });
  await w.api.create({ kind: "StorageClass", metadata, provisioner: "example.com/disk" });
  await walk.check();

  const moves = await fc.sample(fc.tuple(fc.constantFrom(...Object.keys(walk.steps)), fc.nat(1000)), {
    seed,
    numRuns: STEPS,
    unbiased: true,
  });
  const trail: string[] = [];
  try {
    for (const [name, pick] of moves) {
      trail.push(`${name} ${pick}`);
      await walk.steps[name](pick);
      await walk.check();
      // Half of the steps begin in the middle of a rollout.
      if (pick % 2) await walk.rest();
      trail.push(`  ${line(w.app.status)}`);
    }
    await walk.endOutage();
    await w.app.config({ "extra-cloud-conf": "" });
    for (const workload of Object.keys(READS)) walk.mayRoll.add(workload);
    walk.heal();
    await waitFor(async () => (await walk.rest()) || void (await walk.confirm()), { timeoutMs: 240_000 });
    expect(await writesOf(w, () => w.app.updateStatus())).toEqual([]);
  } catch (error) {
    throw new Error(`after\n${trail.join("\n")}`, { cause: error });
  }
});
