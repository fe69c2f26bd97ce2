import type { Deadline } from "../../../base/deadline.ts";
import { digest } from "../../../base/digest.ts";
import { attempt } from "../../../base/result.ts";
import { meetsAll } from "../../../health/placement.ts";
import { namesOf } from "../../../kube/objects.ts";
import { askerOf } from "../../../openstack/asker.ts";
import type { Need } from "../../../openstack/needs.ts";
import { keyOfNeed } from "../../../openstack/needs.ts";
import type { Survey } from "../../../openstack/survey.ts";
import { refusalsOf, survey } from "../../../openstack/survey.ts";
import { isCheckDue, nextCheck } from "../../cloud-check/check.ts";
import { identityOf, needsOf, suspicionOf } from "../../cloud-check/needs.ts";
import { isOutlookDue, readOutlook } from "../../cloud-check/outlook.ts";
import type { Component } from "../../components/component.ts";
import { usersReader } from "../../components/users.ts";
import { configuredLogin, servicesNeeded } from "../../login/login.ts";
import type { Logins } from "../../login/logins.ts";
import { revisionInCluster } from "../../revisions/from-cluster.ts";
import { withChange } from "../../state/state.ts";
import { changesProject, isFirstDeployment } from "../decide/cloud.ts";
import { loginObjection } from "../decide/decide.ts";
import type { ClusterFacts, Facts, Task } from "../decide/facts.ts";
import type { Wanted } from "../decide/wanted.ts";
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
  const [revisions, login] = [revisionsToCheck(given), configuredLogin(given.logins)];
  if (!client || !given.cluster || !revisions || !login) return given;
  const needs = needsIn(revisions, given.cluster);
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
  const ask = session.value && askerOf(session.value, patience, usersReader(client.until(patience)));
  const wantsOutlook =
    policy === "always" || policy === "both" || isOutlookDue(last?.outlook, ask?.account.projectId, facts.now);
  const [found, refusals, outlook] = await Promise.all([
    ask && survey(ask, lookups, { nodes: nodes.map(identityOf), outside: outside.map(identityOf) }),
    ask && refusalsOf(ask, servicesNeeded(inputs), login.credentials),
    ask && wantsOutlook ? readOutlook(ask, revisions, last?.outlook) : undefined,
  ]);
  const surveyed = session.finding ? session : { value: found as Survey };
  const cloud = nextCheck(last, inquiry, surveyed, Date.now(), { refusals, outlook });
  return { ...facts, logins: logins.known, state: withChange(state, { outcomes: { cloud } }) };
}

/** Undefined where the cloud is not checked, and where the spec cannot be rendered. */
function revisionsToCheck(facts: Facts): Wanted["revisions"] | undefined {
  const { cluster, inputs } = facts;
  const { spec, kubeControl, controls } = inputs;
  if (!cluster || !spec?.components.size || !kubeControl || !controls.verifiesCredentials || loginObjection(facts))
    return undefined;
  return attempt(() => wantedOf(spec, facts, cluster)).value?.revisions;
}

function needsIn(revisions: Wanted["revisions"], cluster: ClusterFacts): Map<Component, Need[]> {
  const needs = [...revisions].map(([component, revision]) => {
    const all = needsOf(component, revision);
    const running =
      all.some(({ lookup }) => lookup.isOnlyWhenNew) &&
      (cluster.records.get(component)?.current ?? revisionInCluster(cluster.observation.objects, component));
    const old = running ? needsOf(component, running).map(keyOfNeed) : [];
    return [component, all.filter((it) => !it.lookup.isOnlyWhenNew || !old.includes(keyOfNeed(it)))] as const;
  });
  return new Map(needs);
}
