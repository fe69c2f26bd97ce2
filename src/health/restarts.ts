import { compareText } from "../base/finding.ts";
import { counted } from "../base/text.ts";
import { DAY_MS, timeOf } from "../base/time.ts";
import { isSettled } from "./pod.ts";
import type { Snapshot } from "./snapshot.ts";

/** One line, newest first, for each container of a healthy pod that has restarted within a day. */
export function recentRestarts({ pods, now }: Snapshot): string[] {
  const lines = pods.flatMap((pod) =>
    (pod.status?.containerStatuses ?? []).flatMap(({ name, restartCount, state, lastState }) => {
      const at = timeOf(state?.running?.startedAt) ?? 0;
      if (restartCount === 0 || now - at > DAY_MS || !isSettled(pod, now)) return [];
      const end = lastState?.terminated;
      const cause = end
        ? `, the last after exit code ${end.exitCode}${end.reason === "OOMKilled" ? " (out of memory)" : ""}`
        : "";
      return `${new Date(at).toISOString().replace(/\.\d+/, "")} ${pod.metadata.name} ${name}: ${counted(restartCount, "restart")}${cause}`;
    }),
  );
  return lines.sort((a, b) => compareText(b, a));
}
