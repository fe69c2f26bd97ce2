import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { copiedFiles, readYaml } from "../../base/charm-folder.ts";
import type { Mapping } from "../../base/json.ts";
import { type CharmClass, dispatch } from "../charm.ts";
import { applicationOf, type JujuEvent } from "../environment.ts";
import type { Status } from "../status.ts";
import type { Databag } from "../tools.ts";
import { PLACEHOLDER } from "../unit-state.ts";
import { defaultsOf, MemoryAgent, type ToolStubs } from "./agent.ts";
import { impossibleHook, impossibleParams, withRelation } from "./events.ts";
import { type Declared, impossibilities, type State } from "./state.ts";

export interface Outcome {
  /** The state after the event, which can go into the next one. */
  readonly state: State;
  /** Every unit status that was set, in order. */
  readonly statusHistory: readonly Status[];
  readonly logs: readonly { readonly level: string; readonly text: string }[];
  readonly actionLogs: readonly string[];
  /** An action's results, with dots in nested keys. */
  readonly results: Databag;
  /** The message of an action that failed. */
  readonly failure?: string;
}

export interface HarnessOptions {
  /** Throw a bug in the charm on to the test. Otherwise it becomes `internal error`, as it does under Juju. */
  readonly rethrow?: boolean;
  /** By default 3.6.12. */
  readonly jujuVersion?: string;
  /** By default `test`. */
  readonly modelName?: string;
  /** Answers for the hook tools that the charm runs with `model.hookTool`. */
  readonly tools?: ToolStubs;
}

/** Runs a charm in memory: a state and one event go in, and a new state comes out. */
export class Harness {
  readonly #charm: CharmClass;
  readonly #root: string;
  readonly #files: readonly string[];
  readonly #declared: Declared;
  readonly #options: HarnessOptions;

  /** `root` is the folder with the charm's metadata.yaml. */
  constructor(charm: CharmClass, root: string, options: HarnessOptions = {}) {
    this.#options = options;
    this.#charm = charm;
    this.#declared = readDeclared(root);
    this.#root = root;
    this.#files = copiedFiles(root);
  }

  /** `about` names a relation hook's relation, as in `{ relationId: "db:7" }`, or a secret hook's secret. */
  hook(name: string, state: Partial<State> = {}, about: Omit<JujuEvent, "kind" | "name"> = {}): Promise<Outcome> {
    return this.#run({ kind: "hook", name, ...about }, state, {});
  }

  async action(name: string, state: Partial<State> = {}, params: Mapping = {}): Promise<Outcome> {
    if (!Object.hasOwn(this.#declared.actions, name)) throw new Error(`actions.yaml has no action ${name}`);
    const declared = this.#declared.actions[name]?.params ?? {};
    return this.#run({ kind: "action", name }, state, { ...defaultsOf(declared), ...params });
  }

  async #run(wanted: JujuEvent, given: Partial<State>, params: Mapping): Promise<Outcome> {
    const blank = { leader: true, config: {}, relations: [], secrets: [], stored: {}, dying: [] };
    const before: State = { unit: `${this.#declared.name}/0`, ...blank, ...given };
    const { jujuVersion = "3.6.12", modelName = "test", tools } = this.#options;
    const event = withRelation(wanted, before);
    const faults = [
      ...impossibilities(before, this.#declared),
      ...(event.kind === "hook"
        ? impossibleHook(event, before, this.#declared)
        : impossibleParams(this.#declared.actions[event.name] ?? null, params, jujuVersion)),
    ];
    if (faults.length > 0) throw new Error(`Juju cannot produce this state: ${faults.join("; ")}`);
    const agent = new MemoryAgent(before, this.#declared, params, tools);
    const unitDir = mkdtempSync(join(tmpdir(), "charm-harness-"));
    const environment = {
      unit: before.unit,
      application: applicationOf(before.unit),
      modelUuid: "00000000-0000-4000-8000-0123456789ab",
      modelName,
      jujuVersion,
      charmDir: join(unitDir, "charm"),
      unitDir,
      event,
      proxy: { http: "", https: "", noProxy: "" },
    };
    try {
      // Only what the packer would copy, so that a test misses the same files as a deployment.
      for (const file of this.#files)
        cpSync(join(this.#root, file), join(environment.charmDir, file), { dereference: true });
      await dispatch(this.#charm, environment, agent.run, this.#options);
    } finally {
      rmSync(unitDir, { recursive: true });
    }
    const { state, statusHistory, logs, actionLogs, results, failure } = agent;
    const { [PLACEHOLDER]: _placeholder, ...stored } = state.stored;
    return { state: { ...state, stored }, statusHistory, logs, actionLogs, results, failure };
  }
}

function readDeclared(root: string): Declared {
  const read = <T>(file: string): Partial<T> => readYaml(join(root, file)) ?? {};
  type Metadata = { name: string } & Record<
    "peers" | "provides" | "requires" | "extra-bindings" | "storage" | "containers",
    Mapping
  >;
  const { name, peers, provides, requires, storage, containers, ...metadata } = read<Metadata>("metadata.yaml");
  if (name === undefined) throw new Error(`${root} holds no metadata.yaml with a name`);
  return {
    name,
    options: read<Declared>("config.yaml").options ?? {},
    actions: read<Declared["actions"]>("actions.yaml") as Declared["actions"],
    peers: Object.keys(peers ?? {}),
    endpoints: Object.keys({ ...peers, ...provides, ...requires }),
    extraBindings: Object.keys(metadata["extra-bindings"] ?? {}),
    storage: Object.keys(storage ?? {}),
    containers: Object.keys(containers ?? {}),
  };
}
