import { type Finding, waiting } from "../base/finding.ts";
import { settleAll } from "../base/settle.ts";
import type { KubeClient } from "../kube/client.ts";
import { type Compared, compare, having } from "../kube/compare.ts";
import { converge } from "../kube/converge.ts";
import { RENDERED_HASH } from "../kube/match.ts";
import { idOf, type KubeObject } from "../kube/objects.ts";
import { isObservedOnly } from "../kube/reduce.ts";
import { readAll, type World, worldOf } from "../kube/world.ts";
import { noteFrozenClients } from "./adoption.ts";
import type { Context } from "./context.ts";
import { desiredObjects } from "./desired.ts";
import { requireKnownFormat } from "./format.ts";
import type { Outcomes } from "./generated/schemas.ts";
import { identify, readClusterId } from "./identity.ts";
import type { Hints, Wishes } from "./inputs.ts";
import { kubeControlDefaults, runningRegistries } from "./registry.ts";
import { removerToken } from "./remover.ts";
import type { Blueprint } from "./render.ts";
import { FORMAT_ANNOTATION, NODES } from "./scope.ts";
import { applyOutcome, standingFindings } from "./standing.ts";
import { statusOf } from "./status.ts";

/** Removal's role, account and token need a round each, and a prune one more. */
const MOST_ROUNDS = 5;

/** One hook's dealings with the cluster: read, render, compare and, on the leader, converge. */
export class Cluster {
  readonly client: KubeClient;
  /** These two are unset until `plan` has run. */
  blueprint: Blueprint | undefined;
  compared: readonly Compared[] | undefined;
  readonly #context: Context;
  readonly #id: string;
  #found: readonly KubeObject[];

  private constructor(context: Context, client: KubeClient, id: string, found: readonly KubeObject[]) {
    this.#id = id;
    this.#context = context;
    this.client = client;
    this.#found = found;
  }

  static async read(context: Context, client: KubeClient): Promise<Cluster> {
    const { objectQueries, podQueries, historyQueries } = context.scope;
    const found = readAll(client, [NODES, ...podQueries, ...objectQueries, ...historyQueries]);
    const id = readClusterId(client);
    await settleAll<unknown>([found, id]);
    const cluster = new Cluster(context, client, await id, await found);
    for (const object of cluster.objects)
      requireKnownFormat(idOf(object), object.metadata.annotations?.[FORMAT_ANNOTATION]);
    noteFrozenClients(context.memory, cluster.objects);
    return cluster;
  }

  /** Ours alone, without the cost of sorting every node and pod into a `world`. */
  get objects(): KubeObject[] {
    return this.#found.filter((object) => !isObservedOnly(object));
  }

  get world(): World {
    return worldOf(this.#found, this.client.now);
  }

  get desired(): KubeObject[] | undefined {
    return this.compared?.filter(({ standing }) => standing !== "extra").map(({ object }) => object);
  }

  /** `others` are another owner's objects, whose cluster name must be kept. */
  async plan(wishes: Wishes, hints: Hints, others: readonly KubeObject[] = []): Promise<readonly Compared[]> {
    const { objects, snapshot } = this.world;
    const seen = { clusterId: this.#id, objects: [...objects, ...others], nodes: snapshot.nodes };
    const identity = await identify(this.#context, this.client, seen, wishes.options.clusterName, hints);
    const { scope, memory } = this.#context;
    const stored = memory.identity?.["cluster-id"] === this.#id ? memory.identity["kube-control"] : undefined;
    const defaults = kubeControlDefaults(hints, stored, runningRegistries(seen.objects, scope.components));
    this.blueprint = { scope, wishes, hints: defaults, identity };
    return this.#compare(this.blueprint);
  }

  /** Writes until all is as rendered or refused. Beside another owner's object it writes nothing. Leader only. */
  async converge(only?: (entry: Compared) => boolean): Promise<void> {
    const { blueprint } = this;
    const { memory } = this.#context;
    const mayWrite = (): boolean => having(this.compared ?? [], "foreign").length === 0;
    if (!blueprint || !mayWrite()) return;
    memory.saveIdentity({ ...blueprint.identity, "kube-control": JSON.stringify(blueprint.hints) });
    const refused = new Map<string, Finding>();
    const converging = { refused, only, beforeRollout: this.#announceRollout.bind(this) };
    let rounds = 0;
    while (rounds < MOST_ROUNDS && mayWrite() && (await converge(this.client, this.compared ?? [], converging))) {
      rounds++;
      await this.#readObjects();
      await this.#compare(blueprint);
    }
    memory.outcomes.apply = applyOutcome(refused, this.#lastApply, this.#digest, this.client.now);
    if (rounds === 0) return;
    if (refused.size === 0) await this.#awaitRemovalToken();
    await this.#readPods();
  }

  /** Why objects are not as rendered. */
  findings(): Finding[] {
    const { model, config, leads } = this.#context;
    return standingFindings(this.compared ?? [], {
      application: model.environment.application,
      leads,
      paused: config.paused,
      apply: this.#lastApply,
      now: this.client.now,
    });
  }

  /** The leader's last refusals, if they were of these same objects. */
  get #lastApply(): Outcomes["apply"] {
    const { apply } = this.#context.memory.outcomes;
    return apply?.digest === this.#digest ? apply : undefined;
  }

  get #digest(): string {
    return this.#context.memory.tag(this.desired?.map(({ metadata }) => metadata.annotations?.[RENDERED_HASH]) ?? []);
  }

  async #compare(blueprint: Blueprint): Promise<readonly Compared[]> {
    const { world } = this;
    this.compared = await compare(this.client, desiredObjects(blueprint, world), world.objects, blueprint.scope.owner);
    return this.compared;
  }

  async #readObjects(): Promise<void> {
    this.#found = [
      ...this.#found.filter(isObservedOnly),
      ...(await readAll(this.client, this.#context.scope.objectQueries)),
    ];
  }

  async #readPods(): Promise<void> {
    const { podQueries, historyQueries } = this.#context.scope;
    const fresh = await readAll(this.client, [...podQueries, ...historyQueries]);
    this.#found = [...this.#found.filter((object) => object.kind === "Node" || !isObservedOnly(object)), ...fresh];
  }

  /** One that was refused last time is left out: the status says so already, and must not flicker at each try. */
  #announceRollout(workloads: readonly KubeObject[]): void {
    const findings = workloads
      .filter((workload) => !this.#lastApply?.refusals[idOf(workload)])
      .map(({ metadata }) => waiting("RollingOut", `${metadata.name} is rolling out: applying its template`));
    if (findings.length > 0) this.#context.model.setStatus(statusOf(findings));
  }

  /** Kubernetes fills it in a moment after its Secret is made. */
  async #awaitRemovalToken(): Promise<void> {
    if (!this.desired?.some(({ type }) => type === "kubernetes.io/service-account-token")) return;
    const patience = this.client.deadline.within(1000);
    while (!removerToken(this.objects, this.#context.scope.owner) && (await patience.pause(100)))
      await this.#readObjects();
  }
}
