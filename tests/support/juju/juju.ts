import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../cluster/api.ts";
import { scratch } from "../processes.ts";
import { Application } from "./application.ts";
import { openCharm } from "./charm-file.ts";
import { checkAssumptions, type Options } from "./checks.ts";
import type { Context } from "./context.ts";
import { noteCrash } from "./crashes.ts";
import { Lock } from "./lock.ts";
import { pick } from "./order.ts";
import type { Bag } from "./relation.ts";
import { nextHook } from "./resolver.ts";
import type { Outcome } from "./runner.ts";
import { Secret, secretIdOf } from "./secret.ts";
import { type Call, type Output, serveTools } from "./socket.ts";
import { jujuExec } from "./tools/exec.ts";
import { callTool } from "./tools/index.ts";
import type { Unit } from "./unit.ts";

const MAX_ROUNDS = 400;
/** The second is among those that cannot commit an empty unit state. */
export const JUJU_VERSIONS = ["3.6.12", "4.0.5"];

export interface Settle {
  /** `false` holds all hooks back until the next settle. */
  settle?: boolean;
  /** Units run their hooks at the same time, not in turn. */
  parallel?: boolean;
}

export interface DeployOptions extends Settle {
  /** A `.charm` file or a folder. By default the packed charm. */
  charm?: string;
  name?: string;
  config?: Options;
  units?: number;
  trust?: boolean;
}

export type JujuOptions = Partial<
  Pick<Juju, "model" | "uuid" | "version" | "proxy" | "cloud" | "wrapper" | "env" | "usesThreads">
>;

/** The outcome's fields appear when it ends. */
export interface Operation extends Partial<Outcome> {
  unit: string;
  kind: string;
  name: string;
  machineLock: boolean;
  began: number;
  command?: string;
}

/** A stand-in for one Juju model and its unit agents. */
export class Juju {
  model = "test";
  uuid: string = randomUUID();
  /** From 4.0 on it behaves as that release does. */
  version = JUJU_VERSIONS[0];
  /** juju-http-proxy, juju-https-proxy and juju-no-proxy. */
  proxy: { http?: string; https?: string; no?: string } = { no: "127.0.0.1,localhost,::1" };
  /** What credential-get gives a trusted application. */
  cloud: Json = { type: "lxd", name: "localhost", region: "localhost" };
  /** A command that is put before `dispatch`, such as one that measures it. Give its full path. */
  wrapper: string[] = [];
  /** Further variables for hooks, such as the legacy `https_proxy`. */
  env: Bag = {};
  /** Whether the packed charm's hooks run in threads of this process, which is far cheaper than `dispatch`. */
  usesThreads = process.env.HOOKS === "threads";

  readonly debugLog: { unit: string; during: string; level: string; message: string }[] = [];
  readonly calls: { unit?: string; during?: string; tool: string; args: string[]; code?: number }[] = [];
  readonly operations: Operation[] = [];
  readonly applications = new Map<string, Application>();
  readonly secrets = new Map<string, Secret>();
  readonly contexts = new Map<string, Context>();
  /** Dead ones too. */
  readonly everyUnit: Unit[] = [];
  /** Answers the `juju` command. See cli.ts. */
  client!: (call: Call) => Promise<Output>;
  tools!: Awaited<ReturnType<typeof serveTools>>;
  #folder = scratch("juju");
  #counters = new Map<string, number>();
  #locks = new Map<string, Lock>();
  #held = false;
  #stop = new AbortController();
  readonly root = this.#folder.path;
  readonly stopping = this.#stop.signal;

  static async start(options: JujuOptions = {}) {
    const juju = Object.assign(new Juju(), options);
    setMaxListeners(0, juju.stopping);
    juju.tools = await serveTools(juju.root, (call) => juju.answer(call));
    return juju;
  }

  get isJuju4() {
    return !this.version.startsWith("3.");
  }

  async deploy({ charm: file, name, config = {}, units = 1, trust = false, ...settle }: DeployOptions = {}) {
    const charm = await openCharm(file);
    checkAssumptions(charm, this.version);
    const app = new Application(this, name ?? charm.metadata.name, charm);
    if (this.applications.has(app.name)) throw new Error(`application "${app.name}" already exists`);
    await app.config(config, { settle: false });
    app.trusted = trust;
    this.applications.set(app.name, app);
    for (let count = 0; count < units; count++) await app.addUnit({ settle: false });
    await this.changed(settle);
    return app;
  }

  /** Returns the URI. */
  addSecret(content: Bag, grantTo?: Application) {
    const uri = `secret:${this.store("", content).id}`;
    if (grantTo) this.grantSecret(uri, grantTo);
    return uri;
  }

  grantSecret(uri: string, app: Application) {
    this.secret(uri).grants.set(app.name, undefined);
  }

  revokeSecret(uri: string, app: Application) {
    this.secret(uri).grants.delete(app.name);
  }

  /** For a remote application's secrets too. */
  async updateSecret(uri: string, content: Bag, settle?: Settle) {
    this.secret(uri).set(content);
    await this.changed(settle);
  }

  removeSecret(uri: string) {
    this.secrets.delete(this.secret(uri).id);
  }

  secret(uri: string) {
    const secret = this.secrets.get(secretIdOf(uri) ?? "");
    if (!secret) throw new Error(`secret "${secretIdOf(uri) ?? uri}" not found`);
    return secret;
  }

  /** Runs hooks until none is due, failed ones first. Throws if one fails. */
  async settle({ parallel = false } = {}) {
    this.#held = false;
    for (let round = 0; !this.stopping.aborted; ) {
      const due = this.#due();
      const ready = due.filter(({ pending }) => pending.size === 0);
      const working = this.everyUnit.some(({ pending }) => [...pending].some(({ kind }) => kind !== "action"));
      if (due.length === 0 && !working) return;
      if (ready.length === 0) await sleep(10);
      else if (++round > MAX_ROUNDS)
        throw new Error(`Hooks never end: ${ready[0].name} runs ${nextHook(ready[0])?.name}`);
      const step = async (unit: Unit) => this.check(unit, await unit.step());
      await Promise.all((parallel ? ready : oneOf(ready)).map(step));
    }
  }

  /** Everything that an operator can read: statuses, logs, output and argv. For proving that no secret is in it. */
  get visibleText() {
    const histories = [...this.everyUnit, ...new Set(this.everyUnit.map(({ app }) => app))].map(
      ({ history }) => history,
    );
    return [
      ...histories.flat().map(({ message }) => message),
      ...this.debugLog.map(({ message }) => message),
      ...this.calls.map(({ args }) => args.join(" ")),
      ...this.operations.map(({ stdout = "", stderr = "" }) => stdout + stderr),
    ].join("\n");
  }

  async stop() {
    this.#stop.abort();
    await Promise.all(this.everyUnit.map((unit) => unit.dispose()));
    await this.tools.stop();
    this.#folder.remove();
  }

  // The rest is for the stand-in's own parts.

  async changed({ settle = true, parallel }: Settle = {}) {
    if (settle) await this.settle({ parallel });
    else this.#held = true;
  }

  /** Runs the hooks that an action or a juju-exec has caused, on units that are free and not in error. */
  async deliver() {
    for (let round = 0; round < MAX_ROUNDS && !this.#held && !this.stopping.aborted; round++) {
      const ready = this.#due().filter(({ pending, retry }) => pending.size === 0 && !retry);
      if (ready.length === 0) return;
      for (const unit of oneOf(ready)) await unit.step();
    }
  }

  check(unit: Unit, outcome?: Pick<Outcome, "code">) {
    if (!outcome?.code || this.stopping.aborted) return;
    const log = this.debugLog.filter((line) => line.unit === unit.name).slice(-30);
    const lines = log.map(({ level, message }) => `${level} ${message}`);
    throw new Error([`${unit.name}: ${unit.status.message} with exit status ${outcome.code}`, ...lines].join("\n"));
  }

  store(owner: string, content: Bag) {
    const secret = new Secret(owner, content);
    this.secrets.set(secret.id, secret);
    return secret;
  }

  uriOf(secret: Secret) {
    return secret.owner ? `secret://${this.uuid}/${secret.id}` : `secret:${secret.id}`;
  }

  nextId(kind: string) {
    const id = this.#counters.get(kind) ?? 0;
    this.#counters.set(kind, id + 1);
    return id;
  }

  lock(machine: string, name: string) {
    const key = `${machine} ${name}`;
    if (!this.#locks.has(key)) this.#locks.set(key, new Lock());
    return this.#locks.get(key) as Lock;
  }

  log({ unit, name }: Context, level: string, message: string) {
    this.debugLog.push({ unit: unit.name, during: name, level, message });
  }

  async answer(call: Call) {
    if (call.tool === "juju") return this.client(call);
    const context = this.contexts.get(call.contextId);
    const record = { unit: context?.unit.name, during: context?.name, tool: call.tool, args: call.args };
    this.calls.push(record);
    const output = await (call.tool === "juju-exec" ? jujuExec(this, call) : callTool(context, call));
    Object.assign(record, { code: output.code });
    if (/^(status-set|action-fail)$/.test(call.tool) && call.args.at(-1)?.startsWith("internal error"))
      noteCrash(
        `${record.unit} in ${record.during}`,
        this.debugLog.findLast(({ level }) => level === "ERROR")?.message ?? "",
      );
    return output;
  }

  #due() {
    return this.everyUnit.filter(nextHook);
  }
}

/** Each unit has its own agent, so any of them may be first, and may run several hooks before another runs one. */
function oneOf(ready: Unit[]) {
  const unit = pick(ready, ({ name }) => name);
  return unit ? [unit] : [];
}
