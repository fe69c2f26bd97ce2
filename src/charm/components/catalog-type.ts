import { blocked } from "../../base/finding.ts";
import type { Lookup, Need } from "../../openstack/needs.ts";
import { minorOf } from "./releases.ts";

export const CATALOG_TYPE: Lookup = {
  kind: "service",
  list: async ({ account }) => account.services.map((name) => ({ name })),
  verdict({ value, option }, names) {
    const message = `${option}: releases before 1.34 need ${value} in the catalog; set ${option}=1.34, or have it added`;
    return names.includes(value) ? {} : { fault: blocked("CatalogIncomplete", message) };
  },
};

/** Before 1.34 a CSI plugin finds its service only under this one of its names. */
export function olderCatalogNeeds(type: string, release: string | undefined): Need[] {
  return (minorOf(release) ?? 34) < 34 ? [{ lookup: CATALOG_TYPE, value: type, option: "storage-release" }] : [];
}
