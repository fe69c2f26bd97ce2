import type { Deadline } from "../base/deadline.ts";
import { APPLY_PATCH, type KubeClient, MERGE_PATCH } from "./client.ts";
import type { Request } from "./connection.ts";
import { ignoring } from "./errors.ts";
import { collectionPath, servedName } from "./kinds.ts";
import { objectPath } from "./objects.ts";
import type { KubeObject, Resource } from "./types.ts";

/** A write that the server has taken. */
export interface Write {
  readonly verb: "applied" | "patched" | "deleted";
  readonly object: Resource;
  readonly why: string;
}

/** The only way to change a cluster. Code that may not write is given a `KubeClient` alone. */
export class KubeWriter {
  readonly client: KubeClient;
  readonly #onWrite: (write: Write) => void;
  readonly #why: string;

  constructor(client: KubeClient, onWrite: (write: Write) => void = () => {}, why = "") {
    this.client = client;
    this.#onWrite = onWrite;
    this.#why = why;
  }

  /** The same writer, with the reason that its writes are recorded under. */
  because(why: string): KubeWriter {
    return new KubeWriter(this.client, this.#onWrite, why);
  }

  /** A writer on the same connection, with another deadline. */
  until(deadline: Deadline): KubeWriter {
    return new KubeWriter(this.client.until(deadline), this.#onWrite, this.#why);
  }

  apply(object: KubeObject): Promise<KubeObject> {
    const parameters = { ...this.client.writeParameters, force: "true" };
    const body = { ...object, kind: servedName(object.kind) };
    return this.#send("applied", object, { method: "PATCH", parameters, contentType: APPLY_PATCH, body });
  }

  /** Patches under a field manager of its own, so that our applies leave the patched fields alone. */
  mergePatch(object: Resource, body: unknown, fieldManager: string): Promise<KubeObject> {
    return this.#send("patched", object, {
      method: "PATCH",
      parameters: { fieldManager },
      contentType: MERGE_PATCH,
      body,
    });
  }

  /**
   * Deletes this very object, never a namesake that has taken its place. An object that is gone counts as deleted.
   * With `resourceVersion`, an object that has changed since then stays.
   */
  async delete(object: Resource, resourceVersion?: string): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid: object.metadata.uid, resourceVersion } };
    await this.#send("deleted", object, { method: "DELETE", body }).catch(ignoring(404, 409));
  }

  /** An event only tells of another write, so it is not recorded as one. */
  async postEvent(event: KubeObject): Promise<void> {
    const request = { method: "POST", parameters: this.client.writeParameters, body: event };
    await this.client.connection.request(
      collectionPath("Event", event.metadata.namespace),
      request,
      this.client.deadline,
    );
  }

  async #send(verb: Write["verb"], object: Resource, request: Request): Promise<KubeObject> {
    const written = await this.client.connection.request<KubeObject>(objectPath(object), request, this.client.deadline);
    this.#onWrite({ verb, object, why: this.#why });
    return { ...written, kind: object.kind };
  }
}
