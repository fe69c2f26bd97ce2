import type { Credentials } from "./credentials.ts";
import type { Fields } from "./fields.ts";
import { isGlobal, type Setting } from "./gcfg.ts";
import { SECTIONS } from "./known-settings.ts";

/** Where every pod mounts the Secret's CA. */
const CA_PATH = "/etc/config/endpoint-ca.cert";

export interface CloudOptions {
  readonly lbEnabled: boolean;
  readonly internalLb: boolean;
  readonly manageSecurityGroups: boolean;
  readonly subnetId: string;
  readonly floatingNetworkId: string;
  readonly lbMethod: string;
  readonly lbProvider: string;
  readonly ignoreVolumeAz: boolean;
}

/** Everything in cloud.conf, with `extra` merged over ours. Its [Global] is already part of the credentials. */
export function cloudSettings({ login }: Credentials, options: CloudOptions, extra: readonly Setting[]): Setting[] {
  const ours = [
    ...loginSettings(login),
    ...section("LoadBalancer", {
      enabled: !options.lbEnabled && "false",
      "internal-lb": options.internalLb && "true",
      "manage-security-groups": options.manageSecurityGroups && "true",
      "subnet-id": options.subnetId,
      "floating-network-id": options.floatingNetworkId,
      "lb-method": options.lbMethod,
      "lb-provider": options.lbProvider,
    }),
    ...section("BlockStorage", { "ignore-volume-az": options.ignoreVolumeAz && "true" }),
  ];
  const slot = ({ section: name, subsection, key, value }: Setting): string =>
    JSON.stringify([name, subsection, key, SECTIONS[name]?.keys[key] === "list" && value]);
  return [...new Map([...ours, ...extra.filter((it) => !isGlobal(it))].map((it) => [slot(it), it])).values()];
}

/** The [Global] section. */
export function loginSettings({ "endpoint-tls-ca": ca, interface: endpointType, ...fields }: Fields): Setting[] {
  return section("Global", { ...fields, "os-endpoint-type": endpointType, "ca-file": ca && CA_PATH });
}

function section(name: string, values: Readonly<Record<string, string | false | undefined>>): Setting[] {
  return Object.entries(values).flatMap(([key, value]) =>
    value ? { section: name, key: key.replace(/^project-/, "tenant-"), value } : [],
  );
}

export function servesBalancers(settings: readonly Setting[]): boolean {
  return !settings.some(
    ({ section, key, value }) => section === "LoadBalancer" && key === "enabled" && value === "false",
  );
}
