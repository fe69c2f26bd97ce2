import { complaint, isMapping, parseJson } from "../base/json.ts";
import type { Relation } from "../framework/index.ts";
import { isKubeControl, type KubeControl } from "./generated/schemas.ts";
import { invalidData } from "./invalid.ts";

const JSON_KEYS = ["api-endpoints", "creds", "taints"];

export interface ClusterOffer {
  readonly endpoints: readonly string[];
  /** Each has a token or names the secret with it. There can be several, as a former leader's data is never cleared. */
  readonly logins: readonly { readonly token?: string; readonly secretId?: string }[];
  readonly caSecretIds: readonly string[];
  readonly clusterTag?: string;
  readonly registry?: string;
  /** Unset while no unit has sent the key. */
  readonly taints?: readonly { readonly key: string; readonly effect: string }[];
}

/** The provider makes a token only when asked. Version 1 asks for it in a Juju secret. */
export function requestToken(relation: Relation, unit: string): void {
  relation.write("unit", { kubelet_user: unit, auth_group: "system:masters", schema_vers: "[0, 1]" });
}

/** Merged over all provider units, since only their leader holds the tokens. */
export function readClusterOffer(relation: Relation, unit: string): ClusterOffer {
  const bags = relation.remoteUnits.toSorted().map((remote) => readBag(relation, remote, unit));
  const all = <T>(pick: (bag: KubeControl) => T | readonly T[] | undefined): T[] => [
    ...new Set(bags.flatMap((bag) => pick(bag) ?? [])),
  ];
  const taints = all((bag) => bag.taints)
    .sort()
    .map((taint) => ({ key: taint.replace(/[=:].*/, ""), effect: taint.replace(/.*:/, "") }));
  return {
    endpoints: all((bag) => bag["api-endpoints"]).sort(),
    logins: all((bag) => bag.creds?.[unit]).map((entry) => ({
      token: entry.client_token || undefined,
      secretId: entry["secret-id"] || undefined,
    })),
    caSecretIds: all((bag) => bag["ca-certificate-secret-id"]),
    clusterTag: all((bag) => bag["cluster-tag"])[0],
    registry: all((bag) => bag["registry-location"])[0],
    taints: bags.some((bag) => bag.taints) ? taints : undefined,
  };
}

function readBag(relation: Relation, remote: string, unit: string): KubeControl {
  const entries = Object.entries(relation.read(remote))
    .map(([key, text]) => [key, text.trim()] as const)
    .filter(([, text]) => text !== "" && text !== "null")
    .map(([key, text]) => [key, JSON_KEYS.includes(key) ? (parseJson(text) ?? text) : text]);
  const bag: Record<string, unknown> = Object.fromEntries(entries);
  // The other entries are other units' business.
  if (isMapping(bag.creds)) bag.creds = bag.creds[unit] ? { [unit]: bag.creds[unit] } : {};
  if (isKubeControl(bag)) return bag;
  throw invalidData("kube-control", remote, `${complaint(isKubeControl).split(/[. ]/)[0]} is malformed`);
}
