import type { Dependents } from "../dependents/notices.ts";
import { type Subject, subjectOf, subjectQueries } from "../dependents/subjects.ts";
import { type Served, WARNINGS, type Warning, warningOf } from "../dependents/warnings.ts";
import type { KubeClient, Query } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import type { KubeObject } from "../kube/types.ts";
import { MOST_WARNINGS } from "./warnings.ts";

interface Followed {
  readonly informer: Informer;
  readonly ending: AbortController;
}

/** The warning events that may concern us and, for as long as there is one, the objects that it is about. */
export class FollowedDependents {
  readonly #client: KubeClient;
  readonly #onChange: () => void;
  readonly #warnings: Informer;
  readonly #expired: readonly Warning[];
  /** By query. */
  readonly #subjects = new Map<string, Followed>();

  /** `expired` are warnings that still stand, though their events are gone. */
  constructor(client: KubeClient, served: Served, expired: readonly Warning[], onChange: () => void) {
    this.#expired = expired;
    this.#client = client;
    this.#onChange = onChange;
    const reduce = (event: KubeObject): Warning | undefined => (this.#isFull ? undefined : warningOf(event, served));
    this.#warnings = new Informer(client, WARNINGS, reduce, onChange);
    void this.#warnings.follow(new AbortController().signal);
  }

  /** Undefined while some are being read for the first time. As in a hook, those that cannot be read are left out. */
  read(): Dependents | undefined {
    const warnings = [...this.#expired, ...(objectsOf(this.#warnings) as Warning[])];
    const queries = new Map(subjectQueries(warnings).map((query) => [JSON.stringify(query), query]));
    for (const [key, { ending }] of this.#subjects) {
      if (queries.has(key)) continue;
      ending.abort();
      this.#subjects.delete(key);
    }
    const informers = [...queries].map(
      ([key, query]) => (this.#subjects.get(key) ?? this.#follow(key, query)).informer,
    );
    if ([this.#warnings, ...informers].some(({ fault }) => fault === "unread")) return undefined;
    return { warnings, subjects: informers.flatMap(objectsOf), isPartial: this.#isFull };
  }

  get #isFull(): boolean {
    return this.#warnings.objects.size > MOST_WARNINGS;
  }

  #follow(key: string, query: Query): Followed {
    const followed = {
      informer: new Informer(this.#client, query, subjectOf, this.#onChange),
      ending: new AbortController(),
    };
    void followed.informer.follow(followed.ending.signal);
    this.#subjects.set(key, followed);
    return followed;
  }
}

function objectsOf({ fault, objects }: Informer): Subject[] {
  return fault ? [] : [...objects.values()];
}
