import { attempt, type Finding } from "../../base/finding.ts";
import { counted, nameSome } from "../../base/text.ts";
import type { Results } from "../../framework/action.ts";
import { having } from "../../kube/compare.ts";
import type { Context } from "../context.ts";
import { dependentsOf } from "../dependents.ts";
import type { Login } from "../login.ts";
import { type Report, runPass } from "../pass.ts";

const MOST_FINDINGS = 20;
const MOST_NAMES = 10;
const MOST_LINES = 50;

/** It only looks: the cluster, the status and the watcher stay as they are. */
export async function diagnose(context: Context): Promise<Results> {
  const first = await runPass(context, { write: false });
  const report = context.leads && context.config["verify-credentials"] ? await withFreshLogins(context, first) : first;
  const { status, findings, cluster } = report;
  const unread: Finding[] = [];
  const served = cluster && (await attempt(unread, () => dependentsOf(context, cluster.client)));
  const whyUnknown = unread[0]?.message ?? (context.inputs.hasCluster && !cluster && "the cluster cannot be read");
  const { application } = context.model.environment;
  const shown = findings
    .slice(0, MOST_FINDINGS)
    .map((it) => ({ ...it, next: it.next ?? nextCommand(it, application) }));
  return {
    status: status.name,
    message: status.message,
    checked: checked(context, report, first).join("\n"),
    count: findings.length,
    // Juju sorts keys as text.
    findings: Object.fromEntries(
      shown.map((finding, index) => [`${index + 1}`.padStart(shown.length > 9 ? 2 : 1, "0"), inFull(finding)]),
    ),
    "left-after-removal": whyUnknown ? `unknown: ${whyUnknown}` : lines(served),
  };
}

async function withFreshLogins(context: Context, report: Report): Promise<Report> {
  const { running, login } = report;
  const answers = (): string =>
    JSON.stringify([running, login].map((it) => [it?.outcome?.state, it?.outcome?.finding, it?.outcome?.account]));
  const before = answers();
  context.renew();
  await running?.check("always");
  // With provisioning down, credentials that were held back are the only hope, so they need not wait their hour.
  const isDown = running?.outcome?.state === "refused";
  if (login !== running) await login?.check(isDown ? "refused" : running ? "when-due" : "always");
  context.renew();
  // A large cluster is dear to read, and the same answers would give the same findings.
  return answers() === before ? report : runPass(context, { write: false });
}

function lines(texts: readonly string[] = []): string | undefined {
  const rest = texts.length - MOST_LINES;
  return [...texts.slice(0, MOST_LINES), ...(rest > 0 ? [`(+${rest} more)`] : [])].join("\n") || undefined;
}

/** For a finding that is about no object of the cluster. */
function nextCommand({ reason }: Finding, application: string): string {
  switch (reason) {
    case "InvalidOption":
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

function inFull({ severity, reason, message, cure, object, nodes, pods, events, log, next }: Finding): Results {
  const some = (names: readonly string[] = []): string | undefined =>
    nameSome(names.toSorted(), MOST_NAMES) || undefined;
  return {
    status: severity,
    reason,
    message,
    cure,
    object,
    nodes: some(nodes),
    pods: some(pods),
    events: lines(events),
    log: lines(log),
    next,
  };
}

function checked(context: Context, { cluster, examination }: Report, { login, running }: Report): string[] {
  const { inputs, access } = context;
  const checks = [
    `options and relation data: ${inputs.findings.length === 0 ? "valid" : counted(inputs.findings.length, "fault")}`,
  ];
  if (running) checks.push(`login that the cluster runs on: ${loginLine(context, running)}`);
  if (login && login.digest !== running?.digest) checks.push(`configured login: ${loginLine(context, login)}`);
  if (!cluster || !examination) return [...checks, `cluster: ${access ? "could not be read" : "no access"}`];
  const { compared, desired } = cluster;
  const { nodes, pods } = cluster.world.snapshot;
  return [
    ...checks,
    `cluster: read through ${access?.source}, with ${counted(nodes.length, "node")} and ${counted(pods.length, "pod")} of ours`,
    `objects: ${compared ? `${having(compared, "correct", "pace").length}/${desired?.length} as rendered` : "not compared while the input is held back"}`,
    `settled pods: ${examination.summary.join("; ")}`,
  ];
}

function loginLine({ leads, config }: Context, { outcome, failure }: Login): string {
  if (!config["verify-credentials"]) return "not tried, as verify-credentials is off";
  if (failure) return failure.message;
  if (!outcome) return leads ? "not tried" : "not tried; only the leader logs in";
  return `${outcome.finding?.message ?? "accepted by Keystone"} at ${new Date(outcome.at).toISOString()}`;
}
