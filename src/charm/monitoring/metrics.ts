import type { Finding } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import type { Assessment } from "../../health/assess.ts";
import type { Labels } from "../../kube/types.ts";
import type { Quota } from "../../openstack/quotas.ts";
import { METRIC_PREFIX } from "../../watcher/protocol.ts";
import type { Services } from "../cloud-check/services.ts";

export interface Figures {
  readonly status: string;
  readonly isLeader: boolean;
  /** Worst first. */
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
  readonly workloads: Assessment["workloads"];
  readonly rollbacks: number;
  readonly expiresAt?: number;
  readonly isPaused: boolean;
  readonly services: Services;
  readonly quotas: readonly Quota[];
  /** By the option that gives the certificate. */
  readonly expiries: Readonly<Record<string, number>>;
}

type Sample = readonly [labels: Labels, value: number];

/** Prometheus' text format. Every label's value is a word of our own or a plain name, so none needs escaping. */
export function metricsText(figures: Figures): string {
  const { status, isLeader, findings, notices, workloads, rollbacks, expiresAt, isPaused, services, quotas, expiries } =
    figures;
  const ofQuotas = (field: "used" | "limit"): Sample[] =>
    quotas.map((it) => [{ service: it.service.toLowerCase(), resource: it.resource }, it[field]]);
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
        failing
          ? [[{ reason, cause: failing.code, fault: failing.fault }, failing.count ?? failing.objects.length]]
          : [],
      ),
    ),
    family("rollbacks_total", "Changes that were rolled back.", [[{}, rollbacks]]),
    family(
      "credential_expiry_timestamp_seconds",
      "When the password or application credential expires.",
      expiresAt ? [[{}, Math.floor(expiresAt / 1000)]] : [],
    ),
    family(
      "certificate_expiry_timestamp_seconds",
      "When the cloud's CA, or the kubeconfig's certificate, expires.",
      Object.entries(expiries).map(([certificate, at]) => [{ certificate }, Math.floor(at / 1000)]),
    ),
    family(
      "cloud_service_up",
      "1 while a service of the cloud answers the leader. One that never has is left out.",
      Object.entries(services).flatMap(([name, it]): Sample[] =>
        it.hasAnswered ? [[{ service: name.toLowerCase() }, Number(!it.fault)]] : [],
      ),
    ),
    family("quota_used", "How much of a resource the project uses.", ofQuotas("used")),
    family("quota_limit", "The project's quota of a resource. -1 is no limit.", ofQuotas("limit")),
    family("paused", "1 while the charm is paused.", [[{}, Number(isPaused)]]),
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
