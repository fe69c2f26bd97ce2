import { attempt, blocked, type Finding, waiting, worstFirst } from "../base/finding.ts";
import { counted } from "../base/text.ts";
import type { Status } from "../framework/status.ts";
import { apiFault } from "../kube/errors.ts";
import { introduce } from "../relations/certificates.ts";
import { requestToken } from "../relations/kube-control.ts";
import { announce } from "../relations/loadbalancer.ts";
import { type BalancerReport, serveBalancers } from "./balancers.ts";
import { serveClients } from "./clients.ts";
import { Cluster } from "./cluster.ts";
import type { Context } from "./context.ts";
import { type Examination, examine } from "./examine.ts";
import type { Wishes } from "./inputs.ts";
import { Login, preflight, type Urgency } from "./login.ts";
import { peersOf } from "./memory.ts";
import { runningCredentials, runningLogin, withConsequences } from "./running-login.ts";
import { statusOf } from "./status.ts";

const SERVED_ENDPOINTS = ["clients", "credentials", "lb-consumers", "loadbalancer"];

export interface Manner {
  /** Without it, the pass only looks. */
  readonly write: boolean;
  /** Without it, the pass never logs in. */
  readonly login?: Urgency;
  /** For a follower in an action, which cannot see the leader's outcomes change: go by the cluster instead. */
  readonly trustCluster?: boolean;
}

export interface Report {
  /** Worst first. */
  readonly findings: readonly Finding[];
  readonly status: Status;
  /** The wishes, if they are valid and their login has passed. */
  readonly proven?: Wishes;
  readonly login?: Login;
  readonly running?: Login;
  /** Set once the cluster has been read. */
  readonly cluster?: Cluster;
  readonly examination?: Examination;
}

/** The one way through: verify the login, then serve the cloud's relations and the cluster side by side. */
export async function runPass(context: Context, manner: Manner): Promise<Report> {
  const { model, memory, config, inputs, leads } = context;
  const { wishes } = inputs;
  if (leads) memory.saveIdentity();
  if (manner.write) greetRelations(context);
  const findings = [...inputs.findings];
  if (!memory.identity) findings.push(waiting("AwaitingLeader", "waiting for the leader's first hook"));

  const login = wishes && memory.identity && new Login(context, "login", wishes);
  const verdict = login && wishes && (await preflight(context, login, wishes, manner.login));
  const objection =
    manner.trustCluster && inputs.hasCluster && verdict?.reason === "AwaitingLeader" ? undefined : verdict;
  const proven = login && !objection ? wishes : undefined;
  const [balancers, { cluster, examination }] = await Promise.all([
    proven && login && serveBalancers(context, proven, login, manner.write),
    visitCluster(context, proven, manner.write, findings),
  ]);
  const account = config["verify-credentials"] ? login?.outcome?.account : undefined;
  if (proven && !verdict) findings.push(...serveClients(context, proven, account, manner.write));

  const running = cluster && (await checkRunningLogin(context, cluster, login, manner.login));
  findings.push(
    ...withConsequences(objection, login, running),
    ...(balancers?.findings ?? []),
    ...(examination?.findings ?? []),
  );
  if (!inputs.hasCluster && SERVED_ENDPOINTS.every((endpoint) => model.relations(endpoint).length === 0)) {
    findings.push(
      blocked("NoClusterAccess", "no cluster access: relate kube-control, or set kubeconfig-secret or kubeconfig"),
    );
  }
  if (findings.some(({ reason }) => reason === "AwaitingLeader")) findings.push(...missingPeerRelation(context));
  return {
    findings: worstFirst(findings),
    status: statusOf(findings, summaryOf(context, examination, balancers), config.paused),
    proven,
    login,
    running,
    cluster,
    examination,
  };
}

/** Juju 4 makes peer relations only with the application, so after a refresh from the old charm a follower never hears from the leader. */
function missingPeerRelation({ model }: Context): Finding[] {
  const { jujuVersion, event, unit } = model.environment;
  const isEarly = event.name === "install" || event.name.endsWith("-relation-created");
  if (model.isLeader || peersOf(model) || isEarly || Number.parseInt(jujuVersion, 10) < 4) return [];
  const next = `juju remove-unit ${unit}`;
  const message = `Juju 4 adds no peer relation in a refresh, so only the leader can work; run: ${next}`;
  return [blocked("NoPeerRelation", message, { next })];
}

/** What the other side needs before it sends anything. It depends on no input. */
function greetRelations({ model, leads }: Context): void {
  const { unit } = model.environment;
  for (const relation of model.relations("kube-control")) requestToken(relation, unit);
  for (const relation of model.relations("certificates")) introduce(relation, unit);
  if (leads) for (const relation of model.relations("lb-consumers")) announce(relation);
}

/** Bad input skips the converge, but the cluster is still judged. */
async function visitCluster(
  context: Context,
  wishes: Wishes | undefined,
  write: boolean,
  findings: Finding[],
): Promise<Pick<Report, "cluster" | "examination">> {
  const { inputs, config, leads } = context;
  const client = await context.client();
  const faults: Finding[] = [];
  const cluster = client && (await attempt(faults, () => Cluster.read(context, client)));
  // Old pods may still log the password that a converge is about to replace.
  if (cluster) await runningCredentials(cluster.objects);
  await attempt(faults, async () => {
    if (!cluster || !wishes || !inputs.hints) return;
    await cluster.plan(wishes, inputs.hints);
    if (write && leads && !config.paused) await cluster.converge();
  });
  findings.push(
    ...faults.map((fault) =>
      fault.reason === "ApiRefused"
        ? { ...fault, message: `the API server refused a request: ${fault.message}` }
        : fault,
    ),
  );
  // After a request that failed, what we hold may be from before a write.
  return { cluster, examination: cluster && !apiFault(faults) ? await examine(context, cluster) : undefined };
}

/** The login that the cluster runs on. While changed credentials are held back, it gets the daily check too. */
async function checkRunningLogin(
  context: Context,
  cluster: Cluster,
  configured: Login | undefined,
  urgency: Urgency | undefined,
): Promise<Login | undefined> {
  if (!context.config["verify-credentials"] || !context.memory.identity) return undefined;
  const credentials = await runningCredentials(cluster.objects);
  const running = credentials && (await runningLogin(context, credentials, configured));
  if (running?.outcome && running !== configured && context.leads && urgency) await running.check(urgency);
  return running;
}

/** What an active status says. */
function summaryOf(
  { model, inputs }: Context,
  examination: Examination | undefined,
  balancers: BalancerReport | undefined,
): string[] {
  const clients = model.relations("clients").length;
  const served = [
    clients > 0 && counted(clients, "client"),
    balancers?.count && counted(balancers.count, "load balancer"),
  ].filter(Boolean);
  const cluster = examination?.summary ?? ["no cluster access, so only serving relations"];
  return [...cluster, served.join(", "), ...inputs.notes].filter(Boolean);
}
