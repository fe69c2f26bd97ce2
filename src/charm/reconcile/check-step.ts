import type { Deadline } from "../../base/deadline.ts";
import { digest } from "../../base/digest.ts";
import type { Finding } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { attempt } from "../../base/result.ts";
import { meetsAll } from "../../health/placement.ts";
import { namesOf } from "../../kube/objects.ts";
import type { Node } from "../../kube/types.ts";
import { keyOfNeed, type Need, resourceOf } from "../../openstack/needs.ts";
import { survey } from "../../openstack/survey.ts";
import { faultsOf, identityOf, needsOf, suspicionOf } from "../cloud-check/needs.ts";
import { cloudNotices, isCheckDue, nextRecord, projectFault, type Question } from "../cloud-check/record.ts";
import type { Component } from "../components/component.ts";
import { findWorkload } from "../components/inventory.ts";
import { confirmLogin, type Login } from "../login/login.ts";
import type { LoginPolicy } from "../login/policy.ts";
import type { Verification } from "../login/verify.ts";
import { wantedRevision } from "../render/render.ts";
import type { Revision } from "../render/revision.ts";
import { isSameProject } from "../revisions/decide.ts";
import { revisionInCluster } from "../revisions/from-cluster.ts";
import type { Hook } from "./hook.ts";
import type { Observation } from "./observe.ts";
import { renderInputOf } from "./plan.ts";
import type { ClusterResult } from "./result.ts";

const SURVEY_MS = 7000;

/** The verification, with what the cloud says of the options and the nodes. */
export interface CloudCheck extends Verification {
  readonly findings?: readonly Finding[];
  readonly notices?: readonly Notice[];
  /** The components that keep their settings, since the cloud does not know a changed value. */
  readonly refused?: readonly Component[];
}

/** Checks the cloud with the login that is about to be used, if that is due. Without a `policy` it goes by the leader's record. */
export async function checkStep(
  hook: Hook,
  verified: Verification,
  cluster: ClusterResult,
  policy: LoginPolicy | undefined,
  deadline: Deadline,
): Promise<CloudCheck> {
  const { inputs, store } = hook;
  const { observation, records } = cluster;
  const isChecked = inputs.controls.verifiesCredentials && !verified.objection;
  const needs = isChecked && observation && wantedNeeds(hook, observation);
  if (!needs || needs.size === 0 || !observation || !verified.login) return verified;

  const running = new Map(
    [...needs.keys()].map((it) => [it, records?.get(it)?.current ?? revisionInCluster(observation.objects, it)]),
  );
  const revisions = [...running.values()].filter((it) => it !== undefined);
  const isNewProject = changesProject(verified.login, revisions);
  const nodes = observation.snapshot.nodes.filter((node) => meetsAll(node, inputs.controls.nodes));
  const question = questionOf(hook, verified.login, [...needs.values()].flat(), nodes, observation);
  const stored = store.state.outcomes.cloud;
  const isDue =
    policy !== "when-due" ||
    verified.login.attempt?.value ||
    (isNewProject && !stored?.nodes) ||
    isCheckDue(stored, question, Date.now());
  const login = policy && isDue ? await ask(hook, verified.login, question, nodes, deadline) : verified.login;
  if (login.outcome?.state === "refused") return { login, objection: login.outcome.finding, change: {} };
  const record = store.state.outcomes.cloud;
  if (record?.login !== login.digest) return { ...verified, login };

  const project = projectFault(record, login, isNewProject);
  const isDeployed = (component: Component): boolean =>
    component.workloads.some((it) => findWorkload(observation.objects, it));
  // A login that the cluster already runs on is an older fault, and holds nothing back.
  if (project && (isNewProject || ![...needs.keys()].some(isDeployed)))
    return { login, objection: project, change: {} };
  const judged = [...needs].map(([component, wanted]) => ({
    component,
    ...faultsOf(component, wanted, running.get(component), record),
  }));
  return {
    login,
    change: {},
    findings: [...(project ? [project] : []), ...judged.flatMap(({ findings }) => findings)],
    notices: cloudNotices(record, new Set(namesOf(nodes))),
    // Workloads whose settings cannot be read, as just after an adoption, have none to keep.
    refused: judged.flatMap(({ component, isChanged }) =>
      isChanged && (running.get(component) || !isDeployed(component)) ? component : [],
    ),
  };
}

/** Undefined where the spec cannot be rendered. The plan then meets the same fault, and reports it. */
function wantedNeeds({ inputs, inventory, store }: Hook, observation: Observation): Map<Component, Need[]> | undefined {
  const { spec } = inputs;
  if (!spec || !inputs.kubeControl) return undefined;
  return attempt(() => {
    const input = renderInputOf({ spec, inputs, inventory, observation, state: store.state });
    return new Map(
      [...spec.components].map(([it, configured]) => [it, needsOf(it, wantedRevision(input, it, configured))]),
    );
  }).value;
}

function changesProject({ credentials, outcome }: Login, running: readonly Revision[]): boolean {
  return running.some(
    ({ access }) => !isSameProject(access, { ...credentials, projectId: outcome?.account?.projectId }),
  );
}

function questionOf(
  { inputs }: Hook,
  login: Login,
  needs: readonly Need[],
  nodes: readonly Node[],
  { failing, snapshot }: Observation,
): Question {
  return {
    login: login.digest,
    asked: digest([needs.map((need) => [keyOfNeed(need), need.option]), inputs.controls.nodes]),
    suspected: suspicionOf(failing, nodes, snapshot.now),
    needs,
    nodeCount: nodes.length,
  };
}

/** Logs in, surveys the cloud and records what it found. Returns the login as it then stands. */
async function ask(
  { store }: Hook,
  known: Login,
  question: Question,
  nodes: readonly Node[],
  deadline: Deadline,
): Promise<Login> {
  const { login, session } = await store.keep(confirmLogin(known, store.state, deadline));
  if (session.finding?.reason === "LoginRefused") return login;
  const kinds = [...new Set(question.needs.map(resourceOf))];
  const found = session.value
    ? { value: await survey(session.value, kinds, nodes.map(identityOf), deadline.within(SURVEY_MS)) }
    : session;
  store.update({ outcomes: { cloud: nextRecord(store.state.outcomes.cloud, question, found, Date.now()) } });
  return login;
}
