import { idOf } from "../../kube/objects.ts";
import type { Labels, VolumeSpec } from "../../kube/types.ts";
import type { Api } from "../../openstack/catalog.ts";
import type { Asker, UserObject } from "../../openstack/needs.ts";
import type { CloudObject } from "../../openstack/service.ts";
import { tolerating } from "../../openstack/service.ts";

// What a cluster has in the cloud. Nothing here deletes any of it: a kept volume looks just like a leak.

export interface Holding {
  readonly id: string;
  readonly name?: string;
  readonly size?: string;
  readonly address?: string;
  /** What refers to it, such as `persistentvolumeclaim/shop/data`. Unset for an orphan. */
  readonly owner?: string;
  /** What it was made for, if that is gone. */
  readonly formerOwner?: string;
  /** Set if only the cluster's name ties it to this cluster. */
  readonly isByName?: boolean;
  /** Set if a server that is none of our nodes uses it. */
  readonly isUsedElsewhere?: boolean;
  /** Why it may have been kept on purpose, in the place of its stock's reason. */
  readonly keptFor?: string;
}

export interface Taken {
  readonly held: readonly Holding[];
  /** The Kubernetes objects whose thing is gone from the cloud. */
  readonly missing?: readonly { readonly owner: string; readonly id: string }[];
}

export interface Stocktaking extends Asker {
  readonly clusterName: string;
  /** The nodes' servers. */
  readonly serverIds: ReadonlySet<string>;
}

/** One kind of thing. */
export interface Stock {
  /** Such as `volume`. With an s, it is its key in the results. */
  readonly kind: string;
  /** The words of the `openstack` command that deletes one, before its id. */
  readonly deletion: string;
  /** Why an orphan may have been kept on purpose. */
  readonly keptFor: string;
  /** It lists the cloud before the cluster, or a thing that is being made could look like an orphan. */
  take(ask: Stocktaking): Promise<Taken>;
}

/** The CSI sidecars put these on what they make. */
const MADE_FOR = {
  claim: ["csi.storage.k8s.io/pvc/namespace", "csi.storage.k8s.io/pvc/name"],
  snapshot: ["csi.storage.k8s.io/volumesnapshot/namespace", "csi.storage.k8s.io/volumesnapshot/name"],
} as const;
const MOST_CONFIRMED = 100;

export interface Stored extends CloudObject {
  readonly size?: number;
  readonly status?: string;
  readonly metadata?: Labels | null;
  readonly attachments?: readonly { readonly server_id?: string }[];
}

/** Where a CSI driver keeps one kind of thing. */
export interface Store {
  readonly api: Api;
  /** Such as `volumes`. */
  readonly path: string;
  readonly driver: string;
  /** The key of its metadata that holds the cluster's name. */
  readonly clusterKey: string;
}

export function ownerId({ kind, metadata }: UserObject): string {
  return idOf({ kind, metadata }).toLowerCase();
}

/** The volumes of a CSI driver. `handleOf` gives the id that a PersistentVolume refers to, if it is the driver's. */
export async function takeVolumes(
  ask: Stocktaking,
  store: Store,
  handleOf: (spec: VolumeSpec) => string | undefined,
): Promise<Taken> {
  const things = await ask.owned<Stored>(store.api, `${store.path}/detail`, store.path);
  const owners = new Map<string, string>();
  const claims = new Map(
    (await ask.users("PersistentVolumeClaim")).map((it) => [`pvc-${it.metadata.uid}`, ownerId(it)]),
  );
  for (const volume of await ask.users("PersistentVolume")) {
    const spec = volume.spec as VolumeSpec;
    const [handle, claim] = [handleOf(spec), spec.claimRef];
    const isBound = claim && (volume.status as { phase?: string } | undefined)?.phase === "Bound";
    if (handle)
      owners.set(handle, isBound ? `persistentvolumeclaim/${claim.namespace}/${claim.name}` : ownerId(volume));
  }
  // A volume whose claim still waits has no PersistentVolume yet.
  const held = holdingsOf(things, ask, store, "claim", ({ id, name = "" }) => owners.get(id) ?? claims.get(name));
  return { held, missing: await missingAmong(ask, store, owners, things) };
}

/** The snapshots of a CSI driver, or its backups, which it hands out in the same way. */
export async function takeSnapshots(ask: Stocktaking, store: Store, listed?: readonly Stored[]): Promise<Taken> {
  const things = listed ?? (await ask.owned<Stored>(store.api, `${store.path}/detail`, store.path));
  const owners = new Map<string | undefined, string>();
  for (const content of await ask.users("VolumeSnapshotContent")) {
    const { driver, source, volumeSnapshotRef: snapshot } = content.spec as SnapshotContentSpec;
    const owner = snapshot ? `volumesnapshot/${snapshot.namespace}/${snapshot.name}` : ownerId(content);
    const handle = (content.status as SnapshotContentSpec["source"])?.snapshotHandle ?? source?.snapshotHandle;
    if (driver === store.driver) owners.set(handle ?? `snapshot-${snapshot?.uid}`, owner);
  }
  return {
    held: holdingsOf(things, ask, store, "snapshot", ({ id, name = "" }) => owners.get(id) ?? owners.get(name)),
  };
}

interface SnapshotContentSpec {
  readonly driver?: string;
  readonly source?: { readonly snapshotHandle?: string };
  readonly volumeSnapshotRef?: { readonly name?: string; readonly namespace?: string; readonly uid?: string };
}

function holdingsOf(
  things: readonly Stored[],
  { clusterName, serverIds }: Stocktaking,
  { clusterKey }: Store,
  madeFor: keyof typeof MADE_FOR,
  ownerOf: (thing: Stored) => string | undefined,
): Holding[] {
  return things.flatMap((thing) => {
    const { id, name, size, status, attachments = [] } = thing;
    const [owner, metadata] = [ownerOf(thing), thing.metadata ?? {}];
    if (!owner && (metadata[clusterKey] !== clusterName || status === "deleting")) return [];
    const [namespace, former] = MADE_FOR[madeFor].map((key) => metadata[key]);
    const [attachment] = attachments;
    return {
      id,
      name,
      size: size === undefined ? undefined : `${size} GiB`,
      owner: owner ?? (attachment && `attached to server ${attachment.server_id}`),
      formerOwner:
        former && `${madeFor === "claim" ? "persistentvolumeclaim" : "volumesnapshot"}/${namespace}/${former}`,
      isByName: !owner,
      isUsedElsewhere: !owner && attachments.some(({ server_id: server = "" }) => !serverIds.has(server)),
    };
  });
}

/** Of those ids that the list lacks, the ones that are really gone, and were not just made after it. */
export async function missingAmong(
  { open }: Asker,
  { api, path }: Pick<Store, "api" | "path">,
  owners: ReadonlyMap<string, string>,
  listed: readonly CloudObject[],
): Promise<Taken["missing"]> {
  const ids = new Set(listed.map(({ id }) => id));
  const missing = [];
  for (const [index, [id, owner]] of [...owners].filter(([it]) => !ids.has(it)).entries())
    if (index >= MOST_CONFIRMED || !(await open(api).get(path, id).catch(tolerating(400, 404))))
      missing.push({ owner, id });
  return missing;
}

export interface ListedBalancer extends CloudObject {
  readonly vip_address?: string;
  readonly vip_port_id?: string;
  readonly provisioning_status?: string;
  readonly tags?: readonly string[];
}

export interface ListedAddress extends CloudObject {
  readonly floating_ip_address: string;
  readonly port_id?: string | null;
}
