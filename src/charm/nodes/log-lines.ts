import type { Finding } from "../../base/finding.ts";
import { sanitize } from "../../base/redact.ts";
import { readySince } from "../../health/pod.ts";
import type { Snapshot } from "../../health/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";
import { namesOf, objectPath } from "../../kube/objects.ts";
import { stuckNodes } from "../cloud-check/needs.ts";
import type { Footprint } from "../components/footprint.ts";
import { isPodOf } from "../components/footprint.ts";

const LOGS_MS = 3000;
const MOST_PODS = 5;
const MOST_NODES = 50;

/** By node that has waited for long, the last thing that the provider's leader has logged against it. A standby logs none. */
export async function readNodeLines(
  client: KubeClient,
  { workloads, assessOptions }: Footprint,
  { nodes, pods, now }: Snapshot,
): Promise<Map<string, string>> {
  const workload = workloads.find(({ name }) => name === assessOptions.provider?.workload);
  const waiting = namesOf(stuckNodes(nodes, now)).slice(0, MOST_NODES);
  if (!workload || waiting.length === 0) return new Map();
  const parameters = { container: workload.container, tailLines: "500", limitBytes: "500000" };
  const logs = pods
    .filter((pod) => isPodOf(workload, pod) && readySince(pod) !== undefined)
    .slice(0, MOST_PODS)
    .map((pod) =>
      client.connection.text(`${objectPath({ ...pod, kind: "Pod" })}/log`, parameters, client.deadline.within(LOGS_MS)),
    );
  const lines = (await Promise.all(logs)).flatMap((log) => log?.split("\n") ?? []);
  return new Map(
    waiting.flatMap((node) => {
      const cause = causeIn(lines, node);
      return cause ? [[node, cause]] : [];
    }),
  );
}

/** The node controller logs `error syncing 'NAME': CAUSE, requeuing`, and from v1.31 wraps that in quotes. */
function causeIn(lines: readonly string[], node: string): string | undefined {
  const start = `error syncing '${node}': `;
  const line = lines.findLast((it) => it.includes(start));
  return (
    line &&
    sanitize(
      line
        .slice(line.indexOf(start) + start.length)
        .replace(/, requeuing.*/, "")
        .replaceAll('\\"', '"'),
      400,
    )
  );
}

/** The finding about nodes that are still tainted, with the controller's own words. */
export function withNodeLine(finding: Finding, lines: ReadonlyMap<string, string> | undefined): Finding {
  const node =
    finding.reason === "NodesUninitialised" && !finding.cause ? finding.nodes?.find((it) => lines?.has(it)) : undefined;
  const line = node && lines?.get(node);
  if (!line) return finding;
  const quoted = `"${line}"`;
  const cure = /node address|node ip/.test(line)
    ? "set its kubelet's --node-ip to an address of its server"
    : undefined;
  return { ...finding, message: `${node} is not initialised: ${quoted}`, quoted, log: [line], cure };
}
