import { type Finding, waiting } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import type { KubeClient } from "./client.ts";
import { ignoring } from "./errors.ts";
import { groupOf, kindNamed } from "./kinds.ts";
import type { Webhook } from "./types.ts";

const CONFIGURATIONS = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/** None if we may not list them. It throws if the server does not answer reads either. */
export async function listWebhooks(client: KubeClient): Promise<Webhook[]> {
  const list = (kind: string): Promise<{ items: Webhook[][] } | undefined> =>
    client.list({ kind }, ({ webhooks }) => webhooks as Webhook[] | undefined).catch(ignoring(403));
  return (await Promise.all(CONFIGURATIONS.map(list))).flatMap((found) => found?.items.flat() ?? []);
}

/**
 * Why a write of this kind got no answer from a server that answers reads. The server names a webhook only after that
 * webhook's own timeout, which can be longer than a hook may wait, so we name the most patient of those that it calls.
 */
export function stallOf(kindName: string, webhooks: readonly Webhook[]): Finding {
  const kind = kindNamed(kindName);
  const isCalled = ({ rules = [] }: Webhook): boolean =>
    rules.some(
      ({ apiGroups = [], resources = [] }) =>
        apiGroups.some((group) => group === "*" || group === groupOf(kind)) &&
        resources.some((resource) => ["*", "*/*", kind.plural].includes(resource)),
    );
  const called = webhooks.filter(isCalled);
  const longest = Math.max(...called.map(({ timeoutSeconds = 0 }) => timeoutSeconds));
  const names = called.flatMap(({ name = "", timeoutSeconds = 0 }) => (timeoutSeconds === longest ? name : []));
  const cause =
    names.length > 0
      ? `webhook ${sanitize(nameSome(names.sort(), 2), 120)} does not answer in time`
      : "the write gets no answer in time, though reads do";
  return waiting("ApiRefused", cause, { cure: "check the cluster's admission webhooks" });
}
