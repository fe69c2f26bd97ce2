import type { Relation } from "../framework/relation.ts";

/** Despite its name, this interface carries only Keystone's address. */
export function publishKeystone(relation: Relation, authUrl: string): void {
  const { protocol, hostname } = new URL(authUrl);
  // Not from URL, which drops a port that is the scheme's default.
  const port = /^\w+:\/\/[^/]*:(\d+)(\/|$)/.exec(authUrl)?.[1] ?? "";
  const address = Object.entries({ protocol: protocol.slice(0, -1), host: hostname.replace(/^\[|\]$/g, ""), port });
  const entries = ["auth", "credentials"].flatMap((prefix) =>
    address.map(([key, value]) => [`${prefix}_${key}`, value]),
  );
  relation.write("unit", { ...Object.fromEntries(entries), api_version: "3" });
}
