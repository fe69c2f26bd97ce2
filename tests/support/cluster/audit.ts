import { createReadStream, statSync } from "node:fs";
import { text } from "node:stream/consumers";

export interface Audited {
  user: string;
  userAgent: string;
  verb: string;
  uri: string;
  /** Such as `daemonsets` or `pods/log`. */
  resource?: string;
  name?: string;
  /** Unset while the request is in flight. */
  status?: number;
}

interface Filter {
  user?: string;
  userAgent?: string;
}

/** What the API server was asked from now on, by anyone but the rig and the control plane itself. */
export function markAudit(file: string) {
  const start = statSync(file).size;

  async function requests({ user, userAgent = "" }: Filter = {}) {
    const byId = new Map<string, Audited>();
    const lines = (await text(createReadStream(file, { start }))).split("\n").slice(0, -1);
    for (const event of lines.map((line) => JSON.parse(line))) {
      const { auditID, stage, verb, objectRef, responseStatus } = event;
      // A request that began before the mark may end after it. One that fails to log in has no first stage.
      if (stage !== "RequestReceived" && !byId.has(auditID) && responseStatus?.code !== 401) continue;
      byId.set(auditID, {
        user: event.user.username ?? "",
        userAgent: event.userAgent ?? "",
        verb,
        uri: event.requestURI,
        resource: objectRef && [objectRef.resource, objectRef.subresource].filter(Boolean).join("/"),
        name: objectRef?.name,
        status: responseStatus?.code,
      });
    }
    return [...byId.values()].filter((seen) => (!user || seen.user === user) && seen.userAgent.includes(userAgent));
  }

  /** Dry runs are no writes, and neither are the events that tell of one. */
  async function writes(filter?: Filter) {
    const all = await requests(filter);
    return all.filter(
      ({ verb, uri, resource }) =>
        /^(create|update|patch|delete)/.test(verb) && !uri.includes("dryRun=") && resource !== "events",
    );
  }

  /** The requests of the service accounts in kube-system, by account. */
  async function byAccount() {
    const prefix = "system:serviceaccount:kube-system:";
    const all = (await requests()).filter(({ user }) => user.startsWith(prefix));
    return Object.groupBy(all, ({ user }) => user.slice(prefix.length));
  }

  return { requests, writes, byAccount };
}
