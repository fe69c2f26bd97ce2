import { blocked, type Finding } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import type { Account } from "./keystone.ts";

/** One of OpenStack's services. */
export interface Api {
  readonly name: string;
  /** Any one of these catalog types will do. */
  readonly types: readonly string[];
  /** How the API's root follows from the catalog's URL. */
  root(url: string): string;
}

/** A service that a program needs to find in Keystone's catalog. */
export interface ServiceNeed extends Api {
  readonly title: string;
  /** The option that is blamed if the service is missing. */
  readonly option: string;
  readonly cure: string;
}

const IN_REGION = { option: "region", cure: "choose another region" };

export const NOVA: ServiceNeed = {
  ...IN_REGION,
  name: "Nova",
  types: ["compute"],
  title: "Nova (compute)",
  root: (url) => (/\/v2(\.1)?(\/|$)/.test(url) ? url : `${url}/v2.1`),
};

export const NEUTRON: ServiceNeed = {
  ...IN_REGION,
  name: "Neutron",
  types: ["network"],
  title: "Neutron (network)",
  root: (url) => url.replace(/(\/v2(\.0)?)?$/, "/v2.0"),
};

export const OCTAVIA: Api = {
  name: "Octavia",
  types: ["load-balancer"],
  root: (url) => url.replace(/(\/v2(\.0)?)?$/, "/v2/lbaas"),
};

/** The first thing that the programs need and the catalog lacks. */
export function catalogGap(
  { regions, services, elsewhere = {} }: Account,
  region: string,
  needs: readonly ServiceNeed[],
): Finding | undefined {
  const gap = needs.find(({ types }) => !types.some((type) => services.includes(type)));
  const other = (gap?.types ?? (regions.includes(region) ? [] : Object.keys(elsewhere)))
    .map((type) => elsewhere[type])
    .find(Boolean);
  if (other) {
    const there = sanitize(other, 20);
    const fault = `${gap?.title ?? "this region"} has only ${there} endpoints in ${region}`;
    return blocked(
      "CatalogIncomplete",
      `os-endpoint-type: ${fault}; set it to ${there} under [Global] in extra-cloud-conf`,
    );
  }
  if (!regions.includes(region)) {
    const cure =
      regions.length > 0 ? `use ${sanitize(nameSome(regions), 80)}` : "it has no endpoint for this interface";
    return blocked("CatalogIncomplete", `region: the catalog has no region ${sanitize(region, 40)}; ${cure}`);
  }
  return (
    gap && blocked("CatalogIncomplete", `${gap.option}: the catalog has no ${gap.title} in ${region}; ${gap.cure}`)
  );
}
