import { type Finding, waiting, worstFirst } from "../../base/finding.ts";
import { inOrder, type Notice } from "../../base/notice.ts";
import { counted } from "../../base/text.ts";
import type { Status } from "../../framework/index.ts";
import type { Snapshot } from "../../health/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { ChangeSet } from "../../kube/diff.ts";
import type { Login } from "../login/login.ts";
import { loginNotices, overrideNotices } from "../login/notices.ts";
import { loginFindings } from "../login/running.ts";
import { keyOf } from "../monitoring/transitions.ts";
import type { BalancerReport } from "../provides/load-balancers/serve.ts";
import type { Spec } from "../spec/read.ts";
import type { ClusterAssessment } from "./assess.ts";
import type { CloudCheck } from "./check-step.ts";
import type { Gate } from "./gate.ts";
import type { Hook } from "./hook.ts";
import type { Observation } from "./observe.ts";
import type { Plan, Records } from "./plan.ts";
import { missingRelations } from "./relations.ts";
import { statusOf } from "./status.ts";

/** How far one reconcile came with the cluster. Each step adds its field, or the fault that stopped it. */
export interface ClusterResult {
  /** Unset without cluster access. */
  readonly client?: KubeClient;
  readonly observation?: Observation;
  /** The components' revisions before the plan. */
  readonly records?: Records;
  /** The observation's snapshot with events and logs, if the review has read them. */
  readonly evidence?: Snapshot;
  readonly plan?: Plan;
  readonly changes?: ChangeSet;
  readonly assessment?: ClusterAssessment;
  /** Whether the pods now prove a revision, or show that it has failed, and no reconcile has acted on that. */
  readonly isReviewDue?: boolean;
  readonly fault?: Finding;
}

export interface ReconcileResult {
  /** Worst first. */
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
  readonly status: Status;
  /** The spec, if it is valid and its login has passed. */
  readonly verifiedSpec?: Spec;
  readonly login?: Login;
  /** The login that the cluster runs on. It is `login` itself where the two are the same. */
  readonly runningLogin?: Login;
  readonly cluster: ClusterResult;
}

interface Parts extends Pick<ReconcileResult, "login" | "runningLogin" | "cluster"> {
  readonly gate: Gate;
  readonly checked: CloudCheck;
  readonly unmonitored: readonly Notice[];
  /** Why a change waits for a fresh login. */
  readonly hold?: Finding;
  readonly served: { readonly findings: readonly Finding[]; readonly balancers?: BalancerReport };
}

/** Gathers the findings of every step, and words the status. */
export function resultOf(
  { model, inputs, store }: Hook,
  { gate, login, runningLogin, cluster, served, checked, unmonitored, hold }: Parts,
): ReconcileResult {
  const found = [
    ...inputs.findings,
    ...(store.state.identity ? [] : [waiting("AwaitingLeader", "waiting for the leader's first hook")]),
    ...loginFindings(gate.objection, login, runningLogin),
    ...(hold ? [hold] : []),
    ...(checked.findings ?? []),
    ...(cluster.plan?.findings ?? []),
    ...served.findings,
    ...(cluster.fault ? [namingTheServer(cluster.fault)] : []),
    ...(cluster.assessment?.findings ?? []),
  ];
  const open = (model.isLeader ? store.state.outcomes : store.state.notes).open ?? {};
  const dated = <T extends Finding | Notice>(it: T): T => ({ ...it, since: it.since ?? open[keyOf(it)]?.since });
  const findings = worstFirst([...found, ...missingRelations(model, inputs.hasCluster, found)]).map(dated);
  const notices = inOrder([
    ...(cluster.assessment?.notices ?? []),
    ...(checked.notices ?? []),
    ...(served.balancers?.notices ?? []),
    ...unmonitored,
    ...(login && inputs.controls.verifiesCredentials ? loginNotices(login, Date.now()) : []),
    ...(inputs.spec ? overrideNotices(inputs.spec.credentials) : []),
  ]).map(dated);
  const clients = model.relations("clients").length;
  const balancers = served.balancers?.count;
  const counts = [clients && counted(clients, "client"), balancers && counted(balancers, "load balancer")];
  const summary = [
    ...(cluster.assessment?.summary ?? ["no cluster access, so only serving relations"]),
    counts.filter(Boolean).join(", "),
    ...inputs.notes,
    ...notices.map(({ message }) => message),
  ];
  const status = statusOf(findings, summary.filter(Boolean), inputs.controls.isPaused);
  return { findings, notices, status, verifiedSpec: gate.spec, login, runningLogin, cluster };
}

/** A refusal's own message gives only its cause, since it is mostly shown after the name of an object. */
function namingTheServer(fault: Finding): Finding {
  return fault.reason === "ApiRefused"
    ? { ...fault, message: `the API server refused a request: ${fault.message}` }
    : fault;
}
