import { isDeepStrictEqual } from "node:util";
import { inSubnet } from "../transport.ts";
import type { Cloud } from "./api.ts";
import type { Subnet } from "./networks.ts";
import type { Layout } from "./spec.ts";

// Who may reach a balancer. An amphora's listeners enforce that. OVN's cannot, so there the members' group does.

/** CIDRs, sorted. None means anywhere. */
export type Sources = readonly string[];

export interface SourceFacts {
  /** From the option. */
  readonly allowed: readonly string[];
  readonly hasFloatingIp: boolean;
  /** The balancer's own subnet, and then its members'. */
  readonly subnets: readonly string[];
  /** Unset for a balancer that does not serve yet. */
  readonly existing: Sources | undefined;
}

/** `isKept`: they are not what a new balancer would get, and stay only because the option is empty. */
export function chooseSources({ allowed, hasFloatingIp, subnets, existing }: SourceFacts): {
  readonly sources: Sources;
  readonly isKept: boolean;
} {
  // Octavia refuses a CIDR of the other address family.
  const tidy = (cidrs: readonly string[]): Sources => {
    const usable = cidrs.filter((cidr) => cidr.includes(":") === subnets[0]?.includes(":"));
    return usable.some((cidr) => cidr.endsWith("/0")) ? [] : [...new Set(usable)].sort();
  };
  // The cluster's own machines are always admitted.
  if (allowed.length > 0) return { sources: tidy([...subnets, ...allowed]), isKept: false };
  const usual = hasFloatingIp ? [] : tidy(subnets);
  const kept = existing && tidy(existing).length > 0 ? tidy([...existing, ...usual]) : [];
  const sources = existing ? kept : usual;
  return { sources, isKept: !isDeepStrictEqual(sources, usual) };
}

/** A member outside every subnet that the project sees stands for itself. */
export async function subnetsOf({ neutron }: Cloud, own: Subnet, { frontends }: Layout): Promise<string[]> {
  const addresses = frontends.flatMap(({ members }) => members.map(({ address }) => address));
  const outside = addresses.filter((address) => !inSubnet(address, own.cidr));
  const cidrs = outside.length > 0 ? (await neutron.list<Subnet>("subnets")).map(({ cidr }) => cidr) : [];
  const bits = (cidr: string): number => Number(cidr.split("/")[1]);
  const narrowestFirst = cidrs.toSorted((a, b) => bits(b) - bits(a));
  const holding = (address: string): string =>
    narrowestFirst.find((cidr) => inSubnet(address, cidr)) ?? `${address}/${address.includes(":") ? 128 : 32}`;
  return [own.cidr, ...outside.map(holding)];
}
