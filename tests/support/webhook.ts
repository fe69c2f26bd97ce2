import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { type Json, pathOf } from "./cluster/api.ts";
import type { Cluster } from "./cluster/cluster.ts";
import { closeServer, freePort, listen, trackSockets } from "./net/ports.ts";
import { waitFor } from "./wait.ts";

export interface WebhookSpec {
  resources: string[];
  operations?: string[];
  failurePolicy?: "Fail" | "Ignore";
  timeoutSeconds?: number;
  /** A JSON patch, a refusal, or "stall". */
  review: (object: Json) => { patch?: Json[]; deny?: { code: number; message: string; details?: Json } } | "stall";
}

/** A real mutating webhook, `guard.example.com`, on loopback. Resolves once the API server calls it. */
export async function startWebhook(cluster: Cluster, { resources, review, operations = ["*"], ...rest }: WebhookSpec) {
  let isCalled = false;
  const server = createServer(cluster.authority.issue(), async (incoming, outgoing) => {
    const { request, ...envelope } = (await json(incoming)) as Json;
    const isProbe = request.resource.resource === "limitranges";
    isCalled ||= isProbe;
    const verdict = isProbe ? {} : review(request.object ?? request.oldObject);
    if (verdict === "stall") return;
    const patch = verdict.patch && { patchType: "JSONPatch", patch: btoa(JSON.stringify(verdict.patch)) };
    const response = { uid: request.uid, allowed: !verdict.deny, status: verdict.deny, ...patch };
    outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ ...envelope, response }));
  });
  const sockets = trackSockets(server);
  const url = `https://127.0.0.1:${await listen(server, await freePort())}`;
  const rule = { apiGroups: ["*"], apiVersions: ["*"] };
  const webhook = {
    name: "guard.example.com",
    clientConfig: { url, caBundle: btoa(cluster.ca) },
    rules: [
      { ...rule, resources, operations },
      { ...rule, resources: ["limitranges"], operations: ["CREATE"] },
    ],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    ...rest,
  };
  const { api } = cluster;
  await api.create({ kind: "MutatingWebhookConfiguration", metadata: { name: "guard" }, webhooks: [webhook] });
  const probe = async () => {
    isCalled = false;
    await api.request("POST", `${pathOf("LimitRange")}?dryRun=All`, { metadata: { name: "probe" } });
    return isCalled;
  };
  await waitFor(probe);

  return async function stop() {
    await api.delete("MutatingWebhookConfiguration", "guard");
    await waitFor(async () => !(await probe()));
    await closeServer(server, sockets);
  };
}
