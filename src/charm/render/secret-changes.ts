import { namesSecret } from "../../base/redact.ts";
import { attempt } from "../../base/result.ts";
import { describeChange, differences } from "../../kube/field-changes.ts";
import { secretValue } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import { readGcfg } from "../../openstack/gcfg.ts";

const CONF = "cloud.conf";

/** How a Secret's files change. cloud.conf is compared key by key. A password and any other file are hidden. */
export function secretChanges(before: KubeObject | undefined, after: KubeObject): string[] {
  const otherFiles = (secret: KubeObject | undefined): object => ({ ...(secret?.data as object), [CONF]: undefined });
  return [
    ...differences(confOf(before), confOf(after), "").map((change) => describeChange(change, namesSecret(change[0]))),
    ...differences(otherFiles(before), otherFiles(after), "").map((change) => describeChange(change, true)),
  ];
}

/** By `[Section] key`. A file that someone has broken has no keys. */
function confOf(secret: KubeObject | undefined): Record<string, string> {
  const settings = attempt(() => readGcfg(CONF, secretValue(secret, CONF) ?? "")).value ?? [];
  const byName = Map.groupBy(
    settings,
    ({ section, subsection, key }) => `[${[section, subsection].filter(Boolean).join(" ")}] ${key}`,
  );
  return Object.fromEntries([...byName].map(([name, values]) => [name, values.map(({ value }) => value).join(", ")]));
}
