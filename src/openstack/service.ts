import type { Deadline } from "../base/deadline.ts";
import { advising, blocked, type Finding, FindingError, waiting } from "../base/finding.ts";
import { transportFault } from "../base/http.ts";
import { isMapping, type Mapping, parseJson } from "../base/json.ts";
import { sanitize } from "../base/redact.ts";
import type { Api } from "./catalog.ts";
import { rootOf } from "./catalog.ts";
import type { Session } from "./keystone.ts";

/** No write starts with less time left than this. One that we gave up on could still succeed, and the next hook would make a duplicate. */
const WRITE_MS = 4000;
const MOST_PAGES = 1000;

export interface CloudObject {
  readonly id: string;
  readonly name?: string;
  readonly description?: string;
}

export class CloudError extends FindingError {
  readonly status: number;

  constructor(finding: Finding, status = 0) {
    super(finding);
    this.status = status;
  }
}

export function pending(why: string): CloudError {
  return new CloudError(waiting("BalancerPending", why));
}

/** For `catch`: these answers are no fault. */
export function tolerating(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof CloudError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

export interface WriteOptions {
  /** A write is not sent. It throws a finding that describes it. */
  readonly isDryRun?: boolean;
  /** Called with each write that the service has taken. */
  readonly onWrite?: (request: string) => void;
}

/** One of OpenStack's APIs, which wrap, page and filter their objects alike. */
export class Service {
  readonly #name: string;
  readonly #base: string;
  readonly #headers: Api["headers"];
  readonly #pageSize: number | undefined;
  readonly #session: Session;
  readonly #deadline: Deadline;
  readonly #writes: WriteOptions;

  constructor(api: Api, session: Session, deadline: Deadline, writes: WriteOptions = {}) {
    const base = rootOf(api, session.endpoints);
    if (!base) throw new CloudError(blocked("CatalogIncomplete", `the catalog has no ${api.name} in this region`));
    this.#name = api.name;
    this.#headers = api.headers;
    this.#pageSize = api.pageSize;
    this.#base = base;
    this.#session = session;
    this.#deadline = deadline;
    this.#writes = writes;
  }

  async list<T extends Partial<CloudObject>>(
    path: string,
    filters: Readonly<Record<string, string | undefined>> = {},
    key = keyOf(path),
  ): Promise<T[]> {
    const items: T[] = [];
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      // Octavia's own link to the next page drops the filters.
      const start = this.#pageSize
        ? { offset: pages > 0 ? `${items.length}` : undefined }
        : { marker: items.at(-1)?.id };
      const page = await this.#request("GET", path, undefined, { ...filters, ...start });
      const found = page[key];
      if (!Array.isArray(found)) break;
      items.push(...found);
      const links = (page[`${key}_links`] ?? page[`${key.slice(0, -1)}_links`] ?? []) as { rel?: string }[];
      const hasNext = found.length === this.#pageSize || links.some(({ rel }) => rel === "next");
      if (found.length === 0 || !hasNext) return items;
    }
    throw this.#garbled(key);
  }

  get<T>(path: string, id: string): Promise<T> {
    return this.read(`${path}/${encodeURIComponent(id)}`, singular(path));
  }

  async read<T>(path: string, key: string, parameters?: Readonly<Record<string, string>>): Promise<T> {
    return this.#unwrap(await this.#request("GET", path, undefined, parameters), key);
  }

  /** Throws unless the service gives us this list. It reads one item at most. */
  async sample(path: string): Promise<void> {
    const answer = await this.#request("GET", path, undefined, { limit: "1" });
    if (!Array.isArray(answer[keyOf(path)])) throw this.#garbled(keyOf(path));
  }

  async create<T>(path: string, fields: Mapping): Promise<T> {
    return this.#unwrap(await this.#request("POST", path, { [singular(path)]: fields }), singular(path));
  }

  /** With `revision`, Neutron answers 412 if the object has changed since. */
  async update(path: string, id: string, fields: Mapping, revision?: number): Promise<void> {
    const headers = revision === undefined ? undefined : { "if-match": `revision_number=${revision}` };
    await this.#request("PUT", `${path}/${id}`, { [singular(path)]: fields }, {}, headers);
  }

  /** Makes the collection hold exactly these. */
  async replaceAll(path: string, items: readonly Mapping[]): Promise<void> {
    await this.#request("PUT", path, { [keyOf(path)]: items });
  }

  async delete(path: string, id: string, parameters?: Readonly<Record<string, string>>): Promise<void> {
    await this.#request("DELETE", `${path}/${id}`, undefined, parameters).catch(tolerating(404));
  }

  #unwrap<T>(answer: Mapping, key: string): T {
    if (isMapping(answer[key])) return answer[key] as T;
    throw this.#garbled(key);
  }

  #garbled(key: string): CloudError {
    const cure = "check its URL in the catalog";
    return new CloudError(blocked("BalancerFailed", `${this.#name}'s answer holds no ${key}`, { cure }), 200);
  }

  async #request(
    method: string,
    path: string,
    body?: Mapping,
    parameters: Readonly<Record<string, string | undefined>> = {},
    headers?: Readonly<Record<string, string>>,
  ): Promise<Mapping> {
    if (this.#writes.isDryRun && method !== "GET") {
      const request = `${this.#name}: ${method} ${path} ${sanitize(JSON.stringify(body ?? {}), 200)}`;
      throw new CloudError(waiting("BalancerPending", request, { cause: "DryRun" }));
    }
    if (this.#deadline.remainingMs < (method === "GET" ? 1 : WRITE_MS)) throw pending("more steps follow");
    const url = new URL(`${this.#base}/${path}`);
    for (const [name, value] of Object.entries(parameters)) if (value !== undefined) url.searchParams.set(name, value);
    const { transport, token } = this.#session;
    const reply = await transport
      .send(method, url, this.#deadline, body, { ...this.#headers, ...headers, "x-auth-token": token })
      .catch((error: unknown) => {
        const { cause, certificate } = transportFault(error);
        const message = `${this.#name} ${url.host}: ${sanitize(cause, 80)}`;
        throw new CloudError(
          certificate
            ? advising(blocked("CloudCertificate", message), "check endpoint-tls-ca")
            : waiting("CloudUnreachable", message),
        );
      });
    const answer = parseJson(reply.body);
    if (reply.status < 300 && method !== "GET") this.#writes.onWrite?.(`${this.#name}: ${method} ${path}`);
    if (reply.status < 300) return isMapping(answer) ? answer : {};
    throw new CloudError(this.#findingOf(reply.status, isMapping(answer) ? answer : {}), reply.status);
  }

  #findingOf(status: number, { faultstring, NeutronError }: Mapping): Finding {
    const detail = sanitize(String(faultstring ?? (isMapping(NeutronError) ? NeutronError.message : "")), 200);
    const message = `${this.#name} answers ${status}${detail && `: ${detail}`}`;
    if (/quota/i.test(detail)) {
      const fault = `${this.#name}: ${detail.replace(/\.$/, "")}`;
      return blocked("BalancerFailed", fault, { cure: "raise the project's quota" });
    }
    if ((status === 409 || status === 412) && !/No more IP addresses/.test(detail))
      return waiting("BalancerPending", message);
    // Octavia reports what its provider cannot do as a 500 or 501 of its own.
    const isOutage = status === 429 || status === 401 || (status >= 500 && !/provider/i.test(detail));
    return isOutage ? waiting("CloudUnreachable", message) : blocked("BalancerFailed", message);
  }
}

function keyOf(path: string): string {
  return path.replace(/.*\//, "").replaceAll("-", "_");
}

function singular(path: string): string {
  return keyOf(path).slice(0, -1);
}
