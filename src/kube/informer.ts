import type { ClientRequest, IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isMapping, parseJson } from "../base/json.ts";
import type { KubeClient, Query } from "./client.ts";
import { whyUnavailable } from "./client.ts";
import { hasCode, KubeError } from "./errors.ts";
import { collectionPath } from "./kinds.ts";
import type { KubeObject } from "./types.ts";

/** Most watches carry a bookmark every minute. One that is silent for longer may be dead, and is opened again. */
const SILENCE_MS = 90_000;
const ANSWER_MS = 6000;
/** The kernel's probes find a peer that has vanished sooner than the silence does, and cost no request. */
const KEEP_ALIVE_MS = 10_000;
const WATCH_SECONDS = "3000";
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 2000;
/** For a server that is there, and either refuses us or asks for rest. */
const PATIENT_PAUSE_MS = 30_000;
/** Nothing announces that an optional kind has been installed, so it is looked for this often. */
const UNAVAILABLE_PAUSE_MS = 60_000;

type Reduce = (object: KubeObject) => KubeObject | undefined;

/** `interrupted`: it can go on from the last version. `lost`: only a fresh list can. */
type Ending = "interrupted" | "lost";

/** A live copy of what one query selects. */
export class Informer {
  readonly objects = new Map<string | undefined, KubeObject>();
  /** Set while the copy cannot be trusted. */
  fault: KubeError | "unread" | undefined = "unread";
  /** Set while the query's kind is optional, and the cluster does not give it to us. */
  isUnavailable = false;
  readonly #client: KubeClient;
  readonly #query: Query;
  readonly #reduce: Reduce;
  readonly #onChange: () => void;
  #version = "";

  constructor(client: KubeClient, query: Query, reduce: Reduce, onChange: () => void) {
    this.#client = client;
    this.#query = query;
    this.#reduce = reduce;
    this.#onChange = onChange;
  }

  /** Follows the cluster until the signal ends it. Whatever breaks a watch, a fresh list mends it. */
  async follow(signal: AbortSignal, silenceMs = SILENCE_MS): Promise<void> {
    let pause = FIRST_PAUSE_MS;
    while (!signal.aborted) {
      const began = Date.now();
      if (await this.#list()) while (!signal.aborted && (await this.#watch(signal, silenceMs)) === "interrupted");
      if (this.isUnavailable) await sleep(UNAVAILABLE_PAUSE_MS);
      const longest = this.#isUnwelcome ? PATIENT_PAUSE_MS : LONGEST_PAUSE_MS;
      // Only a watch that held for a while earns a quick retry.
      pause = Date.now() - began > PATIENT_PAUSE_MS ? FIRST_PAUSE_MS : Math.min(2 * pause, longest);
      await sleep(pause);
    }
  }

  get #isUnwelcome(): boolean {
    return this.fault instanceof KubeError && (this.fault.finding.severity === "blocked" || hasCode(this.fault, 429));
  }

  async #list(): Promise<boolean> {
    try {
      const { items, version } = await this.#client.list(this.#query, this.#reduce);
      this.objects.clear();
      for (const item of items) this.objects.set(item.metadata.uid, item);
      this.#version = version;
      this.fault = undefined;
      this.isUnavailable = false;
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      this.isUnavailable = whyUnavailable(this.#query, error) !== undefined;
      if (this.isUnavailable) this.objects.clear();
      this.fault = this.isUnavailable ? undefined : error;
    }
    this.#onChange();
    return this.fault === undefined && !this.isUnavailable;
  }

  #watch(signal: AbortSignal, silenceMs: number): Promise<Ending> {
    const { promise, resolve } = Promise.withResolvers<Ending>();
    const began = Date.now();
    const lose = (): void => resolve("lost");
    const request = this.#request();
    let timer = setTimeout(lose, ANSWER_MS);
    signal.addEventListener("abort", lose);
    request.on("error", lose).on("response", (response: IncomingMessage) => {
      const { statusCode } = response;
      // With the right to list but not to watch, the silence sets the pace of the lists.
      if (statusCode !== 200 && statusCode !== 403) return lose();
      clearTimeout(timer);
      timer = setTimeout(resolve, silenceMs, statusCode === 200 ? "interrupted" : "lost");
      if (statusCode === 403) return;
      // A load balancer cuts idle connections. One that cuts every watch at once must not be asked without a pause.
      const end = (): void => resolve(Date.now() - began > LONGEST_PAUSE_MS ? "interrupted" : "lost");
      request.off("error", lose).on("error", end);
      createInterface({ input: response })
        .on("error", end)
        .on("close", end)
        .on("line", (line) => (this.#take(parseJson(line)) ? timer.refresh() : lose()));
    });
    request.end();
    return promise.finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", lose);
      request.destroy();
    });
  }

  #request(): ClientRequest {
    const { kind, namespace, labelSelector, fieldSelector } = this.#query;
    const request = this.#client.connection.stream(collectionPath(kind, namespace), {
      labelSelector,
      fieldSelector,
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion: this.#version,
      timeoutSeconds: WATCH_SECONDS,
    });
    request.setSocketKeepAlive(true, KEEP_ALIVE_MS);
    return request;
  }

  /** False for anything but a change or a bookmark, such as the 410 of an expired watch. */
  #take(change: unknown): boolean {
    if (!isMapping(change) || change.type === "ERROR") return false;
    const object = change.object as KubeObject | undefined;
    if (!object?.metadata?.resourceVersion) return false;
    this.#version = object.metadata.resourceVersion;
    if (change.type === "BOOKMARK") return true;
    const kept = change.type === "DELETED" ? undefined : this.#reduce({ ...object, kind: this.#query.kind });
    if (kept) this.objects.set(object.metadata.uid, kept);
    if (kept || this.objects.delete(object.metadata.uid)) this.#onChange();
    return true;
  }
}
