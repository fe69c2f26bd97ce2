import type { Relation } from "../framework/index.ts";

export const API_PORT = 6443;

/** Each remote unit that has an address. */
export function readBackends(relation: Relation): { address: string; port: number }[] {
  return relation.remoteUnits.flatMap((unit) => {
    const bag = relation.read(unit);
    const address = bag["ingress-address"] ?? bag["private-address"];
    return address ? { address: address.trim(), port: Number(bag.port ?? API_PORT) } : [];
  });
}

export function publishedAddress(relation: Relation, unit: string): string | undefined {
  return relation.read(unit)["public-address"];
}

export function publishAddress(relation: Relation, address: string, port: number): void {
  relation.write("unit", { "public-address": address, port: `${port}` });
}
