import type { Deadline } from "../base/deadline.ts";
import { APPLY_PATCH, type KubeClient, MERGE_PATCH, WRITE_PARAMETERS } from "./client.ts";
import type { Request } from "./connection.ts";
import { ignoring } from "./errors.ts";
import { objectPath } from "./objects.ts";
import type { KubeObject, Resource } from "./types.ts";

/** The only way to change a cluster. Code that may not write is given a `KubeClient` alone. */
export class KubeWriter {
  readonly client: KubeClient;

  constructor(client: KubeClient) {
    this.client = client;
  }

  /** A writer on the same connection, with another deadline. */
  until(deadline: Deadline): KubeWriter {
    return new KubeWriter(this.client.until(deadline));
  }

  apply(object: KubeObject): Promise<KubeObject> {
    const parameters = { ...WRITE_PARAMETERS, force: "true" };
    return this.#send(object, { method: "PATCH", parameters, contentType: APPLY_PATCH, body: object });
  }

  /** Patches under a field manager of its own, so that our applies leave the patched fields alone. */
  mergePatch(object: Resource, body: unknown, fieldManager: string): Promise<KubeObject> {
    return this.#send(object, { method: "PATCH", parameters: { fieldManager }, contentType: MERGE_PATCH, body });
  }

  /**
   * Deletes this very object, never a namesake that has taken its place. An object that is gone counts as deleted.
   * With `resourceVersion`, an object that has changed since then stays.
   */
  async delete(object: Resource, resourceVersion?: string): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid: object.metadata.uid, resourceVersion } };
    await this.#send(object, { method: "DELETE", body }).catch(ignoring(404, 409));
  }

  #send(object: Resource, request: Request): Promise<KubeObject> {
    return this.client.connection.request(objectPath(object), request, this.client.deadline);
  }
}
