import type { Finding } from "../../../base/finding.ts";
import { waiting } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { inOrder } from "../../../base/notice.ts";
import { counted } from "../../../base/text.ts";
import { earliest, MINUTE_MS } from "../../../base/time.ts";
import type { Model, Status } from "../../../framework/index.ts";
import type { Snapshot } from "../../../health/snapshot.ts";
import type { ClusterAccess } from "../../../kube/access.ts";
import { statusOf } from "../../../workloads/status.ts";
import { afterOutage, outageOf } from "../../cloud-check/services.ts";
import type { Login } from "../../login/login.ts";
import { configuredLogin } from "../../login/login.ts";
import { loginNotices, overrideNotices } from "../../login/notices.ts";
import { loginFindings } from "../../login/running.ts";
import { keyOf } from "../../monitoring/transitions.ts";
import { withNodeLine } from "../../nodes/log-lines.ts";
import { sparingNotice } from "../../nodes/spared.ts";
import type { BalancerReport } from "../../provides/load-balancers/serve.ts";
import type { Acted } from "../act/act.ts";
import { standingLosses } from "../act/consents.ts";
import type { Decisions } from "../decide/decide.ts";
import type { Facts } from "../decide/facts.ts";
import { namingOf } from "../decide/facts.ts";
import { harmFinding, unconfirmed } from "../decide/harms.ts";
import { rollbackFindings } from "../decide/plan.ts";
import { certificateExpiries, cloudPart } from "./cloud.ts";
import type { ClusterAssessment } from "./cluster.ts";
import { assessCluster } from "./cluster.ts";
import { hasClusterWork, isReviewDue } from "./cluster-work.ts";
import type { Part } from "./part.ts";
import { nextTryOf, SOON } from "./part.ts";
import { missingRelations } from "./relations.ts";

/** All that a reconcile has come to know. */
export interface Outcome {
  /** With the state and the logins as they are after the writes. */
  readonly facts: Facts;
  readonly decisions: Decisions;
  readonly acted: Acted;
  /** The cluster's snapshot with events and logs. Unset after a failed request, as our reading may be stale. */
  readonly evidence?: Snapshot;
  /** See `readNodeLines`. */
  readonly nodeLines?: ReadonlyMap<string, string>;
  readonly access?: ClusterAccess;
  readonly runningLogin?: Login;
  readonly balancers?: BalancerReport;
  readonly unmonitored: readonly Notice[];
}

export interface Report {
  /** Worst first. */
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
  readonly status: Status;
  /** Unset unless the cluster was read, with no failed request since. */
  readonly assessment?: ClusterAssessment;
  /** Whether another reconcile would at once prove a revision, or roll it back. */
  readonly awaitsReview: boolean;
  /** See `certificateExpiries`. */
  readonly expiries: Readonly<Record<string, number>>;
  /** See `Part`. */
  readonly runAgainAt?: number;
}

/** Puts the parts together, and words the status. */
export function report(model: Model, outcome: Outcome): Report {
  const { facts, decisions, acted, evidence, balancers } = outcome;
  const { inputs, footprint, state, role, now } = facts;
  const { observation, changes } = acted;
  const assessment =
    observation &&
    evidence &&
    assessCluster({
      observation,
      snapshot: evidence,
      plan: decisions.plan,
      changes,
      footprint,
      state,
      isLeader: role.isLeader,
      isPaused: inputs.controls.isPaused,
    });
  const awaitsReview = assessment !== undefined && isReviewDue(outcome, assessment);
  const expiries = certificateExpiries(outcome);
  const parts: Part[] = [
    inputsPart(facts),
    loginPart(outcome),
    decisionsPart(outcome),
    cloudPart(outcome, expiries),
    // Nothing tells when a port has been freed.
    {
      findings: acted.unserved,
      notices: outcome.unmonitored,
      runAgainAt: [outcome.unmonitored.length > 0 && now + MINUTE_MS],
    },
    { ...balancers, runAgainAt: [role.isLeader && balancers?.isPending && SOON] },
    { findings: acted.fault && [namingTheServer(acted.fault)] },
    { ...assessment, runAgainAt: assessment && [(awaitsReview || hasClusterWork(outcome, assessment)) && SOON] },
  ];
  const found = parts.flatMap(({ findings = [] }) => findings).map((it) => withNodeLine(it, outcome.nodeLines));
  const open = (model.isLeader ? state.outcomes : state.notes).open ?? {};
  const dated = <T extends Finding | Notice>(it: T): T => ({ ...it, since: it.since ?? open[keyOf(it)]?.since });
  const findings = afterOutage(
    [...found, ...missingRelations(model, inputs.hasCluster, found)],
    outageOf(state.outcomes.services),
  ).map(dated);
  const notices = inOrder(parts.flatMap((part) => part.notices ?? [])).map(dated);
  const [clients, count] = [model.relations("clients").length, balancers?.count];
  const summary = [
    ...(assessment?.summary ?? ["no cluster access, so only serving relations"]),
    [clients && counted(clients, "client"), count && counted(count, "load balancer")].filter(Boolean).join(", "),
    ...inputs.notes,
    ...notices.map(({ message }) => message),
  ];
  const times = [
    ...parts.flatMap(({ runAgainAt = [] }) => runAgainAt),
    ...findings.map(({ retryAt }) => role.isLeader && retryAt),
  ];
  return {
    findings,
    notices,
    assessment,
    awaitsReview,
    expiries,
    status: statusOf(findings, summary.filter(Boolean), inputs.controls.isPaused),
    runAgainAt: earliest(times.map((at) => (typeof at === "number" && (at === SOON || at > now) ? at : undefined))),
  };
}

function inputsPart({ inputs, state }: Facts): Part {
  return {
    findings: [
      ...inputs.findings,
      ...(state.identity ? [] : [waiting("AwaitingLeader", "waiting for the leader's first hook")]),
    ],
    notices: inputs.spec && overrideNotices(inputs.spec.credentials),
  };
}

function loginPart({ facts, decisions: { objection }, runningLogin: running }: Outcome): Part {
  const login = configuredLogin(facts.logins);
  if (!facts.inputs.controls.verifiesCredentials) return {};
  const times = [objection && nextTryOf(objection), login?.outcome?.dueAt, running?.outcome?.dueAt];
  return {
    findings: loginFindings(objection, login, running),
    notices: login && loginNotices(login, facts.now),
    runAgainAt: facts.role.isLeader ? [...times, facts.state.outcomes.cloud?.dueAt] : [],
  };
}

/** Why components do not follow the options. The inputs and the login report their own faults. */
function decisionsPart({ facts, decisions, acted: { observation } }: Outcome): Part {
  const { components, plan, cloud, harms, objection } = decisions;
  const { cluster, role, state, inputs } = facts;
  const ofRules = (["unanswered-by-cloud", "invalid-to-server", "login-unconfirmed"] as const).flatMap((rule) => {
    const kept = [...components.values()].find((it) => it.kind === "keep" && it.rule === rule);
    return kept?.kind === "keep" ? kept.why : [];
  });
  const ofHarms = unconfirmed(harms).map((harm) => harmFinding(harm, facts));
  const held = [...ofRules, ...ofHarms.filter(({ message }) => message !== objection?.message)];
  const naming = observation && namingOf(facts, { observation });
  const cure = "set it back, or run confirm-change to dismiss this";
  return {
    findings: [cluster?.wanted?.finding ?? [], held, cloud.findings, plan ? rollbackFindings(plan, naming) : []].flat(),
    notices: [
      ...cloud.notices,
      ...standingLosses(state).map(({ message }): Notice => ({ reason: "ConsentedLoss", message, cure })),
      ...[...(plan?.records.values() ?? [])].flatMap((it) =>
        sparingNotice(it.current.access, inputs.controls.verifiesCredentials),
      ),
    ],
    runAgainAt: role.isLeader ? held.map(nextTryOf) : [],
  };
}

/** A refusal's own message gives only its cause, since it is mostly shown after the name of an object. */
function namingTheServer(fault: Finding): Finding {
  return fault.reason === "ApiRefused"
    ? { ...fault, message: `the API server refused a request: ${fault.message}` }
    : fault;
}
