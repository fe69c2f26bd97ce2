import { Deadline } from "../base/deadline.ts";
import type { Model } from "../framework/model.ts";
import type { ClusterAccess } from "../kube/access.ts";
import { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import { type Config, isConfig } from "./generated/config.ts";
import { type Inputs, readInputs } from "./inputs.ts";
import { Memory } from "./memory.ts";
import { type Scope, scopeOf } from "./scope.ts";

/** Of a hook's 20 s, this much is for the network. The rest is for start-up and the hook tools. */
const PASS_MS = 16_000;

interface Connection {
  readonly client: KubeClient;
  readonly access: ClusterAccess;
}

/** What one hook or action works from. Juju fixes config and relation data for its whole length. */
export class Context {
  readonly model: Model;
  readonly config: Config;
  readonly memory: Memory;
  readonly scope: Scope;
  readonly inputs: Inputs;
  deadline = new Deadline(PASS_MS);
  #cluster: Connection | undefined;

  private constructor(model: Model, config: Config, inputs: Inputs) {
    this.model = model;
    this.config = config;
    this.inputs = inputs;
    this.memory = new Memory(model);
    this.scope = scopeOf(model.environment, config);
  }

  static async open(model: Model): Promise<Context> {
    const config = model.config(isConfig);
    return new Context(model, config, await readInputs(model, config));
  }

  /** Whether this unit is the one that logs in and writes. */
  get leads(): boolean {
    return this.model.isLeader && !this.model.isLeaving;
  }

  /** The access in use, or the first on offer before any request. */
  get access(): ClusterAccess | undefined {
    return this.#cluster?.access ?? this.inputs.access[0];
  }

  /** For an action's next pass. */
  renew(): void {
    this.deadline = new Deadline(PASS_MS);
    this.model.refresh();
  }

  /** Undefined without cluster access. */
  async client(): Promise<KubeClient | undefined> {
    this.#cluster ??= await connectToFirstValid(this.inputs.access, this.deadline);
    if (this.#cluster) this.#cluster.client.deadline = this.deadline;
    return this.#cluster?.client;
  }
}

/** Skips revoked tokens. The last one on offer is taken untried, so a single one costs no request. */
async function connectToFirstValid(
  [access, ...others]: readonly ClusterAccess[],
  deadline: Deadline,
): Promise<Connection | undefined> {
  if (!access) return undefined;
  const client = await KubeClient.connect(access, deadline);
  const answer = others.length > 0 && (await client.request("/version").catch((error: unknown) => error));
  return hasCode(answer, 401) ? connectToFirstValid(others, deadline) : { client, access };
}
