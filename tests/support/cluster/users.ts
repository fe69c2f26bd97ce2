import { waitFor } from "../wait.ts";
import { Api, type Json } from "./api.ts";
import type { Cluster } from "./cluster.ts";

const RBAC = "rbac.authorization.k8s.io";

/** A user whose token can really be revoked: cluster-admin, or limited to `rules` (those of a ClusterRole). */
export async function addTokenUser(cluster: Cluster, name: string, rules?: Json[]) {
  const { api } = cluster;
  const metadata = { name, namespace: "default" };
  const role = { name: `rig:${name}` };
  await api.apply({ kind: "ServiceAccount", metadata });
  if (rules) await api.apply({ kind: "ClusterRole", metadata: role, rules });
  await api.apply({
    kind: "ClusterRoleBinding",
    metadata: role,
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: rules ? role.name : "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  await api.apply({
    kind: "Secret",
    type: "kubernetes.io/service-account-token",
    metadata: { ...metadata, annotations: { "kubernetes.io/service-account.name": name } },
  });
  const token = atob(await waitFor(async () => (await api.get("Secret", `default/${name}`)).data?.token));
  const client = new Api(cluster.url, cluster.ca, { token });
  await waitFor(() => client.request("GET", "/api"));

  return {
    user: `system:serviceaccount:default:${name}`,
    token,
    kubeconfig: cluster.kubeconfigFor({ token }),
    api: client,
    /** Resolves once the token gets 401. The API server remembers a good token for up to 10 s. */
    async revoke() {
      await api.delete("Secret", `default/${name}`);
      await api.delete("ServiceAccount", `default/${name}`);
      const refused = () =>
        client.request("GET", "/api").then(
          () => false,
          (error) => error.status === 401,
        );
      await waitFor(refused, { everyMs: 250 });
    },
  };
}

export function addCertificateUser(cluster: Cluster, name: string, groups: string[], expired: boolean) {
  const pair = cluster.authority.issue({ name, groups, hosts: [], expired });
  return { user: name, ...pair, kubeconfig: cluster.kubeconfigFor(pair), api: new Api(cluster.url, cluster.ca, pair) };
}
