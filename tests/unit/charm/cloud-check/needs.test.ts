import { expect, test } from "vitest";
import { CATALOG_TYPE } from "../../../../src/charm/components/catalog-type.ts";
import { VOLUME_TYPE, ZONES_FIT, zonesFit } from "../../../../src/charm/components/cinder-csi/cloud.ts";
import { METHOD, SUBNET } from "../../../../src/charm/components/cloud-controller/cloud.ts";
import { verdictOfNeed } from "../../../../src/openstack/needs.ts";
import { rendered } from "../../../support/rendered.ts";

const LOOKUPS = [CATALOG_TYPE, VOLUME_TYPE, ZONES_FIT, METHOD, SUBNET];

const named = (...names: string[]) => names.map((name, index) => ({ id: `id-${index}`, name }));
const zones = (volumeZones: string[], nodeZones: string[]) => ({ zones: named(...volumeZones), nodeZones });

test.each([
  ["subnet", "id-0", { subnet: named("a") }, undefined],
  ["subnet", "b", { subnet: named("a", "b") }, "id-1"],
  ["subnet", "a", { subnet: named("a", "a") }, "o: several subnets are called a; give the id"],
  ["subnet", "c", { subnet: named("b", "a") }, "o: the cloud has no subnet c; use a or b"],
  ["subnet", "x", { subnet: named(..."abcdef") }, "o: the cloud has no subnet x; use one of its 6"],
  ["subnet", "x", { subnet: [] }, "o: the cloud has no subnet x; it has none"],
  ["volume type", "ssd", { "volume type": named("ssd") }, undefined],
  ["zones", "", zones(["az1", "az2"], ["az1"]), undefined],
  [
    "zones",
    "",
    zones(["nova"], ["az1"]),
    "topology: nodes are in zone az1, but Cinder has only nova; set topology=false",
  ],
  [
    "zones",
    "nova",
    zones(["nova"], ["az1"]),
    "o: Nova has no zone nova, so no pod could use its volumes; set ignore-volume-az=true",
  ],
  ["method", "ovn SOURCE_IP_PORT", { method: named("ovn") }, undefined],
  [
    "method",
    "amphora SOURCE_IP_PORT",
    { method: named("amphora", "ovn") },
    "o: provider amphora lacks SOURCE_IP_PORT; use SOURCE_IP, or set lb-provider=ovn",
  ],
  [
    "service",
    "volumev3",
    { service: named("block-storage") },
    "o: releases before 1.34 need volumev3 in the catalog; set o=1.34, or have it added",
  ],
])("the %s %j among %j", (kind, value, listed, expected) => {
  const { fault, id } = verdictOfNeed(
    { lookup: LOOKUPS.find((it) => it.kind === kind), value, option: "o" },
    listed,
    listed,
  );
  expect(fault?.message ?? id).toBe(expected);
});

test("what could not be listed is not judged", () => {
  expect(verdictOfNeed({ lookup: SUBNET, value: "a", option: "o" }, {})).toBeUndefined();
});

test.each([
  [{ "availability-zone": "Hall 2" }, ["Hall-2"], ["ZoneMismatch"]],
  [{ "availability-zone": "Hall 2" }, [], []],
  [{ "availability-zone": "Hall 2", topology: false }, ["Hall-2"], []],
  [{ "availability-zone": "az2" }, ["az1"], ["ZoneWithoutNode"]],
  [{ "availability-zone": "az1" }, ["az1"], []],
])("%j with nodes in %j", async (config, zones, reasons) => {
  const nodes = zones.map((zone) => ({ metadata: { name: zone, labels: { "topology.kubernetes.io/zone": zone } } }));
  const found = zonesFit(nodes, { settings: [], objects: Object.values(await rendered(config)) });
  expect(found.map(({ reason }) => reason)).toEqual(reasons);
});
