import { Deadline } from "../base/deadline.ts";
import { type Finding, FindingError, hasReason, waiting, worstFirst } from "../base/finding.ts";
import { parseJson } from "../base/json.ts";
import { Problem, withCure } from "../base/problem.ts";
import type { Reason } from "../base/reasons.ts";
import { registeredSecrets, registerSecret } from "../base/redact.ts";
import { attemptAsync, type Result } from "../base/result.ts";
import { nameSome } from "../base/text.ts";
import { type Action, ActionFailure, type Model, type Results, type Status } from "../framework/index.ts";
import { KubeClient } from "../kube/client.ts";
import { shortName } from "../kube/objects.ts";
import { applicationLabels, type Owner, selectorOf } from "../kube/owner.ts";
import { restartPods } from "../kube/restart.ts";
import { KubeWriter, type Write } from "../kube/writer.ts";
import type { Verdict, WatchTarget } from "../watcher/protocol.ts";
import { ensureWatcher, stopWatcher } from "../watcher/supervisor.ts";
import { unreadable } from "../watcher/verdict.ts";
import { type Cluster, type Home, homeOf } from "./cluster.ts";
import { manifestsOf } from "./manifests.ts";
import { type Judged, runPass, type Site, watchTarget } from "./pass.ts";
import { recordPlace } from "./record.ts";
import { leftBy, removeAndWait } from "./removal.ts";
import { announceRollout, statusOf } from "./status.ts";
import { sweeperOf } from "./sweeper.ts";
import { failure, pollUntil, requireStaying, tryAgain } from "./wait.ts";
import { doingWithoutWatcher } from "./watching.ts";

const PASS_MS = 18_000;
/** For each of `stop` and `remove`, so that both end within five minutes. */
const REMOVAL_MS = 140_000;
const DEFAULT_TIMEOUT_S = 600;
/** The unit's state keeps the last access that worked, since the relation or secret that gave it may be gone by `stop`. */
const LAST_HOME = "framework-workloads-home";

export interface WorkloadsOptions {
  /** Which cluster. By default the one whose pod this unit runs in. */
  readonly cluster?: () => Cluster;
  /** The objects that should exist, in lists of any depth. If it throws a `Problem`, the objects stay as they are. */
  readonly render: () => unknown;
  /** Objects of these kinds hold users' data, so they are pruned and removed only if they are named here. */
  readonly alsoDelete?: readonly (
    | "PersistentVolumeClaim"
    | "PersistentVolume"
    | "Namespace"
    | "CustomResourceDefinition"
  )[];
}

/** How one pass has ended. */
interface Outcome extends Partial<Pick<Judged, "workloads">> {
  readonly status: Status;
  readonly findings: readonly Finding[];
  /** The fault of the charm's own inputs, which only a hook can end. */
  readonly problem?: Finding;
  /** Unset if there is no cluster to watch. */
  readonly watch?: { readonly target?: WatchTarget; readonly verdict: Verdict; readonly unfinished: boolean };
}

/** The Kubernetes objects of one application. The leader writes them, and every unit judges them. A charm has one. */
export class Workloads {
  readonly #model: Model;
  readonly #options: WorkloadsOptions;
  readonly #owner: Owner;
  #client: KubeClient | undefined;

  constructor(model: Model, options: WorkloadsOptions) {
    this.#model = model;
    this.#options = options;
    const { environment } = model;
    this.#owner = { labels: applicationLabels(environment), rivalLabels: [], manager: environment.application };
  }

  /** Applies and prunes the objects, and gives their true status. A watcher runs a hook whenever that would change. */
  async reconcile(): Promise<Status[]> {
    if (this.#model.isLeaving) {
      await stopWatcher(this.#model.environment);
      return [{ name: "maintenance", message: "this unit is being removed" }];
    }
    const outcome = await this.#pass();
    await this.#orderWatcher(outcome);
    return [outcome.status];
  }

  /** Returns once every pod runs the configuration that is current now, even if no hook has seen it. `timeout` is in seconds. */
  waitReady(action: Action, { timeout = DEFAULT_TIMEOUT_S }: { readonly timeout?: number } = {}): Promise<Results> {
    const model = this.#model;
    requireStaying(model);
    return pollUntil(model, action, new Deadline(timeout * 1000), {
      poll: () => this.#pass(),
      show: (outcome) => this.#show(outcome),
      conclude: (outcome, timedOut) => concludeWait(outcome, timedOut ? timeout : undefined),
    });
  }

  /** Replaces every pod, and then waits as `waitReady` does. Leader only. */
  async rollout(action: Action, options: { readonly timeout?: number } = {}): Promise<Results> {
    const model = this.#model;
    requireStaying(model);
    if (!model.isLeader)
      throw new ActionFailure(`only the leader writes; run this on ${model.environment.application}/leader`);
    const outcome = await this.#pass();
    // The new pods must read the current configuration, so whatever keeps that from the cluster stops the restart.
    const obstacle = outcome.findings.find(({ isFromAssessment }) => !isFromAssessment);
    const { workloads = [] } = outcome;
    const rolling = workloads.map(({ metadata }) =>
      waiting("RollingOut", `${metadata.name} is rolling out: restarting its pods`),
    );
    await this.#show(obstacle || rolling.length === 0 ? outcome : { ...outcome, status: statusOf(rolling) });
    if (obstacle) throw failure(obstacle, {}, "nothing was restarted: ");
    const writer = this.#writer(await this.#connect(this.#home()));
    for (const workload of workloads) await restartPods(writer, workload);
    return this.waitReady(action, options);
  }

  /** On the last unit, deletes the objects and waits until they and their pods are gone. What stays is a `Problem`. */
  async remove(): Promise<void> {
    const model = this.#model;
    await stopWatcher(model.environment);
    if (!model.isLeaving || model.plannedUnits > 0) return;
    const homes = [orProblem(() => this.#home()).value ?? [], this.#lastHome() ?? []].flat();
    const [home] = homes;
    if (!home) return;
    const deadline = new Deadline(REMOVAL_MS);
    const clients = await Promise.all(homes.map(({ access }) => KubeClient.connect(access, deadline)));
    const sweeper = sweeperOf(this.#placeAt(home));
    const removal = await removeAndWait(model, clients, deadline, sweeper);
    if (removal.progress !== "done") {
      const cure = `delete what has the labels ${selectorOf(this.#owner.labels)}`;
      throw new Problem(`removal did not finish; ${leftBy(removal, sweeper)}`, { cure });
    }
    const kept = removal.seen?.left.kept.map(shortName) ?? [];
    if (kept.length > 0) model.log("WARNING", `these stay, since they may hold data: ${nameSome(kept, 20)}`);
  }

  async #pass(): Promise<Outcome> {
    const model = this.#model;
    const { value: home, finding: noAccess } = orProblem(() => this.#home());
    if (!home) return { status: statusOf([noAccess]), findings: [noAccess], problem: noAccess };
    const { value: manifests, finding: problem } = orProblem(() => manifestsOf(this.#options.render()));
    const site = { ...this.#placeAt(home), client: await this.#connect(home) };
    const writing = { writer: this.#writer(site.client), onRollout: announceRollout.bind(undefined, model) };
    const mayWrite = model.isLeader && !model.isLeaving;
    const { value: judged, finding: fault } = await attemptAsync(() =>
      runPass(site, manifests, mayWrite ? writing : undefined),
    );
    const findings = worstFirst([problem ?? [], judged ? judged.findings : fault].flat());
    const outcome = { status: statusOf(findings, judged?.summary), findings, problem };
    if (!judged) {
      // A watch tells at once when the server is back. Any other fault is tried again by the clock.
      const target = fault.reason === "ApiUnreachable" ? watchTarget(site, [recordPlace(site.home)]) : undefined;
      return { ...outcome, watch: { target, verdict: unreadable(fault), unfinished: true } };
    }
    if (judged.hasRecord) model.state.set(LAST_HOME, JSON.stringify(home));
    return {
      ...outcome,
      workloads: judged.workloads,
      watch: { ...judged, unfinished: findings.some(endsUnannounced) },
    };
  }

  /** An action shows the objects' status alone, so the watcher is told to run the charm's whole reconcile after it. */
  async #show(outcome: Outcome): Promise<void> {
    if (this.#model.isLeaving) return;
    this.#model.setStatus(outcome.status);
    await this.#orderWatcher(outcome, Date.now());
  }

  async #orderWatcher({ watch }: Outcome, wakeAt?: number): Promise<void> {
    const { environment } = this.#model;
    if (!watch) return stopWatcher(environment);
    const { target, verdict, unfinished } = watch;
    const config = { unit: environment.unit, target, secrets: registeredSecrets() };
    const reported = { verdict, unfinished, wakeAt, busyMs: Math.round(process.uptime() * 1000), at: Date.now() };
    await ensureWatcher(environment, config, reported).catch(doingWithoutWatcher(this.#model));
  }

  #home(): Home {
    return homeOf(this.#options.cluster?.() ?? {}, this.#model.environment.kubernetesApi);
  }

  #lastHome(): Home | undefined {
    const home = parseJson(this.#model.state.get(LAST_HOME)) as Home | undefined;
    registerSecret(home?.access.token);
    return home;
  }

  #placeAt({ namespace }: Home): Omit<Site, "client"> {
    const { alsoDelete = [] } = this.#options;
    return { owner: this.#owner, home: namespace, formerHome: this.#lastHome()?.namespace, alsoDelete };
  }

  /** Every pass of an action shares one connection, and has a deadline of its own. */
  async #connect({ access }: Home): Promise<KubeClient> {
    const deadline = new Deadline(PASS_MS);
    this.#client ??= (await KubeClient.connect(access, deadline)).managedBy(this.#model.environment.application);
    return this.#client.until(deadline);
  }

  #writer(client: KubeClient): KubeWriter {
    return new KubeWriter(client, ({ verb, object }: Write) => this.#model.log("INFO", `${verb} ${shortName(object)}`));
  }
}

/** Whether a hook could end the finding without any change that the watcher would see, as by deleting a stuck pod. */
function endsUnannounced(finding: Finding): boolean {
  const isStatefulRollout = finding.reason === "RollingOut" && finding.object?.startsWith("statefulset/");
  return isStatefulRollout || hasReason([finding], "WriteRefused", "ForeignObject", "Drifted", "Remains");
}

/** Runs the charm's own code, and returns a `Problem` that it throws as a finding. */
function orProblem<T>(step: () => T): Result<T> {
  try {
    return { value: step() };
  } catch (error) {
    if (error instanceof FindingError) return { finding: error.finding };
    if (!(error instanceof Problem)) throw error;
    const { severity, reason = "InvalidOption" } = error;
    return { finding: { severity, reason: reason as Reason, message: withCure(error) } };
  }
}

/** `timeout` is set once that many seconds have passed. */
function concludeWait({ status, findings, problem }: Outcome, timeout: number | undefined): Results | undefined {
  const shown = { status: status.name, message: status.message };
  if (findings.length === 0) return shown;
  // Until the leader has applied the configuration, the pods' faults are those of the one before.
  const isPending = hasReason(findings, "AwaitingLeader", "Drifted");
  const lasting = findings.find((it) => it.severity === "blocked" && !(isPending && it.isFromAssessment));
  if (lasting) throw failure(lasting, { ...shown, retry: false });
  if (problem) throw tryAgain(problem, shown);
  if (timeout !== undefined) throw failure(findings[0], { ...shown, retry: false }, `not ready after ${timeout} s: `);
  return undefined;
}
