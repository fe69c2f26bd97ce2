import type { Deadline } from "../../../base/deadline.ts";
import { digest } from "../../../base/digest.ts";
import { attempt } from "../../../base/result.ts";
import { meetsAll } from "../../../health/placement.ts";
import type { Need } from "../../../openstack/needs.ts";
import { keyOfNeed } from "../../../openstack/needs.ts";
import { survey } from "../../../openstack/survey.ts";
import { isCheckDue, nextCheck } from "../../cloud-check/check.ts";
import { identityOf, needsOf, suspicionOf } from "../../cloud-check/needs.ts";
import type { Component } from "../../components/component.ts";
import { configuredLogin } from "../../login/login.ts";
import type { Logins } from "../../login/logins.ts";
import { withChange } from "../../state/state.ts";
import { changesProject } from "../decide/cloud.ts";
import { loginObjection } from "../decide/decide.ts";
import type { Facts, Task } from "../decide/facts.ts";
import { wantedOf } from "../decide/wanted.ts";

const SURVEY_MS = 7000;

/** Adds what the components need of the cloud. With a `policy`, it also checks the cloud for that, if that is due. */
export async function withCloudCheck(
  given: Facts,
  logins: Logins,
  policy: Task["login"],
  deadline: Deadline,
): Promise<Facts> {
  const [needs, login] = [needsOfSpec(given), configuredLogin(given.logins)];
  if (!given.cluster || !needs || !login) return given;
  const cluster = { ...given.cluster, needs };
  const facts = { ...given, cluster };
  const { inputs, state } = facts;
  const { failing, snapshot } = cluster.observation;
  const nodes = snapshot.nodes.filter((node) => meetsAll(node, inputs.controls.nodes));
  const all = [...needs.values()].flat();
  const inquiry = {
    login: login.digest,
    asked: digest([all.map((need) => [keyOfNeed(need), need.option]), inputs.controls.nodes]),
    suspected: suspicionOf(failing, nodes, snapshot.now),
    needs: all,
    nodeCount: nodes.length,
  };
  const last = state.outcomes.cloud;
  const isUnconfirmed = !last?.nodes && changesProject(login, cluster);
  const isScheduled = policy === "when-due" && (isUnconfirmed || isCheckDue(last, inquiry, facts.now));
  const isAsked = policy === "always" || policy === "unless-accepted";
  if (!isScheduled && !isAsked && !(policy && login.attempt?.value)) return facts;

  const session = await logins.confirm(login.credentials, deadline);
  if (session.finding?.reason === "LoginRefused") return { ...facts, logins: logins.known };
  const lookups = [...new Set(all.map(({ lookup }) => lookup))];
  const found = session.value
    ? { value: await survey(session.value, lookups, nodes.map(identityOf), deadline.within(SURVEY_MS)) }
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
  const revisions = attempt(() => wantedOf(spec, facts, cluster.observation)).value?.revisions;
  return revisions && new Map([...revisions].map(([component, revision]) => [component, needsOf(component, revision)]));
}
