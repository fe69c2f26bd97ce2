import type { ClientRequest, IncomingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import type { Deadline } from "../base/deadline.ts";
import { open, type Reply, send } from "../base/http.ts";
import { isMapping, parseJson } from "../base/json.ts";
import { redactEncoded } from "../base/redact.ts";
import type { ClusterAccess } from "./access.ts";
import { KubeError, replyError, transportError } from "./errors.ts";
import { requestOptions } from "./request-options.ts";

const TRIES = 3;
const READ_MS = 6000;
/** A write may wait on a webhook, for 10 s by default. Only then does the server name it, or go on without it. */
const WRITE_MS = 12_000;
/** While there is another server to try, a silent one gets less time, and all of them together no more than this. */
const FIRST_CONTACT_MS = { each: 3000, all: 9000 };

export type Parameters = Readonly<Record<string, string | undefined>>;

export interface Request {
  /** Unset for a read. */
  readonly method?: string;
  readonly parameters?: Parameters;
  readonly body?: unknown;
  readonly contentType?: string;
}

/** The way to one cluster's API servers, with retries and fail-over. Every failure is a `KubeError`. */
export class Connection {
  readonly #access: ClusterAccess;
  readonly #options: RequestOptions;
  #server = 0;
  #clockOffset: number | undefined;

  private constructor(access: ClusterAccess, options: RequestOptions) {
    this.#access = access;
    this.#options = options;
  }

  static async open(access: ClusterAccess, maxSockets: number): Promise<Connection> {
    return new Connection(access, await requestOptions(access, maxSockets));
  }

  get access(): ClusterAccess {
    return this.#access;
  }

  /** The time by the API server's clock, which stamped the times that we compare it with. */
  get now(): number {
    return Date.now() + (this.#clockOffset ?? 0);
  }

  /** Reads plain text, such as a log. It tries once, since a log is never worth waiting for. */
  async text(path: string, parameters: Parameters, deadline: Deadline): Promise<string | undefined> {
    const reply = await send(this.#url(path, parameters), this.#options, deadline).catch(() => undefined);
    return reply?.status === 200 ? reply.body : undefined;
  }

  /** A request whose answer the caller reads as it comes. */
  stream(path: string, parameters: Parameters): ClientRequest {
    return open(this.#url(path, parameters), this.#options);
  }

  async request<T>(path: string, request: Request, deadline: Deadline): Promise<T> {
    const { length } = this.#access.servers;
    for (let tries = 1; ; tries++) {
      const server = this.#server;
      const hasOthers = tries < length;
      try {
        return await this.#tryOnce<T>(path, request, deadline.within(this.#timeLimitMs(request, hasOthers)));
      } catch (error) {
        if (!(error instanceof KubeError)) throw error;
        const { reason } = error.finding;
        if (reason !== "ApiUnreachable" && !(reason === "ApiCertificate" && length > 1)) throw error;
        // Requests that fail side by side move on by one server in all.
        if (this.#server === server) this.#server = (server + 1) % length;
        const pause = hasOthers ? 0 : Math.max(250 * (tries - length + 1), error.retryAfterMs);
        if (tries >= TRIES + length - 1 || !(await deadline.pause(pause))) throw error;
      }
    }
  }

  #timeLimitMs({ method }: Request, hasOthers: boolean): number {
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
      headers: { ...this.#options.headers, accept: "application/json", "accept-encoding": "gzip", ...content },
    };
    const reply: Reply = await send(url, options, deadline, payload).catch((error: unknown) => {
      throw transportError(error, url.host, source);
    });
    const answer = reply.status < 300 ? parseJson(reply.body) : undefined;
    if (!isMapping(answer)) {
      // A webhook or a policy may quote the Secret that it refuses.
      const isOfSecret = /\/secrets(\/|$)/.test(path);
      throw replyError(isOfSecret ? { ...reply, body: redactEncoded(reply.body) } : reply, url.host, source);
    }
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
