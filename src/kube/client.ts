import type { ClientRequest, IncomingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import type { Deadline } from "../base/deadline.ts";
import { open, type Reply, send } from "../base/http.ts";
import { isMapping, parseJson } from "../base/json.ts";
import type { Resource } from "../health/snapshot.ts";
import type { ClusterAccess } from "./access.ts";
import { requestOptions } from "./connection.ts";
import { hasCode, type KubeError, replyError, transportError } from "./errors.ts";
import { collectionPath, type KubeObject, kindInfo, objectPath } from "./objects.ts";

/** Stored in every object's managedFields, so it never changes. */
export const FIELD_MANAGER = "openstack-integrator";
const TRIES = 3;
const REQUEST_MS = 6000;
/** Where there is another server to try, a silent one gets less time. */
const FIRST_CONTACT_MS = 3000;
/** The server gives up before we do, so that its answer can name a slow webhook. */
const SERVER_TIMEOUT = "5s";
const PAGE = "250";

type Parameters = Readonly<Record<string, string | undefined>>;

export interface Query {
  readonly kind: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

interface Request {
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

  /** Deletes this very object, never a namesake that has taken its place. One that is gone counts as deleted. */
  async delete(object: Resource): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid: object.metadata.uid } };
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
    const { servers } = this.#access;
    for (let tries = 1; ; tries++) {
      const server = this.#server;
      try {
        return await this.#tryOnce<T>(path, request);
      } catch (error) {
        const { reason } = (error as KubeError).finding;
        const worthRetrying = reason === "ApiUnreachable" || (reason === "ApiCertificate" && tries < servers.length);
        if (!worthRetrying) throw error;
        // Requests that fail side by side move on by one server in all.
        if (this.#server === server) this.#server = (server + 1) % servers.length;
        const pause = tries < servers.length ? 0 : 250 * tries;
        if (tries >= TRIES + servers.length - 1 || !(await this.deadline.pause(pause))) throw error;
      }
    }
  }

  async #tryOnce<T>(path: string, { method = "GET", parameters, body, contentType }: Request): Promise<T> {
    const { servers, source } = this.#access;
    const url = this.#url(path, { ...parameters, timeout: SERVER_TIMEOUT });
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
    const patience = servers.length > 1 && this.#clockOffset === undefined ? FIRST_CONTACT_MS : REQUEST_MS;
    const reply: Reply = await send(url, options, this.deadline.within(patience), payload).catch((error: unknown) => {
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
    const offset = date ? Date.parse(date) - Date.now() : 0;
    // The header is cut to whole seconds and ages on its way, so the latest time that it has shown is the truest.
    const known = this.#clockOffset ?? offset;
    this.#clockOffset = known - offset > REQUEST_MS + 1000 ? offset : Math.max(known, offset);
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
