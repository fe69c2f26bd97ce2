import type { Deadline } from "../base/deadline.ts";
import { cut, nameSome } from "../base/text.ts";
import type { Model } from "../framework/index.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode, KubeError } from "../kube/errors.ts";
import { isTerminating, isWorkload } from "../kube/objects.ts";
import type { KubeObject } from "../kube/types.ts";
import type { KubeWriter } from "../kube/writer.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 3000;
/** For the last round, which must not be cut short. */
const SPARE_MS = 3000;
/** How long a refused login is tried again. An API server that is starting refuses good ones too. */
const DENIED_MS = 2000;
const DENIED_AFTER_OUTAGE_MS = 30_000;
const MOST_NAMED = 20;

/** What one charm's removal does in each round. */
export interface Sweeper<Left> {
  /** Reads what is left of ours. */
  find(client: KubeClient): Promise<Left>;
  /** Deletes what is due, and returns whether all is gone. */
  sweep(client: KubeClient, left: Left): Promise<boolean>;
  /** The names of what removal waits for. */
  awaited(left: Left): string[];
}

export interface Removal<Left> {
  readonly progress: "done" | "waiting" | "unreachable" | "denied";
  /** As last seen, and through which client. */
  readonly seen?: { readonly left: Left; readonly client: KubeClient };
  /** What stopped the last round. */
  readonly fault?: KubeError;
}

/** Sweeps until all is gone, the time is up or every login is refused. The status says what it waits for. */
export async function removeAndWait<Left>(
  model: Model,
  clients: readonly KubeClient[],
  end: Deadline,
  sweeper: Sweeper<Left>,
): Promise<Removal<Left>> {
  const deadline = end.sparing(SPARE_MS);
  let patience = deadline.within(DENIED_MS);
  let removal: Removal<Left> | undefined;
  let shown = "";
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(1.5 * pauseMs, LONGEST_PAUSE_MS)) {
    removal = await round(clients, sweeper, removal?.seen);
    const { progress, fault } = removal;
    if (progress === "done") return removal;
    if (progress !== "denied") {
      patience = deadline.within(progress === "unreachable" ? DENIED_AFTER_OUTAGE_MS : DENIED_MS);
      const message = cut(
        `removing: ${fault?.message ?? `waiting for ${nameSome(awaitedIn(removal, sweeper), 2)}`}`,
        160,
      );
      if (message !== shown) model.setStatus({ name: "maintenance", message });
      shown = message;
    }
    if (!(await (progress === "denied" ? patience : deadline).pause(pauseMs))) return removal;
  }
}

/** Tries each access in turn, until one gets through a whole sweep. */
async function round<Left>(
  clients: readonly KubeClient[],
  sweeper: Sweeper<Left>,
  seen: Removal<Left>["seen"],
): Promise<Removal<Left>> {
  let removal: Removal<Left> = { progress: "denied", seen };
  for (const client of clients) {
    try {
      const left = await sweeper.find(client);
      removal = { progress: "waiting", seen: { left, client } };
      return (await sweeper.sweep(client, left)) ? { ...removal, progress: "done" } : removal;
    } catch (fault) {
      if (!(fault instanceof KubeError)) throw fault;
      const isDenial = hasCode(fault, 401, 403) || fault.finding.reason === "ApiCertificate";
      removal = {
        ...removal,
        fault,
        progress: removal.progress === "denied" && !isDenial ? "unreachable" : removal.progress,
      };
    }
  }
  return removal;
}

function awaitedIn<Left>({ seen }: Removal<Left>, sweeper: Sweeper<Left>): string[] {
  return seen ? sweeper.awaited(seen.left) : [];
}

/** What an unfinished removal has left, and what stopped it. */
export function leftBy<Left>(removal: Removal<Left>, sweeper: Sweeper<Left>): string {
  const awaited = awaitedIn(removal, sweeper);
  const facts = [
    awaited.length > 0 && `still in the cluster: ${nameSome(awaited, MOST_NAMED)}`,
    removal.fault?.message,
  ];
  return facts.filter(Boolean).join("; ");
}

/** Deletes workloads first. One failure does not spare the others, and is thrown at the end. */
export async function deleteAll(writer: KubeWriter, objects: readonly KubeObject[]): Promise<void> {
  const present = objects.filter((object) => !isTerminating(object));
  const results = [];
  for (const stage of [present.filter(isWorkload), present.filter((object) => !isWorkload(object))]) {
    results.push(...(await Promise.allSettled(stage.map((object) => writer.delete(object)))));
  }
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
