import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** Untyped JSON: tests reach into it freely. */
export type Json = ReturnType<typeof JSON.parse>;

export interface Login {
  token?: string;
  cert?: string;
  key?: string;
}

const NAMESPACED = {
  v1: "Pod Secret ConfigMap ServiceAccount Service Event ResourceQuota LimitRange PersistentVolumeClaim",
  "apps/v1": "Deployment DaemonSet StatefulSet ReplicaSet ControllerRevision",
  "rbac.authorization.k8s.io/v1": "Role RoleBinding",
  "coordination.k8s.io/v1": "Lease",
  "policy/v1": "PodDisruptionBudget",
};
const CLUSTER_WIDE = {
  v1: "Node Namespace PersistentVolume",
  "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
  "storage.k8s.io/v1": "StorageClass CSIDriver CSINode VolumeAttachment",
  "scheduling.k8s.io/v1": "PriorityClass",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition",
  "admissionregistration.k8s.io/v1":
    "MutatingWebhookConfiguration ValidatingWebhookConfiguration " +
    "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
};

/** These are served only where a test has defined them, so a reset does not list them. */
const SNAPSHOT_KINDS: Record<string, boolean> = {
  VolumeSnapshot: true,
  VolumeSnapshotClass: false,
  VolumeSnapshotContent: false,
};
const typeOf = (kind: string) =>
  KINDS.get(kind) ??
  (kind in SNAPSHOT_KINDS ? { apiVersion: "snapshot.storage.k8s.io/v1", namespaced: SNAPSHOT_KINDS[kind] } : undefined);

export const KINDS = new Map(
  [NAMESPACED, CLUSTER_WIDE].flatMap((table) =>
    Object.entries(table).flatMap(([apiVersion, kinds]) =>
      kinds.split(" ").map((kind) => [kind, { apiVersion, namespaced: table === NAMESPACED }] as const),
    ),
  ),
);

/** `name` is `name` (in kube-system), `namespace/name`, `namespace/` for a collection, or `*` for all namespaces. */
export function pathOf(kind: string, name = "") {
  const known = typeOf(kind);
  if (!known) throw new Error(`Unknown kind ${kind}: add it to the table in ${import.meta.filename}`);
  const [namespace, object] = name.includes("/") ? name.split("/") : ["kube-system", name === "*" ? "" : name];
  const plural = `${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;
  const scope = known.namespaced && name !== "*" ? `/namespaces/${namespace}` : "";
  return `/${known.apiVersion === "v1" ? "api" : "apis"}/${known.apiVersion}${scope}/${plural}${object && `/${object}`}`;
}

export const nameOf = ({ metadata }: Json): string => [metadata.namespace, metadata.name].filter(Boolean).join("/");

export class ApiError extends Error {
  status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For `.catch()`: turns these statuses into undefined. */
export const ignore =
  (...statuses: number[]) =>
  (error: unknown) => {
    if (!(error instanceof ApiError && statuses.includes(error.status))) throw error;
  };

const PATCH_TYPES = { merge: "merge-patch+json", strategic: "strategic-merge-patch+json", json: "json-patch+json" };

/** A small client that shares no code with the charm's. */
export class Api {
  #url: string;
  #agent: Agent;
  #headers: Record<string, string>;

  constructor(url: string, ca: string, { token, cert, key }: Login) {
    this.#url = url;
    this.#agent = new Agent({ ca, cert, key, keepAlive: true });
    this.#headers = { "user-agent": "rig", ...(token && { authorization: `Bearer ${token}` }) };
  }

  /** Returns parsed JSON, or text for anything else. */
  async request(method: string, path: string, body?: Json, type = "json"): Promise<Json> {
    const response = await this.#send(method, path, body, type);
    const content = await text(response);
    return response.headers["content-type"]?.includes("json") ? JSON.parse(content) : content;
  }

  /** Undefined if there is no such object. */
  get(kind: string, name: string): Promise<Json> {
    return this.request("GET", pathOf(kind, name)).catch(ignore(404));
  }

  async list(kind: string, { namespace = "kube-system", labels = "", fields = "" } = {}): Promise<Json[]> {
    const query = new URLSearchParams({ labelSelector: labels, fieldSelector: fields });
    const path = pathOf(kind, namespace === "*" ? "*" : `${namespace}/`);
    // Kubernetes 1.30 leaves the items out of some empty lists.
    return (await this.request("GET", `${path}?${query}`)).items ?? [];
  }

  /** `apiVersion` may be left out, here and in `apply`. */
  create(object: Json) {
    const path = pathOf(object.kind, `${object.metadata.namespace ?? "kube-system"}/`);
    return this.request("POST", path, { apiVersion: typeOf(object.kind)?.apiVersion, ...object });
  }

  apply(object: Json, manager = "rig") {
    const path = `${pathOf(object.kind, nameOf(object))}?force=true&fieldManager=${manager}`;
    const body = { apiVersion: typeOf(object.kind)?.apiVersion, ...object };
    return this.request("PATCH", path, body, "apply-patch+yaml");
  }

  patch(kind: string, name: string, patch: Json, type: keyof typeof PATCH_TYPES = "strategic") {
    return this.request("PATCH", pathOf(kind, name), patch, PATCH_TYPES[type]);
  }

  patchStatus(kind: string, name: string, patch: Json) {
    return this.request("PATCH", `${pathOf(kind, name)}/status`, patch, PATCH_TYPES.strategic);
  }

  /** An object that is already gone is no error. */
  delete(kind: string, name: string, options: Json = {}) {
    return this.request("DELETE", pathOf(kind, name), options).catch(ignore(404));
  }

  /** Reports every object of a kind, then every change, across API restarts, until `signal` aborts. */
  async follow(kind: string, signal: AbortSignal, listed: (all: Json[]) => void, changed: (event: Json) => void) {
    const path = pathOf(kind, "*");
    while (!signal.aborted) {
      try {
        const { items, metadata } = await this.request("GET", path);
        listed(items);
        const watch = `${path}?watch=true&resourceVersion=${metadata.resourceVersion}`;
        const input = await this.#send("GET", watch, undefined, "json", signal);
        for await (const line of createInterface({ input })) {
          const event = JSON.parse(line);
          if (event.type !== "ERROR") changed(event);
        }
      } catch {
        await sleep(200);
      }
    }
  }

  close() {
    this.#agent.destroy();
  }

  async #send(method: string, path: string, body: Json, type: string, signal?: AbortSignal) {
    const payload = Buffer.from(body === undefined ? "" : JSON.stringify(body));
    const headers = { ...this.#headers, "content-type": `application/${type}`, "content-length": payload.length };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { method, headers, agent: this.#agent, signal };
      request(this.#url + path, options, resolve)
        .on("error", reject)
        .end(payload);
    });
    const status = Number(response.statusCode);
    if (status >= 300) throw new ApiError(status, `${method} ${path}: ${status} ${await text(response)}`);
    return response;
  }
}
