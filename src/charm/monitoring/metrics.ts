import type { Finding } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import type { Assessment } from "../../health/assess.ts";
import type { Labels } from "../../kube/types.ts";
import { METRIC_PREFIX } from "../../watcher/protocol.ts";

export interface Figures {
  readonly status: string;
  readonly isLeader: boolean;
  /** Worst first. */
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
  readonly workloads: Assessment["workloads"];
  readonly rollbacks: number;
  readonly expiresAt?: number;
}

type Sample = readonly [labels: Labels, value: number];

/** Prometheus' text format. Every label's value is one of a fixed set of our own words, so none needs escaping. */
export function metricsText({ status, isLeader, findings, notices, workloads, rollbacks, expiresAt }: Figures): string {
  const role = isLeader ? "leader" : "follower";
  const reasonOf = (name: string): Labels => (name === status && findings[0] ? { reason: findings[0].reason } : {});
  const ofWorkloads = (field: "wanted" | "settled"): Sample[] =>
    workloads.map((it) => [{ workload: it.name }, it[field]]);
  return [
    family(
      "status",
      "1 for the unit's status, with the reason of its worst finding.",
      ["active", "waiting", "blocked"].map((name) => [
        { status: name, role, ...reasonOf(name) },
        Number(name === status),
      ]),
    ),
    family(
      "findings",
      "Findings that keep the charm from active.",
      findings.map(({ reason, severity, component = "charm" }) => [{ reason, severity, component }, 1]),
    ),
    family(
      "notices",
      "Notices, which do not keep the charm from active.",
      notices.map(({ reason, component = "charm" }) => [{ reason, component }, 1]),
    ),
    family("pods_wanted", "Pods that a workload should have on live nodes.", ofWorkloads("wanted")),
    family("pods_settled", "Pods of a workload's current template that have stayed ready.", ofWorkloads("settled")),
    family(
      "failing_objects",
      "Claims, mounts, snapshots and Services that fail, by cause and by whose fault it is.",
      notices.flatMap(({ reason, failing }): Sample[] =>
        failing ? [[{ reason, cause: failing.code, fault: failing.fault }, failing.objects.length]] : [],
      ),
    ),
    family("rollbacks_total", "Changes that were rolled back.", [[{}, rollbacks]]),
    family(
      "credential_expiry_timestamp_seconds",
      "When the password or application credential expires.",
      expiresAt ? [[{}, Math.floor(expiresAt / 1000)]] : [],
    ),
  ].join("");
}

/** Samples with the same labels are added up. */
function family(name: string, help: string, samples: readonly Sample[]): string {
  const textOf = ([labels]: Sample): string =>
    Object.entries(labels)
      .map(([key, value]) => `${key}="${value}"`)
      .join(",");
  const lines = [...Map.groupBy(samples, textOf)].map(
    ([labels, same]) =>
      `${METRIC_PREFIX}${name}${labels && `{${labels}}`} ${same.reduce((sum, [, value]) => sum + value, 0)}\n`,
  );
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return `# HELP ${METRIC_PREFIX}${name} ${help}\n# TYPE ${METRIC_PREFIX}${name} ${type}\n${lines.join("")}`;
}
