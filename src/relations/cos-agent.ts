import { createHash } from "node:crypto";
import type { Mapping } from "../base/json.ts";
import { xzStored } from "../base/xz.ts";
import type { Environment, Relation } from "../framework/index.ts";

// The `cos_agent` interface, as version 0 of the grafana-agent charm's library reads it.

export interface AlertRule extends Mapping {
  readonly labels?: Mapping;
}

export interface Monitoring {
  readonly charm: string;
  /** As `host:port`. */
  readonly target: string;
  /** Their expressions must already select by `topologyOf`. */
  readonly rules: readonly AlertRule[];
  readonly dashboard: Mapping;
}

type Place = Pick<Environment, "modelName" | "modelUuid" | "application">;

/** The labels by which COS tells one application's series from another's. */
export function topologyOf({ modelName, modelUuid, application }: Place): Record<string, string> {
  return { juju_model: modelName, juju_model_uuid: modelUuid, juju_application: application };
}

/** Every unit sends the same, since the collector takes rules and dashboards from any one. */
export function offerMonitoring(
  relation: Relation,
  place: Place,
  { charm, target, rules, dashboard }: Monitoring,
): void {
  const { modelName, modelUuid, application } = place;
  const name = `${modelName}_${modelUuid.slice(0, 8)}_${application}_alerts_rules`.replace(/[^\w:]/g, "_");
  const labelled = rules.map((rule) => ({
    ...rule,
    labels: { ...rule.labels, ...topologyOf(place), juju_charm: charm },
  }));
  const uid = createHash("shake256", { outputLength: 20 }).update(`${charm}-dashboard`).digest("hex");
  const config = {
    metrics_alert_rules: { groups: [{ name, rules: labelled }] },
    log_alert_rules: {},
    dashboards: [
      xzStored(Buffer.from(JSON.stringify({ ...dashboard, uid, tags: [`charm: ${charm}`] }))).toString("base64"),
    ],
    metrics_scrape_jobs: [
      { job_name: `${application}_metrics`, metrics_path: "/metrics", static_configs: [{ targets: [target] }] },
    ],
    log_slots: [],
  };
  relation.write("unit", { config: JSON.stringify(config) });
}
