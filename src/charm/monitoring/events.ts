import { randomBytes } from "node:crypto";
import { attemptAsync } from "../../base/result.ts";
import { hasCode } from "../../kube/errors.ts";
import { kindNamed } from "../../kube/kinds.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { KubeWriter } from "../../kube/writer.ts";

const MOST_EVENTS = 5;
const POST_MS = 2000;

export interface Announcement {
  readonly object: KubeObject;
  readonly reason: "Rollout" | "Rollback" | "Repair";
  readonly message: string;
}

/** Posts a Kubernetes Event for each. They only inform, so a failure is no fault. Returns whether RBAC forbids them. */
export async function announce(writer: KubeWriter, announcements: readonly Announcement[]): Promise<boolean> {
  const hurried = writer.until(writer.client.deadline.within(POST_MS));
  const time = new Date(writer.client.now).toISOString().replace(/\.\d+/, "");
  const posts = announcements.slice(0, MOST_EVENTS).map(({ object: { kind, metadata }, reason, message }) => {
    const { name, namespace, uid } = metadata;
    const event = {
      apiVersion: "v1",
      kind: "Event",
      // Kubernetes keeps the events of an object without a namespace in `default`.
      metadata: { name: `openstack-integrator.${randomBytes(8).toString("hex")}`, namespace: namespace ?? "default" },
      involvedObject: { apiVersion: kindNamed(kind).apiVersion, kind, name, namespace, uid },
      type: reason === "Rollout" ? "Normal" : "Warning",
      reason,
      message,
      source: { component: "openstack-integrator" },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    return attemptAsync(() =>
      hurried.postEvent(event).then(
        () => false,
        (error: unknown) => hasCode(error, 403) || Promise.reject(error),
      ),
    );
  });
  return (await Promise.all(posts)).some(({ value }) => value);
}
