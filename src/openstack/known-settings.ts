/** `list` may be repeated. A list of words is a choice among them. */
export type ValueType = "text" | "list" | "boolean" | "number" | "duration" | readonly string[];

interface Section {
  /** It takes a name, as in `[LoadBalancerClass "internal"]`. */
  readonly named?: boolean;
  readonly keys: Readonly<Record<string, ValueType>>;
}

function all(type: ValueType, keys: string): Record<string, ValueType> {
  return Object.fromEntries(keys.split(/\s+/).map((key) => [key, type]));
}

export const LB_METHODS: readonly string[] = ["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"];

const SEARCH_ORDERS = ["configDrive", "metadataService", "configDrive,metadataService", "metadataService,configDrive"];

const BALANCER_NETWORKS = all(
  "text",
  "floating-network-id floating-subnet floating-subnet-id floating-subnet-tags network-id subnet-id member-subnet-id",
);

/** What the controllers read from cloud.conf. They ignore all else without a word. */
export const SECTIONS: Readonly<Record<string, Section>> = {
  Global: {
    keys: {
      ...all(
        "text",
        `auth-url region os-endpoint-type username user-id password tenant-id tenant-name domain-id domain-name
         user-domain-id user-domain-name tenant-domain-id tenant-domain-name trust-id trustee-id trustee-password
         application-credential-id application-credential-name application-credential-secret`,
      ),
      "tls-insecure": "boolean",
    },
  },
  LoadBalancer: {
    keys: {
      ...BALANCER_NETWORKS,
      ...all(
        "text",
        "lb-provider node-selector flavor-id availability-zone ingress-hostname-suffix container-store default-tls-container-ref",
      ),
      ...all(
        "boolean",
        "enabled internal-lb manage-security-groups create-monitor cascade-delete enable-ingress-hostname provider-requires-serial-api-calls",
      ),
      ...all("number", "monitor-max-retries monitor-max-retries-down max-shared-lb"),
      ...all("duration", "monitor-delay monitor-timeout"),
      "lb-method": LB_METHODS,
      "lb-version": ["v2"],
    },
  },
  LoadBalancerClass: { named: true, keys: BALANCER_NETWORKS },
  Networking: {
    keys: {
      ...all("list", "public-network-name internal-network-name"),
      "ipv6-support-disabled": "boolean",
      "address-sort-order": "text",
    },
  },
  Route: { keys: { "router-id": "text" } },
  Metadata: {
    keys: { "search-order": SEARCH_ORDERS, "request-timeout": "duration" },
  },
  BlockStorage: {
    keys: {
      "node-volume-attach-limit": "number",
      ...all("boolean", "rescan-on-resize ignore-volume-az ignore-volume-microversion"),
    },
  },
};

/** Keys that older releases ignore, with the first release that reads them. */
export const KEYS_SINCE: Readonly<Record<string, string>> = { "node-selector": "v1.30.1" };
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
