import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { inOrder } from "../../base/notice.ts";
import type { Reason } from "../../base/reasons.ts";
import { namesSecret, sanitize } from "../../base/redact.ts";
import { attemptAsync } from "../../base/result.ts";
import { counted, nameSome } from "../../base/text.ts";
import type { Action, Results, Status } from "../../framework/index.ts";
import { recentRestarts } from "../../health/restarts.ts";
import { desiredIn, having } from "../../kube/diff.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Field } from "../../openstack/fields.ts";
import { outageOf } from "../cloud-check/services.ts";
import { listDependents } from "../components/dependents.ts";
import { isDiagnoseParams } from "../generated/actions.ts";
import type { Login } from "../login/login.ts";
import { loginRisks } from "../login/risks.ts";
import { previewOfBalancers } from "../preview/load-balancers.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS, reconcile } from "../reconcile/reconcile.ts";
import { MEANINGS, NOTICE_MEANINGS } from "./meanings.ts";
import { numbered, someLines } from "./numbered.ts";

const MOST_FINDINGS = 20;
const MOST_NAMES = 10;
const OF_LOGIN: readonly Reason[] = [
  "ProvisioningDown",
  "LoginRefused",
  "CatalogIncomplete",
  "CloudCertificate",
  "CloudForbids",
  "WrongProject",
  "ClientsUnserved",
];

/** Reports every finding in full. The cluster, the status and the watcher stay as they are. */
export async function diagnose(hook: Hook, action: Action): Promise<Results> {
  const { all } = action.params(isDiagnoseParams);
  const { model, inputs, footprint } = hook;
  // The cluster, the logins and the cloud each get their own time, as any of them may be the one that hangs.
  const result = await reconcile(hook, { intent: "look", login: "both" }, new Deadline(3 * RECONCILE_MS));
  const notices = inOrder([...result.notices, ...(await unhealthyBalancers(hook, result))]);
  const { status, findings, observation, assessment } = result;
  // In an incident, what does not bear on it would bury what does. A user's own mistake is no incident.
  const isCalm = all || (findings.length === 0 && notices.every(({ failing }) => !failing || failing.fault === "user"));
  const showsLogin = isCalm || findings.some(({ reason }) => OF_LOGIN.includes(reason));
  const client = isCalm && observation && result.client?.until(new Deadline(RECONCILE_MS));
  const served = client
    ? await attemptAsync(() => listDependents(client, footprint.components, inputs.spec?.settings))
    : undefined;
  const whyUnknown =
    served?.finding?.message ?? (isCalm && inputs.hasCluster && !client && "the cluster cannot be read");
  const { application } = model.environment;
  const shown = findings
    .slice(0, MOST_FINDINGS)
    .map((it) => ({ ...it, next: it.next ?? nextCommand(it, application) }));
  return {
    summary: summaryOf(shown[0], notices[0], status),
    next: (shown[0] ?? notices[0])?.next,
    status: status.name,
    message: status.message,
    checked: checked(hook, result).join("\n"),
    count: findings.length,
    findings: numbered(shown.map((finding) => ({ status: finding.severity, ...inFull(finding) }))),
    notices: numbered(notices.slice(0, MOST_FINDINGS).map((notice) => ({ ...inFull(notice), ...failingIn(notice) }))),
    restarts: someLines(observation && recentRestarts(observation.snapshot)),
    "cluster-name": hook.state.identity?.["cluster-name"],
    releases: observation && `Kubernetes 1.${observation.minor}, OpenStack programs ${assessment?.version || "none"}`,
    "notice-count": notices.length,
    credentials: showsLogin ? inputs.spec && describeLogin(inputs.spec.credentials) : undefined,
    risks: inputs.spec && someLines(loginRisks(inputs.spec.credentials, result.login?.outcome?.account)),
    "left-after-removal": whyUnknown ? `unknown: ${whyUnknown}` : someLines(served?.value),
  };
}

/** What the worst finding or the first notice means for users, and what to do. */
function summaryOf(finding: Finding | undefined, notice: Notice | undefined, { name }: Status): string {
  const words = ({ brief, message, cure }: Finding | Notice, [meaning, advice]: readonly string[]): string =>
    `The charm is ${name}: ${brief ?? message}. ${meaning} ${cure ? `To do: ${cure}.` : advice}`.replaceAll("`", "");
  if (finding) return words(finding, MEANINGS[finding.reason].slice(1));
  return notice ? words(notice, NOTICE_MEANINGS[notice.reason]) : "All is well.";
}

/** The status shows a balancer as its last check found it. This looks now, if a login has been tried anyway. */
async function unhealthyBalancers(hook: Hook, { decisions, login, findings }: Reconciled): Promise<Notice[]> {
  if (!login?.attempt?.value || !hook.state.outcomes.balancers) return [];
  const previews = await previewOfBalancers(hook, decisions.verifiedSpec, new Deadline(RECONCILE_MS));
  const isKnown = findings.some(({ reason }) => reason.startsWith("Balancer"));
  return previews.flatMap(({ refusal }) => (refusal && !isKnown ? { ...refusal, reason: "BalancerUnhealthy" } : []));
}

function failingIn({ failing, detail }: Notice): Results {
  return {
    "openstack-says": failing && detail,
    fault: failing?.fault,
    count: failing?.count ?? failing?.objects.length,
    objects: failing && nameSome(failing.objects, MOST_NAMES),
  };
}

/** Each field of the login, and where it comes from. */
function describeLogin({ login, origins = {} }: Credentials): string {
  const shown = (field: string, value: string): string =>
    namesSecret(field) || field.endsWith("-ca") ? "(hidden)" : sanitize(value, 100);
  return Object.entries(login)
    .map(([field, value]) => `${field}: ${shown(field, value)}, from ${origins[field as Field]}`)
    .join("\n");
}

/** The command to suggest for a finding that is about no object of the cluster. */
function nextCommand({ reason }: Finding, application: string): string {
  switch (reason) {
    case "InvalidOption":
    case "NotInCloud":
    case "ZoneMismatch":
    case "MissingCredentials":
    case "ApiUnauthorized":
    case "ApiCertificate":
      return `juju config ${application}`;
    case "SecretNotGranted":
      return "juju secrets";
    case "ProvisioningDown":
    case "LoginRefused":
    case "CatalogIncomplete":
    case "CloudCertificate":
    case "CloudUnreachable":
      return `juju run ${application}/leader refresh-credentials`;
    case "BalancerFailed":
    case "BalancerChangeRefused":
    case "BalancerPending":
      return "openstack loadbalancer list";
    case "ApiUnreachable":
      return "kubectl get --raw '/readyz?verbose'";
    case "ApiRefused":
      return "kubectl -n kube-system auth can-i --list";
    default:
      return "juju status --relations";
  }
}

function inFull({
  reason,
  message,
  cure,
  object,
  nodes,
  pods,
  events,
  log,
  next,
  since,
  retryAt,
}: Finding | Notice): Results {
  const time = (at: number | undefined): string | undefined => (at ? new Date(at).toISOString() : undefined);
  const some = (names: readonly string[] = []): string | undefined =>
    nameSome(names.toSorted(), MOST_NAMES) || undefined;
  return {
    reason,
    message,
    cure,
    object,
    nodes: some(nodes),
    pods: some(pods),
    events: someLines(events),
    log: someLines(log),
    since: time(since),
    "retry-at": time(retryAt),
    next,
  };
}

function checked(hook: Hook, result: Reconciled): string[] {
  const { findings } = hook.inputs;
  const { client, observation, changes, assessment, login, runningLogin } = result;
  const checks = [`options and relation data: ${findings.length === 0 ? "valid" : counted(findings.length, "fault")}`];
  if (runningLogin) checks.push(`login that the cluster runs on: ${loginLine(hook, runningLogin)}`);
  if (login && login.digest !== runningLogin?.digest) checks.push(`configured login: ${loginLine(hook, login)}`);
  for (const [name, { host, fault }] of Object.entries(hook.state.outcomes.services ?? {}))
    checks.push(fault?.message ?? `${name} ${host}: answers`);
  if (!client || !observation || !assessment)
    return [...checks, `cluster: ${client ? "could not be read" : "no access"}`];
  const { nodes, pods } = observation.snapshot;
  const objects =
    changes && result.decisions.plan?.input
      ? `${having(changes, "correct", "max-unavailable").length}/${desiredIn(changes).length} as rendered`
      : "not compared while the input is held back";
  return [
    ...checks,
    `cluster: read through ${client.connection.access.source}, with ${counted(nodes.length, "node")} and ${counted(pods.length, "pod")} of ours`,
    `objects: ${objects}`,
    `settled pods: ${assessment.summary.join("; ")}`,
  ];
}

function loginLine({ model, inputs, state }: Hook, { outcome, attempt }: Login): string {
  if (!inputs.controls.verifiesCredentials) return "not tried, as verify-credentials is off";
  // Advice for a machine that cannot reach Keystone is wrong where it could before.
  const words = ({ message, brief }: Finding): string => (outageOf(state.outcomes.services) && brief) || message;
  if (attempt?.finding) return words(attempt.finding);
  if (!outcome) return model.isLeader ? "not tried" : "not tried; only the leader logs in";
  return `${outcome.finding ? words(outcome.finding) : "accepted by Keystone"} at ${new Date(outcome.at).toISOString()}`;
}
