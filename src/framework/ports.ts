import { Problem } from "../base/problem.ts";
import { sanitize } from "../base/redact.ts";

const RANGE = /^(\d+)(?:-(\d+))?(?:\/(tcp|udp))?$/;

/** A TCP port's number, or text such as `53/udp`, `8000-8009/tcp` or `icmp`. */
export type Port = number | string;

interface Range {
  readonly from: number;
  readonly to: number;
  readonly protocol: string;
}

/** The ports as `opened-ports` prints them. They often come from an option, so a wrong one is a `Problem`. */
export function portNames(ports: readonly Port[]): Set<string> {
  const ranges = new Map(ports.map(rangeOf).map((range) => [nameOf(range), range]));
  for (const [name, { from, to, protocol }] of ranges) {
    const other = [...ranges.values()].find(
      (it) => nameOf(it) !== name && it.protocol === protocol && it.from <= to && from <= it.to,
    );
    if (other) throw new Problem(`the ports ${name} and ${nameOf(other)} overlap`, { cure: "give each port once" });
  }
  return new Set(ranges.keys());
}

function rangeOf(port: Port): Range {
  const text = `${port}`.trim().toLowerCase();
  if (text === "icmp") return { from: 0, to: 0, protocol: text };
  const [, first, last = first, protocol = "tcp"] = RANGE.exec(text) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (from >= 1 && from <= to && to <= 65_535) return { from, to, protocol };
  throw new Problem(`"${sanitize(text, 40)}" is not a port`, { cure: "use 1 to 65535, as in 80, 53/udp or 8000-8009" });
}

function nameOf({ from, to, protocol }: Range): string {
  if (protocol === "icmp") return protocol;
  return `${from === to ? from : `${from}-${to}`}/${protocol}`;
}
