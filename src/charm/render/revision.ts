import { digest } from "../../base/digest.ts";
import { compareText } from "../../base/finding.ts";
import type { ProxySettings } from "../../base/proxy.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import type { Setting } from "../../openstack/gcfg.ts";
import type { Setup } from "../components/hazards.ts";
import type { OptionValues } from "../spec/read.ts";

/** One version of a component, whole, so that it can be applied again when the options or the charm have moved on. */
export interface Revision {
  /** Without our labels. Where a pod's own Secret belongs, they name `cloud-config`. */
  readonly objects: readonly KubeObject[];
  /** By workload, what its program reads. */
  readonly programs: Readonly<Record<string, ProgramConfig>>;
  readonly proxy?: ProxySettings;
  readonly access: Access;
  readonly origin: Origin;
}

export interface ProgramConfig {
  /** Its part of cloud.conf, without [Global]. */
  readonly settings: readonly Setting[];
  readonly logsIn: boolean;
}

/** The part of a revision that a rollback keeps if it can. */
export interface Access extends Pick<Credentials, "login" | "secretOption"> {
  /** Unset unless Keystone has named the project. */
  readonly projectId?: string;
  /** Nodes that this project may lack. While there are any, the component deletes no node. */
  readonly sparedNodes?: readonly string[];
}

/** What a revision was made from. It serves only to say what changed. */
export interface Origin {
  /** Unset for a revision that was read from the cluster. */
  readonly options?: OptionValues;
  /** Set for such a revision, if it once had a record. */
  readonly isLost?: boolean;
  readonly release?: string;
  readonly clusterName?: string;
  readonly registry?: string;
  /** Digests of kube-control's taints, and of the charm's templates. */
  readonly taints?: string;
  readonly templates?: string;
}

/** These two digests are not keyed, so they may be stored only beside the login itself. */
export function settingsDigest({ objects, programs, proxy }: Revision): string {
  return digest([objects, programs, proxy]);
}

/** Of what the pods read or need, which is all that a rollback takes back. */
export function podsDigest(revision: Revision): string {
  return settingsDigest({ ...revision, objects: revision.objects.filter((object) => !isClass(object)) });
}

/** `revision`, with the storage and snapshot classes of `other`. */
export function withClassesOf(revision: Revision, other: Revision): Revision {
  const [own, others] = [revision.objects.filter(isClass), other.objects.filter(isClass)];
  if (digest(own) === digest(others)) return revision;
  return { ...revision, objects: [...revision.objects.filter((object) => !isClass(object)), ...others] };
}

function isClass({ kind }: KubeObject): boolean {
  return kind === "StorageClass" || kind === "VolumeSnapshotClass";
}

export function settingsOf({ programs }: Revision): Setting[] {
  return Object.values(programs).flatMap((program) => program.settings);
}

export function loginDigest({ access }: Pick<Revision, "access">): string {
  return digest(Object.entries(access.login).sort());
}

export function isSameRevision(a: Revision, b: Revision): boolean {
  const sparesAlike = !a.access.sparedNodes === !b.access.sparedNodes;
  return a === b || (sparesAlike && settingsDigest(a) === settingsDigest(b) && loginDigest(a) === loginDigest(b));
}

export function credentialsOf({ access }: Revision): Credentials {
  return { ...access, given: access.login };
}

/** The order in which settings were typed must not roll pods. The values of a repeated key keep theirs. */
export function sortedSettings(settings: readonly Setting[]): Setting[] {
  const place = ({ section, subsection = "", key }: Setting): string => [section, subsection, key].join("\0");
  return settings
    .map(({ section, subsection, key, value }) => ({ section, subsection, key, value }))
    .sort((a, b) => compareText(place(a), place(b)));
}

export function setupOf(revision: Revision): Setup {
  return { ...revision.origin, objects: revision.objects, settings: settingsOf(revision) };
}
