import { type Hook, withHook } from "../../src/charm/reconcile/hook.ts";
import { objectsOf } from "../../src/charm/render/objects.ts";
import { cloudConfigSecret, type RenderInput, wantedRevision } from "../../src/charm/render/render.ts";
import { Charm } from "../../src/framework/index.ts";
import { Harness, type State } from "../../src/framework/testing/index.ts";
import type { Json } from "./cluster/api.ts";
import { ROOT } from "./paths.ts";
import { OFFLINE_CONFIG } from "./world.ts";

/** What a hook would read from this state. `config` goes over the defaults. */
export async function hookOf({ config, ...state }: Partial<State>) {
  let hook!: Hook;
  class Reader extends Charm {
    async reconcile() {
      hook = await withHook(this.model, async (opened) => opened);
      return [];
    }
  }
  await new Harness(Reader, ROOT, { rethrow: true }).hook("update-status", {
    ...state,
    config: { ...OFFLINE_CONFIG, ...config },
  });
  return hook;
}

/** For Kubernetes 1.34, unless `identity` says otherwise. */
export async function renderInput(config: State["config"] = {}, { hints, identity, proxy }: Json = {}) {
  const { footprint, inputs } = await hookOf({ config });
  if (!inputs.spec) throw new Error(inputs.findings[0]?.message);
  return {
    owner: footprint.owner,
    spec: { ...inputs.spec, proxy },
    defaults: { taints: [], ...hints },
    identity: { "digest-key": "key", "cluster-id": "id", "cluster-name": "blue", release: "34", ...identity },
  };
}

/** The objects of a first deployment, without the records of its revisions. */
export function render(input: RenderInput) {
  const naming = { owner: input.owner, digestKey: input.identity["digest-key"], live: [] };
  const objects = [...input.spec.components].flatMap(([component, configured]) =>
    objectsOf(wantedRevision(input, component, configured), component, naming),
  );
  return [...cloudConfigSecret(input), ...objects];
}

/** The rendered objects by `Kind/name`. */
export async function rendered(config: State["config"] = {}, more: Json = {}) {
  const entries = render(await renderInput(config, more)).map((it) => [`${it.kind}/${it.metadata.name}`, it]);
  return Object.fromEntries(entries) as Record<string, Json>;
}
