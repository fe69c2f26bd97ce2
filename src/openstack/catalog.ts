import { blocked, type Finding } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import type { Account } from "./keystone.ts";

/** One of OpenStack's services. */
export interface Api {
  readonly name: string;
  /** Any one of these catalog types will do. */
  readonly types: readonly string[];
  /** How the API's root follows from the catalog's URL. The check of the cloud must mend no more than the programs do. */
  root(url: string): string;
  /** Among several endpoints, the programs take the first of this form, if there is one. */
  readonly versioned?: RegExp;
  /** Set if it pages by offset, and gives no link to the next page. It is how many items a full page has. */
  readonly pageSize?: number;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A service that a program needs to find in Keystone's catalog. */
export interface ServiceNeed extends Api {
  readonly title: string;
  /** The option that is blamed if the service is missing. */
  readonly option: string;
  readonly cure: string;
  /** A list that the programs read, and that shows whether the service takes our token. */
  readonly sample: string;
  /** The role that it may ask for, if not `member`. */
  readonly role?: string;
}

const IN_REGION = { option: "region", cure: "choose another region" };

export const NOVA: ServiceNeed = {
  ...IN_REGION,
  name: "Nova",
  types: ["compute"],
  title: "Nova (compute)",
  root: (url) => url,
  sample: "servers",
};

export const NEUTRON: ServiceNeed = {
  ...IN_REGION,
  name: "Neutron",
  types: ["network"],
  title: "Neutron (network)",
  root: (url) => `${url}/v2.0`,
  sample: "networks",
};

export const OCTAVIA: Api = {
  name: "Octavia",
  types: ["load-balancer"],
  root: (url) => `${url.replace(/\/v2\.0$/, "")}/v2.0/lbaas`,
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

/** The API's root. `endpoints` are by type, in the catalog's order. */
export function rootOf(
  { types, root, versioned }: Api,
  endpoints: Iterable<readonly [string, string]>,
): string | undefined {
  const urls = [...endpoints].flatMap(([type, url]) => (types.includes(type) && URL.canParse(url) ? url : []));
  const url = urls.find((it) => versioned?.test(it)) ?? urls[0];
  return url && root(url.replace(/\/+$/, ""));
}
