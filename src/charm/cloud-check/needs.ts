import { digest } from "../../base/digest.ts";
import type { Finding } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { timeOf } from "../../base/time.ts";
import { isLive, isUninitialised } from "../../health/nodes.ts";
import { namesOf } from "../../kube/objects.ts";
import type { Node } from "../../kube/types.ts";
import { keyOfNeed, type Need } from "../../openstack/needs.ts";
import type { NodeIdentity } from "../../openstack/survey.ts";
import type { Component } from "../components/component.ts";
import { COMPONENTS } from "../components/list.ts";
import type { Revision } from "../render/revision.ts";
import { settingsOf } from "../render/revision.ts";
import type { CloudCheck } from "./check.ts";

/** The cloud controller initialises a node that Nova knows well within this time. */
const INITIALISED_MS = 60_000;
const ZONE_LABELS = [...COMPONENTS.flatMap(({ storage }) => storage?.zoneLabel ?? []), "topology.kubernetes.io/zone"];

export function needsOf(component: Component, revision: Revision): Need[] {
  const needs = component.cloudNeeds?.(settingsOf(revision), revision.objects, revision.origin) ?? [];
  return [...new Map(needs.toReversed().map((need) => [keyOfNeed(need), need])).values()].reverse();
}

export function zoneOf({ metadata }: Node): string | undefined {
  return ZONE_LABELS.map((label) => metadata.labels?.[label]).find(Boolean);
}

export function identityOf(node: Node): NodeIdentity {
  const { metadata, spec, status } = node;
  return {
    name: metadata.name,
    serverId: /^openstack:\/\/[^/]*\/(.+)/.exec(spec?.providerID ?? "")?.[1],
    machineId: status?.nodeInfo?.systemUUID?.toLowerCase(),
    zone: zoneOf(node),
  };
}

export function stuckNodes(nodes: readonly Node[], now: number): Node[] {
  return nodes.filter(
    (node) =>
      isUninitialised(node) && isLive(node) && now - (timeOf(node.metadata.creationTimestamp) ?? now) >= INITIALISED_MS,
  );
}

/** A digest of the signs that our configuration may be wrong. Undefined if there is none. */
export function suspicionOf(notices: readonly Notice[], nodes: readonly Node[], now: number): string | undefined {
  const stuck = stuckNodes(nodes, now);
  const codes = notices.flatMap(({ failing }) => (failing?.fault === "charm" ? failing.code : []));
  const signs = [...new Set([...codes, ...namesOf(stuck)])].sort();
  return signs.length > 0 ? digest(signs) : undefined;
}

export function faultsOf(component: Component, needs: readonly Need[], { faults }: CloudCheck): Finding[] {
  return needs.flatMap((need) => {
    const fault = faults[keyOfNeed(need)];
    return fault ? { ...fault, component: component.name } : [];
  });
}

/** The faults of those needs that the component does not already run with. */
export function newFaultsOf(
  component: Component,
  wanted: readonly Need[],
  running: Revision | undefined,
  check: CloudCheck,
): Finding[] {
  const faulty = wanted.filter((need) => check.faults[keyOfNeed(need)]);
  const old = new Set(running && faulty.length > 0 ? needsOf(component, running).map(keyOfNeed) : []);
  const isOld = (need: Need): boolean =>
    [need.value, check.ids[keyOfNeed(need)] ?? need.value].some((value) => old.has(keyOfNeed({ ...need, value })));
  return faultsOf(
    component,
    faulty.filter((need) => !isOld(need)),
    check,
  );
}
