import { type Finding, waiting } from "../base/finding.ts";
import type { KubeClient } from "../kube/client.ts";
import { type Compared, compare, having } from "../kube/compare.ts";
import { converge } from "../kube/converge.ts";
import { RENDERED_HASH } from "../kube/match.ts";
import { idOf, type KubeObject } from "../kube/objects.ts";
import { isObservedOnly } from "../kube/reduce.ts";
import { readAll, type World, worldOf } from "../kube/world.ts";
import type { Context } from "./context.ts";
import { desiredObjects } from "./desired.ts";
import { requireKnownFormat } from "./format.ts";
import { identify } from "./identity.ts";
import type { Hints, Wishes } from "./inputs.ts";
import { removerToken } from "./remover.ts";
import type { Blueprint } from "./render.ts";
import { FORMAT_ANNOTATION, NODES } from "./scope.ts";
import { standingFindings } from "./standing.ts";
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
  #found: readonly KubeObject[];

  private constructor(context: Context, client: KubeClient, found: readonly KubeObject[]) {
    this.#context = context;
    this.client = client;
    this.#found = found;
  }

  static async read(context: Context, client: KubeClient): Promise<Cluster> {
    const { objectQueries, podQueries, historyQueries } = context.scope;
    const cluster = new Cluster(
      context,
      client,
      await readAll(client, [NODES, ...podQueries, ...objectQueries, ...historyQueries]),
    );
    for (const object of cluster.world.objects)
      requireKnownFormat(idOf(object), object.metadata.annotations?.[FORMAT_ANNOTATION]);
    return cluster;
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
    const identity = await identify(
      this.#context,
      this.client,
      [...objects, ...others],
      snapshot.nodes,
      wishes.options,
      hints,
    );
    this.blueprint = { scope: this.#context.scope, wishes, hints, identity };
    return this.#compare(this.blueprint);
  }

  /** Writes until all is as rendered or refused. Beside another owner's object it writes nothing. Leader only. */
  async converge(only?: (entry: Compared) => boolean): Promise<void> {
    const { blueprint } = this;
    const { memory, model, scope } = this.#context;
    let compared = this.compared ?? [];
    if (!blueprint || having(compared, "foreign").length > 0) return;
    memory.saveIdentity(blueprint.identity);
    const refused = new Map<string, Finding>();
    const beforeRollout = (workloads: readonly KubeObject[]): void => {
      const findings = workloads.map(({ metadata }) =>
        waiting("RollingOut", `${metadata.name} is rolling out: applying its template`),
      );
      model.setStatus(statusOf(findings));
    };
    let rounds = 0;
    while (
      rounds < MOST_ROUNDS &&
      having(compared, "foreign").length === 0 &&
      (await converge(this.client, compared, { refused, only, beforeRollout }))
    ) {
      rounds++;
      await this.#readObjects();
      compared = await this.#compare(blueprint);
    }
    this.#recordRefusals(refused);
    if (rounds === 0) return;
    const isTokenDue = (): boolean => this.#awaitsToken && refused.size === 0;
    for (const patience = this.client.deadline.within(1000); isTokenDue() && (await patience.pause(100)); )
      await this.#readObjects();
    const fresh = await readAll(this.client, [...scope.podQueries, ...scope.historyQueries]);
    this.#found = [...this.#found.filter((object) => object.kind === "Node" || !isObservedOnly(object)), ...fresh];
  }

  /** Why objects are not as rendered. */
  findings(): Finding[] {
    const { model, memory, config, leads } = this.#context;
    const apply = memory.outcomes.apply?.digest === this.#digest ? memory.outcomes.apply : undefined;
    const circumstances = {
      application: model.environment.application,
      leads,
      paused: config.paused,
      apply,
      now: this.client.now,
    };
    return standingFindings(this.compared ?? [], circumstances);
  }

  get #awaitsToken(): boolean {
    const wantsToken = this.desired?.some(({ type }) => type === "kubernetes.io/service-account-token") ?? false;
    return wantsToken && !removerToken(this.world.objects, this.#context.scope.owner);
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

  #recordRefusals(refused: ReadonlyMap<string, Finding>): void {
    const { outcomes } = this.#context.memory;
    const digest = refused.size > 0 ? this.#digest : undefined;
    const previous = outcomes.apply?.digest === digest ? outcomes.apply : undefined;
    // A server's message may differ each time, and each change here costs every unit a hook.
    const refusals = [...refused].sort().map(([id, finding]) => {
      const known = previous?.refusals[id];
      return [
        id,
        known?.severity === finding.severity && known.message.replace(/\d/g, "") === finding.message.replace(/\d/g, "")
          ? known
          : finding,
      ];
    });
    outcomes.apply =
      digest === undefined
        ? undefined
        : { digest, since: previous?.since ?? this.client.now, refusals: Object.fromEntries(refusals) };
  }
}
