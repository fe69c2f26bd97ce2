import type { Deadline } from "../../base/deadline.ts";
import { hasReason } from "../../base/finding.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import type { ClusterAccess } from "../../kube/access.ts";
import { KubeClient } from "../../kube/client.ts";
import type { Footprint } from "../components/footprint.ts";
import { footprintOf } from "../components/footprint.ts";
import { type Config, isConfig } from "../generated/config.ts";
import { Logins } from "../login/logins.ts";
import { Journal } from "../monitoring/journal.ts";
import { optionChanges, remembered } from "../monitoring/transitions.ts";
import type { Inputs, OptionValues } from "../spec/read.ts";
import { enabledComponents, readInputs } from "../spec/read.ts";
import type { State, StateChange } from "../state/state.ts";
import { hmac, newIdentity, withChange } from "../state/state.ts";
import { loadState, saveState } from "../state/store.ts";
import type { Role } from "./decide/facts.ts";
import { roleOf } from "./decide/facts.ts";
/** One hook or action. Juju fixes the config and the relation data for its whole length. */
export class Hook {
  readonly model: Model;
  readonly inputs: Inputs;
  readonly footprint: Footprint;
  readonly logins: Logins;
  readonly journal: Journal;
  #state: State;
  #client: KubeClient | undefined;

  constructor(model: Model, config: Config, state: State) {
    const { inputs, change } = readInputs(model, config, state);
    this.model = model;
    this.inputs = inputs;
    this.footprint = footprintOf(model.environment, enabledComponents(config), inputs.controls.nodes);
    this.logins = new Logins(state, inputs);
    this.journal = new Journal(model);
    this.#state = withChange(state, change);
  }

  get state(): State {
    return withChange(this.#state, { outcomes: this.logins.known.outcomes });
  }

  get role(): Role {
    return roleOf(this.model, this.inputs.controls);
  }

  /** The one way to change the state. `withHook` saves it when the hook ends. */
  commit(...changes: StateChange[]): void {
    this.#state = changes.reduce(withChange, this.#state);
  }

  /** Connects at the first call. Undefined without cluster access. */
  async connect(deadline: Deadline): Promise<KubeClient | undefined> {
    this.#client ??= await connectToFirstValid(this.inputs.clusterAccess, deadline);
    return this.#client?.until(deadline);
  }
}

/** Loads the state, reads the inputs, and runs `work`. The state is saved even if that throws, or a refused login could be repeated. */
export async function withHook<T>(
  model: Model,
  work: (hook: Hook) => Promise<T>,
  { forRemoval = false } = {},
): Promise<T> {
  const loaded = loadState(model, { forRemoval });
  const config = model.config(isConfig);
  const isFirst = !loaded.identity && model.isLeader && !model.isLeaving;
  const hook = new Hook(model, config, isFirst ? { ...loaded, identity: newIdentity() } : loaded);
  if (!forRemoval && model.isLeader) hook.commit(noteChangedOptions(hook, config));
  try {
    return await work(hook);
  } finally {
    const history = hook.journal.appendedTo(hook.state.outcomes.history);
    saveState(model, loaded, withChange(hook.state, history ? { outcomes: { history } } : {}));
  }
}

/** A secret can get new content with no option changing, so the login counts as an option of its own. */
function noteChangedOptions({ inputs, state, journal }: Hook, config: Config): StateChange {
  if (!state.identity) return {};
  const before = state.outcomes.options;
  const isSound = !hasReason(inputs.findings, "InvalidOption");
  const options = remembered({ ...config } as OptionValues, (text) => hmac(state, text), before, isSound);
  const login = inputs.cloudAccess.value?.credentials.login;
  const loginDigest = login ? `#${hmac(state, Object.entries(login).sort()).slice(0, 12)}` : before?.login;
  const after = { ...options, ...(loginDigest && { login: loginDigest }) };
  const changes = before ? optionChanges(before, after) : [];
  if (changes.length > 0) journal.note({ kind: "options", text: changes.join("; ") });
  return { outcomes: { options: after } };
}

/** Skips revoked tokens. The last token on offer is taken untried, so a single one costs no request. */
async function connectToFirstValid(
  [access, ...others]: readonly ClusterAccess[],
  deadline: Deadline,
): Promise<KubeClient | undefined> {
  if (!access) return undefined;
  const client = await KubeClient.connect(access, deadline);
  const probe = others.length > 0 ? await attemptAsync(() => client.request("/version")) : undefined;
  return probe?.finding?.reason === "ApiUnauthorized" ? connectToFirstValid(others, deadline) : client;
}
