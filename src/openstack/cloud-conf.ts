import type { Credentials } from "./credentials.ts";
import type { Fields } from "./fields.ts";
import { isGlobal, type Setting } from "./gcfg.ts";
import type { Sections } from "./known-settings.ts";

/** Where every pod mounts the Secret's CA. */
const CA_PATH = "/etc/config/endpoint-ca.cert";

/** Everything in cloud.conf, with `extra` merged over ours. Its [Global] is already part of the credentials. */
export function cloudSettings(
  { login }: Credentials,
  own: readonly Setting[],
  extra: readonly Setting[],
  sections: Sections,
): Setting[] {
  const ours = [...loginSettings(login), ...own];
  const slot = ({ section: name, subsection, key, value }: Setting): string =>
    JSON.stringify([name, subsection, key, sections[name]?.keys[key] === "list" && value]);
  return [...new Map([...ours, ...extra.filter((it) => !isGlobal(it))].map((it) => [slot(it), it])).values()];
}

/** The [Global] section. */
export function loginSettings({ "endpoint-tls-ca": ca, interface: endpointType, ...fields }: Fields): Setting[] {
  return settingsOfSection("Global", { ...fields, "os-endpoint-type": endpointType, "ca-file": ca && CA_PATH });
}

export function settingsOfSection(
  name: string,
  values: Readonly<Record<string, string | false | undefined>>,
): Setting[] {
  return Object.entries(values).flatMap(([key, value]) =>
    value ? { section: name, key: key.replace(/^project-/, "tenant-"), value } : [],
  );
}
