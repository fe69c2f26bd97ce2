import type { IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isMapping, parseJson } from "../base/json.ts";
import type { KubeClient, Query } from "./client.ts";
import { KubeError } from "./errors.ts";
import { collectionPath, type KubeObject } from "./objects.ts";

/** The server sends a bookmark every minute, so a watch that is silent for longer is dead. */
const SILENCE_MS = 90_000;
/** Events get no bookmarks. The server ends their watch by this time, which shows that it is alive. */
const EVENT_WATCH_MS = 270_000;
const WATCH_MS = 3_000_000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 3000;
const REFUSED_PAUSE_MS = 30_000;

/** A live copy of what one query selects. */
export class Mirror {
  readonly objects = new Map<string | undefined, KubeObject>();
  /** Set while the copy cannot be trusted. */
  fault: KubeError | "unread" | undefined = "unread";
  readonly #client: KubeClient;
  readonly #query: Query;
  readonly #reduce: (object: KubeObject) => KubeObject | undefined;
  readonly #onChange: () => void;

  constructor(
    client: KubeClient,
    query: Query,
    reduce: (object: KubeObject) => KubeObject | undefined,
    onChange: () => void,
  ) {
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
      try {
        let version: string | undefined = await this.#list();
        while (version !== undefined && !signal.aborted) version = await this.#watch(version, signal, silenceMs);
      } catch (error) {
        if (!(error instanceof KubeError)) throw error;
        this.fault = error;
        this.#onChange();
      }
      // Only a watch that held for a while earns a quick retry.
      pause = Date.now() - began > 10 * LONGEST_PAUSE_MS ? FIRST_PAUSE_MS : Math.min(2 * pause, LONGEST_PAUSE_MS);
      const needsPerson = this.fault instanceof KubeError && this.fault.finding.severity === "blocked";
      await sleep(needsPerson ? REFUSED_PAUSE_MS : pause);
    }
  }

  async #list(): Promise<string> {
    const { items, version } = await this.#client.list(this.#query, this.#reduce);
    this.objects.clear();
    for (const item of items) this.objects.set(item.metadata.uid, item);
    this.fault = undefined;
    this.#onChange();
    return version;
  }

  /** Returns the version to go on from after a clean end, and undefined after anything else, 410 included. */
  #watch(from: string, signal: AbortSignal, silenceMs: number): Promise<string | undefined> {
    const { kind, namespace, labelSelector, fieldSelector } = this.#query;
    const isEvents = kind === "Event";
    const request = this.#client.stream(collectionPath(kind, namespace), {
      labelSelector,
      fieldSelector,
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion: from,
      timeoutSeconds: `${(isEvents ? EVENT_WATCH_MS : WATCH_MS) / 1000}`,
    });
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    const fail = (): void => resolve(undefined);
    const began = Date.now();
    const silence = setTimeout(fail, silenceMs + (isEvents ? EVENT_WATCH_MS : 0));
    let version = from;
    signal.addEventListener("abort", fail);
    request.on("error", fail).on("response", (response: IncomingMessage) => {
      // With the right to list but not to watch, the silence sets the pace of the lists.
      if (response.statusCode === 403) return;
      if (response.statusCode !== 200) return fail();
      response.on("error", fail);
      const lines = createInterface({ input: response }).on("error", fail);
      // A server that ends every watch at once must not be asked again without a pause.
      lines.on("close", () => resolve(Date.now() - began > LONGEST_PAUSE_MS ? version : undefined));
      lines.on("line", (line) => {
        silence.refresh();
        const change = parseJson(line);
        if (!isMapping(change) || change.type === "ERROR") return fail();
        const object = change.object as KubeObject;
        version = object.metadata.resourceVersion ?? version;
        if (change.type !== "BOOKMARK") this.#note(object, change.type === "DELETED");
      });
    });
    request.end();
    return promise.finally(() => {
      clearTimeout(silence);
      signal.removeEventListener("abort", fail);
      request.destroy();
    });
  }

  #note(object: KubeObject, deleted: boolean): void {
    const kept = deleted ? undefined : this.#reduce(object);
    if (kept) this.objects.set(object.metadata.uid, kept);
    if (kept || this.objects.delete(object.metadata.uid)) this.#onChange();
  }
}
