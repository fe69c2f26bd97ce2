import type { Finding } from "../../../base/finding.ts";
import { blocked, hasReason } from "../../../base/finding.ts";
import type { Model } from "../../../framework/index.ts";
import { peersOf } from "../../state/store.ts";

const SERVED_ENDPOINTS = ["clients", "credentials", "lb-consumers", "loadbalancer"];

/** Names a relation that the charm cannot do without. `findings` are all the others. */
export function missingRelations(model: Model, hasCluster: boolean, findings: readonly Finding[]): Finding[] {
  const isIdle = !hasCluster && SERVED_ENDPOINTS.every((endpoint) => model.relations(endpoint).length === 0);
  const message = "no cluster access: relate kube-control, or set kubeconfig-secret or kubeconfig";
  return [
    ...(isIdle ? [blocked("NoClusterAccess", message)] : []),
    ...(hasReason(findings, "AwaitingLeader") ? missingPeerRelation(model) : []),
  ];
}

/** Juju 4 makes peer relations only with the application, so after a refresh from the old charm a follower never hears from the leader. */
function missingPeerRelation(model: Model): Finding[] {
  const { jujuVersion, event, unit } = model.environment;
  const isEarly = event.name === "install" || event.name.endsWith("-relation-created");
  if (model.isLeader || peersOf(model) || isEarly || Number.parseInt(jujuVersion, 10) < 4) return [];
  const next = `juju remove-unit ${unit}`;
  const message = `Juju 4 adds no peer relation in a refresh, so only the leader can work; run: ${next}`;
  return [blocked("NoPeerRelation", message, { next })];
}
