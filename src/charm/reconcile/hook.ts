import type { Deadline } from "../../base/deadline.ts";
import type { Mapping } from "../../base/json.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import type { ClusterAccess } from "../../kube/access.ts";
import { KubeClient } from "../../kube/client.ts";
import { type Inventory, inventoryOf } from "../components/inventory.ts";
import { type Config, isConfig } from "../generated/config.ts";
import { enabledComponents, type Inputs, readInputs } from "../spec/read.ts";
import { StateStore, type Store } from "../state/store.ts";

/** What one hook or action works with. Juju fixes the config and the relation data for its whole length. */
export interface Hook {
  readonly model: Model;
  readonly inputs: Inputs;
  readonly inventory: Inventory;
  readonly store: Store;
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
  const hook = openHook(model, model.config(isConfig), store);
  try {
    return await work(hook);
  } finally {
    store.save();
  }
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
  return { model, inputs, store, connect, inventory };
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
