import type { Deadline } from "../../../base/deadline.ts";
import { digest } from "../../../base/digest.ts";
import { attempt } from "../../../base/result.ts";
import { meetsAll } from "../../../health/placement.ts";
import { namesOf } from "../../../kube/objects.ts";
import type { KubeObject } from "../../../kube/types.ts";
import type { Need } from "../../../openstack/needs.ts";
import { keyOfNeed } from "../../../openstack/needs.ts";
import { survey } from "../../../openstack/survey.ts";
import { isCheckDue, nextCheck } from "../../cloud-check/check.ts";
import { identityOf, needsOf, suspicionOf } from "../../cloud-check/needs.ts";
import type { Component } from "../../components/component.ts";
import { readUsers } from "../../components/users.ts";
import { configuredLogin } from "../../login/login.ts";
import type { Logins } from "../../login/logins.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { withChange } from "../../state/state.ts";
import { changesProject, isFirstDeployment } from "../decide/cloud.ts";
import { loginObjection } from "../decide/decide.ts";
import type { Facts, Task } from "../decide/facts.ts";
import { wantedOf } from "../decide/wanted.ts";
import type { Gathered } from "./gather.ts";

const SURVEY_MS = 7000;

/** Adds what the components need of the cloud. With a `policy`, it also checks the cloud for that, if that is due. */
export async function withCloudCheck(
  { facts: given, client }: Gathered,
  logins: Logins,
  policy: Task["login"],
  deadline: Deadline,
): Promise<Facts> {
  const [needs, login] = [needsOfSpec(given), configuredLogin(given.logins)];
  if (!client || !given.cluster || !needs || !login) return given;
  const cluster = { ...given.cluster, needs };
  const facts = { ...given, cluster };
  const { inputs, state } = facts;
  const { failing, snapshot } = cluster.observation;
  const nodes = snapshot.nodes.filter((node) => meetsAll(node, inputs.controls.nodes));
  // The cloud controller does not read node-selector, and may delete any node that is not another provider's.
  const outside = snapshot.nodes.filter(
    (node) => !meetsAll(node, inputs.controls.nodes) && (!node.spec?.providerID || identityOf(node).serverId),
  );
  const all = [...needs.values()].flat();
  const inquiry = {
    login: login.digest,
    asked: digest([all.map((need) => [keyOfNeed(need), need.option]), inputs.controls.nodes, namesOf(outside)]),
    suspected: suspicionOf(failing, nodes, snapshot.now),
    needs: all,
    nodeCount: nodes.length,
    isFirst: isFirstDeployment(cluster),
  };
  const last = state.outcomes.cloud;
  const isUnconfirmed = !last?.nodes && changesProject(login, cluster);
  const isScheduled = policy === "when-due" && (isUnconfirmed || isCheckDue(last, inquiry, facts.now));
  const isAsked = policy === "always" || policy === "unless-accepted";
  if (!isScheduled && !isAsked && !(policy && login.attempt?.value)) return facts;

  const session = await logins.confirm(login.credentials, deadline);
  if (session.finding?.reason === "LoginRefused") return { ...facts, logins: logins.known };
  const lookups = [...new Set(all.map(({ lookup }) => lookup))];
  const patience = deadline.within(SURVEY_MS);
  const users = (kind: string): Promise<KubeObject[]> => readUsers(client.until(patience), kind);
  const found = session.value
    ? {
        value: await survey(
          session.value,
          lookups,
          { nodes: nodes.map(identityOf), outside: outside.map(identityOf), users },
          patience,
        ),
      }
    : session;
  const cloud = nextCheck(last, inquiry, found, Date.now());
  return { ...facts, logins: logins.known, state: withChange(state, { outcomes: { cloud } }) };
}

/** Undefined where the cloud is not checked, and where the spec cannot be rendered. */
function needsOfSpec(facts: Facts): Map<Component, Need[]> | undefined {
  const { cluster, inputs } = facts;
  const { spec, kubeControl, controls } = inputs;
  if (!cluster || !spec?.components.size || !kubeControl || !controls.verifiesCredentials || loginObjection(facts))
    return undefined;
  const revisions = attempt(() => wantedOf(spec, facts, cluster)).value?.revisions;
  const needs = [...(revisions ?? [])].map(([component, revision]) => {
    const all = needsOf(component, revision);
    const running =
      all.some(({ lookup }) => lookup.isOnlyWhenNew) &&
      (cluster.records.get(component)?.current ?? revisionInCluster(cluster.observation.objects, component));
    const old = running ? needsOf(component, running).map(keyOfNeed) : [];
    return [component, all.filter((it) => !it.lookup.isOnlyWhenNew || !old.includes(keyOfNeed(it)))] as const;
  });
  return revisions && new Map(needs);
}
