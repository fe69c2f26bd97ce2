import { attempt, type Finding } from "../../base/finding.ts";
import { counted, nameSome } from "../../base/text.ts";
import type { Results } from "../../framework/action.ts";
import { having } from "../../kube/compare.ts";
import type { Context } from "../context.ts";
import { dependents } from "../dependents.ts";
import type { Login } from "../login.ts";
import { type Report, runPass } from "../pass.ts";
import { partsOf } from "../render.ts";
import { passAndShow } from "./common.ts";

const MOST_FINDINGS = 20;
const MOST_NAMES = 10;

export async function diagnose(context: Context): Promise<Results> {
  const { running, login } = await runPass(context, { write: false });
  if (context.leads && context.config["verify-credentials"]) {
    context.renew();
    await running?.check("always");
    // With provisioning down, credentials that were held back are the only hope, so they need not wait their hour.
    const isDown = running?.outcome?.state === "refused";
    if (login !== running) await login?.check(isDown ? "refused" : running ? "when-due" : "always");
  }
  const report = await passAndShow(context, { write: false });
  const { status, findings, cluster } = report;
  const served = cluster && (await attempt([], () => dependents(cluster.client, partsOf(context))));
  const shown = findings.slice(0, MOST_FINDINGS);
  return {
    status: status.name,
    message: status.message,
    checked: checked(context, report, running).join("\n"),
    count: findings.length,
    // Juju sorts keys as text.
    findings: Object.fromEntries(
      shown.map((finding, index) => [`${index + 1}`.padStart(shown.length > 9 ? 2 : 1, "0"), inFull(finding)]),
    ),
    "left-after-removal": served?.length
      ? [...served.slice(0, 50), ...(served.length > 50 ? [`(+${served.length - 50} more)`] : [])].join("\n")
      : undefined,
  };
}

function inFull({ severity, reason, message, cure, object, nodes, pods, events, log, next }: Finding): Results {
  const some = (names: readonly string[] = []): string | undefined => nameSome(names, MOST_NAMES) || undefined;
  const lines = (texts: readonly string[] = []): string | undefined => texts.join("\n") || undefined;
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

function checked(context: Context, { cluster, examination, login }: Report, running: Login | undefined): string[] {
  const { inputs, access } = context;
  const lines = [
    `options and relation data: ${inputs.findings.length === 0 ? "valid" : counted(inputs.findings.length, "fault")}`,
  ];
  if (running) lines.push(`login that the cluster runs on: ${loginLine(context, running)}`);
  if (login && login.digest !== running?.digest) lines.push(`configured login: ${loginLine(context, login)}`);
  if (!cluster || !examination) return [...lines, `cluster: ${access ? "could not be read" : "no access"}`];
  const { compared, desired } = cluster;
  const { nodes, pods } = cluster.world.snapshot;
  return [
    ...lines,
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
