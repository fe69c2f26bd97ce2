import type { Notice } from "../../base/notice.ts";
import type { Reason } from "../../base/reasons.ts";
import { REASONS } from "../../base/reasons.ts";
import type { Model } from "../../framework/index.ts";
import { offerMonitoring, topologyOf } from "../../relations/cos-agent.ts";
import { METRICS_HOST } from "../../watcher/protocol.ts";
import { isPortTaken } from "../../watcher/supervisor.ts";
import { fromTemplate } from "../components/templates.ts";
import type { Controls } from "../spec/read.ts";

const CHARM_NAME = "openstack-integrator";
/** A finding of these that is blocked means that a program does not serve. Any other leaves the pods as they were. */
const REASONS_OF_DOWNTIME: readonly Reason[] = [
  "ProvisioningDown",
  "CloudForbids",
  "BalancerFailed",
  ...REASONS.slice(REASONS.indexOf("ScaledToZero")).filter(
    (it) => !["PodEdited", "RolloutPaused", "OldPods"].includes(it),
  ),
];

/** The port to serve metrics on. Undefined unless cos-agent is related. */
export function metricsPortOf(model: Model, { metricsPort }: Controls): number | undefined {
  return model.relations("cos-agent").length > 0 ? metricsPort.value : undefined;
}

/** Sends the scrape job, the alert rules and the dashboard. */
export function serveCos(model: Model, port: number): void {
  const { environment } = model;
  const topology = Object.entries(topologyOf(environment));
  const values = {
    ours: topology.map(([label, value]) => `${label}=${JSON.stringify(value)}`).join(","),
    by: topology.map(([label]) => label).join(","),
    down: REASONS_OF_DOWNTIME.join("|"),
  };
  const rules = fromTemplate("monitoring/alerts", values);
  const [dashboard = {}] = fromTemplate("monitoring/dashboard", {
    ours: topology.map(([label]) => `${label}=~"$${label}"`).join(","),
    // COS puts its own data source in the place of this.
    source: { uid: ["$", "{prometheusds}"].join("") },
  });
  for (const relation of model.relations("cos-agent"))
    offerMonitoring(relation, environment, { charm: CHARM_NAME, target: `${METRICS_HOST}:${port}`, rules, dashboard });
}

/** Why no metrics are served, though cos-agent is related. */
export async function metricsNotices({ environment }: Model, { watches }: Controls, port: number): Promise<Notice[]> {
  if (!watches) return [{ reason: "NoMetrics", message: "no metrics while watch=false", cure: "set watch=true" }];
  const taken: Notice = { reason: "NoMetrics", message: `no metrics: port ${port} is taken`, cure: "set metrics-port" };
  return (await isPortTaken(environment, port)) ? [taken] : [];
}
