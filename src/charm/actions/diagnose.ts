import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import type { Notice } from "../../base/notice.ts";
import { inOrder } from "../../base/notice.ts";
import { sanitize } from "../../base/redact.ts";
import { attemptAsync } from "../../base/result.ts";
import { counted, nameSome } from "../../base/text.ts";
import type { Results } from "../../framework/index.ts";
import { recentRestarts } from "../../health/restarts.ts";
import { desiredIn, having } from "../../kube/diff.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Field } from "../../openstack/fields.ts";
import { listDependents } from "../components/dependents.ts";
import type { Login } from "../login/login.ts";
import { tryLogin } from "../login/login.ts";
import type { LoginPolicy } from "../login/policy.ts";
import { isDue } from "../login/policy.ts";
import { loginRisks } from "../login/risks.ts";
import { previewOfBalancers } from "../preview/load-balancers.ts";
import { checkStep } from "../reconcile/check-step.ts";
import { roleOf } from "../reconcile/gate.ts";
import type { Hook } from "../reconcile/hook.ts";
import { RECONCILE_MS, reconcile } from "../reconcile/reconcile.ts";
import type { ReconcileResult } from "../reconcile/result.ts";
import { numbered } from "./numbered.ts";

const MOST_FINDINGS = 20;
const MOST_NAMES = 10;
const MOST_LINES = 50;

/** Reports every finding in full. The cluster, the status and the watcher stay as they are. */
export async function diagnose(hook: Hook): Promise<Results> {
  const { model, inputs, inventory } = hook;
  const first = await reconcile(hook, { write: false });
  const triesLogins = roleOf(model, inputs.controls).isLeader && inputs.controls.verifiesCredentials;
  const known = answersIn(hook, first);
  const logins = triesLogins ? await withFreshLogins(hook, first) : first;
  const [unhealthy] = await Promise.all([
    unhealthyBalancers(hook, { ...first, login: logins.login }),
    logins.login?.attempt?.value &&
      checkStep(hook, { login: logins.login, change: {} }, first.cluster, "always", new Deadline(RECONCILE_MS)),
  ]);
  // A large cluster is dear to read, and the same answers from the cloud would give the same findings.
  const result = answersIn(hook, logins) === known ? first : await reconcile(hook, { write: false });
  const notices = inOrder([...result.notices, ...unhealthy]);
  const { status, findings, cluster } = result;
  const client = cluster.observation && cluster.client?.until(new Deadline(RECONCILE_MS));
  const served =
    client && (await attemptAsync(() => listDependents(client, inventory.components, inputs.spec?.settings)));
  const whyUnknown = served?.finding?.message ?? (inputs.hasCluster && !client && "the cluster cannot be read");
  const { application } = model.environment;
  const shown = findings
    .slice(0, MOST_FINDINGS)
    .map((it) => ({ ...it, next: it.next ?? nextCommand(it, application) }));
  return {
    status: status.name,
    message: status.message,
    checked: checked(hook, result, logins).join("\n"),
    count: findings.length,
    findings: numbered(shown.map((finding) => ({ status: finding.severity, ...inFull(finding) }))),
    notices: numbered(notices.slice(0, MOST_FINDINGS).map((notice) => ({ ...inFull(notice), ...failingIn(notice) }))),
    restarts: lines(cluster.observation && recentRestarts(cluster.observation.snapshot)),
    "cluster-name": hook.store.state.identity?.["cluster-name"],
    releases:
      cluster.observation &&
      `Kubernetes 1.${cluster.observation.minor}, OpenStack programs ${cluster.assessment?.version || "none"}`,
    "notice-count": notices.length,
    credentials: inputs.spec && describeLogin(inputs.spec.credentials),
    risks: inputs.spec && lines(loginRisks(inputs.spec.credentials, logins.login?.outcome?.account)),
    "left-after-removal": whyUnknown ? `unknown: ${whyUnknown}` : lines(served?.value),
  };
}

type Logins = Pick<ReconcileResult, "login" | "runningLogin">;

async function withFreshLogins({ store }: Hook, { login, runningLogin }: Logins): Promise<Logins> {
  const deadline = new Deadline(RECONCILE_MS);
  const check = async (known: Login, policy: LoginPolicy): Promise<Login> =>
    isDue(known.outcome, policy, Date.now()) ? (await store.keep(tryLogin(known, store.state, deadline))).login : known;
  const running = runningLogin && (await check(runningLogin, "always"));
  if (!login || running?.isConfigured) return { login: login && running, runningLogin: running };
  // Configured credentials that were refused wait their hour, unless provisioning is down and they are the only hope.
  const policy = running?.outcome?.state === "refused" ? "unless-accepted" : "when-due";
  return { login: await check(login, running ? policy : "always"), runningLogin: running };
}

function answersIn({ store }: Hook, { login, runningLogin }: Logins): string {
  const answers = [runningLogin, login].map((it) => ({ ...it?.outcome, at: undefined, dueAt: undefined }));
  return JSON.stringify([answers, { ...store.state.outcomes.cloud, dueAt: undefined }]);
}

/** The status shows a balancer as its last check found it. This looks now, if a login has been tried anyway. */
async function unhealthyBalancers(hook: Hook, { verifiedSpec, login, findings }: ReconcileResult): Promise<Notice[]> {
  if (!login?.attempt?.value || !hook.store.state.outcomes.balancers) return [];
  const previews = await previewOfBalancers(
    hook.model,
    { ...hook.inputs, spec: verifiedSpec, login, store: hook.store },
    new Deadline(RECONCILE_MS),
  );
  const isKnown = findings.some(({ reason }) => reason.startsWith("Balancer"));
  return previews.flatMap(({ refusal }) => (refusal && !isKnown ? { ...refusal, reason: "BalancerUnhealthy" } : []));
}

function failingIn({ failing }: Notice): Results {
  return {
    fault: failing?.fault,
    count: failing?.objects.length,
    objects: failing && nameSome(failing.objects, MOST_NAMES),
  };
}

/** Each field of the login, and where it comes from. */
function describeLogin({ login, origins = {} }: Credentials): string {
  const shown = (field: string, value: string): string =>
    /password|secret|-ca$/.test(field) ? "(hidden)" : sanitize(value, 100);
  return Object.entries(login)
    .map(([field, value]) => `${field}: ${shown(field, value)}, from ${origins[field as Field]}`)
    .join("\n");
}

function lines(texts: readonly string[] = []): string | undefined {
  const rest = texts.length - MOST_LINES;
  return [...texts.slice(0, MOST_LINES), ...(rest > 0 ? [`(+${rest} more)`] : [])].join("\n") || undefined;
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
    events: lines(events),
    log: lines(log),
    since: time(since),
    "retry-at": time(retryAt),
    next,
  };
}

function checked(hook: Hook, { cluster }: ReconcileResult, { login, runningLogin }: Logins): string[] {
  const { findings } = hook.inputs;
  const { client, observation, changes, assessment } = cluster;
  const checks = [`options and relation data: ${findings.length === 0 ? "valid" : counted(findings.length, "fault")}`];
  if (runningLogin) checks.push(`login that the cluster runs on: ${loginLine(hook, runningLogin)}`);
  if (login && login.digest !== runningLogin?.digest) checks.push(`configured login: ${loginLine(hook, login)}`);
  if (!client || !observation || !assessment)
    return [...checks, `cluster: ${client ? "could not be read" : "no access"}`];
  const { nodes, pods } = observation.snapshot;
  const objects =
    changes && !cluster.plan?.isHeld
      ? `${having(changes, "correct", "max-unavailable").length}/${desiredIn(changes).length} as rendered`
      : "not compared while the input is held back";
  return [
    ...checks,
    `cluster: read through ${client.connection.access.source}, with ${counted(nodes.length, "node")} and ${counted(pods.length, "pod")} of ours`,
    `objects: ${objects}`,
    `settled pods: ${assessment.summary.join("; ")}`,
  ];
}

function loginLine({ model, inputs }: Hook, { outcome, attempt }: Login): string {
  if (!inputs.controls.verifiesCredentials) return "not tried, as verify-credentials is off";
  if (attempt?.finding) return attempt.finding.message;
  if (!outcome) return model.isLeader ? "not tried" : "not tried; only the leader logs in";
  return `${outcome.finding?.message ?? "accepted by Keystone"} at ${new Date(outcome.at).toISOString()}`;
}
