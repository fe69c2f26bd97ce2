import { groupOf, kindNamed } from "../../kube/kinds.ts";
import { findObject, reference, secretValue } from "../../kube/objects.ts";
import { APPLICATION_LABEL, isOurs, type Owner } from "../../kube/owner.ts";
import type { KubeObject, PolicyRule, Resource } from "../../kube/types.ts";
import { LEASES, OWNED_KINDS } from "../components/footprint.ts";
import { fromTemplate } from "../components/templates.ts";
import { NAMESPACE } from "../names.ts";
import { asOurs } from "./ownership.ts";
import type { RemovalToken } from "./removal-token.ts";
import { generationOf, tokenSecretName } from "./removal-token.ts";

/** An empty role that owns all that `self-test` makes. It is ours and never rendered, so a hook that finds it prunes it. */
export function selfTestOwner({ labels }: Pick<Owner, "labels">): Resource {
  return reference("ClusterRole", `${labels[APPLICATION_LABEL]}-self-test`);
}

/** The name of the role, account, binding and token that removal uses. */
export function removalAccountName({ labels }: Owner): string {
  return `${labels[APPLICATION_LABEL]}-removal`;
}

export function isOfRemovalAccount(object: Resource, owner: Owner): boolean {
  const name = removalAccountName(owner);
  return (object.metadata.name === name && object.kind !== "StorageClass") || generationOf(object, name) !== undefined;
}

/** The removal role, its account and its token. Each needs the one before, so they appear over several rounds of an apply. */
export function removalAccountObjects(
  rendered: readonly KubeObject[],
  live: readonly KubeObject[],
  owner: Owner,
  generation = 0,
): KubeObject[] {
  const unpruned = live.filter((object) => isOurs(object, owner) && !isOfRemovalAccount(object, owner));
  if (rendered.length + unpruned.length === 0) return [];
  const name = removalAccountName(owner);
  const existing = (kind: string): KubeObject | undefined => findObject(live, reference(kind, name, NAMESPACE));
  const byKind = Map.groupBy(
    [...rendered, ...unpruned, reference("ClusterRole", name), selfTestOwner(owner)],
    ({ kind }) => kind,
  );
  const rulesByName = OWNED_KINDS.flatMap((kind) => {
    const info = kindNamed(kind);
    const resourceNames = [...new Set(byKind.get(kind)?.map(({ metadata }) => metadata.name))].sort();
    // A rule without names would cover every object of the kind.
    return resourceNames.length > 0 && !info.neverPrune
      ? { apiGroups: [groupOf(info)], resources: [info.plural], resourceNames, verbs: ["get", "delete"] }
      : [];
  });
  const roleUid = existing("ClusterRole")?.metadata.uid;
  const files = ["role", roleUid && "account", roleUid && existing("ServiceAccount") && "token"].filter(Boolean);
  // The cluster may be ahead of the peer data: on a follower, and after a hook that was killed.
  const newest = Math.max(generation, ...live.map((object) => generationOf(object, name) ?? 0));
  const values = { name, tokenName: tokenSecretName(name, newest), rulesByName, roleUid, leases: LEASES };
  return files.flatMap((file) => fromTemplate(`removal/${file}`, values)).map((object) => asOurs(object, owner));
}

/** The newest token. Kubernetes fills one in a moment after its Secret is made. */
export function removalToken(objects: readonly KubeObject[], owner: Owner): RemovalToken | undefined {
  const tokens = objects.flatMap((object) => {
    const [generation, token] = [generationOf(object, removalAccountName(owner)), secretValue(object, "token")];
    return generation !== undefined && token ? { generation, token } : [];
  });
  return tokens.toSorted((a, b) => a.generation - b.generation).at(-1);
}

/** The generations of the token Secrets among these objects. */
export function tokenGenerations(objects: readonly Resource[], owner: Owner): number[] {
  return objects.flatMap((object) => generationOf(object, removalAccountName(owner)) ?? []);
}

/** The objects that the removal role names, which are all that we own. */
export function namedBy(role: KubeObject | undefined): Resource[] {
  return ((role?.rules ?? []) as PolicyRule[]).flatMap(({ resources = [], resourceNames = [] }) => {
    const kind = OWNED_KINDS.find((candidate) => resources.includes(kindNamed(candidate).plural));
    return kind ? resourceNames.map((name) => reference(kind, name, NAMESPACE)) : [];
  });
}
