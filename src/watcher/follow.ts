import { Deadline } from "../base/deadline.ts";
import { worstFirst } from "../base/finding.ts";
import { KubeClient } from "../kube/client.ts";
import { KubeError } from "../kube/errors.ts";
import type { KubeObject } from "../kube/objects.ts";
import { reduce } from "../kube/reduce.ts";
import { Mirror } from "../kube/watch.ts";
import { warningsQuery, worldOf } from "../kube/world.ts";
import type { Subject, Verdict } from "./brief.ts";
import { unreadable, verdictOf } from "./verdict.ts";

/** Time alone can change any verdict but a healthy one, so the others are kept for this long only. */
const FRESH_MS = 900;

/** A cluster, followed by watches. */
export class FollowedCluster {
  readonly #client: KubeClient;
  readonly #subject: Subject;
  readonly #mirrors: readonly Mirror[];
  /** Followed only while something is unhealthy: events are many, and only explain. */
  #events: { readonly mirror: Mirror; readonly ending: AbortController } | undefined;
  #known: { readonly verdict: Verdict; readonly until: number } | undefined;

  private constructor(client: KubeClient, subject: Subject) {
    this.#client = client;
    this.#subject = subject;
    this.#mirrors = subject.queries.map((query) => new Mirror(client, query, reduce, () => this.#forget()));
    for (const mirror of this.#mirrors) void mirror.follow(new AbortController().signal);
  }

  static async follow(subject: Subject): Promise<FollowedCluster> {
    return new FollowedCluster(await KubeClient.connect(subject.access, new Deadline(Infinity), Infinity), subject);
  }

  /** Why the cluster cannot be read. */
  get fault(): KubeError | undefined {
    const faults = this.#mirrors.map(({ fault }) => fault).filter((fault) => fault instanceof KubeError);
    const [worst] = worstFirst(faults.map(({ finding }) => finding));
    return faults.find(({ finding }) => finding === worst);
  }

  /** The verdict now. Undefined until all that it rests on has been read. */
  verdict(): Verdict | undefined {
    const { fault } = this;
    if (fault) return unreadable(fault.finding);
    if (this.#mirrors.some((mirror) => mirror.fault)) return undefined;
    if (this.#known && Date.now() < this.#known.until) return this.#known.verdict;
    const mirrors = this.#events ? [...this.#mirrors, this.#events.mirror] : this.#mirrors;
    const found = mirrors.flatMap(({ objects }) => [...objects.values()]);
    const verdict = verdictOf(worldOf(found, this.#client.now), this.#subject);
    const isHealthy = verdict.state === "healthy";
    if (isHealthy) this.#dropEvents();
    // Like the hook, we do without events that cannot be read.
    else if (this.#followEvents().fault === "unread") return undefined;
    this.#known = { verdict, until: isHealthy ? Infinity : Date.now() + FRESH_MS };
    return verdict;
  }

  #followEvents(): Mirror {
    if (this.#events) return this.#events.mirror;
    const { namespace, namePrefixes } = this.#subject;
    const ifOurs = (event: KubeObject): KubeObject | undefined => {
      const { name = "" } = event.involvedObject as { name?: string };
      return namePrefixes.some((prefix) => name.startsWith(prefix)) ? reduce(event) : undefined;
    };
    const mirror = new Mirror(this.#client, warningsQuery(namespace), ifOurs, () => this.#forget());
    this.#events = { mirror, ending: new AbortController() };
    void mirror.follow(this.#events.ending.signal);
    return mirror;
  }

  #dropEvents(): void {
    this.#events?.ending.abort();
    this.#events = undefined;
  }

  #forget(): void {
    this.#known = undefined;
  }
}
