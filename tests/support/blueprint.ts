import { Context } from "../../src/charm/context.ts";
import { type Blueprint, render } from "../../src/charm/render.ts";
import { Charm } from "../../src/framework/index.ts";
import { Harness, type State } from "../../src/framework/testing/index.ts";
import type { Json } from "./cluster/api.ts";
import { ROOT } from "./paths.ts";
import { OFFLINE_CONFIG } from "./world.ts";

/** What a hook would read from this state. `config` goes over the defaults. */
export async function contextOf({ config, ...state }: Partial<State>) {
  let context!: Context;
  class Reader extends Charm {
    async reconcile() {
      context = await Context.open(this.model);
      return [];
    }
  }
  await new Harness(Reader, ROOT, { rethrow: true }).hook("update-status", {
    ...state,
    config: { ...OFFLINE_CONFIG, ...config },
  });
  return context;
}

/** The rendered objects by `Kind/name`, for Kubernetes 1.34 unless `identity` says otherwise. */
export async function rendered(config: State["config"] = {}, { hints, identity, proxy }: Json = {}) {
  const { scope, inputs } = await contextOf({ config });
  if (!inputs.wishes) throw new Error(inputs.findings[0]?.message);
  const blueprint: Blueprint = {
    scope,
    wishes: { ...inputs.wishes, proxy },
    hints: { taints: [], ...hints },
    identity: { "digest-key": "key", "cluster-id": "id", "cluster-name": "blue", release: "34", ...identity },
  };
  const entries = render(blueprint).map((object) => [`${object.kind}/${object.metadata.name}`, object]);
  return Object.fromEntries(entries) as Record<string, Json>;
}
