import type { KubeClient } from "../../kube/client.ts";
import { type ChangeSet, diff } from "../../kube/diff.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Inventory } from "../components/inventory.ts";
import { identify, storedIdentity } from "../render/cluster-identity.ts";
import { desiredObjects } from "../render/desired.ts";
import { kubeControlDefaults, runningRegistries } from "../render/registry.ts";
import { type RenderInput, render } from "../render/render.ts";
import type { Inputs, Spec } from "../spec/read.ts";
import type { State } from "../state/state.ts";
import type { Observation } from "./observe.ts";

/** What the cluster should hold, and all that this follows from. */
export interface Plan extends RenderInput {
  readonly rendered: readonly KubeObject[];
}

export interface PlanInput {
  readonly spec: Spec;
  readonly inputs: Pick<Inputs, "kubeControl" | "clusterAccess">;
  readonly inventory: Inventory;
  readonly observation: Observation;
  readonly state: State;
  /** Another owner's objects that are about to be adopted. Their cluster name and registry are kept. */
  readonly adopted?: readonly KubeObject[];
}

export function planCluster({ spec, inputs, inventory, observation, state, adopted = [] }: PlanInput): Plan {
  const { kubeControl = {}, clusterAccess } = inputs;
  const objects = [...observation.objects, ...adopted];
  const identity = identify(
    state,
    { ...observation, objects },
    {
      chosen: spec.options.clusterName,
      clusterTag: kubeControl.clusterTag,
      expectsTag: clusterAccess[0]?.source === "kube-control",
    },
  );
  const lastOffered = storedIdentity(state, observation.clusterId)?.["kube-control"];
  const defaults = kubeControlDefaults(kubeControl, lastOffered, runningRegistries(objects, inventory.workloads));
  const input = { owner: inventory.owner, spec, defaults, identity };
  return { ...input, rendered: render(input).filter(({ kind }) => !(kind in observation.unavailable)) };
}

export function diffCluster(
  client: KubeClient,
  { rendered, owner }: Plan,
  observation: Observation,
): Promise<ChangeSet> {
  return diff(client, desiredObjects(rendered, observation, owner), observation.objects, owner);
}
