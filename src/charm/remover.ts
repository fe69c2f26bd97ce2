import type { Resource } from "../health/snapshot.ts";
import { isCopy } from "../kube/compare.ts";
import { findObject, type KubeObject, kindInfo, reference, secretValue } from "../kube/objects.ts";
import { isOurs, type Owner } from "../kube/owner.ts";
import { LEASE_NAMES } from "./leases.ts";
import { manifests } from "./manifests.ts";
import { APPLICATION_LABEL, NAMESPACE, OWNED_KINDS } from "./scope.ts";

interface Rule {
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
}

/** The name of the role, account, binding and token that removal uses. */
export function removerName({ labels }: Owner): string {
  return `${labels[APPLICATION_LABEL]}-removal`;
}

export function isRemover({ kind, metadata }: Resource, owner: Owner): boolean {
  return metadata.name === removerName(owner) && kind !== "StorageClass";
}

/** Each of these needs the one before it, so they appear over several rounds of a converge. */
export function removerObjects(
  rendered: readonly KubeObject[],
  live: readonly KubeObject[],
  owner: Owner,
): KubeObject[] {
  const unpruned = live.filter((object) => isOurs(object, owner) && !isCopy(object) && !isRemover(object, owner));
  if (rendered.length + unpruned.length === 0) return [];
  const name = removerName(owner);
  const existing = (kind: string): KubeObject | undefined => findObject(live, reference(kind, name, NAMESPACE));
  const byKind = Map.groupBy([...rendered, ...unpruned, reference("ClusterRole", name)], ({ kind }) => kind);
  const rulesByName = OWNED_KINDS.flatMap((kind) => {
    const { group, plural } = kindInfo(kind);
    const resourceNames = [...new Set(byKind.get(kind)?.map(({ metadata }) => metadata.name))].sort();
    // A rule without names would cover every object of the kind.
    return resourceNames.length > 0
      ? { apiGroups: [group], resources: [plural], resourceNames, verbs: ["get", "delete"] }
      : [];
  });
  const roleUid = existing("ClusterRole")?.metadata.uid;
  const files = ["role", roleUid && "account", roleUid && existing("ServiceAccount") && "token"].filter(Boolean);
  return files.flatMap((file) =>
    manifests(`removal/${file}.yaml`, { name, rulesByName, roleUid, leases: LEASE_NAMES }, owner),
  );
}

/** Kubernetes fills it in a moment after the Secret is made. */
export function removerToken(objects: readonly KubeObject[], owner: Owner): string | undefined {
  return secretValue(findObject(objects, reference("Secret", removerName(owner), NAMESPACE)), "token");
}

/** The role's rules are the list of all that we own. */
export function namedBy(role: KubeObject | undefined): Resource[] {
  return ((role?.rules ?? []) as Rule[]).flatMap(({ resources = [], resourceNames = [] }) => {
    const kind = OWNED_KINDS.find((candidate) => resources.includes(kindInfo(candidate).plural));
    return kind ? resourceNames.map((name) => reference(kind, name, NAMESPACE)) : [];
  });
}
