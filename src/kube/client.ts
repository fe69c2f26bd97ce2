import type { Deadline } from "../base/deadline.ts";
import type { ClusterAccess } from "./access.ts";
import { Connection, type Parameters, type Request } from "./connection.ts";
import { hasCode, ignoring } from "./errors.ts";
import { collectionPath, kindNamed, servedName } from "./kinds.ts";
import { objectPath } from "./objects.ts";
import { FIELD_MANAGER } from "./owner.ts";
import type { KubeObject, Resource } from "./types.ts";

/** A page of this many nodes or pods is parsed and dropped within V8's young generation, which `dispatch` sizes. */
const PAGE = "100";
const MOST_LISTS = 3;

export interface Query {
  readonly kind: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** A list ends with the page on which it has read this many. */
  readonly most?: number;
  /** Its reader does without it if the cluster refuses it, whatever its kind. */
  readonly isOptional?: boolean;
}

interface Page {
  readonly items?: readonly KubeObject[] | null;
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
}

type Reducer<T> = (object: KubeObject) => T | undefined;

export const APPLY_PATCH = "application/apply-patch+yaml";
export const MERGE_PATCH = "application/merge-patch+json";

/** Reads and dry runs, none of which outlasts the client's deadline. To write, use a `KubeWriter`. */
export class KubeClient {
  readonly connection: Connection;
  readonly deadline: Deadline;
  /** The name that writes and their dry runs go by. */
  readonly manager: string;

  constructor(connection: Connection, deadline: Deadline, manager = FIELD_MANAGER) {
    this.manager = manager;
    this.connection = connection;
    this.deadline = deadline;
  }

  /** Few sockets by default, because a TLS handshake costs more than waiting for a free socket. */
  static async connect(access: ClusterAccess, deadline: Deadline, maxSockets = 4): Promise<KubeClient> {
    return new KubeClient(await Connection.open(access, maxSockets), deadline);
  }

  /** A client on the same connection, with another deadline. */
  until(deadline: Deadline): KubeClient {
    return new KubeClient(this.connection, deadline, this.manager);
  }

  managedBy(manager: string): KubeClient {
    return new KubeClient(this.connection, this.deadline, manager);
  }

  /** The parameters of every write, and of its dry run. */
  get writeParameters(): Parameters {
    return { fieldManager: this.manager, fieldValidation: "Strict" };
  }

  /** A request about one object. Its kind has the server's name on the way out, and the table's on the way back. */
  async #about(
    { kind }: Resource,
    path: string,
    request: Request & { readonly body?: KubeObject },
  ): Promise<KubeObject> {
    const body = request.body && { ...request.body, kind: servedName(kind) };
    return { ...(await this.connection.request<KubeObject>(path, { ...request, body }, this.deadline)), kind };
  }

  get now(): number {
    return this.connection.now;
  }

  request<T>(path: string): Promise<T> {
    return this.connection.request(path, {}, this.deadline);
  }

  async get(object: Resource): Promise<KubeObject | undefined> {
    return this.#about(object, objectPath(object), {}).catch(ignoring(404));
  }

  /** Reads page by page, and keeps only what `reduce` makes of each object. */
  async list<T>(query: Query, reduce: Reducer<T>): Promise<{ items: T[]; version: string; isPartial?: boolean }> {
    let items: T[] = [];
    let next: string | undefined;
    for (let restarts = 0, read = 0; ; ) {
      try {
        const { kept, count, metadata } = await this.#page(query, next, reduce);
        items = items.concat(kept);
        next = metadata?.continue || undefined;
        read += count;
        if (!next || read >= (query.most ?? Infinity))
          return { items, version: metadata?.resourceVersion ?? "", ...(next && { isPartial: true }) };
      } catch (error) {
        if (!hasCode(error, 410) || ++restarts >= MOST_LISTS || !(await this.deadline.pause(200))) throw error;
        [items, next, read] = [[], undefined, 0];
      }
    }
  }

  /** A function of its own, since a loop's variables would keep the whole page in memory until the next one has come. */
  async #page<T>(
    { kind, namespace, labelSelector, fieldSelector }: Query,
    next: string | undefined,
    reduce: Reducer<T>,
  ): Promise<{ kept: T[]; count: number; metadata: Page["metadata"] }> {
    const { apiVersion } = kindNamed(kind);
    const parameters = { labelSelector, fieldSelector, limit: PAGE, continue: next };
    const page = await this.connection.request<Page>(collectionPath(kind, namespace), { parameters }, this.deadline);
    // The items of a list carry no kind.
    const reduced = (page.items ?? []).map((item) => reduce(Object.assign(item, { kind, apiVersion })));
    return { kept: reduced.filter((it) => it !== undefined), count: reduced.length, metadata: page.metadata };
  }

  /** What the server would store if the object were applied, created, or replaced as a whole. */
  dryRun(verb: "apply" | "create" | "replace", body: KubeObject): Promise<KubeObject> {
    const parameters = { ...this.writeParameters, dryRun: "All" };
    const request = {
      apply: { method: "PATCH", contentType: APPLY_PATCH, parameters: { ...parameters, force: "true" } },
      create: { method: "POST", parameters },
      replace: { method: "PUT", parameters },
    }[verb];
    const path = verb === "create" ? collectionPath(body.kind, body.metadata.namespace) : objectPath(body);
    return this.#about(body, path, { ...request, body });
  }

  /** What the server would store after this merge patch. */
  dryRunPatch(object: Resource, body: unknown): Promise<KubeObject> {
    const request = { method: "PATCH", contentType: MERGE_PATCH, parameters: { dryRun: "All" }, body };
    return this.connection.request(objectPath(object), request, this.deadline);
  }

  /** Throws if the server would not delete the object. */
  async dryRunDelete(object: Resource): Promise<void> {
    const request = { method: "DELETE", parameters: { dryRun: "All" } };
    await this.connection.request(objectPath(object), request, this.deadline).catch(ignoring(404));
  }
}

/** Why an optional kind is left out: the cluster does not serve it, or we may not list it. */
export type Unavailability = "not-served" | "forbidden";

/** Undefined unless the query is optional and this error says that the cluster does not give us its kind. */
export function whyUnavailable({ kind, isOptional }: Query, error: unknown): Unavailability | undefined {
  if (!isOptional && !kindNamed(kind).optional) return undefined;
  if (hasCode(error, 404)) return "not-served";
  return hasCode(error, 403) ? "forbidden" : undefined;
}
