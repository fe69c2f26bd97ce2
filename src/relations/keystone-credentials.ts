import type { Relation } from "../framework/index.ts";

/** Despite its name, this interface carries only Keystone's address. */
export function publishKeystone(relation: Relation, authUrl: string): void {
  const { protocol, hostname, port } = new URL(authUrl);
  const address = Object.entries({
    protocol: protocol.slice(0, -1),
    host: hostname.replace(/^\[|\]$/g, ""),
    // The other side waits until it has a port.
    port: port || (protocol === "https:" ? "443" : "80"),
  });
  const entries = ["auth", "credentials"].flatMap((prefix) =>
    address.map(([key, value]) => [`${prefix}_${key}`, value]),
  );
  relation.write("unit", { ...Object.fromEntries(entries), api_version: "3" });
}
