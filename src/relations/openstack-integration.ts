import { type ProxySettings, proxyVariables } from "../base/proxy.ts";
import { toBase64 } from "../base/text.ts";
import type { Databag } from "../framework/index.ts";

/** A client cannot work without these. */
export const REQUIRED_FIELDS = [
  "auth-url",
  "region",
  "username",
  "password",
  "project-name",
  "user-domain-name",
  "project-domain-name",
] as const;
const OPTIONAL_FIELDS = ["project-id", "domain-id", "domain-name", "user-domain-id", "project-domain-id"] as const;

export interface ClientOffer {
  readonly fields: Readonly<Partial<Record<(typeof REQUIRED_FIELDS | typeof OPTIONAL_FIELDS)[number], string>>>;
  /** The CA in PEM. */
  readonly ca?: string;
  readonly proxy?: ProxySettings;
  readonly settings: {
    readonly subnet_id: string;
    readonly floating_network_id: string;
    readonly lb_method: string;
    readonly has_octavia: boolean;
    readonly lb_enabled: boolean;
    readonly internal_lb: boolean;
    readonly manage_security_groups: boolean;
    readonly bs_version: string | null;
    readonly trust_device_path: boolean | null;
    readonly ignore_volume_az: boolean | null;
  };
}

/** Every unit sends every key, each as JSON, since a client reads one unit of its own choosing. */
export function clientData({ fields, ca, proxy, settings }: ClientOffer): Databag {
  const values = {
    ...Object.fromEntries(
      [...REQUIRED_FIELDS, ...OPTIONAL_FIELDS].map((field) => [field.replaceAll("-", "_"), fields[field] ?? ""]),
    ),
    ...settings,
    endpoint_tls_ca: toBase64(ca ?? ""),
    version: "3",
    proxy_config: proxy ? proxyVariables(proxy) : {},
  };
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, JSON.stringify(value)]));
}
