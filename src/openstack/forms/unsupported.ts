import { invalidOption } from "../../base/finding.ts";
import { plainKey } from "../../base/input.ts";
import { sanitize } from "../../base/redact.ts";

// What the OpenStack CLI would use, and the controllers cannot. Leaving it out in silence would give another login.

const LOGIN = "use a password or an application credential";
const SERVICES = "compute|network|load-balancer|block-storage|volume(v3)?|identity";
const UNSUPPORTED: readonly (readonly [key: RegExp, cure: string])[] = [
  [/^system-scope$/, "give a login for the nodes' project"],
  [/^(passcode|auth-methods)$/, LOGIN],
  [/^(cert|key)$/, "the controllers cannot show a client certificate, so remove it"],
  [
    new RegExp(`^((${SERVICES})-)?endpoint-override$|^(${SERVICES})-(endpoint|service-type|service-name)$`),
    "the controllers go by the catalog, so remove it",
  ],
];
const OF_ONE_SERVICE =
  /^(?:compute|network|load-balancer|block-storage|volume(?:v3)?)-(interface|endpoint-type|region-name)$/;

/** Throws for the first of a file's settings that would change the CLI's login or endpoints, and not ours. */
export function refuseUnsupported(option: string, entries: readonly (readonly [string, unknown])[]): void {
  const given = entries.filter(([, value]) => value !== null && value !== "");
  const plain = new Map(given.map(([key, value]) => [plainKey(key).replace(/^os-/, ""), { key, value }]));
  const common = {
    interface: plain.get("interface")?.value ?? plain.get("endpoint-type")?.value ?? "public",
    region: plain.get("region-name")?.value,
  };
  for (const [name, { key, value }] of plain) {
    const refuse = (cure: string): never => {
      throw invalidOption(option, `${sanitize(key, 40)} is not supported`, cure);
    };
    const cure = UNSUPPORTED.find(([pattern]) => pattern.test(name))?.[1];
    if (cure) refuse(cure);
    const aspect = OF_ONE_SERVICE.exec(name)?.[1];
    if (aspect && value !== (aspect === "region-name" ? common.region : common.interface))
      refuse("all services must use the same, so remove it");
    // A token beside a password is only a leftover, which the CLI too leaves alone.
    if (name === "token" && !plain.has("password") && !plain.has("application-credential-secret")) refuse(LOGIN);
  }
}
