import type { ClientRequest, IncomingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import type { Deadline } from "../base/deadline.ts";
import { open, type Reply, send } from "../base/http.ts";
import { isMapping, parseJson } from "../base/json.ts";
import type { Resource } from "../health/snapshot.ts";
import type { ClusterAccess } from "./access.ts";
import { requestOptions } from "./connection.ts";
import { hasCode, KubeError, replyError, transportError } from "./errors.ts";
import { collectionPath, type KubeObject, kindInfo, objectPath } from "./objects.ts";

/** Stored in every object's managedFields, so it never changes. */
export const FIELD_MANAGER = "openstack-integrator";
const TRIES = 3;
const READ_MS = 6000;
/** A write may wait on a webhook, for 10 s by default. Only then does the server name it, or go on without it. */
const WRITE_MS = 12_000;
/** While there is another server to try, a silent one gets less time, and all of them together no more than this. */
const FIRST_CONTACT_MS = { each: 3000, all: 9000 };
const PAGE = "250";

type Parameters = Readonly<Record<string, string | undefined>>;

export interface Query {
  readonly kind: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

interface Request {
  /** Unset for a read. */
  readonly method?: string;
  readonly parameters?: Parameters;
  readonly body?: unknown;
  readonly contentType?: string;
}

interface Page {
  readonly items?: readonly KubeObject[] | null;
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
}

/** Requests to the API server, with retries and fail-over. Every failure is a `KubeError`. */
export class KubeClient {
  /** No request outlasts it. A long action sets a new one for each pass. */
  deadline: Deadline;
  readonly #access: ClusterAccess;
  readonly #options: RequestOptions;
  #server = 0;
  #clockOffset: number | undefined;

  private constructor(access: ClusterAccess, options: RequestOptions, deadline: Deadline) {
    this.#access = access;
    this.#options = options;
    this.deadline = deadline;
  }

  /** Each socket costs a TLS handshake, which is dearer than waiting for a free one. */
  static async connect(access: ClusterAccess, deadline: Deadline, maxSockets = 4): Promise<KubeClient> {
    return new KubeClient(access, await requestOptions(access, maxSockets), deadline);
  }

  /** By the API server's clock, which stamped the times that we compare with. */
  get now(): number {
    return Date.now() + (this.#clockOffset ?? 0);
  }

  async get(object: Resource): Promise<KubeObject | undefined> {
    return this.request<KubeObject>(objectPath(object)).catch(ignoring(404));
  }

  /** Reads page by page, and keeps only what `reduce` makes of each object. */
  async list<T>(query: Query, reduce: (object: KubeObject) => T | undefined): Promise<{ items: T[]; version: string }> {
    const { kind, namespace, labelSelector, fieldSelector } = query;
    const { apiVersion } = kindInfo(kind);
    let items: T[] = [];
    let next: string | undefined;
    for (let restarts = 0; ; ) {
      try {
        const parameters = { labelSelector, fieldSelector, limit: PAGE, continue: next };
        const page = await this.request<Page>(collectionPath(kind, namespace), { parameters });
        // The items of a list carry no kind.
        for (const item of page.items ?? []) {
          const kept = reduce(Object.assign(item, { kind, apiVersion }));
          if (kept !== undefined) items.push(kept);
        }
        next = page.metadata?.continue || undefined;
        if (!next) return { items, version: page.metadata?.resourceVersion ?? "" };
      } catch (error) {
        if (!hasCode(error, 410) || ++restarts >= TRIES || !(await this.deadline.pause(200))) throw error;
        items = [];
        next = undefined;
      }
    }
  }

  apply(object: KubeObject, { dryRun = false } = {}): Promise<KubeObject> {
    const parameters = { ...writing(dryRun), force: "true" };
    const contentType = "application/apply-patch+yaml";
    return this.request(objectPath(object), { method: "PATCH", parameters, contentType, body: object });
  }

  /** What the server would make of the object if it were created (POST) or replaced whole (PUT). */
  rehearse(method: "POST" | "PUT", object: KubeObject): Promise<KubeObject> {
    const path = method === "PUT" ? objectPath(object) : collectionPath(object.kind, object.metadata.namespace);
    return this.request(path, { method, parameters: writing(true), body: object });
  }

  /** Under a manager of its own, so that an apply leaves the patched fields alone. */
  mergePatch(object: Resource, patch: unknown, fieldManager: string): Promise<KubeObject> {
    const contentType = "application/merge-patch+json";
    return this.request(objectPath(object), {
      method: "PATCH",
      parameters: { fieldManager },
      contentType,
      body: patch,
    });
  }

  /** Deletes this very object, never a namesake that has taken its place. One that is gone counts as deleted.
   * With `resourceVersion`, one that has changed since then stays. */
  async delete(object: Resource, resourceVersion?: string): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid: object.metadata.uid, resourceVersion } };
    await this.request(objectPath(object), { method: "DELETE", body }).catch(ignoring(404, 409));
  }

  /** One try only, as a log is never worth waiting for. */
  async text(path: string, parameters: Parameters, deadline: Deadline): Promise<string | undefined> {
    const reply = await send(this.#url(path, parameters), this.#options, deadline).catch(() => undefined);
    return reply?.status === 200 ? reply.body : undefined;
  }

  /** A request whose answer the caller reads as it comes. */
  stream(path: string, parameters: Parameters): ClientRequest {
    return open(this.#url(path, parameters), this.#options);
  }

  async request<T>(path: string, request: Request = {}): Promise<T> {
    const { length } = this.#access.servers;
    for (let tries = 1; ; tries++) {
      const server = this.#server;
      const hasOthers = tries < length;
      try {
        return await this.#tryOnce<T>(path, request, this.deadline.within(this.#patience(request, hasOthers)));
      } catch (error) {
        if (!(error instanceof KubeError)) throw error;
        const { reason } = error.finding;
        if (reason !== "ApiUnreachable" && !(reason === "ApiCertificate" && length > 1)) throw error;
        // Requests that fail side by side move on by one server in all.
        if (this.#server === server) this.#server = (server + 1) % length;
        const pause = hasOthers ? 0 : Math.max(250 * (tries - length + 1), error.retryAfterMs);
        if (tries >= TRIES + length - 1 || !(await this.deadline.pause(pause))) throw error;
      }
    }
  }

  #patience({ method }: Request, hasOthers: boolean): number {
    if (method) return WRITE_MS;
    if (!hasOthers || this.#clockOffset !== undefined) return READ_MS;
    return Math.min(FIRST_CONTACT_MS.each, FIRST_CONTACT_MS.all / (this.#access.servers.length - 1));
  }

  async #tryOnce<T>(path: string, request: Request, deadline: Deadline): Promise<T> {
    const { method = "GET", parameters, body, contentType } = request;
    const { source } = this.#access;
    const url = this.#url(path, parameters ?? {});
    const payload = body === undefined ? undefined : JSON.stringify(body);
    const content = payload && {
      "content-type": contentType ?? "application/json",
      "content-length": Buffer.byteLength(payload),
    };
    const options = {
      ...this.#options,
      method,
      headers: { ...this.#options.headers, accept: "application/json", ...content },
    };
    const reply: Reply = await send(url, options, deadline, payload).catch((error: unknown) => {
      throw transportError(error, url.host, source);
    });
    const answer = reply.status < 300 ? parseJson(reply.body) : undefined;
    if (!isMapping(answer)) throw replyError(reply, url.host, source);
    this.#setClock(reply.headers);
    return answer as T;
  }

  #url(path: string, parameters: Parameters): URL {
    const url = new URL(this.#access.servers[this.#server]?.replace(/\/+$/, "") + path);
    for (const [name, value] of Object.entries(parameters)) if (value !== undefined) url.searchParams.set(name, value);
    return url;
  }

  #setClock({ date }: IncomingHttpHeaders): void {
    const offset = Date.parse(date ?? "") - Date.now() || 0;
    // The header is cut to whole seconds and ages on its way, so the latest time that it has shown is the truest.
    const known = this.#clockOffset ?? offset;
    this.#clockOffset = known - offset > READ_MS + 1000 ? offset : Math.max(known, offset);
  }
}

function writing(dryRun: boolean): Parameters {
  return { fieldManager: FIELD_MANAGER, fieldValidation: "Strict", dryRun: dryRun ? "All" : undefined };
}

/** For `catch`: these answers mean "nothing there". */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}
