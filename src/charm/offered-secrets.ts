import { parseJson } from "../base/json.ts";
import type { Model } from "../framework/model.ts";
import type { Relation } from "../framework/relation.ts";
import type { ClusterOffer } from "../relations/kube-control.ts";
import { FORMAT } from "./format.ts";
import { isOfferedSecrets } from "./generated/schemas.ts";

const KEY = "kube-control";

/**
 * kube-control's provider publishes a secret's id only in the hook that makes or changes the secret, so the id is lost
 * when its leader changes. The grant lasts as long as the relation, so the last ids stand in for missing ones.
 */
export function withLastSecretIds({ state }: Model, { id }: Relation, offer: ClusterOffer): ClusterOffer {
  const stored = parseJson(state.get(KEY));
  const last = isOfferedSecrets(stored) && stored.relation === id ? stored : { tokens: [], authorities: [] };
  const logins = offer.logins.length > 0 ? offer.logins : last.tokens.map((secretId) => ({ secretId }));
  const tokens = logins.flatMap(({ secretId }) => secretId ?? []);
  const authorities = offer.caSecretIds.length > 0 ? offer.caSecretIds : last.authorities;
  if (tokens.length + authorities.length > 0)
    state.set(KEY, JSON.stringify({ format: FORMAT, relation: id, tokens, authorities }));
  return { ...offer, logins, caSecretIds: authorities };
}
