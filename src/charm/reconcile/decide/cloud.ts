import type { Finding } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { meetsAll } from "../../../health/placement.ts";
import { namesOf } from "../../../kube/objects.ts";
import type { CloudCheck } from "../../cloud-check/check.ts";
import { cloudNotices, projectFault } from "../../cloud-check/check.ts";
import { faultsOf } from "../../cloud-check/needs.ts";
import { isDeployed } from "../../components/footprint.ts";
import type { Login } from "../../login/login.ts";
import { configuredLogin, loginOf } from "../../login/login.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { isSameProject } from "../../revisions/moves.ts";
import type { ClusterFacts, Facts } from "./facts.ts";

/** What the last check of the cloud means for the spec. */
export interface CloudVerdict {
  /** What stands against the login's project, and so against every change. */
  readonly objection?: Finding;
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
}

/** The leader's last check, if it was made with the configured login. */
export function currentCheck({ state, logins, cluster }: Facts): CloudCheck | undefined {
  const { cloud } = state.outcomes;
  return cluster?.needs && cloud?.login === configuredLogin(logins)?.digest ? cloud : undefined;
}

export function cloudVerdict(facts: Facts): CloudVerdict {
  const [check, login, { cluster, inputs }] = [currentCheck(facts), configuredLogin(facts.logins), facts];
  if (!check || !login || !cluster?.needs) return { findings: [], notices: [] };
  const isNew = changesProject(login, cluster);
  const isFirst = isFirstDeployment(cluster);
  const { refusals = [] } = check;
  // Pods that work must not be given a login that a service turns away.
  const isRunning = cluster.observation.credentials.some((it) => loginOf(facts.logins, it).digest === login.digest);
  const refusal = refusals.find(({ reason }) => reason === "CloudForbids");
  if (refusal && !isFirst && !isRunning) return { objection: refusal, findings: [], notices: [] };
  const project = projectFault(check, login, isNew || (isFirst && check.nodes !== undefined));
  // If the cluster already runs on this project, keeping the components as they are would protect nothing.
  if (project && (isNew || isFirst)) return { objection: project, findings: [], notices: [] };
  const faults = [...cluster.needs].flatMap(([component, needs]) => faultsOf(component, needs, check));
  const nodes = cluster.observation.snapshot.nodes.filter((node) => meetsAll(node, inputs.controls.nodes));
  return { findings: [project ?? [], refusals, faults].flat(), notices: cloudNotices(check, new Set(namesOf(nodes))) };
}

/** Whether an enabled component now runs on another project or region than the login's. */
export function changesProject(
  { credentials, outcome }: Login,
  { needs, records, observation }: ClusterFacts,
): boolean {
  return [...(needs?.keys() ?? [])].some((component) => {
    const running = records.get(component)?.current ?? revisionInCluster(observation.objects, component);
    return running && !isSameProject(running.access, { ...credentials, projectId: outcome?.account?.projectId });
  });
}

export function isFirstDeployment({ needs, observation }: ClusterFacts): boolean {
  return ![...(needs?.keys() ?? [])].some((it) => isDeployed(it, observation.objects));
}
