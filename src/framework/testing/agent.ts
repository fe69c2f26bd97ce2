import { readFileSync } from "node:fs";
import type { Mapping } from "../../base/json.ts";
import { applicationOf } from "../environment.ts";
import { HookToolError, type Runner } from "../runner.ts";
import type { Status } from "../status.ts";
import type { Databag } from "../tools.ts";
import { type Declared, endpointOf, type RelationState, type SecretState, type State, secretIdOf } from "./state.ts";

const RESULT_KEY = /^(?!std(out|err)(-encoding)?$)[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const SECRET_KEY = /^[a-z](-?[a-z0-9]){2,}$/;

const RELATION_TOOLS = /^relation-(list|get|set)$/;
const SECRET_TOOLS = /^secret-(get|info-get|add|set|grant|remove)$/;

/** By hook tool, what it prints. One that throws fails as a hook tool does. */
export type ToolStubs = Readonly<Record<string, (args: readonly string[], input?: string) => string>>;

/** Answers hook tools from a state, by Juju's rules, and records what the charm did. */
export class MemoryAgent {
  state: State;
  readonly logs: { level: string; text: string }[] = [];
  readonly statusHistory: Status[] = [];
  readonly actionLogs: string[] = [];
  readonly results: Record<string, string> = {};
  failure: string | undefined;
  readonly #declared: Declared;
  readonly #params: Mapping;
  readonly #stubs: ToolStubs;

  constructor(state: State, declared: Declared, params: Mapping, stubs: ToolStubs = {}) {
    this.#stubs = stubs;
    this.state = state;
    this.#declared = declared;
    this.#params = params;
  }

  readonly run: Runner = (tool, args, input) => {
    try {
      const stub = Object.hasOwn(this.#stubs, tool) ? this.#stubs[tool] : undefined;
      return stub ? stub(args, input) : JSON.stringify(this.#answer(tool, args, input ?? "{}") ?? null);
    } catch (error) {
      throw new HookToolError(tool, (error as Error).message);
    }
  };

  #answer(tool: string, args: readonly string[], input: string): unknown {
    const { state } = this;
    const last = args.at(-1) ?? "";
    if (RELATION_TOOLS.test(tool)) return this.#relationTool(tool, args, input);
    if (SECRET_TOOLS.test(tool)) return this.#secretTool(tool, args);
    switch (tool) {
      case "config-get":
        return { ...defaultsOf(this.#declared.options), ...state.config };
      case "is-leader":
        return state.leader;
      case "goal-state":
        return this.#goalState();
      case "credential-get":
        return state.cloud ?? refuse("cannot access cloud credentials: permission denied");
      case "network-get":
        return this.#network(last);
      case "opened-ports":
        return state.ports ?? [];
      case "open-port":
        return this.#update({ ports: [...new Set(state.ports).add(last)] });
      case "close-port":
        return this.#update({ ports: state.ports?.filter((port) => port !== last) });
      case "relation-ids":
        // Juju answers with an empty list, which would hide a misspelt name from every test.
        if (!this.#declared.endpoints.includes(last)) refuse(`metadata.yaml has no endpoint ${last}`);
        return state.relations.filter((relation) => endpointOf(relation) === last).map(({ id }) => id);
      case "state-get":
        return Object.keys(state.stored).length > 0 ? state.stored : null;
      case "state-set":
        return this.#store(JSON.parse(input));
      case "state-delete":
        return this.#update({ stored: keep(state.stored, (key) => key !== last) });
      case "status-set":
        return this.#setStatus({ name: args.at(-3) as Status["name"], message: last }, args[0] === "--application");
      case "application-version-set":
        return this.#update({ workloadVersion: last });
      case "juju-log":
        return this.logs.push({ level: flagValue(args, "-l"), text: last });
      case "action-get":
        return this.#params;
      case "action-log":
        return this.actionLogs.push(last);
      case "action-fail":
        this.failure = last;
        return undefined;
      case "action-set":
        return this.#setResults(args);
      default:
        return refuse("the harness does not know this tool; give it an answer in its option `tools`");
    }
  }

  #relationTool(tool: string, args: readonly string[], input: string): unknown {
    const { unit, leader, relations } = this.state;
    const ours = applicationOf(unit);
    const relation = relations.find(({ id }) => id === flagValue(args, "-r")) ?? refuse("relation not found");
    const forApplication = args.includes("--app");
    if (tool === "relation-list") return forApplication ? relation.remoteApplication : remoteUnits(relation, unit);
    if (tool === "relation-get") {
      const owner = args.at(-1) ?? "";
      if (owner === ours && !leader && relation.remoteApplication !== ours) refuse("permission denied");
      return relation.data[owner] ?? {};
    }
    if (forApplication && !leader) refuse("cannot write relation settings");
    const owner = forApplication ? ours : unit;
    const bag = keep({ ...relation.data[owner], ...JSON.parse(input) }, (_, value) => value !== "");
    const changed = { ...relation, data: { ...relation.data, [owner]: bag } };
    return this.#update({ relations: relations.map((other) => (other === relation ? changed : other)) });
  }

  #secretTool(tool: string, args: readonly string[]): unknown {
    const { secrets, leader } = this.state;
    const label = flagValue(args, "--label");
    const named = (): SecretState =>
      secrets.find((secret) => secret.label === label || args.map(secretIdOf).includes(secretIdOf(secret.uri))) ??
      refuse("secret not found");
    if (tool === "secret-get") return named().content;
    if (!leader) refuse("this unit is not the leader");
    if (tool === "secret-info-get") return { [named().uri]: { label } };
    const change = (changes: Partial<SecretState>): void =>
      this.#update({ secrets: secrets.map((other) => (other === named() ? { ...other, ...changes } : other)) });
    if (tool === "secret-grant") return change({ grants: [...new Set(named().grants).add(flagValue(args, "-r"))] });
    if (tool === "secret-remove")
      return change({ revisions: named().revisions?.filter((it) => it !== Number(flagValue(args, "--revision"))) });
    const content: Databag = JSON.parse(readFileSync(flagValue(args, "--file"), "utf8"));
    if (tool === "secret-add" && Object.keys(content).length === 0) refuse("empty secret value not valid");
    for (const key of Object.keys(content)) if (!SECRET_KEY.test(key)) refuse(`key "${key}" not valid`);
    const uri = `secret:${`${secrets.length}`.padStart(20, "s")}`;
    const secret: SecretState = tool === "secret-add" ? { uri, label, content } : named();
    const revisions = secret.revisions && { revisions: [...secret.revisions, Math.max(0, ...secret.revisions) + 1] };
    return this.#update({
      secrets: [...secrets.filter((other) => other !== secret), { ...secret, content, ...revisions }],
    });
  }

  #network(endpoint: string): unknown {
    const { endpoints, extraBindings } = this.#declared;
    if (![...endpoints, ...extraBindings, "juju-info"].includes(endpoint))
      refuse(`undefined for unit charm: endpoint "${endpoint}" not valid`);
    const { address: value = "192.0.2.1" } = this.state;
    return {
      "bind-addresses": [{ addresses: [{ value }] }],
      "ingress-addresses": [value],
      "egress-subnets": [`${value}/${value.includes(":") ? 128 : 32}`],
    };
  }

  #goalState(): unknown {
    const { unit, relations, dying } = this.state;
    const goals = (some: readonly RelationState[], ...more: string[]): Mapping =>
      Object.fromEntries(
        [...some.flatMap((relation) => remoteUnits(relation, unit)), ...more].map((name) => [
          name,
          { status: dying.includes(name) ? "dying" : "active" },
        ]),
      );
    const isPeer = (relation: RelationState): boolean => relation.remoteApplication === applicationOf(unit);
    const byEndpoint = Map.groupBy(
      relations.filter((relation) => !isPeer(relation)),
      endpointOf,
    );
    return {
      units: goals(relations.filter(isPeer), unit),
      relations: Object.fromEntries(
        [...byEndpoint].map(([endpoint, some]) => [endpoint, goals(some, ...some.map((it) => it.remoteApplication))]),
      ),
    };
  }

  #store(changes: Databag): void {
    for (const [key, value] of Object.entries(changes)) {
      if (Buffer.byteLength(key) > 256) refuse("max allowed key length (256) exceeded");
      if (Buffer.byteLength(value) > 65_536) refuse("max allowed value length (65536) exceeded");
    }
    this.#update({ stored: { ...this.state.stored, ...changes } });
  }

  #setStatus(status: Status, forApplication: boolean): void {
    if (forApplication && !this.state.leader) refuse("this unit is not the leader");
    if (!forApplication) this.statusHistory.push(status);
    this.#update(forApplication ? { applicationStatus: status } : { unitStatus: status });
  }

  #setResults(pairs: readonly string[]): void {
    for (const pair of pairs) {
      const key = pair.slice(0, pair.indexOf("="));
      if (!key.split(".").every((part) => RESULT_KEY.test(part))) refuse(`key "${key}" is not valid`);
      this.results[key] = pair.slice(key.length + 1);
    }
  }

  #update(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
  }
}

export function defaultsOf(declarations: Readonly<Record<string, { readonly default?: unknown }>>): Mapping {
  const defaults = Object.entries(declarations).map(([name, declaration]) => [name, declaration.default]);
  return Object.fromEntries(defaults.filter(([, value]) => value !== undefined && value !== null));
}

function remoteUnits({ data, remoteApplication }: RelationState, self: string): string[] {
  return Object.keys(data).filter((owner) => owner.startsWith(`${remoteApplication}/`) && owner !== self);
}

function flagValue(args: readonly string[], flag: string): string {
  return (args.includes(flag) && args[args.indexOf(flag) + 1]) || "";
}

function keep(bag: Databag, wanted: (key: string, value: string) => boolean): Databag {
  return Object.fromEntries(Object.entries(bag).filter(([key, value]) => wanted(key, value)));
}

function refuse(message: string): never {
  throw new Error(message);
}
