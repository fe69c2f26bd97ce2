import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../cluster/api.ts";
import { onExit, runsFrom } from "../processes.ts";
import { waitFor } from "../wait.ts";
import type { Application } from "./application.ts";
import { type Charm, install } from "./charm-file.ts";
import { type Action, Context, type Hook } from "./context.ts";
import { noteCrash } from "./crashes.ts";
import { Lock } from "./lock.ts";
import { noteHook } from "./order.ts";
import { deliverParams } from "./parameters.ts";
import type { Bag } from "./relation.ts";
import { nextHook, Progress } from "./resolver.ts";
import { execute, type Outcome } from "./runner.ts";

export interface Status {
  name: string;
  message: string;
  at: Date;
  by: "charm" | "juju";
  /** The hook or action that set it, or `juju-exec`. */
  during?: string;
}

export interface RunOptions {
  /** Aborting it kills the process, as cancelling an action or losing the agent does. */
  signal?: AbortSignal;
  onLog?: (line: string) => void;
}

export class Unit {
  readonly app: Application;
  readonly name: string;
  readonly machine: string;
  /** The charm directory's parent. */
  readonly dir: string;
  readonly charmDir: string;
  readonly progress = new Progress();
  readonly ports = new Set<string>();
  /** Every status that was set, repeats included. */
  readonly history: Status[] = [];
  life: "alive" | "dying" | "dead" = "alive";
  /** What state-get reads. Assign to seed it. */
  state: Bag = {};
  version = "";
  /** The charm whose files it has, which lags behind a refresh. */
  installed!: Charm;
  /** The hook that failed. The unit is in error until it, or a fired hook, succeeds. */
  retry?: Hook;
  /** Operations that run or wait. */
  readonly pending = new Set<{ kind: "hook" | "action" | "exec" }>();
  #oneAtATime = new Lock();
  #files: string[] = [];
  #forget: () => void;

  constructor(app: Application, number: number, machine: string) {
    this.app = app;
    this.name = `${app.name}/${number}`;
    this.machine = machine;
    this.dir = join(app.juju.root, `unit-${app.name}-${number}`);
    this.charmDir = join(this.dir, "charm");
    mkdirSync(this.charmDir, { recursive: true });
    this.#forget = onExit("unit", this.dir);
    this.installCharm();
    this.setStatus("waiting", "agent initialising", "juju");
  }

  get isLeader() {
    return this.app.leader === this;
  }

  get address() {
    return `127.0.1.${Number(this.machine) + 1}`;
  }

  get status(): Status {
    const last = this.history.at(-1) as Status;
    return this.retry ? { ...last, name: "error", message: `hook failed: "${this.retry.name}"`, by: "juju" } : last;
  }

  /** The pid in `watcher.pid`, if that process runs from this unit's folder. */
  get watcherPid() {
    const file = join(this.dir, "watcher.pid");
    const pid = existsSync(file) && Number(/\d+/.exec(readFileSync(file, "utf8"))?.[0]);
    return pid && runsFrom(pid, this.dir) ? pid : undefined;
  }

  /** Runs one hook now, whatever is queued, and none after it. A failure is returned, not thrown. */
  fire(hook: string | Hook, { signal }: RunOptions = {}) {
    return this.#hook(() => (typeof hook === "string" ? this.#named(hook) : hook), signal) as Promise<Outcome>;
  }

  /** Runs the hook that is due, if any. */
  step({ signal }: RunOptions = {}) {
    return this.#hook(() => nextHook(this), signal);
  }

  async run(name: string, given: Json = {}, { signal, onLog }: RunOptions = {}) {
    const { juju, charm } = this.app;
    const params = deliverParams(charm, name, given, juju.isJuju4);
    const action: Action = { name, id: juju.nextId("action"), params, results: {}, logs: [], onLog };
    const outcome = await this.#operate("action", this.#lockOf(name), () =>
      this.#execute(new Context(this, { action }), signal),
    );
    await juju.deliver();
    const exit = outcome.killed ? "signal: killed" : `exit status ${outcome.code}`;
    const message = outcome.code === 0 ? action.failure : exit;
    const status = message === undefined ? "completed" : "failed";
    return { ...outcome, status, message: message ?? "", results: action.results, logs: action.logs };
  }

  /** As juju-exec: shell text, with all hook tools. */
  async exec(text: string, { signal }: RunOptions = {}) {
    const work = () => this.#execute(new Context(this, {}), signal, text);
    const outcome = await this.#operate("exec", "machine-lock", work);
    void this.app.juju.deliver();
    return outcome;
  }

  /** The machine restarts: the watcher dies, and `start` runs again. */
  async reboot() {
    await this.killWatcher();
    this.progress.started = false;
    await this.app.juju.settle();
  }

  /** The agent forgets the relations that were removed by force. */
  restartAgent() {
    for (const relation of this.progress.relations.keys())
      if (relation.forced) this.progress.relations.delete(relation);
  }

  async killWatcher() {
    const pid = this.watcherPid;
    if (!pid) return;
    process.kill(pid, "SIGKILL");
    await waitFor(() => !runsFrom(pid, this.dir));
  }

  setStatus(name: string, message: string, by: Status["by"], during?: string) {
    this.history.push({ name, message, at: new Date(), by, during });
  }

  installCharm() {
    this.installed = this.app.charm;
    this.#files = install(this.installed, this.charmDir, this.#files);
  }

  /** Its folder stays until the model stops, so that tests can see what the charm left behind. */
  die() {
    this.life = "dead";
    this.setStatus("terminated", "", "juju");
    for (const relation of this.progress.relations.keys()) relation.leave(this.name);
    this.app.bury(this);
  }

  async dispose() {
    await this.#oneAtATime.hold(() => this.killWatcher());
    const log = join(this.dir, "watcher.log");
    const crash = existsSync(log) && /^\S+ failed: .*/m.exec(readFileSync(log, "utf8"));
    if (crash) noteCrash(`${this.name}'s watcher`, crash[0]);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
    this.#forget();
  }

  /** Juju 4 does not pass `parallel` on. */
  #lockOf(action: string) {
    const { parallel, "execution-group": group } = this.app.charm.actions[action];
    if (group) return `machine-lock-${group}`;
    return parallel && !this.app.juju.isJuju4 ? undefined : "machine-lock";
  }

  /** The hook that is due, if it has this name; else one made up for the occasion. */
  #named(name: string): Hook {
    const due = nextHook(this);
    if (due?.name === name) return due;
    const [, endpoint, kind] = /^(.+)-relation-(\w+)$/.exec(name) ?? [];
    if (!endpoint) return { name };
    const relation = [...this.progress.relations.keys()].find((relation) => relation.endpoint === endpoint);
    if (!relation) throw new Error(`${this.name} is in no relation on ${endpoint}`);
    const remoteUnit = ["created", "broken"].includes(kind) ? undefined : relation.unitsOf(relation.remoteApp)[0];
    const departingUnit = kind === "departed" ? remoteUnit : undefined;
    return { name, relation, remoteUnit, departingUnit, broken: kind === "broken" };
  }

  #hook(choose: () => Hook | undefined, signal?: AbortSignal) {
    return this.#operate("hook", "machine-lock", async () => {
      const hook = choose();
      if (!hook) return undefined;
      this.retry = undefined;
      noteHook(this.name, hook.name);
      hook.before?.();
      const outcome = await this.#execute(new Context(this, { hook }), signal);
      if (outcome.code === 0) hook.after?.();
      else this.retry = hook;
      return outcome;
    });
  }

  async #operate<T>(kind: "hook" | "action" | "exec", lock: string | undefined, work: () => Promise<T>) {
    const { juju } = this.app;
    const ticket = { kind };
    this.pending.add(ticket);
    try {
      return await this.#oneAtATime.hold(async () => {
        if (this.life === "dead" && kind !== "hook") throw new Error(`unit "${this.name}" not found`);
        const result = await (lock ? juju.lock(this.machine, lock).hold(work) : work());
        await this.app.letRemotesReact();
        return result;
      });
    } finally {
      this.pending.delete(ticket);
    }
  }

  async #execute(context: Context, signal?: AbortSignal, command?: string) {
    const { juju } = this.app;
    const kind = context.hook ? "hook" : context.action ? "action" : "exec";
    const machineLock = !context.action || this.#lockOf(context.name) === "machine-lock";
    const operation = {
      unit: this.name,
      kind,
      name: context.name,
      machineLock,
      began: Date.now(),
      command,
    };
    juju.operations.push(operation);
    juju.contexts.set(context.id, context);
    try {
      const outcome = await execute(context, command, signal);
      try {
        if (kind === "exec" ? !outcome.killed : outcome.code === 0) context.commit();
      } catch (error) {
        juju.log(context, "ERROR", `cannot apply changes: ${(error as Error).message}`);
        outcome.code = 1;
      }
      Object.assign(operation, outcome);
      return outcome;
    } finally {
      juju.contexts.delete(context.id);
    }
  }
}
