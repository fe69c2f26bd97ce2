import { findObject, reference, secretValue } from "../../../kube/objects.ts";
import { knownSettings } from "../../../openstack/extra-settings.ts";
import type { Setting } from "../../../openstack/gcfg.ts";
import { zoneOf } from "../../cloud-check/needs.ts";
import type { Component } from "../../components/component.ts";
import { configuredLogin } from "../../login/login.ts";
import { CLOUD_CONFIG, NAMESPACE } from "../../names.ts";
import { nodesToSpare } from "../../nodes/spared.ts";
import { identify, storedIdentity } from "../../render/cluster-identity.ts";
import { kubeControlDefaults, runningRegistries } from "../../render/registry.ts";
import type { RenderInput } from "../../render/render.ts";
import { releaseOf, wantedRevision } from "../../render/render.ts";
import type { Revision } from "../../render/revision.ts";
import { settingsOf } from "../../render/revision.ts";
import { revisionInCluster, settingsInPods } from "../../revisions/from-cluster.ts";
import type { RevisionRecord } from "../../revisions/record.ts";
import type { Spec } from "../../spec/read.ts";
import type { Observation } from "../gather/cluster.ts";
import type { ClusterFacts, Facts } from "./facts.ts";

/** What the spec asks for in one cluster. */
export interface Wanted {
  readonly input: RenderInput;
  /** Of the enabled components. */
  readonly revisions: ReadonlyMap<Component, Revision>;
}

/** It throws where the spec cannot be rendered. */
export function wantedOf(
  spec: Spec,
  { inputs, footprint, state, logins }: Pick<Facts, "inputs" | "footprint" | "state" | "logins">,
  { observation, records }: Pick<ClusterFacts, "observation" | "records">,
): Wanted {
  const { kubeControl = {}, clusterAccess } = inputs;
  const { objects } = observation;
  const identity = identify(state, observation, {
    chosen: spec.options.clusterName,
    clusterTag: kubeControl.clusterTag,
    expectsTag: clusterAccess[0]?.source === "kube-control",
  });
  const lastOffered = storedIdentity(state, observation.clusterId)?.["kube-control"];
  const inherited = [...spec.components.keys()].flatMap(
    (it) => inheritedSetting(it, spec, observation, records.get(it)) ?? [],
  );
  const input = {
    owner: footprint.owner,
    spec: { ...spec, settings: [...spec.settings, ...inherited] },
    identity,
    withLoginUsers: observation.withLoginUsers,
    defaults: kubeControlDefaults(kubeControl, lastOffered, runningRegistries(objects, footprint.workloads)),
    projectId: configuredLogin(logins)?.outcome?.account?.projectId,
    nodeZones: [...new Set(observation.snapshot.nodes.flatMap((node) => zoneOf(node) ?? []))],
  };
  const { cloud } = state.outcomes;
  const { verifiesCredentials } = inputs.controls;
  const absent =
    verifiesCredentials && cloud?.login === configuredLogin(logins)?.digest ? cloud?.nodes?.absent : undefined;
  const revisions = [...spec.components].map(([component, configured]) => {
    const revision = wantedRevision(input, component, configured);
    const { nodeDeletion } = component;
    const sparedNodes =
      nodeDeletion &&
      nodesToSpare({
        nodes: observation.snapshot.nodes,
        absent,
        running: (records.get(component)?.current ?? revisionInCluster(objects, component))?.access,
        unchecked: verifiesCredentials ? undefined : revision.access,
        isDeletable: (node) => nodeDeletion.applies(node, releaseOf(input, component)),
      });
    return [component, { ...revision, access: { ...revision.access, sparedNodes } }] as const;
  });
  return { input, revisions: new Map(revisions) };
}

/** Where the options are silent on a component's `freshDefault`, it is as it runs. */
function inheritedSetting(
  component: Component,
  { settings }: Spec,
  { objects, freshStarts = [] }: Observation,
  record: RevisionRecord | undefined,
): Setting | undefined {
  const setting = component.freshDefault?.setting;
  const isSame = ({ section, key }: Setting): boolean => section === setting?.section && key === setting.key;
  if (!setting || settings.some(isSame)) return undefined;
  const shared = secretValue(findObject(objects, reference("Secret", CLOUD_CONFIG, NAMESPACE)), "cloud.conf");
  const running =
    (record && settingsOf(record.current)) ??
    settingsInPods(objects, component) ??
    (shared ? knownSettings(shared, component.confSections ?? {}) : undefined);
  const isOn = running ? running.findLast(isSame)?.value === setting.value : freshStarts.includes(component.name);
  return isOn ? setting : undefined;
}
