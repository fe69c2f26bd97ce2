import type { Relation } from "../../framework/index.ts";
import { type ClusterOffer, readClusterOffer } from "../../relations/kube-control.ts";
import type { UnitNotes } from "../state/generated/schemas.ts";

type SecretIds = UnitNotes["kubeControl"];

/**
 * kube-control's provider publishes a secret's id only in the hook that makes or changes the secret, so the id is lost
 * when its leader changes. The grant lasts as long as the relation, so the last ids stand in for missing ones.
 */
export function readKubeControl(
  relation: Relation,
  unit: string,
  stored: SecretIds,
): { readonly offer: ClusterOffer; readonly secretIds: SecretIds } {
  const sent = readClusterOffer(relation, unit);
  const last = stored?.relation === relation.id ? stored : { tokens: [], authorities: [] };
  const logins = sent.logins.length > 0 ? sent.logins : last.tokens.map((secretId) => ({ secretId }));
  const tokens = logins.flatMap(({ secretId }) => secretId ?? []);
  const authorities = sent.caSecretIds.length > 0 ? [...sent.caSecretIds] : last.authorities;
  return {
    offer: { ...sent, logins, caSecretIds: authorities },
    secretIds: tokens.length + authorities.length > 0 ? { relation: relation.id, tokens, authorities } : undefined,
  };
}
