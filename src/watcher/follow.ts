import { Deadline } from "../base/deadline.ts";
import { worstFirst } from "../base/finding.ts";
import { inServerTime } from "../health/clock.ts";
import { observedOf, onlyOurs, unreadKinds, warningsQuery } from "../health/read.ts";
import { reduce } from "../health/reduce.ts";
import { expiryOf } from "../health/service.ts";
import type { Snapshot } from "../health/snapshot.ts";
import type { Query } from "../kube/client.ts";
import { KubeClient } from "../kube/client.ts";
import { KubeError } from "../kube/errors.ts";
import { Informer } from "../kube/informer.ts";
import { defineKind } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/types.ts";
import type { FollowMore, Verdict, WatchTarget } from "./protocol.ts";
import { unreadable, verdictOf } from "./verdict.ts";

/** Time alone can soon change any verdict but a healthy one, so the others are kept for this long only. */
const FRESH_MS = 900;
const LONGEST_KEPT_MS = 60_000;

/** A cluster, followed by watches. */
export class FollowedCluster {
  readonly #client: KubeClient;
  readonly #target: WatchTarget;
  readonly #informers: readonly Informer[];
  /** Followed only while something is unhealthy: events are many, and only explain. */
  #events: { readonly informers: readonly Informer[]; readonly ending: AbortController } | undefined;
  readonly #notices: ReturnType<FollowMore>;
  #known: { readonly verdict: Verdict; readonly until: number } | undefined;

  private constructor(client: KubeClient, target: WatchTarget, followMore: FollowMore) {
    this.#client = client;
    this.#target = target;
    // Leases are renewed all the time. A healthy verdict is kept only until one could expire, so their changes need no new one.
    const onChange =
      ({ kind }: Query) =>
      (): void =>
        kind === "Lease" ? undefined : this.#forget();
    this.#informers = target.queries.map((query) => new Informer(client, query, reduce, onChange(query)));
    this.#notices = followMore(client, target.more, () => this.#forget());
    for (const informer of this.#informers) void informer.follow(new AbortController().signal);
  }

  static async follow(target: WatchTarget, followMore: FollowMore): Promise<FollowedCluster> {
    target.kinds.forEach(defineKind);
    return new FollowedCluster(
      await KubeClient.connect(target.access, new Deadline(Infinity), Infinity),
      target,
      followMore,
    );
  }

  /** Why the cluster cannot be read. */
  get fault(): KubeError | undefined {
    const faults = this.#informers.map(({ fault }) => fault).filter((fault) => fault instanceof KubeError);
    const [worst] = worstFirst(faults.map(({ finding }) => finding));
    return faults.find(({ finding }) => finding === worst);
  }

  /** The verdict now. Undefined until all that it rests on has been read. */
  verdict(): Verdict | undefined {
    const { fault } = this;
    if (fault) return unreadable(fault.finding);
    if (this.#informers.some((informer) => informer.fault)) return undefined;
    if (this.#known && Date.now() < this.#known.until) return this.#known.verdict;
    const informers = [...this.#informers, ...(this.#events?.informers ?? [])];
    const found = informers.flatMap(({ objects }) => [...objects.values()]);
    const unavailable = this.#target.queries
      .filter((_, index) => this.#informers[index]?.isUnavailable)
      .map(({ kind }) => kind);
    const observed = observedOf(
      onlyOurs(found, this.#target.owner),
      this.#client.now,
      unreadKinds(this.#target.queries, unavailable),
    );
    const notices = this.#notices(observed);
    if (!notices) return undefined;
    const verdict = verdictOf(observed, this.#target, notices);
    const isHealthy = verdict.state === "healthy";
    if (isHealthy) this.#dropEvents();
    // Like the hook, we do without events that cannot be read.
    else if (this.#followEvents().some((informer) => informer.fault === "unread")) return undefined;
    this.#known = {
      verdict,
      until: Date.now() + (isHealthy && !verdict.isProvisional ? this.#steadyMs(observed.snapshot) : FRESH_MS),
    };
    return verdict;
  }

  #steadyMs(snapshot: Snapshot): number {
    const ours = this.#target.assessOptions.elections?.map(({ lease }) => lease);
    const leases = inServerTime(snapshot).leases?.filter(({ metadata }) => ours?.includes(metadata.name)) ?? [];
    return Math.max(FRESH_MS, Math.min(LONGEST_KEPT_MS, ...leases.map((lease) => expiryOf(lease) - snapshot.now)));
  }

  #followEvents(): readonly Informer[] {
    if (this.#events) return this.#events.informers;
    const { namespace, namePrefixes } = this.#target;
    const ifOurs = (event: KubeObject): KubeObject | undefined => {
      const { name = "" } = event.involvedObject as { name?: string };
      return namePrefixes.some((prefix) => name.startsWith(prefix)) ? reduce(event) : undefined;
    };
    const informers = [namespace]
      .flat()
      .map((it) => new Informer(this.#client, warningsQuery(it), ifOurs, () => this.#forget()));
    this.#events = { informers, ending: new AbortController() };
    for (const informer of informers) void informer.follow(this.#events.ending.signal);
    return informers;
  }

  #dropEvents(): void {
    this.#events?.ending.abort();
    this.#events = undefined;
  }

  #forget(): void {
    this.#known = undefined;
  }
}
