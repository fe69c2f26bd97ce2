import { inParallel, waitFor } from "../wait.ts";
import { type Api, ignore, type Json, KINDS, nameOf, pathOf } from "./api.ts";

// The control plane makes these at moments of its own choosing.
const BUILT_IN = /^(ServiceAccount .*\/default|ConfigMap .*\/(kube-root-ca.crt|(extension|kube)-apiserver-.*))$/;
// Admission first, as it may refuse the rest; then owners before what they would make again.
const FIRST = /Webhook|Admission|^(Deployment|DaemonSet|StatefulSet)$/;

async function everything(api: Api) {
  const lists = [...KINDS.keys()].map(async (kind) =>
    (await api.list(kind, { namespace: "*" })).map((object) => ({ ...object, kind })),
  );
  return (await Promise.all(lists)).flat();
}

async function destroy(api: Api, object: Json) {
  const { kind, metadata } = object;
  const name = nameOf(object);
  if (metadata.finalizers) await api.patch(kind, name, { metadata: { finalizers: null } }, "merge").catch(ignore(404));
  await api.delete(kind, name, { gracePeriodSeconds: 0, propagationPolicy: "Background" }).catch(ignore(409));
  if (kind !== "Namespace") return;
  // The namespace controller would take five seconds over it.
  for (const content of ["ServiceAccount", "ConfigMap"]) await api.delete(content, `${name}/`);
  const finalized = { apiVersion: "v1", kind, metadata: { name }, spec: { finalizers: [] } };
  await api.request("PUT", `${pathOf(kind, name)}/finalize`, finalized).catch(ignore(404, 409));
}

/** Notes what the cluster holds now, and returns the function that deletes all that is added later. */
export async function checkpoint(api: Api) {
  const original = new Set((await everything(api)).map(({ metadata }) => metadata.uid));
  const isAdded = (object: Json) =>
    !original.has(object.metadata.uid) && !BUILT_IN.test(`${object.kind} ${nameOf(object)}`);

  return async () => {
    await waitFor(async () => {
      const added = (await everything(api)).filter(isAdded);
      const stages = Object.groupBy(added, ({ kind }) => (FIRST.test(kind) ? 0 : kind === "ReplicaSet" ? 1 : 2));
      for (const stage of Object.values(stages)) await inParallel(stage, (object) => destroy(api, object));
      return added.length === 0;
    });
    // Pod security levels are labels. The server puts its own label back.
    await api.patch("Namespace", "kube-system", { metadata: { labels: null } }, "merge");
  };
}
