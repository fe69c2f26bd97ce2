import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Api, ApiError, ignore, type Json, nameOf } from "../cluster/api.ts";
import type { Tenant } from "../openstack/index.ts";
import { waitFor } from "../wait.ts";
import { DRIVER } from "./lease.ts";

const CLEANUP = "service.kubernetes.io/load-balancer-cleanup";

/** An event as a controller's recorder would write it. */
export function postEvent(api: Api, object: Json, reason: string, message: string, more: Json = {}) {
  const { name, namespace, uid } = object.metadata;
  const now = new Date().toISOString();
  return api.create({
    kind: "Event",
    metadata: { name: `${name}.${randomBytes(8).toString("hex")}`, namespace: namespace ?? "default" },
    involvedObject: { apiVersion: "v1", kind: object.kind, name, namespace, uid },
    ...{ type: "Warning", reason, message, firstTimestamp: now, lastTimestamp: now, ...more },
  });
}

/**
 * The least that makes the API server serve snapshots. A real cluster has the snapshot project's own definitions.
 * A real controller needs the status as a subresource.
 */
export async function defineSnapshots(api: Api, { hasController = false } = {}) {
  for (const [kind, plural] of [
    ["VolumeSnapshot", "volumesnapshots"],
    ["VolumeSnapshotClass", "volumesnapshotclasses"],
    ["VolumeSnapshotContent", "volumesnapshotcontents"],
  ]) {
    const group = "snapshot.storage.k8s.io";
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await api.apply({
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } },
      spec: {
        group,
        names: { kind, plural },
        scope: kind === "VolumeSnapshot" ? "Namespaced" : "Cluster",
        versions: [
          { name: "v1", served: true, storage: true, schema, ...(hasController && { subresources: { status: {} } }) },
        ],
      },
    });
    await waitFor(() =>
      api.list(kind).then(
        () => true,
        () => false,
      ),
    );
  }
}

/**
 * Stands in for the provisioner, the attacher, the resizer, the snapshot controller and the Service controller. It makes
 * real volumes in Cinder, and words a refusal as the plugin does. A Service's address leads nowhere.
 */
export function startControllers(api: Api, { member: { cinder } }: Tenant, { growsFileSystems = true } = {}) {
  const told = new Set<string>();
  const all = async (kind: string) =>
    (await api.list(kind, { namespace: "*" }).catch(ignore(404)))?.map((it) => ({ ...it, kind })) ?? [];

  async function provision(claim: Json) {
    const { metadata, spec } = claim;
    const name = `pvc-${metadata.uid}`;
    if (await api.get("PersistentVolume", name)) return;
    const { parameters = {}, reclaimPolicy } = await api.get("StorageClass", spec.storageClassName);
    const volume = { name, size: Number.parseInt(spec.resources.requests.storage, 10), volume_type: parameters.type };
    const { status, body } = await cinder.send("POST", "/volumes", { volume });
    if (status !== 202) {
      const refusal = `CreateVolume failed with error Expected HTTP response code [202] when accessing [POST /v3/volumes], but got ${status} instead: ${JSON.stringify(body)}`;
      if (!told.has(name))
        await postEvent(api, claim, "ProvisioningFailed", `rpc error: code = Internal desc = ${refusal}`);
      return void told.add(name);
    }
    const claimRef = { name: metadata.name, namespace: metadata.namespace, uid: metadata.uid };
    await api.create({
      kind: "PersistentVolume",
      metadata: { name, annotations: { "pv.kubernetes.io/provisioned-by": DRIVER } },
      spec: {
        claimRef,
        accessModes: spec.accessModes,
        capacity: spec.resources.requests,
        storageClassName: spec.storageClassName,
        persistentVolumeReclaimPolicy: reclaimPolicy,
        csi: { driver: DRIVER, volumeHandle: body.volume.id },
      },
    });
  }

  async function resize(claim: Json) {
    const capacity = claim.spec.resources.requests;
    await api.patch("PersistentVolume", claim.spec.volumeName, { spec: { capacity } });
    if (growsFileSystems) await api.patchStatus("PersistentVolumeClaim", nameOf(claim), { status: { capacity } });
  }

  async function serve(service: Json) {
    const { metadata, status } = service;
    if (metadata.deletionTimestamp)
      return api.patch("Service", nameOf(service), { metadata: { finalizers: null } }, "merge");
    if (status.loadBalancer.ingress) return;
    await api.patch("Service", nameOf(service), { metadata: { finalizers: [CLEANUP] } }, "merge");
    const isInternal = metadata.annotations?.["service.beta.kubernetes.io/openstack-internal-load-balancer"] === "true";
    await api.patchStatus("Service", nameOf(service), {
      status: { loadBalancer: { ingress: [{ ip: isInternal ? "192.0.2.1" : "203.0.113.1" }] } },
    });
  }

  async function round() {
    for (const claim of await all("PersistentVolumeClaim")) {
      const { metadata, spec, status } = claim;
      if (metadata.annotations?.["volume.kubernetes.io/storage-provisioner"] !== DRIVER || metadata.deletionTimestamp)
        continue;
      if (status.phase === "Pending") await provision(claim);
      else if (spec.resources.requests.storage !== status.capacity?.storage) await resize(claim);
    }
    for (const { metadata, spec, status } of await all("PersistentVolume")) {
      if (status.phase !== "Released" || spec.persistentVolumeReclaimPolicy !== "Delete") continue;
      const { status: code } = await cinder.send("DELETE", `/volumes/${spec.csi.volumeHandle}`);
      if (code === 404) await api.delete("PersistentVolume", metadata.name);
    }
    for (const { metadata, status } of await all("VolumeAttachment"))
      if (!status.attached) await api.patchStatus("VolumeAttachment", metadata.name, { status: { attached: true } });
    for (const snapshot of await all("VolumeSnapshot"))
      if (!snapshot.status)
        await api.patch("VolumeSnapshot", nameOf(snapshot), { status: { readyToUse: true } }, "merge");
    for (const service of await all("Service")) if (service.spec.type === "LoadBalancer") await serve(service);
  }

  let [isStopped, isPaused] = [false, false];
  let current: Promise<unknown> | undefined;
  const running = (async () => {
    for (; !isStopped; await sleep(250)) {
      // An object may go at any moment.
      if (!isPaused) current = round().catch((error) => error instanceof ApiError || Promise.reject(error));
      await current;
    }
  })();
  return {
    /** Resolves when the round that is under way has ended, with the function that resumes. */
    async pause() {
      isPaused = true;
      await current;
      return () => {
        isPaused = false;
      };
    },
    stop() {
      isStopped = true;
      return running;
    },
  };
}
