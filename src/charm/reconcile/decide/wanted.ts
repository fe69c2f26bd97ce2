import type { KubeObject } from "../../../kube/types.ts";
import { zoneOf } from "../../cloud-check/needs.ts";
import type { Component } from "../../components/component.ts";
import { configuredLogin } from "../../login/login.ts";
import { identify, storedIdentity } from "../../render/cluster-identity.ts";
import { kubeControlDefaults, runningRegistries } from "../../render/registry.ts";
import type { RenderInput } from "../../render/render.ts";
import { wantedRevision } from "../../render/render.ts";
import type { Revision } from "../../render/revision.ts";
import type { Spec } from "../../spec/read.ts";
import type { Observation } from "../gather/cluster.ts";
import type { Facts } from "./facts.ts";

/** What the spec asks for in one cluster. */
export interface Wanted {
  readonly input: RenderInput;
  /** Of the enabled components. */
  readonly revisions: ReadonlyMap<Component, Revision>;
}

/** It throws where the spec cannot be rendered. `adopted` are another owner's objects, whose cluster name and registry are kept. */
export function wantedOf(
  spec: Spec,
  { inputs, inventory, state, logins }: Pick<Facts, "inputs" | "inventory" | "state" | "logins">,
  observation: Observation,
  adopted: readonly KubeObject[] = [],
): Wanted {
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
  const input = {
    owner: inventory.owner,
    spec,
    identity,
    withLoginUsers: observation.withLoginUsers,
    defaults: kubeControlDefaults(kubeControl, lastOffered, runningRegistries(objects, inventory.workloads)),
    projectId: configuredLogin(logins)?.outcome?.account?.projectId,
    nodeZones: [...new Set(observation.snapshot.nodes.flatMap((node) => zoneOf(node) ?? []))],
  };
  const revisions = [...spec.components].map(
    ([it, configured]) => [it, wantedRevision(input, it, configured)] as const,
  );
  return { input, revisions: new Map(revisions) };
}
