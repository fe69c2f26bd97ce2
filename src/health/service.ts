import { afterGrace, type Finding, waiting } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import { earliest, latest, timeOf } from "../base/time.ts";
import { kubectl, namesOf, shortName } from "../kube/objects.ts";
import type { CsiNode, Lease } from "../kube/types.ts";
import { SETTLE_MS } from "./crash.ts";
import { about } from "./evidence.ts";
import { isSettled, readySince } from "./pod.ts";
import type { Rollout } from "./rollout.ts";
import type { Driver, Election } from "./snapshot.ts";

// A pod can be ready and serve nobody: its controller may not lead, or the kubelet may not know its driver.

/** A pod's start is cut to whole seconds, and a Lease's times are not. */
const ROUNDING_MS = 1000;

/** When the Lease runs out unless it is renewed. */
export function expiryOf({ spec }: Lease): number {
  return spec?.holderIdentity ? (timeOf(spec.renewTime) ?? 0) + (spec.leaseDurationSeconds ?? 0) * 1000 : 0;
}

/** Why a workload whose pods have all settled does not yet lead in all of its elections. */
export function leaderFinding(
  rollout: Rollout,
  elections: readonly Election[],
  leases: readonly Lease[],
  now: number,
): Finding | undefined {
  const findings = elections.flatMap(
    (election) =>
      electionFinding(
        rollout,
        election,
        leases.find(({ metadata }) => metadata.name === election.lease),
        now,
      ) ?? [],
  );
  return findings.find(({ reason }) => reason === "NoLeader") ?? findings[0];
}

/** A Lease does not name its pod, so its times must show that no earlier pod holds it. */
function electionFinding(
  rollout: Rollout,
  election: Election,
  lease: Lease | undefined,
  now: number,
): Finding | undefined {
  const { workload, current, stranded } = rollout;
  const { name } = workload.metadata;
  const pods = [...current, ...stranded];
  const lastReady = latest(current.map(readySince)) ?? now;
  const firstStart =
    earliest(pods.flatMap(({ metadata, status }) => [status?.startTime, metadata.creationTimestamp].map(timeOf))) ??
    now;
  const acquiredAt = timeOf(lease?.spec?.acquireTime) ?? 0;
  const expiry = lease ? expiryOf(lease) : 0;
  if (now >= expiry || acquiredAt < firstStart - ROUNDING_MS) {
    const severity = afterGrace(now >= expiry ? Math.max(lastReady, expiry) : lastReady, now);
    const holder = now < expiry ? "another holds it" : "nobody holds it";
    const subject = election.container === name ? name : `${name}: ${election.container}`;
    return {
      severity,
      reason: "NoLeader",
      message:
        severity === "blocked"
          ? `${subject} does not get lease/${election.lease}: ${holder}`
          : `${name} is waiting to lead`,
      cure: now < expiry ? `stop ${sanitize(lease?.spec?.holderIdentity ?? "", 60)}` : "read its log",
      object: shortName(workload),
      pods: namesOf(current),
      next: kubectl(workload, `logs ${shortName(workload)} -c ${election.container}`),
    };
  }
  // Among several pods, an old one can take the Lease after the first new one has started. A Deployment ends its last
  // old pod only once the last new one is available.
  const surgeMs = workload.kind === "Deployment" ? (workload.spec.minReadySeconds ?? 0) * 1000 : 0;
  const since = pods.length > 1 ? Math.max(acquiredAt, lastReady + surgeMs) : acquiredAt;
  const hasLasted = (timeOf(lease?.spec?.renewTime) ?? 0) - since >= SETTLE_MS;
  return hasLasted ? undefined : waiting("Settling", `${name} is settling: its leader is new`, about(workload));
}

/** The settled pods of a node plugin whose kubelet does not list the driver. */
export function registrationFinding(
  { workload, counted }: Rollout,
  driver: Driver,
  csiNodes: readonly CsiNode[],
  now: number,
): Finding | undefined {
  const registered = new Set<string | undefined>(
    namesOf(csiNodes.filter(({ spec }) => spec?.drivers?.some(({ name }) => name === driver.name))),
  );
  const pods = counted.filter((pod) => !registered.has(pod.spec.nodeName) && isSettled(pod, now));
  const nodes = pods.flatMap(({ spec }) => spec.nodeName ?? []).sort();
  if (nodes.length === 0) return undefined;
  return {
    severity: afterGrace(earliest(pods.map(readySince)), now),
    reason: "DriverNotRegistered",
    message: `${workload.metadata.name}: the driver is not registered on ${nameSome(nodes, 2)}; check ${driver.option}`,
    object: shortName(workload),
    nodes,
    pods: namesOf(pods),
    next: `kubectl get csinode ${nodes[0]} -o yaml`,
  };
}
