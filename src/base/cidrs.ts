import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { invalidOption } from "./finding.ts";
import { cleanText } from "./input.ts";

const MOST_CIDRS = 50;

/** CIDRs or single addresses, separated by commas or blanks, in the one spelling that OpenStack stores. */
export function cidrsOf(option: string, raw: string): string[] {
  const words = cleanText(option, raw, 16)
    .split(/[\s,]+/)
    .filter(Boolean);
  if (words.length > MOST_CIDRS) throw invalidOption(option, `has over ${MOST_CIDRS} entries`, "list fewer");
  return words.map((word, index) => {
    const [address = ""] = word.split("/");
    const cidr = word === address ? `${word}/${isIP(address) === 6 ? 128 : 32}` : word;
    if (!isIP(address) || address.includes("%") || !ipaddr.isValidCIDR(cidr))
      throw invalidOption(option, `entry ${index + 1} is not a CIDR`, "write it like 192.0.2.0/24, 198.51.100.7");
    const [given, bits] = ipaddr.parseCIDR(cidr);
    const network = (given.kind() === "ipv4" ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(cidr);
    // Such an entry may mean the one address or its whole network.
    if (`${network}` !== `${given}`)
      throw invalidOption(option, `${cidr} has host bits set`, `write ${network}/${bits}, or the address alone`);
    return `${network}/${bits}`;
  });
}
