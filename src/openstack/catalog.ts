import { blocked, type Finding } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import type { Account } from "./keystone.ts";

interface Needs {
  readonly cloudController: boolean;
  readonly balancers: boolean;
  readonly volumes: boolean;
}

/** The first thing that the controllers need and the catalog lacks. */
export function catalogGap({ regions, services }: Account, region: string, needs: Needs): Finding | undefined {
  if (!regions.includes(region)) {
    const cure = regions.length > 0 ? `use ${cite(nameSome(regions), 80)}` : "it has no endpoint for this interface";
    return blocked("CatalogIncomplete", `region: the catalog has no region ${cite(region, 40)}; ${cure}`);
  }
  const requirements: [needed: boolean, types: string[], option: string, service: string, cure: string][] = [
    [needs.cloudController || needs.volumes, ["compute"], "region", "Nova (compute)", "choose another region"],
    [needs.cloudController, ["network"], "region", "Neutron (network)", "choose another region"],
    [
      needs.cloudController && needs.balancers,
      ["load-balancer"],
      "lb-enabled",
      "Octavia (load-balancer)",
      "set lb-enabled=false",
    ],
    [
      needs.volumes,
      ["volumev3", "block-storage"],
      "enable-cinder-csi",
      "Cinder v3 (volumev3)",
      "set enable-cinder-csi=false",
    ],
  ];
  const gap = requirements.find(([needed, types]) => needed && !types.some((type) => services.includes(type)));
  return gap && blocked("CatalogIncomplete", `${gap[2]}: the catalog has no ${gap[3]} in ${region}; ${gap[4]}`);
}
