import { Deadline } from "../base/deadline.ts";
import { KubeClient } from "../kube/client.ts";
import { KubeError } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import { reduce } from "../kube/reduce.ts";
import { Mirror } from "../kube/watch.ts";
import { warningsQuery, worldOf } from "../kube/world.ts";
import type { Subject, Verdict } from "./brief.ts";
import { UNREADABLE, verdictOf } from "./verdict.ts";

export interface Following {
  /** The verdict now. Undefined until everything has been read once. */
  verdict(): Verdict | undefined;
  /** Why the cluster cannot be read. */
  fault(): KubeError | undefined;
}

export async function follow(subject: Subject): Promise<Following> {
  const client = await KubeClient.connect(subject.access, new Deadline(Infinity), Infinity);
  const relevant = (object: KubeObject): KubeObject | undefined => {
    const about = (object.involvedObject as { name?: string } | undefined)?.name;
    const isOthers = object.kind === "Event" && !subject.namePrefixes.some((prefix) => about?.startsWith(prefix));
    return isOthers ? undefined : reduce(object);
  };
  let healthy: Verdict | undefined;
  const forget = (): void => {
    healthy = undefined;
  };
  const mirrors = [...subject.queries, warningsQuery(subject.namespace)].map(
    (query) => new Mirror(client, query, relevant, forget),
  );
  const forever = new AbortController().signal;
  for (const mirror of mirrors) void mirror.follow(forever);

  const fault = (): KubeError | undefined =>
    mirrors.map((mirror) => mirror.fault).find((it) => it instanceof KubeError);
  return {
    fault,
    verdict(): Verdict | undefined {
      if (fault()) return UNREADABLE;
      if (mirrors.some((mirror) => mirror.fault)) return undefined;
      // Time alone can change any verdict but a healthy one.
      const verdict =
        healthy ??
        verdictOf(
          worldOf(
            mirrors.flatMap(({ objects }) => [...objects.values()]),
            client.now,
          ),
          subject,
        );
      if (verdict.state === "healthy") healthy = verdict;
      return verdict;
    },
  };
}
