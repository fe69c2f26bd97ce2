import type { Finding } from "../../../base/finding.ts";
import { advising, blocked } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { sanitize } from "../../../base/redact.ts";
import { nameSome } from "../../../base/text.ts";
import { podSpecOf } from "../../../kube/objects.ts";
import type { KubeObject, Labels, Node } from "../../../kube/types.ts";
import type { ServiceNeed } from "../../../openstack/catalog.ts";
import type { Setting } from "../../../openstack/gcfg.ts";
import type { Lookup, Need, Zones } from "../../../openstack/needs.ts";
import { zonesOf } from "../../../openstack/survey.ts";
import { olderCatalogNeeds } from "../catalog-type.ts";
import type { NeedsOrigin } from "../component.ts";
import type { Setup } from "../hazards.ts";
import { ZONE_LABEL } from "./names.ts";
import { MAIN_CLASS } from "./storage-classes.ts";

// What Cinder CSI needs of the cloud.

export const CINDER: ServiceNeed = {
  name: "Cinder",
  types: ["volumev3", "block-storage", "block-store", "volume"],
  root: (url) => url,
  versioned: /\/v3(\/|$)/,
  sample: "volumes",
  title: "Cinder v3 (volumev3)",
  option: "enable-cinder-csi",
  cure: "set enable-cinder-csi=false",
};

const LABEL_VALUE = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;

export const VOLUME_TYPE: Lookup = {
  kind: "volume type",
  list: ({ open }) => open(CINDER).list("types", { is_public: "None" }, "volume_types"),
};

const VOLUME_ZONE: Lookup = {
  kind: "volume zone",
  needsZones: true,
  list: async ({ open }) => (await zonesOf(open(CINDER))).map((name) => ({ name })),
};

const SERVER_ZONE: Lookup = {
  kind: "server zone",
  needsZones: true,
  list: async ({ zones }) => (await zones).serverZones?.map((name) => ({ name })),
};

/** Volumes of the zone that is named, or else of each node's own zone, must be of use to the nodes. */
export const ZONES_FIT: Lookup = {
  ...VOLUME_ZONE,
  kind: "zones",
  verdict: (need, names, zones) => zones.nodeZones && { fault: zoneFault(need, names, zones) },
};

/** With ignore-volume-az the volumes can serve all the same, if Cinder falls back to its default zone. */
export const ZONES_DIFFER: Lookup = {
  ...VOLUME_ZONE,
  kind: "ignored zones",
  verdict: (need, names, zones) => zones.nodeZones && { remark: zoneFault(need, names, zones)?.message },
};

export function cloudNeeds(
  settings: readonly Setting[],
  objects: readonly KubeObject[],
  { release }: NeedsOrigin,
): Need[] {
  const args = objects.flatMap((object) => podSpecOf(object).containers ?? []).flatMap((it) => it.args ?? []);
  const hasTopology = args.includes("--feature-gates=Topology=true");
  const classes = objects.filter(({ kind }) => kind === "StorageClass");
  return [
    ...olderCatalogNeeds("volumev3", release),
    ...classes.flatMap((it) => classNeeds(it, hasTopology, ignoresZones(settings))),
  ];
}

function classNeeds(
  { metadata, parameters, allowedTopologies }: KubeObject,
  hasTopology: boolean,
  isZoneIgnored: boolean,
): Need[] {
  const { availability: zone = "", type } = (parameters ?? {}) as Labels;
  const option = metadata.name === MAIN_CLASS ? "availability-zone" : "storage-classes";
  type Term = {
    readonly matchLabelExpressions?: readonly { readonly key?: string; readonly values?: readonly string[] }[];
  };
  const terms = ([allowedTopologies ?? []].flat() as (Term | null)[]).flatMap(
    (term) => term?.matchLabelExpressions ?? [],
  );
  const allowed = terms.flatMap((it) => (it?.key === ZONE_LABEL ? (it.values ?? []) : []));
  const need = (lookup: Lookup, value: string, of = option): Need => ({ lookup, value, option: of });
  // Without a zone of its own, a class asks Cinder for the node's.
  const volumeZones = zone ? [zone] : hasTopology && !isZoneIgnored ? allowed : [];
  const needsFit = hasTopology && !isZoneIgnored && (zone || allowed.length === 0);
  return [
    ...(type ? [need(VOLUME_TYPE, type, "storage-classes")] : []),
    ...allowed.filter((it) => it !== zone).map((it) => need(SERVER_ZONE, it)),
    ...volumeZones.map((it) => need(VOLUME_ZONE, it)),
    ...(needsFit ? [need(ZONES_FIT, zone)] : []),
    ...(hasTopology && isZoneIgnored && !zone ? [need(ZONES_DIFFER, "")] : []),
  ];
}

/** A volume's pods go only to nodes whose label equals its zone's name. */
export function zonesFit(nodes: readonly Node[], { settings, objects }: Setup): (Finding | Notice)[] {
  const labels = new Set(
    nodes.flatMap(
      ({ metadata }) => metadata.labels?.[ZONE_LABEL] ?? metadata.labels?.["topology.kubernetes.io/zone"] ?? [],
    ),
  );
  const needs = labels.size > 0 ? cloudNeeds(settings, objects, {}) : [];
  const unmatched = needs.filter(({ lookup, value }) => lookup === ZONES_FIT && value && !labels.has(value));
  return [...new Map(unmatched.map((it) => [it.value, it])).values()].map(({ value, option }) => {
    const zone = sanitize(value, 40);
    if (LABEL_VALUE.test(value))
      return { reason: "ZoneWithoutNode", message: `no node is in zone ${zone}`, cure: `add one, or change ${option}` };
    return advising(
      blocked("ZoneMismatch", `${option}: no node's label can be "${zone}", so no pod could use its volumes`),
      "set topology=false",
    );
  });
}

export function ignoresZones(settings: readonly Setting[]): boolean {
  return settings.some(({ key, value }) => key === "ignore-volume-az" && value === "true");
}

function zoneFault(
  { value, option }: Need,
  volumeZones: readonly string[],
  { nodeZones = [], serverZones = [] }: Zones,
): Finding | undefined {
  const shown = (zones: readonly string[]): string => sanitize(nameSome(zones, 2), 40);
  if (value) {
    const isUsable =
      nodeZones.length === 0 || !volumeZones.includes(value) || [...nodeZones, ...serverZones].includes(value);
    const fault = `${option}: Nova has no zone ${shown([value])}, so no pod could use its volumes`;
    return isUsable ? undefined : blocked("ZoneMismatch", `${fault}; set ignore-volume-az=true`);
  }
  const lacking = nodeZones.filter((zone) => !volumeZones.includes(zone));
  const fault = `topology: nodes are in zone ${shown(lacking)}, but Cinder has only ${shown(volumeZones)}`;
  return lacking.length > 0 && volumeZones.length > 0
    ? blocked("ZoneMismatch", `${fault}; set topology=false`)
    : undefined;
}
