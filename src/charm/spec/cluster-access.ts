import { blocked, FindingError, invalidOption, waiting } from "../../base/finding.ts";
import { certificatesIn } from "../../base/pem.ts";
import { registerSecret } from "../../base/redact.ts";
import { shellWord } from "../../base/text.ts";
import type { Model } from "../../framework/index.ts";
import { type ClusterAccess, isServerUrl, isTokenText } from "../../kube/access.ts";
import { readKubeconfig } from "../../kube/kubeconfig.ts";
import { readAuthority } from "../../relations/certificates.ts";
import { invalidData } from "../../relations/invalid.ts";
import type { ClusterOffer } from "../../relations/kube-control.ts";
import type { Config } from "../generated/config.ts";
import { userSecret } from "./user-secret.ts";

const RELATION = "kube-control";

/** From the kubeconfig options, if either is set. */
export function configuredAccess(model: Model, config: Config): ClusterAccess | undefined {
  const option = "kubeconfig-secret";
  const secret = userSecret(model, option, config[option]);
  if (secret && !secret.kubeconfig)
    throw invalidOption(option, "has no key kubeconfig", "add it with juju update-secret ID kubeconfig#file=FILE");
  if (secret?.kubeconfig) return readKubeconfig(option, secret.kubeconfig);
  return config.kubeconfig?.trim() ? readKubeconfig("kubeconfig", config.kubeconfig) : undefined;
}

/** One for each token on offer, of which all but one may be revoked. */
export function offeredAccess(model: Model, offer: ClusterOffer): ClusterAccess[] {
  const fromSecrets = offer.logins.flatMap(
    ({ secretId }) => (secretId && model.secrets.granted(secretId)?.["client-token"]) || [],
  );
  const tokens = [
    ...new Set([...fromSecrets, ...offer.logins.flatMap(({ token }) => token ?? [])].map((token) => token.trim())),
  ];
  tokens.forEach(registerSecret);
  if (tokens.length === 0) throw awaiting(`${RELATION} has not yet sent a token for this unit`);
  if (offer.endpoints.length === 0) throw awaiting(`${RELATION} has not yet sent the API server's address`);
  if (!tokens.every(isTokenText)) throw invalidData(RELATION, "the provider", "our token is malformed");
  if (!offer.endpoints.every(isServerUrl)) throw invalidData(RELATION, "the provider", "api-endpoints is malformed");
  const ca = authority(model, offer);
  return tokens.map((token) => ({ source: RELATION, servers: offer.endpoints, ca, token }));
}

function authority(model: Model, { caSecretIds, clusterTag, endpoints }: ClusterOffer): string {
  // A former leader's data may name an older CA, and nothing says which one that is.
  const sent = caSecretIds.flatMap((id) => model.secrets.granted(id)?.["ca-certificate"] ?? []);
  if (sent.length > 0) {
    const ca = certificatesIn(sent.join("\n"));
    if (!ca) throw invalidData(RELATION, "the provider", "ca-certificate is not a PEM certificate");
    return ca;
  }
  const relations = model.relations("certificates");
  const authorities = relations.flatMap((relation) => readAuthority(relation) ?? []);
  if (authorities.length > 0) return authorities.join("");
  if (relations.length > 0) throw awaiting("certificates has not yet sent the cluster's CA");
  const fault = `${RELATION} sent a token but no CA`;
  // Canonical Kubernetes, known by its tag, has no CA charm, and sends its CA only over relations made before its bootstrap.
  if (!clusterTag?.startsWith("k8s-"))
    throw new FindingError(
      blocked("MissingClusterCA", `${fault}; relate certificates to the cluster's CA charm, or set kubeconfig-secret`),
    );
  // Without server=, the action gives a public address, which Juju's security group may shut.
  const server = shellWord(`server=${endpoints[0]}`);
  const next = `juju run ${model.relations(RELATION)[0]?.remoteApplication}/leader get-kubeconfig ${server}`;
  throw new FindingError(
    blocked("MissingClusterCA", `${fault}; set kubeconfig-secret to the kubeconfig from: ${next}`, { next }),
  );
}

function awaiting(message: string): FindingError {
  return new FindingError(waiting("AwaitingRelation", message));
}
