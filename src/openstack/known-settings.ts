/** `list` may be repeated. A list of words is a choice among them. */
export type ValueType = "text" | "list" | "boolean" | "number" | "duration" | readonly string[];

export type Sections = Readonly<Record<string, Section>>;

interface Section {
  /** It takes a name, as in `[LoadBalancerClass "internal"]`. */
  readonly named?: boolean;
  readonly keys: Readonly<Record<string, ValueType>>;
  /** Keys that older releases ignore, with the first release that reads them. */
  readonly since?: Readonly<Record<string, string>>;
}

export function keysOfType(type: ValueType, keys: string): Record<string, ValueType> {
  return Object.fromEntries(keys.split(/\s+/).map((key) => [key, type]));
}

export const LB_METHODS: readonly string[] = ["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"];

const SEARCH_ORDERS = ["configDrive", "metadataService", "configDrive,metadataService", "metadataService,configDrive"];

/** What every program reads from cloud.conf. A program ignores what it does not know, without a word. */
export const SHARED_SECTIONS: Sections = {
  Global: {
    keys: {
      ...keysOfType(
        "text",
        `auth-url region os-endpoint-type username user-id password tenant-id tenant-name domain-id domain-name
         user-domain-id user-domain-name tenant-domain-id tenant-domain-name trust-id trustee-id trustee-password
         application-credential-id application-credential-name application-credential-secret`,
      ),
      "tls-insecure": "boolean",
    },
  },
  Metadata: {
    keys: { "search-order": SEARCH_ORDERS, "request-timeout": "duration" },
  },
};

/** Keys of [Global] that name a file which the pods lack, or a login which the charm cannot try. */
export const UNUSABLE_KEYS: readonly string[] = [
  "ca-file",
  "cert-file",
  "key-file",
  "clouds-file",
  "use-clouds",
  "cloud",
  "token",
];
export const REMOVED_KEYS: readonly string[] = ["use-octavia", "bs-version", "trust-device-path"];
