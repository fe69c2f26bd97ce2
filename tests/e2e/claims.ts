import { type Api, type Json, waitFor } from "../support/index.ts";
import { PAUSE_IMAGE } from "./node/node.ts";

export const PATIENT = { timeoutMs: 300_000, everyMs: 500 };
export const POLL = { timeout: PATIENT.timeoutMs, interval: 1000 };

export const sized = (storage: string) => ({ resources: { requests: { storage } } });

export function createClaim(api: Api, name: string, more: Json = {}) {
  const spec = { storageClassName: "csi-cinder-default", accessModes: ["ReadWriteOnce"], ...sized("1Gi"), ...more };
  return api.create({ kind: "PersistentVolumeClaim", metadata: { name, namespace: "default" }, spec });
}

export async function warnings(api: Api): Promise<string[]> {
  return (await api.list("Event", { namespace: "*", fields: "type=Warning,reason!=MissingClusterDNS" }))
    .map(({ message }) => message)
    .slice(-10);
}

/** The claim's volume, once it has one. */
export async function volumeOf(api: Api, claim: string) {
  const bound = async () => (await api.get("PersistentVolumeClaim", `default/${claim}`)).spec.volumeName;
  return api.get("PersistentVolume", await waitFor(bound, { ...PATIENT, explain: () => warnings(api) }));
}

/** A pod that has the claim at /data. */
export function createPod(api: Api, name: string, claimName: string, script: string) {
  const container = {
    name,
    image: PAUSE_IMAGE,
    command: ["/bin/sh", "-ec", `exec >/dev/termination-log 2>&1; ${script}`],
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const spec = {
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 1,
    containers: [container],
    volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
  };
  return api.create({ kind: "Pod", metadata: { name, namespace: "default" }, spec });
}

/** Runs the script in such a pod, deletes the pod, and returns what the script printed. */
export async function runIn(api: Api, claim: string, script: string): Promise<string> {
  const { metadata } = await createPod(api, `on-${claim}`, claim, script);
  const pod = `default/${metadata.name}`;
  const ended = async () => (await api.get("Pod", pod)).status.containerStatuses?.[0].state.terminated;
  const { exitCode, message = "" } = await waitFor(ended, { ...PATIENT, explain: () => warnings(api) });
  await deleted(api, "Pod", pod);
  if (exitCode !== 0) throw new Error(`the pod ended with code ${exitCode}: ${message}`);
  return message;
}

export async function deleted(api: Api, kind: string, name: string) {
  await api.delete(kind, name);
  await waitFor(async () => !(await api.get(kind, name)), { ...PATIENT, explain: () => warnings(api) });
}
