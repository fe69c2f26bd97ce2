import { complaint, type Mapping, type Validator } from "../base/json.ts";
import { Problem } from "../base/problem.ts";
import { registerSecret } from "../base/redact.ts";
import { applicationOf, type Environment } from "./environment.ts";
import type { CloudSpec, GoalState } from "./generated/schemas.ts";
import { LeaderWrites } from "./leader-writes.ts";
import { type Port, portNames } from "./ports.ts";
import { Relation } from "./relation.ts";
import { HookToolError, unlessRefused } from "./runner.ts";
import { Secrets } from "./secrets.ts";
import type { Status } from "./status.ts";
import type { HookTools, LogLevel } from "./tools.ts";
import { UnitState } from "./unit-state.ts";

const LEAVING = "framework-leaving";
const VERSION = "framework-workload-version";
const NO_GOAL =
  "goal-state fails, so the charm assumes that a unit will stay and cleans nothing up on removal; " +
  "look for a relation to an offer that no longer exists";

/** Each list may be empty, as it is until the unit's machine or pod has an address. */
export interface Addresses {
  /** To listen on. */
  readonly bind: readonly string[];
  /** To give to others, best first. */
  readonly ingress: readonly string[];
  /** The CIDRs that others see this unit's traffic come from. */
  readonly egress: readonly string[];
}

/** What a charm sees of Juju during one hook or action. Each hook tool is a process, so reads are lazy and kept. */
export class Model {
  readonly environment: Environment;
  readonly secrets: Secrets;
  readonly state: UnitState;
  readonly #tools: HookTools;
  readonly #relations = new Map<string, readonly Relation[]>();
  readonly #leaderWrites: LeaderWrites;
  #config: Mapping | undefined;
  /** Juju shows a change of these only after the hook. */
  #ports: ReadonlySet<string> | undefined;
  #leader: boolean | undefined;
  /** Null if Juju cannot say. */
  #goal: GoalState | null | undefined;

  /** @internal */
  constructor(environment: Environment, tools: HookTools) {
    this.environment = environment;
    this.#tools = tools;
    this.#leaderWrites = new LeaderWrites(() => this.isLeader, environment.event.kind === "action");
    this.secrets = new Secrets(tools, this.#leaderWrites);
    this.state = new UnitState(tools);
    // Only the departed hooks say so, and the hooks after them must still know.
    if (environment.event.departingUnit === environment.unit) this.state.set(LEAVING, "true");
  }

  /** The charm's options. `isValid` is generated from config.yaml. */
  config<T>(isValid: Validator<T>): T {
    this.#config ??= this.#tools.configGet();
    const config = { ...this.#config };
    if (isValid(config)) return config;
    throw new Problem(`option ${complaint(isValid)}`, { cure: "correct it with juju config", reason: "InvalidOption" });
  }

  get isLeader(): boolean {
    this.#leader ??= this.#tools.isLeader();
    return this.#leader;
  }

  /** Leadership is promised for 30 s only, so a long action calls this now and then, to ask Juju again. */
  refresh(): void {
    this.#leader = undefined;
    this.#goal = undefined;
  }

  /** The last step of an action. @internal */
  flushLeaderWrites(): void {
    this.#leaderWrites.flush(() => this.#tools.isLeader());
  }

  /** True once this unit is being removed. It then sees its relations empty, though they live on. */
  get isLeaving(): boolean {
    const { unit, event } = this.environment;
    if ((event.kind === "hook" && event.name === "remove") || this.state.get(LEAVING) !== undefined) return true;
    return this.#goalState?.units[unit]?.status === "dying";
  }

  /**
   * How many units will stay. Juju cannot tell removing the last unit from removing the application.
   * If Juju cannot say, it is 1, so that nothing is torn down on a guess.
   */
  get plannedUnits(): number {
    return this.stayingUnits?.length ?? 1;
  }

  /** The names of the units that will stay, started or not. Undefined if Juju cannot say. */
  get stayingUnits(): string[] | undefined {
    if (!this.#goalState) return undefined;
    return Object.entries(this.#goalState.units)
      .filter(([unit, { status }]) => status !== "dying" && !(unit === this.environment.unit && this.isLeaving))
      .map(([unit]) => unit);
  }

  /**
   * A related application's units as Juju plans them, joined or not. Undefined if the endpoint is to have no relation.
   * An application in another model shows no units.
   */
  plannedRemoteUnits(endpoint: string, application: string): { name: string; leaving: boolean }[] | undefined {
    const goals = Object.entries(this.#goalState?.relations?.[endpoint] ?? {});
    if (goals.length === 0) return undefined;
    return goals
      .filter(([name]) => name !== application && applicationOf(name) === application)
      .map(([name, { status }]) => ({ name, leaving: status === "dying" }));
  }

  /** Oldest first, without the one that this hook reports as broken and any that was removed by force. */
  relations(endpoint: string): readonly Relation[] {
    const { name, relationId } = this.environment.event;
    const number = (id: string): number => Number(id.split(":").at(-1));
    const relations =
      this.#relations.get(endpoint) ??
      this.#tools
        .relationIds(endpoint)
        .filter((id) => !(id === relationId && name.endsWith("-relation-broken")))
        .sort((a, b) => number(a) - number(b))
        .map((id) => new Relation(id, this.#tools, this.environment, this.#leaderWrites, this.secrets))
        .filter((relation) => !relation.hasVanished);
    this.#relations.set(endpoint, relations);
    return relations;
  }

  /** The model's cloud and credential. Undefined without `juju trust`, or on a cloud that has no credential. */
  cloud(): CloudSpec | undefined {
    return unlessRefused(/permission denied|not found|not valid|not supported/, () => this.#tools.credentialGet());
  }

  /** This unit's addresses on the network that the endpoint is bound to. */
  addresses(endpoint: string): Addresses {
    try {
      const network = unlessRefused(/no network config/, () => this.#tools.networkGet(endpoint)) ?? {};
      const bound = (network["bind-addresses"] ?? []).flatMap(({ addresses }) => addresses ?? []);
      // Juju 4.0 can list an empty address first.
      return {
        bind: bound.flatMap(({ value }) => value || []),
        ingress: (network["ingress-addresses"] ?? []).filter(Boolean),
        egress: (network["egress-subnets"] ?? []).filter(Boolean),
      };
    } catch (error) {
      const isUndeclared = error instanceof HookToolError && error.message.includes("undefined for unit charm");
      throw isUndeclared ? new Error(`metadata.yaml has no endpoint ${endpoint}`) : error;
    }
  }

  /** Opens these ports of the unit, and closes all its others. */
  setPorts(ports: readonly Port[]): void {
    const wanted = portNames(ports);
    const opened = this.#ports ?? new Set(this.#tools.openedPorts());
    for (const port of opened.difference(wanted)) this.#tools.closePort(port);
    for (const port of wanted.difference(opened)) this.#tools.openPort(port);
    this.#ports = wanted;
  }

  /** For the rest of this hook, shows `[redacted]` for this value in statuses, logs and an action's output. */
  mask(secret: string): void {
    registerSecret(secret);
    this.#tools.mask(secret);
  }

  /** Runs a hook tool that has no method here, and returns what it printed. Arguments are public, so give secrets as `input`. */
  hookTool(tool: string, args: readonly string[] = [], input?: string): string {
    try {
      return this.#tools.call(tool, args, input);
    } catch (error) {
      const isUnknown = error instanceof HookToolError && error.message.endsWith(`${tool} ENOENT`);
      throw isUnknown ? new HookToolError(tool, "this Juju has no such hook tool", true) : error;
    }
  }

  /** Shows a status at once: for the unit and, from a leader that stays, for the application. */
  setStatus(status: Status): void {
    this.#tools.statusSet(status, "unit");
    if (!this.isLeader || (this.isLeaving && this.plannedUnits > 0)) return;
    unlessRefused(/not the leader/, () => this.#tools.statusSet(status, "application"));
  }

  setWorkloadVersion(version: string): void {
    if ((this.state.get(VERSION) ?? "") === version) return;
    this.#tools.applicationVersionSet(version);
    this.state.set(VERSION, version);
  }

  log(level: LogLevel, text: string): void {
    this.#tools.jujuLog(level, text);
  }

  get #goalState(): GoalState | null {
    if (this.#goal !== undefined) return this.#goal;
    // After a cross-model relation was removed by force, goal-state can fail for good. That must not fail every hook.
    this.#goal = unlessRefused(/not found/, () => this.#tools.goalState()) ?? null;
    if (!this.#goal) this.log("WARNING", NO_GOAL);
    return this.#goal;
  }
}
