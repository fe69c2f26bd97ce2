import type { Deadline } from "../../base/deadline.ts";
import { hasReason } from "../../base/finding.ts";
import type { Mapping } from "../../base/json.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import type { ClusterAccess } from "../../kube/access.ts";
import { KubeClient } from "../../kube/client.ts";
import { type Inventory, inventoryOf } from "../components/inventory.ts";
import { type Config, isConfig } from "../generated/config.ts";
import { Journal } from "../monitoring/journal.ts";
import { optionChanges, remembered } from "../monitoring/transitions.ts";
import type { OptionValues } from "../spec/read.ts";
import { enabledComponents, type Inputs, readInputs } from "../spec/read.ts";
import { hmac } from "../state/state.ts";
import { StateStore, type Store } from "../state/store.ts";

/** What one hook or action works with. Juju fixes the config and the relation data for its whole length. */
export interface Hook {
  readonly model: Model;
  readonly inputs: Inputs;
  readonly inventory: Inventory;
  readonly store: Store;
  readonly journal: Journal;
  /** Connects at the first call. Undefined without cluster access. */
  connect(deadline: Deadline): Promise<KubeClient | undefined>;
}

/** Reads the state and the inputs, and runs `work`. The state is saved even if that throws, or a refused login could be repeated. */
export async function withHook<T>(
  model: Model,
  work: (hook: Hook) => Promise<T>,
  { forRemoval = false } = {},
): Promise<T> {
  const store = new StateStore(model, { forRemoval });
  const config = model.config(isConfig);
  const hook = openHook(model, config, store);
  if (!forRemoval) noteChangedOptions(hook, config);
  try {
    return await work(hook);
  } finally {
    // The first hook has no key for the digests until its work is done.
    if (!forRemoval && !store.state.outcomes.options) noteChangedOptions(hook, config);
    const history = hook.journal.appendedTo(store.state.outcomes.history);
    if (history) store.update({ outcomes: { history } });
    store.save();
  }
}

/** A secret can get new content with no option changing, so the login counts as an option of its own. */
function noteChangedOptions({ model, inputs, store, journal }: Hook, config: Config): void {
  const { state } = store;
  if (!model.isLeader || !state.identity) return;
  const before = state.outcomes.options;
  const isSound = !hasReason(inputs.findings, "InvalidOption");
  const options = remembered({ ...config } as OptionValues, (text) => hmac(state, text), before, isSound);
  const login = inputs.cloudAccess.value?.credentials.login;
  const loginDigest = login ? `#${hmac(state, Object.entries(login).sort()).slice(0, 12)}` : before?.login;
  const after = { ...options, ...(loginDigest && { login: loginDigest }) };
  const changes = before ? optionChanges(before, after) : [];
  if (changes.length > 0) journal.note({ kind: "options", text: changes.join("; ") });
  store.update({ outcomes: { options: after } });
}

/** The same hook as it would be under other options. What it changes in its state is never saved. */
export function withOtherOptions({ model, store }: Hook, changes: Mapping): Hook {
  return openHook(model, { ...model.config(isConfig), ...changes }, store.draft());
}

function openHook(model: Model, config: Config, store: Store): Hook {
  const { inputs, change } = readInputs(model, config, store.state);
  store.update(change);
  let client: KubeClient | undefined;
  const connect = async (deadline: Deadline): Promise<KubeClient | undefined> => {
    client ??= await connectToFirstValid(inputs.clusterAccess, deadline);
    return client?.until(deadline);
  };
  const inventory = inventoryOf(model.environment, enabledComponents(config), inputs.controls.nodes);
  return { model, inputs, store, journal: new Journal(model), connect, inventory };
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
