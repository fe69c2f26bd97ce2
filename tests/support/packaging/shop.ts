// The namespace in which the tests of `Workloads` run, with no more rights than the manual asks for.
import { Api, type Json, pathOf } from "../cluster/api.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { waitFor } from "../wait.ts";

export const SHOP = "shop";
/** Two nodes that need no cloud controller. */
export const PLAIN_NODES = ["worker-0", "worker-1"].map((name) => ({ name, initialized: true }));
const OWNS = ["get", "list", "watch", "create", "patch", "delete"];
const READS = ["list", "watch"];

/** Makes the namespace, and an account whose one Role lets it own the usual kinds and these further ones. */
export async function shopAccount(cluster: Cluster, further: Json[] = []) {
  const { api } = cluster;
  const metadata = { name: "charm", namespace: SHOP };
  const rules = [
    { apiGroups: [""], resources: ["secrets", "configmaps", "services"], verbs: OWNS },
    { apiGroups: ["apps"], resources: ["deployments", "statefulsets", "daemonsets"], verbs: OWNS },
    { apiGroups: ["", "apps"], resources: ["pods", "events", "replicasets", "controllerrevisions"], verbs: READS },
    { apiGroups: [""], resources: ["pods/log"], verbs: ["get"] },
    { apiGroups: [""], resources: ["pods"], verbs: ["delete"] },
    ...further.map((rule) => ({ verbs: OWNS, ...rule })),
  ];
  await api.apply({ kind: "Namespace", metadata: { name: SHOP } });
  await api.apply({ kind: "ServiceAccount", metadata });
  await api.apply({ kind: "Role", metadata, rules });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "charm" };
  await api.apply({ kind: "RoleBinding", metadata, roleRef, subjects: [{ kind: "ServiceAccount", ...metadata }] });
  const { token } = (await api.request("POST", `${pathOf("ServiceAccount", `${SHOP}/charm`)}/token`, { spec: {} }))
    .status;
  const client = new Api(cluster.url, cluster.ca, { token });
  await waitFor(
    async () => (await client.list("Secret", { namespace: SHOP })) && api.get("ServiceAccount", `${SHOP}/default`),
  );
  client.close();
  const kubeconfig = cluster.kubeconfigFor({ token }).replace(/^( +)user: test$/m, `$&\n$1namespace: ${SHOP}`);
  return { token: token as string, kubeconfig };
}

/** Every object of these kinds in the namespace that has an application's label, as `Kind/name`. */
export async function labelled({ api }: Cluster, kinds: string[], namespace = SHOP) {
  const names = async (kind: string) =>
    (await api.list(kind, { namespace, labels: "juju.io/application" })).map(
      ({ metadata }) => `${kind}/${metadata.name}`,
    );
  return (await Promise.all(kinds.map(names))).flat();
}
